package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// FalseAlarmPct bounds the chance that any card of a healthy fleet is said to stand out.
	FalseAlarmPct = 1
	// LeastCards of one model are needed to tell that one of them stands out.
	LeastCards = 4
)

// A Figure is something in which a card can stand out.
type Figure struct {
	Name string
	// Unit is that of a difference in it, and least the smallest that matters. Healthy cards agree so closely in speed
	// and clock that far smaller ones are significant.
	Unit  string
	least float64
	// ofCard is set if the figure is the card's own doing, and not that of its place in the rack.
	ofCard bool
	// Of is NaN if the row lacks the figure.
	Of func(summary.Row) float64
}

// Figures are those that are tested.
var Figures = []Figure{
	{"power", "%", 5, true, func(r summary.Row) float64 { return r.PowerW.Float64() }},
	{"speed", "%", 2, true, speed},
	{"temperature", " °C", 5, false, func(r summary.Row) float64 { return cmp.Or(r.TempMeanC, r.TempStartC).Float64() }},
	{"clock", "%", 2, true, func(r summary.Row) float64 { return r.SMTrueMHz.Float64() }},
}

// speed is proportional to the work done in a second.
func speed(r summary.Row) float64 {
	energy := cmp.Or(r.JPerUnit, r.PJPerBit, r.PJPerFLOP, r.UJPerLaunch)
	if !energy.Known && summary.IsCommand(r.Setup) {
		energy = r.EnergyJ
	}
	return cmp.Or(r.GBps, r.GFLOPS, results.Some(r.PowerW.Float64()/energy.Float64())).Float64()
}

// Difference is by how much a value of the figure lies above another.
func (f Figure) Difference(value, usual float64) float64 {
	if f.Unit == "%" {
		return stats.PercentAbove(value, usual)
	}
	return value - usual
}

// Alike gathers the rows of different cards that ran the same work. A card whose power limit, driver or ECC mode is
// unlike its neighbours' is compared with them all the same, unless some card ran under several such conditions.
func Alike(rows []summary.Row) (sets [][]summary.Row) {
	type work struct {
		summary.Setup
		pattern, baseline string
	}
	for _, same := range lists.Partition(rows, func(r summary.Row) work {
		c := &r.Setup.Conditions
		r.GPUUUID, c.PowerLimitW, c.Driver, c.ECC = "", results.Float{}, "", ""
		return work{r.Setup, r.Pattern, r.Baseline}
	}) {
		if len(lists.Partition(same, func(r summary.Row) string { return r.GPUUUID })) == len(same) {
			sets = append(sets, same)
		} else {
			sets = append(sets, lists.Partition(same, func(r summary.Row) summary.Conditions { return r.Conditions })...)
		}
	}
	return sets
}

// markOutliers shares the rate of false alarms among all figures of all patterns. The cards of one program are not
// tested, since it may give them unequal work.
func markOutliers(cards map[string]*summary.Card, groups []summary.Group) {
	rows := lists.Filter(summary.RowsOf(groups), func(r summary.Row) bool {
		return cards[r.GPUUUID] != nil && !cards[r.GPUUUID].Faulty && !summary.SharesJob(r.Setup)
	})
	sets := slices.DeleteFunc(Alike(rows), func(set []summary.Row) bool { return len(set) < LeastCards })
	for _, set := range sets {
		for _, r := range set {
			cards[r.GPUUUID].Tested = true
		}
		for _, f := range Figures {
			known := slices.DeleteFunc(slices.Clone(set), func(r summary.Row) bool { return math.IsNaN(f.Of(r)) })
			if len(known) < LeastCards {
				continue
			}
			outliers, usual := stats.Outliers(lists.Map(known, f.Of), FalseAlarmPct/100.0/float64(len(sets)*len(Figures)))
			for _, i := range outliers {
				r := known[i]
				if c, by := cards[r.GPUUUID], f.Difference(f.Of(r), usual); math.Abs(by) >= f.least {
					c.Outliers = append(c.Outliers,
						summary.Outlier{Figure: f.Name, Workload: r.Workload, Pattern: r.Pattern, Difference: by, Unit: f.Unit})
					c.Faulty = c.Faulty || f.ofCard
				}
			}
		}
	}
}
