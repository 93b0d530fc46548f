package foreign

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/results"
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

var errSecondRun = errors.New("a second run starts here; put each run in a file of its own")

// A bitflipRound holds the numbers of one row, in the order of bitflipColumns.
type bitflipRound [7]float64

// scanBitflip calls fn for each row, and returns the card's name if the banner is there.
func scanBitflip(r io.Reader, name string, fn func(bitflipRound) error) (card string, err error) {
	var reps float64
	err = sheet.ScanLines(r, name, func(line string, whole bool) error {
		if m := bitflipCard.FindStringSubmatch(line); m != nil {
			if card = m[1]; reps > 0 {
				return errSecondRun
			}
			return nil
		}
		line = taskLabel.ReplaceAllString(line, "")
		if !bitflipRow.MatchString(line) || strings.Contains(line, "PERF") {
			return nil
		}
		round, err := parseBitflipRound(line)
		switch {
		case err != nil:
			return err
		case !whole && !fourPlaces.MatchString(line):
			return errors.New("the file ends inside this row's last number; delete the line or, if it is whole, " +
				"add the line break")
		case reps > 0 && round[0] != reps:
			return fmt.Errorf("the repetition count changes: %w", errSecondRun)
		}
		reps = round[0]
		return fn(round)
	})
	return card, err
}

func parseBitflipRound(line string) (values bitflipRound, err error) {
	cells, numbers := sheet.Row(line, len(bitflipColumns))
	if cells == nil {
		return values, fmt.Errorf("a row of the bit-flip program has seven numbers (%s); repair or delete this line",
			strings.Join(bitflipColumns, ", "))
	}
	for i, cell := range cells {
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
			return values, fmt.Errorf("%s: %.40q %w", bitflipColumns[i], cell, err)
		}
	}
	return values, nil
}

func (values bitflipRound) trials(round int) (trials []results.Trial) {
	for order, p := range bitflipOrder {
		t := results.Trial{
			Trial: round*len(bitflipOrder) + order, Round: round, Order: order,
			Workload: "copy-scalar", Pattern: p.pattern, Baseline: "zeros", EnergyMethod: "two_reads",
			Reps: int64(values[0]), DurationS: results.Some(values[p.column+1]), Flags: results.Flags{results.FlagUnverified},
		}
		if joules := values[p.column] / 1000; joules > 0 {
			t.EnergyJ, t.EnergyCounterJ, t.PowerW = results.Some(joules), results.Some(joules), results.Some(joules/t.DurationS.Value)
		} else {
			t.Flags = append(t.Flags, results.FlagSensorFault)
		}
		trials = append(trials, t)
	}
	return trials
}
