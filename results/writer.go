package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
)

// A Writer adds to one run directory, which it keeps locked until Close. However its process
// ends, every row that an Append method has accepted survives. Its methods may be called from
// several goroutines. For a simulated run it does not wait for the disk.
type Writer struct {
	// Manifest is the caller's to change; SaveManifest stores it.
	Manifest Manifest
	// LastSampleS is call_end_s of the last sample that Resume found, or 0.
	LastSampleS float64

	dir                      string
	durable                  bool
	began                    bool // the manifest lists this process's session
	outdated                 bool // Resume found an older format_version
	mu                       sync.Mutex
	lock                     *flock.Flock
	trials, samples, metrics table
}

func newWriter(dir string, lock *flock.Flock, m Manifest) *Writer {
	w := &Writer{Manifest: m, dir: dir, durable: !m.Simulated, lock: lock}
	w.trials = table{w: w, path: filepath.Join(dir, TrialsFile), header: headerLine[Trial]()}
	w.samples = table{w: w, path: filepath.Join(dir, SamplesFile), header: headerLine[Sample]()}
	w.metrics = table{w: w, path: filepath.Join(dir, MetricsFile), header: headerLine[Metric]()}
	return w
}

// Create starts a run in dir, which must be new or empty, and stores m there.
func Create(dir string, m Manifest) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, errUnwritable(dir, err)
	}
	// Once before the lock, to leave no lock file among somebody's files, and once under it.
	if err := checkEmpty(dir); err != nil {
		if inUse, _ := busy(dir); inUse {
			return nil, errBusy(dir)
		}
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	w := newWriter(dir, lock, m)
	if err := checkEmpty(dir); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	if err = w.replace(ManifestFile, w.writeManifest); err == nil {
		err = w.startTrials()
	}
	if err != nil {
		return nil, errors.Join(errUnwritable(dir, err), w.Close())
	}
	w.syncDir(filepath.Dir(filepath.Clean(dir)))
	return w, nil
}

// checkEmpty passes over what a Create that was killed leaves behind.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errUnwritable(dir, err)
	}
	for _, entry := range entries {
		if entry.Name() != lockFile && entry.Name() != pendingFile {
			return BadInput.Errorf("%s already exists and holds %s; flipwatt never overwrites, so choose another --out", dir, entry.Name())
		}
	}
	return nil
}

// startTrials gives the commands that exist to make trials a trials.csv from the start.
func (w *Writer) startTrials() error {
	if w.Manifest.Command != "run" && w.Manifest.Command != "measure" {
		return nil
	}
	return w.trials.append([]Trial{})
}

// SaveManifest replaces manifest.json by w.Manifest, after the rows that it may vouch for are on disk.
func (w *Writer) SaveManifest() error {
	return w.store(func() error {
		if err := errors.Join(w.samples.sync(), w.trials.sync()); err != nil {
			return err
		}
		return w.replace(ManifestFile, w.writeManifest)
	})
}

func (w *Writer) writeManifest(out io.Writer) error {
	enc := json.NewEncoder(out)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(w.Manifest)
}

// AppendTrial returns once the row, and all samples before it, are on disk.
func (w *Writer) AppendTrial(t Trial) error {
	return w.store(func() error {
		if err := w.samples.sync(); err != nil {
			return err
		}
		if err := w.trials.append([]Trial{t}); err != nil {
			return err
		}
		return w.trials.sync()
	})
}

// AppendSamples adds rows to samples.csv. The next AppendTrial waits for them to reach the disk.
func (w *Writer) AppendSamples(samples []Sample) error {
	if len(samples) == 0 {
		return nil
	}
	return w.store(func() error { return w.samples.append(samples) })
}

// AppendMetrics adds rows to metrics.csv.
func (w *Writer) AppendMetrics(metrics []Metric) error {
	if len(metrics) == 0 {
		return nil
	}
	return w.store(func() error { return errors.Join(w.metrics.append(metrics), w.metrics.close()) })
}

// ReplaceMetrics stores metrics in place of any earlier rows of the same suites, all or none, so a
// step that was killed can simply be done again.
func (w *Writer) ReplaceMetrics(metrics []Metric) error {
	if len(metrics) == 0 {
		return nil
	}
	return w.store(func() error {
		kept, err := ReadMetrics(w.metrics.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		kept = slices.DeleteFunc(kept, func(old Metric) bool {
			return slices.ContainsFunc(metrics, func(m Metric) bool { return m.Suite == old.Suite })
		})
		all := slices.Concat(kept, metrics)
		return w.replace(MetricsFile, func(out io.Writer) error { return writeRows(out, all, true) })
	})
}

// WritePerfLog replaces perf.log.
func (w *Writer) WritePerfLog(log []byte) error {
	return w.store(func() error {
		return w.replace(PerfLogFile, func(out io.Writer) error {
			_, err := out.Write(log)
			return err
		})
	})
}

// Close releases the directory. It does not save the manifest, and a second call does nothing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.samples.close(), w.trials.close(), w.lock.Unlock())
}

// store runs one change to the directory and explains its failure.
func (w *Writer) store(change func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.lock.Locked() {
		return fmt.Errorf("cannot write to %s: %w", w.dir, fs.ErrClosed)
	}
	err := w.takeOver()
	if err == nil {
		err = change()
	}
	if err == nil || errors.Is(err, BadInput) {
		return err
	}
	return fmt.Errorf("cannot store results: %w; the rows in %s are intact, so free some space or quota and run the command again", err, w.dir)
}
