package results

// The files of a run directory.
const (
	TrialsFile   = "trials.csv"
	SamplesFile  = "samples.csv"
	MetricsFile  = "metrics.csv"
	PerfLogFile  = "perf.log"
	ManifestFile = "manifest.json"
)

// ControlPattern is the name under which the baseline runs a second time, as an A/A check.
const ControlPattern = "control"

// TotalUUID is the gpu_uuid of the rows that sum the cards of one measured program.
const TotalUUID = "total"

// A Trial is one row of trials.csv: one pattern moved by one workload for one window.
// docs/columns.md defines every column.
//
// Trials are paired when they share RunID, GPUUUID, Workload, Bytes, TempSetting and Round.
// Within a run, Trial numbers are unique.
//
// A new column of Trial, Sample or Metric is a field at the end, of a type that reads an empty cell.
type Trial struct {
	RunID     string `csv:"run_id"`
	Trial     int    `csv:"trial"`
	Round     int    `csv:"round"`
	Order     int    `csv:"order"`
	StartUTC  string `csv:"start_utc"`
	StartS    Float  `csv:"start_s"`
	EndS      Float  `csv:"end_s"`
	Host      string `csv:"host"`
	GPUName   string `csv:"gpu_name"`
	GPUUUID   string `csv:"gpu_uuid"`
	Simulated bool   `csv:"simulated"`
	Workload  string `csv:"workload"`
	Pattern   string `csv:"pattern"`
	Bytes     Int    `csv:"bytes"`
	Reps      int64  `csv:"reps"`

	DurationS      Float  `csv:"duration_s"`
	PowerW         Float  `csv:"power_w"`
	EnergyJ        Float  `csv:"energy_j"`
	EnergyCounterJ Float  `csv:"energy_counter_j"`
	EnergyMethod   string `csv:"energy_method"`
	GBps           Float  `csv:"gbps"`
	PJPerBit       Float  `csv:"pj_per_bit"`
	MemPowerW      Float  `csv:"mem_power_w"`
	TempStartC     Float  `csv:"temp_start_c"`
	TempEndC       Float  `csv:"temp_end_c"`
	MemTempC       Float  `csv:"mem_temp_c"`
	SMMHz          Float  `csv:"sm_mhz"`
	MemMHz         Float  `csv:"mem_mhz"`
	Throttle       Flags  `csv:"throttle"`
	Mismatches     Int    `csv:"mismatches"`
	Flags          Flags  `csv:"flags"`

	Session          int    `csv:"session"`
	Baseline         string `csv:"baseline"`
	TempSetting      string `csv:"temp_setting"`
	TempTargetC      Float  `csv:"temp_target_c"`
	Ticks            Int    `csv:"ticks"`
	IdlePowerW       Float  `csv:"idle_power_w"`
	EnergyAboveIdleJ Float  `csv:"energy_above_idle_j"`
	PeakPowerW       Float  `csv:"peak_power_w"`
	GFLOPS           Float  `csv:"gflops"`
	PJPerFLOP        Float  `csv:"pj_per_flop"`
	UJPerLaunch      Float  `csv:"uj_per_launch"`

	BitStats

	TempMeanC   Float  `csv:"temp_mean_c"`
	Protocol    string `csv:"protocol"`
	Label       string `csv:"label"`
	PowerLimitW Float  `csv:"power_limit_w"`
	Driver      string `csv:"driver"`
	DataSHA256  string `csv:"data_sha256"`

	PJPerElement Float  `csv:"pj_per_element"`
	PatternB     string `csv:"pattern_b"`

	Units      Float `csv:"units"`
	JPerUnit   Float `csv:"j_per_unit"`
	Repeats    Int   `csv:"repeats"`
	EdgeErrorJ Float `csv:"edge_error_j"`

	SMTrueMHz Float `csv:"sm_true_mhz"`
	SettleS   Float `csv:"settle_s"`
	WPerC     Float `csv:"leakage_w_per_c"`
}

// Operands names the trial's data: its pattern or, where the second operand has another, both, as in "ones × random".
func (t Trial) Operands() string {
	if t.PatternB == "" || t.PatternB == t.Pattern || t.Pattern == ControlPattern {
		return t.Pattern
	}
	return t.Pattern + " × " + t.PatternB
}

// BitStats describes what a buffer held, as shares of all its bits.
//
// ToggleNB counts the bits that differ from the bit N bytes earlier. ToggleFar compares each 32-byte
// sector with an unrelated one elsewhere in the buffer. DBINB is ToggleNB on a bus with data bus
// inversion, where a byte with k differing bits toggles min(k, 8-k) data lines.
type BitStats struct {
	OnesFraction Float `csv:"ones_fraction"`
	Toggle4B     Float `csv:"toggle_4b"`
	Toggle8B     Float `csv:"toggle_8b"`
	Toggle16B    Float `csv:"toggle_16b"`
	Toggle32B    Float `csv:"toggle_32b"`
	Toggle64B    Float `csv:"toggle_64b"`
	ToggleFar    Float `csv:"toggle_far"`
	DBI1B        Float `csv:"dbi_1b"`
	DBI2B        Float `csv:"dbi_2b"`
	DBI4B        Float `csv:"dbi_4b"`
	DBI8B        Float `csv:"dbi_8b"`
	DBI16B       Float `csv:"dbi_16b"`
	DBI32B       Float `csv:"dbi_32b"`
}

// A Sample is one row of samples.csv: one poll of the sensors, on the same clock as Trial.StartS.
// The two times bracket the read of the energy counter.
type Sample struct {
	CallStartS     float64 `csv:"call_start_s"`
	CallEndS       float64 `csv:"call_end_s"`
	EnergyMJ       Int     `csv:"energy_mj"`
	PowerAvgMW     Int     `csv:"power_avg_mw"`
	PowerInstantMW Int     `csv:"power_instant_mw"`
	MemPowerMW     Int     `csv:"mem_power_mw"`
	TempC          Int     `csv:"temp_c"`
	MemTempC       Int     `csv:"mem_temp_c"`
	SMMHz          Int     `csv:"sm_mhz"`
	Reasons        Int     `csv:"reasons"`
	MemMHz         Int     `csv:"mem_mhz"`
	// A row that has these two has no other reading. It is one of the driver's own power samples, and when
	// it was taken.
	SampledS  Float `csv:"sampled_s"`
	SampledMW Int   `csv:"sampled_mw"`
}

// PerfSuite is Metric.Suite for the figures of a PERF log.
const PerfSuite = "perf"

// A Metric is one row of metrics.csv: one figure of the performance suite.
type Metric struct {
	RunID     string `csv:"run_id" json:"run_id"`
	GPUUUID   string `csv:"gpu_uuid" json:"gpu_uuid"`
	Simulated bool   `csv:"simulated" json:"simulated"`
	Suite     string `csv:"suite" json:"suite"`
	Test      string `csv:"test" json:"test"`
	Params    string `csv:"params" json:"params"`
	Metric    string `csv:"metric" json:"metric"`
	Value     Float  `csv:"value" json:"value"`
	Unit      string `csv:"unit" json:"unit"`
}
