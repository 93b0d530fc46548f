package results

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

// Resume opens the run in dir to add to it. It refuses a directory that is in use or whose files
// another program has saved. The files stay as they are until the first write, which cuts off any
// row that a kill has torn and brings an older format up to date.
func Resume(dir string) (*Writer, error) {
	// Once before the lock, to leave no lock file among somebody's files, and once under it.
	if _, err := ReadManifest(dir); err != nil {
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	m, err := ReadManifest(dir)
	w := newWriter(dir, lock, m)
	if err == nil {
		err = w.inspect()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) tables() []*table { return []*table{&w.trials, &w.samples, &w.metrics} }

func (w *Writer) inspect() error {
	for _, t := range w.tables() {
		if err := t.inspect(); err != nil {
			return err
		} else if t.torn && w.Manifest.Status == StatusComplete {
			return BadInput.Errorf("%s ends without a line break although its run is complete; "+
				"put the original file back", t.path)
		}
	}
	w.resumed = true
	if _, err := os.Stat(w.trials.path); err != nil { // Create was killed, and the caller is about to read this file
		if err := errors.Join(w.startTrials(), w.trials.close()); err != nil {
			return errUnwritable(w.dir, err)
		}
	}
	return w.findLastSample()
}

// takeOver readies the files that Resume found for new rows. After a failure it can be tried again.
func (w *Writer) takeOver() error {
	if !w.resumed {
		return nil
	}
	for _, t := range w.tables() {
		if err := t.cut(); err != nil {
			return err
		}
	}
	err := w.migrate()
	if err == nil {
		err = w.startTrials()
	}
	w.resumed = err != nil
	return err
}

// cut takes off a torn last line, and removes the file if nothing else is in it.
func (t *table) cut() (err error) {
	if t.torn && t.size > 0 {
		err = os.Truncate(t.path, t.size)
	} else if t.torn {
		err = os.Remove(t.path)
	}
	t.torn = err != nil
	return err
}

func (w *Writer) findLastSample() error {
	t := &w.samples
	if t.size == 0 {
		return nil
	}
	f, err := os.Open(t.path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	start, err := lineStart(f, t.size-1)
	if err != nil {
		return err
	}
	header := strings.NewReader(cmp.Or(t.oldHeader, t.header))
	lastRow := io.MultiReader(header, io.NewSectionReader(f, start, t.size-start))
	return scan(lastRow, "the header and last row of "+t.path, false, each("call_end_s"), func(s Sample) error {
		w.LastSampleS = s.CallEndS
		return nil
	})
}

// Abandon adds FlagAbandoned to the trials that match, in all of them or none. If there are no
// such trials it leaves the file alone. It may ask about a trial twice.
func (w *Writer) Abandon(match func(Trial) bool) error {
	due := func(t Trial) bool { return !t.Flags.Has(FlagAbandoned) && match(t) }
	return w.store(func() error {
		found := false
		err := ScanTrials(w.trials.path, func(t Trial) error {
			found = found || due(t)
			return nil
		})
		if errors.Is(err, os.ErrNotExist) || err == nil && !found {
			return nil
		}
		if err = errors.Join(err, w.trials.close()); err != nil {
			return err
		}
		return w.replace(TrialsFile, func(out io.Writer) error {
			if _, err := io.WriteString(out, w.trials.header); err != nil {
				return err
			}
			return ScanTrials(w.trials.path, func(t Trial) error {
				if due(t) {
					t.Flags = append(slices.Clip(t.Flags), FlagAbandoned)
				}
				return writeRows(out, []Trial{t})
			})
		})
	})
}
