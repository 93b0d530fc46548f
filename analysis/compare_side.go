package analysis

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// A compareSide is one of the two things that Compare reads.
type compareSide struct {
	path, device, label string
	// trials are its runs that have any.
	trials    []results.Run
	simulated bool
	figures   []results.Metric
	values    map[figureKey]results.Float
	checksums map[string]string
	// faults say why this side's figures cannot be trusted.
	faults []string
	// warnings tell of failures that a rerun has made good.
	warnings []string
}

// failureCounts are the figures in which validate, bench and dispatch store what their verification found.
var failureCounts = []string{"failed", "mismatches", "cpu_mismatches", "unmarked"}

// A figureKey is what two figures share if they can be compared.
type figureKey struct{ suite, test, params, metric, unit string }

func keyOfFigure(m results.Metric) figureKey {
	key := figureKey{m.Suite, m.Test, m.Params, m.Metric, m.Unit}
	if m.Suite == results.PerfSuite && (m.Test == "malloc" || m.Test == "launch_warm") {
		key.params = "" // only the number of samples, which does not change what is measured
	}
	return key
}

func (s *compareSide) String() string {
	text := s.path
	if s.device != "" {
		text += ", " + s.device
	}
	if s.label != "" {
		text += ", label " + s.label
	}
	if s.simulated && !strings.Contains(strings.ToLower(s.device), "simulated") {
		text += " (simulated)"
	}
	return text
}

func readSide(path string) (*compareSide, error) {
	s := &compareSide{path: path, values: map[figureKey]results.Float{}}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = results.BadInput.Errorf("%w; give a run directory or a PERF log", err)
	case info.IsDir():
		err = s.readDirectory(path)
	case filepath.Base(path) == results.MetricsFile: // its checksums and status lie beside it
		err = s.readDirectory(filepath.Dir(path))
		s.trials = nil
	case filepath.Base(path) == results.TrialsFile:
		_, err = s.readRuns(path)
	case strings.EqualFold(filepath.Ext(path), ".csv"):
		if s.figures, err = results.ReadMetrics(path); err != nil && holdsTrials(path) {
			_, err = s.readRuns(path)
		}
	default:
		err = s.readLog(path)
	}
	if err != nil {
		return nil, err
	}
	return s, s.index()
}

// holdsTrials reports whether a file starts as a trials.csv does.
func holdsTrials(path string) bool {
	return errors.Is(results.ScanTrials(path, func(results.Trial) error { return fs.SkipAll }), fs.SkipAll)
}

func (s *compareSide) index() error {
	for _, m := range s.figures {
		key := keyOfFigure(m)
		if _, twice := s.values[key]; twice {
			return results.BadInput.Errorf("%s has the figure %q twice; give the figures of one run on one card",
				s.path, strings.Join(strings.Fields(m.Suite+" "+m.Test+" "+m.Params+" "+m.Metric), " "))
		}
		if m.Simulated != s.figures[0].Simulated {
			return results.BadInput.Errorf("%s mixes simulated and real figures; put each kind in a file of its own",
				s.path)
		}
		if m.Value.Value > 0 && slices.Contains(failureCounts, m.Metric) {
			s.faults = append(s.faults,
				fmt.Sprintf("%s reports FAIL: %s %s has %s=%s", s.path, m.Suite, m.Test, m.Metric, m.Value))
		}
		s.values[key], s.simulated = m.Value, s.simulated || m.Simulated
	}
	return nil
}

// readLog takes checksums and status from a PERF log, and its figures unless metrics.csv had them.
func (s *compareSide) readLog(path string) error {
	log, err := foreign.ReadPerfLog(path)
	if err != nil {
		return err
	}
	s.device, s.checksums, s.simulated = log.Device, log.Checksums, s.simulated || log.Simulated
	if fault := log.Fault(); fault != "" {
		s.faults = append(s.faults, path+" "+fault)
	}
	if !slices.ContainsFunc(s.figures, func(m results.Metric) bool { return m.Suite == results.PerfSuite }) {
		s.figures = append(log.Metrics, s.figures...)
	}
	return nil
}

// readDirectory takes the trials of all runs at and below path, and the performance figures if only one has any.
func (s *compareSide) readDirectory(path string) error {
	hasFigures := func(dir string) bool {
		_, noMetrics := os.Stat(filepath.Join(dir, results.MetricsFile))
		_, noLog := os.Stat(filepath.Join(dir, results.PerfLogFile))
		return noMetrics == nil || noLog == nil
	}
	if hasFigures(path) {
		if err := s.readFigures(path); err != nil {
			return err
		}
		if _, err := os.Stat(filepath.Join(path, results.ManifestFile)); err != nil {
			return nil // figures without a run
		}
		_, err := s.readRuns(filepath.Join(path, results.ManifestFile))
		return err
	}
	runs, err := s.readRuns(path)
	if err != nil {
		return err
	}
	switch runs = slices.DeleteFunc(runs, func(r results.Run) bool { return !hasFigures(r.Dir) }); {
	case len(runs) == 1:
		return s.readFigures(runs[0].Dir)
	case s.trials == nil && len(runs) == 0:
		return results.BadInput.Errorf("%s has neither trials nor performance figures (%s or %s); give a finished run",
			path, results.MetricsFile, results.PerfLogFile)
	case s.trials == nil:
		return results.BadInput.Errorf("%s holds %d runs with performance figures; name one, such as %s",
			path, len(runs), runs[0].Dir)
	case len(runs) > 1:
		s.warnings = append(s.warnings, path+" holds several runs, so only their energy is compared")
	}
	return nil
}

func (s *compareSide) readFigures(dir string) (err error) {
	s.figures, err = results.ReadMetrics(filepath.Join(dir, results.MetricsFile))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = s.readLog(filepath.Join(dir, results.PerfLogFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readRuns notes which runs have trials, and how each ended.
func (s *compareSide) readRuns(path string) ([]results.Run, error) {
	runs, err := results.Find(path)
	for _, run := range runs {
		if s.warnings = append(s.warnings, run.Failures...); run.TrialsPath != "" {
			s.trials = append(s.trials, run)
		}
		m := run.Manifest
		if m == nil {
			continue
		}
		if s.simulated, s.label = s.simulated || m.Simulated, m.Label; s.device == "" && len(m.Sessions) > 0 {
			s.device = m.Sessions[0].Card.Name
		}
		switch {
		case len(s.faults) > 0 || m.Status == results.StatusComplete:
		case m.Status == results.StatusFailed:
			s.faults = append(s.faults, fmt.Sprintf("%s reports FAIL: %s", run.Dir, m.Error))
		case m.Command == "run": // its figures are whole long before its trials are, and each round is sound
			s.warnings = append(s.warnings, fmt.Sprintf("%s is unfinished: its status is %s", run.Dir, m.Status))
		default:
			s.faults = append(s.faults, fmt.Sprintf("%s is cut short: its status is %s", run.Dir, m.Status))
		}
	}
	return runs, err
}
