package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flipwatt/flipwatt/results"
)

// A team is the cards that one program sees. They take each step together.
type team []*station

func (t team) alive() team {
	return slices.DeleteFunc(slices.Clone(t), func(s *station) bool { return s.lost != nil })
}

// together runs a step on each card's own goroutine, and returns the errors in the cards' order.
func (t team) together(step func(*station) error) []error {
	var done sync.WaitGroup
	errs := make([]error, len(t))
	done.Add(len(t))
	for i, s := range t {
		s.work <- func() {
			defer done.Done()
			errs[i] = step(s)
		}
	}
	done.Wait()
	return errs
}

// each runs a step on the cards that are left. A card that fails is closed, and the others go on. It is an error only
// if the measurement was stopped, or has no card left.
func (t team) each(step func(*station) error) error {
	alive := t.alive()
	errs := alive.together(step)
	for i, s := range alive {
		if errs[i] != nil && (len(t) == 1 || s.ctx.Err() != nil) {
			return errs[i]
		} else if errs[i] != nil {
			s.lost = fmt.Errorf("card %d: %w", s.Card.Properties.Ordinal,
				team{s}.together(func(s *station) error { return s.close(errs[i]) })[0])
		}
	}
	if len(t.alive()) == 0 {
		return errNoCard
	}
	for i, s := range alive {
		if errs[i] != nil {
			s.progress.Warning = fmt.Sprintf("%v. The other cards go on, and the total has no energy from here", s.lost)
			s.progress.Enter("failed")
		}
	}
	return nil
}

var errNoCard = errors.New("no card is left")

// close ends every session with the measurement's error, and returns that or else the errors of the lost cards.
func (t team) close(err error) error {
	closed := cmp.Or(append(t.alive().together(func(s *station) error { return s.close(err) }), err)...)
	var lost []error
	for _, s := range t {
		close(s.work)
		lost = append(lost, s.lost)
	}
	if errors.Is(err, errNoCard) {
		closed = nil
	}
	return cmp.Or(closed, errors.Join(lost...))
}

// totalDirectory describes the cards as one, with a name such as "8 × NVIDIA H100".
func (t team) totalDirectory(path string) *directory {
	models := map[string]int{}
	for _, s := range t {
		models[s.Card.Properties.Name]++
	}
	var names []string
	for _, model := range slices.Sorted(maps.Keys(models)) {
		names = append(names, fmt.Sprint(models[model], " × ", model))
	}
	first := t.alive()[0]
	card := results.Card{Name: strings.Join(names, " + "), UUID: results.TotalUUID}
	card.Driver, card.ECC = first.dir.session.Card.Driver, first.dir.session.Card.ECC
	if slices.ContainsFunc(t.alive(), func(s *station) bool { return s.dir.session.Card.ECC != card.ECC }) {
		card.ECC = ""
	}
	return &directory{
		path: path, simulated: first.dir.simulated, session: results.NewSession(first.ToolVersion, card),
		readLimitW: func() results.Float {
			var limitW float64
			for _, s := range t {
				limitW += s.dir.limitW.Float64()
			}
			return results.Some(limitW)
		},
	}
}

// sum adds up one of the present trial's rows. If a card has none, the sum is unknown. What does not add, such as
// the peaks, the temperatures and the times on the cards' own clocks, stays empty.
func (t team) sum(i int) results.Trial {
	first := t.alive()[0].rows[i]
	total := results.Trial{
		Round: first.Round, Order: first.Order, StartUTC: first.StartUTC, Workload: first.Workload,
		Pattern: first.Pattern, Baseline: first.Baseline, TempSetting: first.TempSetting, Protocol: first.Protocol,
		Reps: first.Reps, DurationS: first.DurationS, Units: first.Units, Repeats: first.Repeats,
		EnergyMethod: first.EnergyMethod,
	}
	var sums [7]float64
	for _, s := range t {
		row := results.Trial{Flags: results.Flags{results.FlagSensorFault}}
		if s.rows != nil {
			row = s.rows[i]
		}
		for k, cell := range additive(&row) {
			sums[k] += cell.Float64()
		}
		total.Flags, total.Throttle = union(total.Flags, row.Flags), union(total.Throttle, row.Throttle)
		if row.EnergyMethod != total.EnergyMethod {
			total.EnergyMethod = ""
		}
	}
	for k, cell := range additive(&total) {
		*cell = results.Some(sums[k])
	}
	return total
}

func additive(row *results.Trial) [7]*results.Float {
	return [...]*results.Float{
		&row.PowerW, &row.EnergyJ, &row.EnergyCounterJ, &row.IdlePowerW, &row.EnergyAboveIdleJ, &row.JPerUnit,
		&row.EdgeErrorJ,
	}
}

func union(a, b results.Flags) results.Flags {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
