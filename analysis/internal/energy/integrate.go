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
)

// mostWindowWarnings keeps a file of a million windows from burying its output.
const mostWindowWarnings = 50

// Integrate is analysis.IntegrateLog.
func Integrate(path, windowsPath string, columns results.LogColumns) (rows [][]string, warnings []string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, results.SamplesFile)
		if _, err := os.Stat(path); err != nil {
			return nil, nil, results.BadInput.Errorf("%s has no %s; give a log, or the run directory of one card",
				dir, results.SamplesFile)
		}
		if _, err := os.Stat(filepath.Join(dir, results.MarksFile)); err == nil && windowsPath == "" {
			windowsPath = filepath.Join(dir, results.MarksFile)
		}
	}
	log, cards, err := readLog(path, columns)
	if err != nil {
		return nil, nil, err
	}
	if log.Samples && filepath.Base(windowsPath) == results.MarksFile {
		rows, warnings, err = cards[0].trace.markedRows(windowsPath)
		return rows, append(log.Warnings, warnings...), err
	}
	header, windows := []string{"start_s", "end_s"}, []results.Window{{}}
	if windowsPath != "" {
		if header, windows, err = log.ReadWindows(windowsPath); err != nil {
			return nil, nil, err
		}
	}
	added := []string{"power_w", "energy_j", "energy_method", "edge_error_j"}
	// A column of the user's may say which card they mean, so the log's own gets another name.
	if cards[0].name != "" {
		added = append(added, "log_card")
	}
	header, places := withColumns(header, added)
	rows = [][]string{header}
	for i, w := range windows {
		for _, card := range cards {
			if windowsPath == "" {
				w = card.whole()
			}
			r := failed(errRepeats)
			if !sumsRepeats(header, w) {
				r = card.estimate(w.StartS, w.EndS)
			}
			if r.Doubt != nil {
				warnings = append(warnings, warning(i, w, card, r))
			}
			row := make([]string, len(header))
			copy(row, w.Cells)
			energyJ := results.Some(r.PowerW.Float64() * (w.EndS - w.StartS))
			for k, cell := range []string{
				r.PowerW.String(), energyJ.String(), r.Method, r.edgeErrorJ.String(), card.name,
			}[:len(places)] {
				row[places[k]] = cell
			}
			rows = append(rows, row)
		}
	}
	if more := len(warnings) - mostWindowWarnings; more > 0 {
		warnings = append(warnings[:mostWindowWarnings], fmt.Sprintf("%d more rows are empty or in doubt", more))
	}
	return rows, append(log.Warnings, warnings...), nil
}

var errRepeats = errors.New("it is the sum of a phase's repeats, whose times are in marks.csv; give the run directory alone")

// sumsRepeats reports a row of a trials.csv whose window also holds the pauses between its repeats.
func sumsRepeats(header []string, w results.Window) bool {
	i := slices.Index(header, "repeats")
	if i < 0 || !slices.Contains(header, "run_id") {
		return false
	}
	repeats, _ := strconv.ParseFloat(w.Cells[i], 64) // 0 for an empty cell
	return repeats > 1
}

func warning(i int, w results.Window, card *cardLog, r result) string {
	text := fmt.Sprintf("window %d (%.9g to %.9g s)", i+1, w.StartS, w.EndS)
	if card.name != "" {
		text += ", card " + card.name
	}
	if !r.PowerW.Known {
		text += ": left empty"
	}
	return fmt.Sprintf("%s: %v", text, r.Doubt)
}

// readLog returns the cards of a log in the order of their first rows.
func readLog(path string, columns results.LogColumns) (*results.Log, []*cardLog, error) {
	var cards []*cardLog
	byName := map[string]*cardLog{}
	log, err := results.ScanLog(path, columns, func(r results.Reading) {
		if byName[r.Card] == nil {
			byName[r.Card] = &cardLog{name: r.Card}
			cards = append(cards, byName[r.Card])
		}
		byName[r.Card].add(r)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, card := range cards {
		card.finish()
	}
	if !slices.ContainsFunc(cards, func(c *cardLog) bool { return len(c.sensors) > 0 }) {
		return nil, nil, results.BadInput.Errorf("%s has fewer than two readings of power for each card, and no "+
			"energy counter that rises; log for longer, or name other columns with --power, --energy or --card", path)
	}
	if m, err := results.ReadManifest(filepath.Dir(path)); err == nil && log.Samples {
		if cards[0].resumed = len(m.Sessions) > 1; m.Simulated {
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
