package results

// DispatchFile holds the raw samples of flipwatt dispatch.
const DispatchFile = "dispatch.csv"

// A DispatchSample is what a report needs of one row of a dispatch.csv.
type DispatchSample struct {
	Simulated bool    `csv:"simulated"`
	Test      string  `csv:"test"`
	Params    string  `csv:"params"`
	Seconds   float64 `csv:"seconds"`
	Outlier   bool    `csv:"outlier"`
}

// ScanDispatches is ScanTrials for a dispatch.csv.
func ScanDispatches(path string, fn func(DispatchSample) error) error {
	return scanFile(path, each("simulated", "test", "params", "seconds", "outlier"), fn)
}
