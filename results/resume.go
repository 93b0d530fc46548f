package results

import (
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
	held, err := holdDir(dir)
	if err != nil {
		return nil, err
	}
	m, err := readManifest(held.Open, ManifestFile, dir)
	m.closeLastSession()
	w := newWriter(held, m)
	w.outdated = m.FormatVersion < FormatVersion
	if err == nil {
		err = w.inspect()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) tables() []*table { return []*table{&w.trials, &w.samples, &w.metrics} }

// inspect checks, without changing them, that rows can be added to the files that an earlier process left.
func (w *Writer) inspect() error {
	for _, t := range w.tables() {
		switch err := withFile(w.dir.Open, t.name, t.read); {
		case err != nil && !errors.Is(err, os.ErrNotExist):
			return BadInput.Errorf("%s: cannot add rows: %w; put the original file there", t.path(), err)
		case !strings.HasPrefix(t.head, t.storedHeader()) && (t.size > 0 || !isTornHeader(t.head, t.header)):
			return BadInput.Errorf("%s:1: cannot add rows: this is not the header that flipwatt writes, "+
				"so a spreadsheet or another version saved the file; "+
				"put the original back or choose another --out (analyze still reads this one)", t.path())
		case t.torn && w.Manifest.Status == StatusComplete:
			return BadInput.Errorf("%s ends without a line break although its run is complete; "+
				"put the original file back", t.path())
		}
	}
	if _, err := w.dir.Stat(TrialsFile); err != nil { // Create was killed, and the caller is about to read this file
		if err := w.startTrials(); err != nil {
			return errUnwritable(w.Dir(), err)
		}
	}
	lastRow := strings.NewReader(w.samples.storedHeader() + w.samples.lastLine)
	name := "the header and last row of " + w.samples.path()
	return scan(lastRow, name, false, each("call_end_s"), func(s Sample) error {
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
		err := scanTable(&w.trials, func(t Trial) error {
			found = found || due(t)
			return nil
		})
		if err == nil && !found {
			return nil
		}
		if err = errors.Join(err, w.trials.close()); err != nil {
			return err
		}
		return w.replace(TrialsFile, func(out io.Writer) error {
			rows := 0
			return scanTable(&w.trials, func(t Trial) error {
				if rows++; due(t) {
					t.Flags = append(slices.Clip(t.Flags), FlagAbandoned)
				}
				return writeRows(out, []Trial{t}, rows == 1)
			})
		})
	})
}
