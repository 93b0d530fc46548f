package energy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// mostWindowWarnings keeps a file of a million windows from burying its output.
const mostWindowWarnings = 50

// An Integration is the power and energy of a log's windows.
type Integration struct {
	// Rows has a header, and then each window once for each card.
	Rows [][]string
	// ReadAs says in one line how the log was read. Warnings say which windows have no energy or a doubtful one, and why.
	ReadAs   string
	Warnings []string
}

// Integrate is analysis.IntegrateLog.
func Integrate(path, windowsPath string, opts foreign.LogOptions) (in Integration, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, results.SamplesFile)
		if _, err := os.Stat(path); err != nil {
			return in, results.BadInput.Errorf("%s has no %s; give a log, or the run directory of one card",
				dir, results.SamplesFile)
		}
		if _, err := os.Stat(filepath.Join(dir, results.MarksFile)); err == nil && windowsPath == "" {
			windowsPath = filepath.Join(dir, results.MarksFile)
		}
	}
	log, cards, err := readLog(path, opts)
	switch {
	case err != nil:
	case log.Samples && filepath.Base(windowsPath) == results.MarksFile:
		log.ReadAs += ", with the commands and phases of " + results.MarksFile
		unpack(log, cards, 0)
		err = in.addMarked(cards[0], windowsPath)
	default:
		err = in.addWindows(log, cards, windowsPath)
	}
	if err != nil {
		return Integration{}, err
	}
	if more := len(in.Warnings) - mostWindowWarnings; more > 0 {
		in.Warnings = append(in.Warnings[:mostWindowWarnings], fmt.Sprintf("%d more rows are empty or in doubt", more))
	}
	in.ReadAs, in.Warnings = log.ReadAs, append(log.Warnings, in.Warnings...)
	return in, nil
}

func (in *Integration) addWindows(log *foreign.Log, cards []*cardLog, path string) (err error) {
	header, windows := []string{"start_s", "end_s"}, []foreign.Window{{}}
	if path != "" {
		if header, windows, err = log.ReadWindows(path); err != nil {
			return err
		}
	}
	added := []string{"power_w", "energy_j", "energy_method", "edge_error_j"}
	// A column of the user's may say which card they mean, so the log's own gets another name.
	if log.Cards[0] != "" {
		added = append(added, "log_card")
	}
	header, places := withColumns(header, added)
	in.Rows = make([][]string, 1+len(windows)*len(cards))
	in.Rows[0] = header
	for k, name := range log.Cards {
		unpack(log, cards, k)
		if read := cards[k].read; path == "" && read.endS > read.startS {
			windows[0] = foreign.Window{StartS: read.startS, EndS: read.endS}
			windows[0].Cells = cells(results.Some(read.startS), results.Some(read.endS))
		} else if path == "" {
			windows[0] = foreign.Window{}
		}
		for i, w := range windows {
			e := Estimate{Doubt: errRepeats}
			if loadS, repeats := asTrial(header, w); repeats <= 1 {
				loadS.Known = loadS.Known && log.Samples
				e = cards[k].estimate(loadS, w.StartS, w.EndS)
			}
			if e.Doubt != nil {
				in.Warnings = append(in.Warnings, warning(i, w, name, e))
			}
			row := make([]string, len(header))
			copy(row, w.Cells)
			energyJ := results.Some(e.PowerW.Float64() * (w.EndS - w.StartS))
			for n, cell := range cells(e.PowerW, energyJ, e.Method, e.EdgeErrorJ, name)[:len(places)] {
				row[places[n]] = cell
			}
			in.Rows[1+i*len(cards)+k] = row
		}
		cards[k] = nil // only one card is unpacked at a time
	}
	return nil
}

// unpack readies one card of a log.
func unpack(log *foreign.Log, cards []*cardLog, k int) {
	if warning := cards[k].unpack(); warning != "" && len(cards) > 1 {
		log.Warnings = append(log.Warnings, fmt.Sprintf("card %.50q: %s", log.Cards[k], warning))
	} else if warning != "" {
		log.Warnings = append(log.Warnings, warning)
	}
}

var errRepeats = errors.New("it is the sum of a phase's repeats, whose times are in marks.csv; give the run directory alone")

// asTrial reads a window that is a row of a trials.csv. It returns when the steady load of a trial of flipwatt run
// began, and how many repeats a phase had, whose window also holds the pauses between them.
func asTrial(header []string, w foreign.Window) (loadS results.Float, repeats float64) {
	cell := func(column string) string {
		if i := slices.Index(header, column); i >= 0 && slices.Contains(header, "run_id") {
			return w.Cells[i]
		}
		return ""
	}
	// Both are 0 for an empty cell.
	settleS, _ := strconv.ParseFloat(cell("settle_s"), 64)
	repeats, _ = strconv.ParseFloat(cell("repeats"), 64)
	workload := cell("workload")
	ofRun := workload != "" && workload != results.CommandWorkload && !strings.HasPrefix(workload, results.PhasePrefix)
	return results.Float{Value: w.StartS - settleS, Known: ofRun}, repeats
}

func warning(i int, w foreign.Window, card string, e Estimate) string {
	text := fmt.Sprintf("window %d (%.9g to %.9g s)", i+1, w.StartS, w.EndS)
	if card != "" {
		text += fmt.Sprintf(", card %.50q", card)
	}
	if !e.PowerW.Known {
		text += ": left empty"
	}
	return fmt.Sprintf("%s: %v", text, e.Doubt)
}

// readLog returns the cards of a log in the order of their first rows.
func readLog(path string, opts foreign.LogOptions) (*foreign.Log, []*cardLog, error) {
	cards := []*cardLog{newCardLog()}
	log, err := foreign.ScanLog(path, opts, cards[0].addSample, func(r *foreign.Reading) {
		if r.Card == len(cards) {
			cards = append(cards, newCardLog())
		}
		cards[r.Card].addReading(r)
	})
	if err != nil {
		return nil, nil, err
	}
	log.Cards = log.Cards[:len(cards)] // a half-written row may have named one more
	if !slices.ContainsFunc(cards, (*cardLog).usable) {
		return nil, nil, results.BadInput.Errorf("%s has fewer than two possible readings for each card, read as %s. "+
			"Log for longer, or give other columns or units with --power, --energy or --card", path, log.ReadAs)
	}
	if m, err := results.ReadManifest(filepath.Dir(path)); err == nil && log.Samples {
		if cards[0].heed(m); m.Simulated {
			log.Warnings = append(log.Warnings, path+" is SIMULATED: these are not measurements")
		}
	}
	return log, cards, nil
}

// withColumns finds columns, as a trials.csv used for windows already has them, or adds them.
func withColumns(header, names []string) (_ []string, places []int) {
	for _, name := range names {
		i := slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(h, name) })
		if i < 0 {
			i, header = len(header), append(header, name)
		}
		places = append(places, i)
	}
	return header, places
}
