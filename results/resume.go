package results

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

// Resume opens the run in dir to add to it, and cuts off any row that a kill has torn. It refuses,
// changing nothing, a directory that is in use or whose files another program has saved.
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
		err = w.repair()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) repair() error {
	cuts := map[string]int64{}
	for _, t := range []*table{&w.trials, &w.samples, &w.metrics} {
		size, whole, err := t.inspect()
		if err != nil {
			return err
		}
		if whole < size && w.Manifest.Status == StatusComplete {
			return BadInput.Errorf("%s ends without a line break although its run is complete; put the original file back", t.path)
		}
		if whole < size || whole == 0 {
			cuts[t.path] = whole
		}
	}
	for path, whole := range cuts {
		if err := cutFile(path, whole); err != nil {
			return errUnwritable(w.dir, err)
		}
	}
	if err := w.startTrials(); err != nil {
		return errUnwritable(w.dir, err)
	}
	return w.findLastSample()
}

// cutFile shortens a file, or removes it if nothing would be left.
func cutFile(path string, size int64) error {
	if size > 0 {
		return os.Truncate(path, size)
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (w *Writer) findLastSample() error {
	f, err := os.Open(w.samples.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	start, err := lineStart(f, size-1)
	if err != nil {
		return err
	}
	lastRow := io.MultiReader(strings.NewReader(w.samples.header), io.NewSectionReader(f, start, size-start))
	return scan(lastRow, "the header and last row of "+w.samples.path, false, each("call_end_s"), func(s Sample) error {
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
