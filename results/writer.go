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
)

// A Writer adds to one run directory, which it keeps locked until Close and follows if it is
// renamed. However its process ends, every row that an Append method has accepted survives. Its
// methods may be called from several goroutines. For a simulated run it does not wait for the disk.
type Writer struct {
	// Manifest is the caller's to change; SaveManifest stores it.
	Manifest Manifest
	// LastSampleS is call_end_s of the last sample that Resume found, or 0.
	LastSampleS float64
	// Warning is for the user, if the directory is less safe than usual from a second writer.
	Warning string

	dir                             *heldDir
	durable                         bool
	began                           bool // the manifest lists this process's session
	outdated                        bool // Resume found an older format_version
	closed                          bool
	mu                              sync.Mutex
	trials, samples, metrics, marks table
}

func newWriter(dir *heldDir, m Manifest) *Writer {
	w := &Writer{Manifest: m, dir: dir, durable: !m.Simulated}
	w.trials = table{w: w, name: TrialsFile, header: headerLine[Trial]()}
	w.samples = table{w: w, name: SamplesFile, header: headerLine[Sample]()}
	w.metrics = table{w: w, name: MetricsFile, header: headerLine[Metric]()}
	w.marks = table{w: w, name: MarksFile, header: headerLine[Mark]()}
	if dir.claim != nil {
		w.Warning = "the file system of " + dir.Name() + " has no locks, so only the file " + claimFile +
			" keeps a second flipwatt out; give each job an --out of its own"
	}
	return w
}

// Dir returns the directory's name: the one that it was opened by, or on Linux the one that it has been
// given since. After Close it is always the former.
func (w *Writer) Dir() string {
	d, err := w.dir.Open(".")
	if err != nil {
		return w.dir.Name()
	}
	defer d.Close() //nolint:errcheck // only looked at
	held, _ := d.Stat()
	renamed, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", d.Fd()))
	for _, name := range []string{w.dir.Name(), renamed} {
		if named, _ := os.Stat(name); os.SameFile(held, named) {
			return name
		}
	}
	return w.dir.Name()
}

// Create starts a run in dir, which must be new or empty, and stores m there.
func Create(dir string, m Manifest) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, errUnwritable(dir, err)
	}
	// Once before the lock, to leave no lock file among somebody's files, and once under it.
	if err := checkEmpty(os.DirFS(dir), dir); err != nil {
		if inUse, _ := busy(dir); inUse {
			return nil, errBusy(dir)
		}
		return nil, err
	}
	held, err := holdDir(dir)
	if err != nil {
		return nil, err
	}
	w := newWriter(held, m)
	if err := checkEmpty(held.FS(), dir); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	if err = w.replace(ManifestFile, w.writeManifest); err == nil {
		err = w.startTrials()
	}
	if err != nil {
		return nil, errors.Join(errUnwritable(dir, err), w.Close())
	}
	w.syncDir(os.Open, filepath.Dir(filepath.Clean(dir)))
	return w, nil
}

// checkEmpty passes over what a Create that was killed leaves behind.
func checkEmpty(files fs.FS, dir string) error {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return errUnwritable(dir, err)
	}
	for _, entry := range entries {
		if !slices.Contains([]string{lockFile, claimFile, pendingFile}, entry.Name()) {
			return BadInput.Errorf("%s already exists and holds %s; flipwatt never overwrites, so choose another --out",
				dir, entry.Name())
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
		if err := errors.Join(w.samples.sync(), w.marks.sync(), w.trials.sync()); err != nil {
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

// AppendTrial adds rows, all of them or none. It returns once they, and all samples and marks before them, are on disk.
func (w *Writer) AppendTrial(trials ...Trial) error {
	return w.store(func() error {
		if err := errors.Join(w.samples.sync(), w.marks.sync()); err != nil {
			return err
		}
		if err := w.trials.append(trials); err != nil {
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
		var kept []Metric
		err := scanTable(&w.metrics, func(old Metric) error {
			if !slices.ContainsFunc(metrics, func(m Metric) bool { return m.Suite == old.Suite }) {
				kept = append(kept, old)
			}
			return nil
		})
		if err != nil {
			return err
		}
		all := slices.Concat(kept, metrics)
		return w.replace(MetricsFile, func(out io.Writer) error { return writeRows(out, all, true) })
	})
}

// AppendFile adds data to a file of the directory that no other method writes, making it if need be.
func (w *Writer) AppendFile(name string, data []byte) error {
	return w.store(func() error {
		f, err := w.dir.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		_, err = f.Write(data)
		return errors.Join(err, f.Close())
	})
}

// WritePerfLog replaces perf.log. If the earlier one has failed, it is kept as perf-failed-N.log, with N from 1.
func (w *Writer) WritePerfLog(log []byte, earlierFailed bool) error {
	return w.store(func() (err error) {
		for n := 1; earlierFailed && err == nil; n++ {
			name := fmt.Sprintf("perf-failed-%d.log", n)
			if _, err = w.dir.Lstat(name); errors.Is(err, fs.ErrNotExist) {
				err, earlierFailed = w.dir.Rename(PerfLogFile, name), false
			}
		}
		if err != nil {
			return err
		}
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
	if w.closed {
		return nil
	}
	w.closed = true
	return errors.Join(w.samples.close(), w.marks.close(), w.trials.close(), w.dir.release())
}

// store runs one change to the directory and explains its failure.
func (w *Writer) store(change func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := fs.ErrClosed
	if !w.closed {
		err = w.dir.check()
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", w.Dir(), err)
	}
	if err = w.takeOver(); err == nil {
		err = change()
	}
	if err == nil || errors.Is(err, BadInput) {
		return err
	}
	return fmt.Errorf("cannot store results: %w; the rows in %s are intact, "+
		"so free some space or quota and run the command again", err, w.Dir())
}
