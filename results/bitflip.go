package results

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// bitflipColumns is a row of the original bit-flip program, which prints one per round.
var bitflipColumns = []string{"reps", "random mJ", "random seconds", "ones mJ", "ones seconds", "zeros mJ",
	"zeros seconds"}

// bitflipOrder lists the patterns as that program runs them, which is not how it prints them.
var bitflipOrder = []struct {
	pattern string
	column  int
}{{"ones", 3}, {"zeros", 5}, {"random", 1}}

var (
	bitflipCard = regexp.MustCompile(`\bgpu: (.+) with \d+ SMs`)
	// bitflipRow is loose, so that a damaged row is refused rather than taken for another program's line.
	bitflipRow = regexp.MustCompile(`^[\s"]*\d+"?\s*[,;\t|][\s"]*-?\d|(\d"?\s*[,;\t|][\s"]*-?[\d.]*){5}\d`)
	taskLabel  = regexp.MustCompile(`^\s*\d+: `) // from srun --label
	fourPlaces = regexp.MustCompile(`\.\d{4}$`)
)

// parseBitflip returns the card's name, if the banner is there, and three trials for each row.
func parseBitflip(r io.Reader, name string) (card string, trials []Trial, err error) {
	err = scanLog(r, name, func(line string, whole bool) error {
		if m := bitflipCard.FindStringSubmatch(line); m != nil {
			if card = m[1]; len(trials) > 0 {
				return errSecondRun
			}
			return nil
		}
		line = taskLabel.ReplaceAllString(line, "")
		if !bitflipRow.MatchString(line) || perfLine.MatchString(line) {
			return nil
		}
		round, err := parseBitflipRound(line, len(trials)/len(bitflipOrder))
		switch {
		case err != nil:
			return err
		case !whole && !fourPlaces.MatchString(line):
			return errors.New("the file ends inside this row's last number; delete the line or, if it is whole, " +
				"add the line break")
		case len(trials) > 0 && round[0].Reps != trials[0].Reps:
			return fmt.Errorf("the repetition count changes: %w", errSecondRun)
		}
		trials = append(trials, round...)
		return nil
	})
	return card, trials, err
}

func parseBitflipRound(line string, round int) ([]Trial, error) {
	cells, numbers := sheet.Row(line, len(bitflipColumns))
	if cells == nil {
		return nil, fmt.Errorf("a row of the bit-flip program has seven numbers (%s); repair or delete this line",
			strings.Join(bitflipColumns, ", "))
	}
	values := make([]float64, len(cells))
	for i, cell := range cells {
		var err error
		isSeconds, isEnergy := i > 0 && i%2 == 0, i%2 == 1
		if isSeconds {
			values[i], err = numbers.Float(cell)
		} else {
			var n int64
			n, err = numbers.Int(cell)
			values[i] = float64(n)
		}
		if err == nil && !isEnergy && values[i] <= 0 {
			err = errors.New("is not above zero")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %.40q %w", bitflipColumns[i], cell, err)
		}
	}
	var trials []Trial
	for order, p := range bitflipOrder {
		t := Trial{
			Trial: round*len(bitflipOrder) + order, Round: round, Order: order,
			Workload: "copy-scalar", Pattern: p.pattern, Baseline: "zeros", EnergyMethod: "two_reads",
			Reps: int64(values[0]), DurationS: Some(values[p.column+1]), Flags: Flags{FlagUnverified},
		}
		if joules := values[p.column] / 1000; joules > 0 {
			t.EnergyJ, t.EnergyCounterJ, t.PowerW = Some(joules), Some(joules), Some(joules/t.DurationS.Value)
		} else {
			t.Flags = append(t.Flags, FlagSensorFault)
		}
		trials = append(trials, t)
	}
	return trials, nil
}
