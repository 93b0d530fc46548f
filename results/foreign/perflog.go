package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// mostFigures is far more than a run of perf has.
const mostFigures = 5000

const oneRun = "cut it down to the output of one run"

// A PerfLog is what one run of `flipwatt perf` or of the original perf_workload printed.
type PerfLog struct {
	Device    string
	Simulated bool
	// Metrics have no RunID or GPUUUID: a log does not tell them.
	Metrics []results.Metric
	// Checksums holds the checksum line: fma, pattern, copy_bad and bad.
	Checksums map[string]string
	// Status is OK, FAIL, or empty if the log is cut short.
	Status string
	// Errors holds the text of each PERF ERROR line.
	Errors []string

	lines []byte // the PERF lines alone
}

// Fault says why the log's figures cannot be trusted, in words that follow its name, or is empty.
func (log *PerfLog) Fault() string {
	switch {
	case len(log.Errors) > 0:
		return "reports FAIL: " + strings.Join(log.Errors, "; ")
	case log.Status == "FAIL":
		return "reports FAIL"
	case log.Status == "":
		return "is cut short: it has no PERF STATUS line"
	case log.Device == "":
		return "is cut short: it has no PERF device line"
	case log.Checksums["fma"] == "" || log.Checksums["pattern"] == "":
		return "is cut short: it has no whole PERF checksum line"
	case log.Checksums["bad"] != "0" || log.Checksums["copy_bad"] != "0":
		return "does not report bad=0 and copy_bad=0"
	}
	return ""
}

// A perfTest says which keys of a PERF line are parameters and which are figures.
type perfTest struct {
	test            string
	params, figures []string
}

// perfTests is keyed by the word after PERF.
var perfTests = map[string]perfTest{
	"init_ms":         {"init", nil, []string{"ms"}},
	"malloc_first_ms": {"malloc_first", nil, []string{"ms"}},
	"malloc_ms":       {"malloc", []string{"n"}, []string{"mean", "p50", "p95"}},
	"launch_first_ms": {"launch_first", nil, []string{"ms"}},
	"launch_warm":     {"launch_warm", []string{"n"}, []string{"mean", "p50", "p95"}},
	"kernel_fma":      {"kernel_fma", []string{"iters"}, []string{"ms", "gflops"}},
	"throughput":      {"throughput", []string{"n"}, []string{"wall_ms", "kps"}},
	"copy":            {"copy", []string{"dir", "bytes"}, []string{"ms", "gbps"}},
	"clock64":         {"clock64", nil, []string{"min", "median"}},
}

var perfUnits = map[string]string{
	"ms": "ms", "wall_ms": "ms", "mean": "ms", "p50": "ms", "p95": "ms",
	"gflops": "GFLOPS", "gbps": "GB/s", "kps": "launches/s", "min": "cycles", "median": "cycles",
}

var (
	perfLine   = regexp.MustCompile(`\bPERF[ \t]+(\w+)(.*)`)
	perfDevice = regexp.MustCompile(`^=(.*?)(\s+cc=.*)?$`)

	errNoPerfLines = errors.New("no PERF lines; give the output of `flipwatt perf` or perf_workload")
)

// ReadPerfLog is ParsePerfLog for a file of up to 64 MiB. If there is none, the error is also fs.ErrNotExist.
func ReadPerfLog(path string) (PerfLog, error) {
	data, err := results.ReadWhole(path, oneRun)
	if err != nil {
		return PerfLog{}, err
	}
	return ParsePerfLog(data, path)
}

// StorePerfLog replaces a run's perf.log. An earlier log that did not pass is kept as perf-failed-N.log.
func StorePerfLog(w *results.Writer, lines []byte) error {
	earlier, err := ReadPerfLog(filepath.Join(w.Dir(), results.PerfLogFile))
	return w.WritePerfLog(lines, !errors.Is(err, fs.ErrNotExist) && (err != nil || earlier.Fault() != ""))
}

// ParsePerfLog reads the PERF lines of one run, whatever other lines and prefixes surround them.
// A log that failed or is cut short is no error: see Status. Errors are BadInput and start with name.
func ParsePerfLog(data []byte, name string) (PerfLog, error) {
	var log PerfLog
	found := false
	err := sheet.ScanLines(bytes.NewReader(data), name, func(line string, whole bool) error {
		m := perfLine.FindStringSubmatch(line)
		if m == nil {
			return nil
		}
		word, rest := m[1], m[2]
		if log.lines = append(log.lines, strings.TrimSpace(m[0])...); whole {
			log.lines = append(log.lines, '\n')
		}
		_, isTest := perfTests[word]
		if !isTest && !slices.Contains([]string{"device", "checksum", "ERROR", "STATUS"}, word) {
			return nil
		}
		found = true
		if log.Status != "" || word == "device" && log.Device != "" {
			return errSecondRun
		}
		if rest = strings.TrimSpace(rest); !whole && (word != "STATUS" || rest != "OK" && rest != "FAIL") {
			return nil // the log is cut inside this line, perhaps inside a number
		}
		return log.add(word, rest)
	})
	if err != nil {
		err = results.BadInput.Errorf("%w", err)
	} else if !found {
		err = results.BadInput.Errorf("%s: %w", name, errNoPerfLines)
	}
	for i := range log.Metrics {
		log.Metrics[i].Simulated = log.Simulated
	}
	return log, err
}

func (log *PerfLog) add(word, rest string) error {
	switch word {
	case "device":
		m := perfDevice.FindStringSubmatch(rest)
		if m == nil {
			return errors.New("PERF device has no name")
		}
		log.Device, log.Simulated = m[1], strings.Contains(strings.ToLower(m[1]), "simulated")
	case "ERROR":
		log.Errors = append(log.Errors, rest)
	case "STATUS":
		if log.Status, _, _ = strings.Cut(rest, " "); log.Status != "OK" && log.Status != "FAIL" {
			return fmt.Errorf("PERF STATUS is %.40q, not OK or FAIL", rest)
		}
	case "checksum":
		if log.Checksums != nil {
			return errSecondRun
		}
		log.Checksums = keyValues(rest)
	default:
		if strings.HasPrefix(rest, "=") {
			rest = "ms" + rest
		}
		return log.addFigures(word, keyValues(rest))
	}
	return nil
}

func (log *PerfLog) addFigures(word string, values map[string]string) error {
	if values["available"] == "0" {
		return nil
	}
	spec := perfTests[word]
	var pairs []string
	for i, key := range slices.Concat(spec.params, spec.figures) {
		if values[key] == "" {
			return fmt.Errorf("PERF %s lacks its %s; repair the line, or run the test again", word, key)
		} else if i < len(spec.params) {
			pairs = append(pairs, key+"="+values[key])
		}
	}
	params := strings.Join(pairs, " ")
	if slices.ContainsFunc(log.Metrics,
		func(old results.Metric) bool { return old.Test == spec.test && old.Params == params }) {
		return errSecondRun
	}
	if len(log.Metrics) > mostFigures {
		return fmt.Errorf("the log has more than %d figures; %s", mostFigures, oneRun)
	}
	for _, key := range spec.figures {
		// A time that rounds to zero makes printf write a rate of inf, which is stored as unknown.
		v, err := strconv.ParseFloat(strings.Replace(values[key], "-nan", "nan", 1), 64)
		if err != nil || v < 0 {
			return fmt.Errorf("PERF %s: %s is %.40q, which is not a time or rate", word, key, values[key])
		}
		log.Metrics = append(log.Metrics, results.Metric{
			Suite: results.PerfSuite, Test: spec.test, Params: params, Metric: key, Value: results.Some(v), Unit: perfUnits[key],
		})
	}
	return nil
}

func keyValues(text string) map[string]string {
	values := map[string]string{}
	for word := range strings.FieldsSeq(text) {
		if key, value, ok := strings.Cut(word, "="); ok {
			values[key] = value
		}
	}
	return values
}
