// Package atlas turns trials of one part of the card at several rates into the cost of one more bit or operation.
package atlas

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// leastRates make a slope, and show whether it is straight.
	leastRates = 3
	// Rates count as distinct if they differ by this factor.
	distinctRates = 1.1
	// heldSpanC is how far the mean temperatures of a part's rates may lie apart, if nothing corrects for that.
	heldSpanC = 3
)

// A Cost is the energy of one more bit or operation in one part of a card, on one pattern.
// docs/atlas.md defines every column.
type Cost struct {
	// Setup has the part's name for its workload.
	summary.Setup
	Part    string `csv:"part" json:"part"`
	Pattern string `csv:"pattern" json:"pattern"`
	// Per is bit or op. The rates are in 10¹² of them a second, so that a rate times a cost is watts.
	Per      string        `csv:"per" json:"per"`
	RateLow  results.Float `csv:"rate_low" json:"rate_low"`
	RateHigh results.Float `csv:"rate_high" json:"rate_high"`
	Rates    int           `csv:"rates" json:"rates"`

	PJ     results.Float `csv:"pj" json:"pj"`
	PJLow  results.Float `csv:"pj_low" json:"pj_low"`
	PJHigh results.Float `csv:"pj_high" json:"pj_high"`
	// BaseW is where the line meets a rate of 0.
	BaseW results.Float `csv:"base_w" json:"base_w"`

	TempMeanC results.Float `csv:"temp_mean_c" json:"temp_mean_c"`
	TempSpanC results.Float `csv:"temp_span_c" json:"temp_span_c"`
	// Trials counts those in the slope, and Throttled those that were left out of it.
	Trials    int `csv:"trials" json:"trials"`
	Throttled int `csv:"throttled" json:"throttled"`
	Runs      int `csv:"runs" json:"runs"`
	summary.Conditions
	Pooling
	// WPerC is the leakage by which the trials were taken to TempMeanC. It is unknown if they are as measured.
	WPerC results.Float `csv:"leakage_w_per_c" json:"leakage_w_per_c"`
}

// The values of Cost.Per.
const (
	PerBit = "bit"
	PerOp  = "op"
)

// onShare matches the workloads that run one part. Those that mix two have a + in their name.
var onShare = regexp.MustCompile(`^([a-z0-9-]+)@\d+%$`)

// partOf is what the groups of one part have in common. Its workload is empty for any other group.
func partOf(setup summary.Setup) summary.Setup {
	if m := onShare.FindStringSubmatch(setup.Workload); m != nil {
		setup.Workload = m[1]
	} else {
		setup.Workload = ""
	}
	return setup
}

// Costs returns a cost for each pattern of each part that ran on enough shares of the SMs.
func Costs(groups []*dataset.Group, setting between.Setting) (costs []Cost) {
	tempsC := meanTemperatures(groups)
	for _, part := range lists.Partition(groups, func(g *dataset.Group) summary.Setup { return partOf(g.Setup) }) {
		setup := partOf(part[0].Setup)
		if setup.Workload == "" || len(part) < leastRates {
			continue
		}
		shares := lists.Map(part, newShare)
		for _, pattern := range dataset.PatternsOf(part) {
			costs = append(costs, cost(setup, pattern, shares, tempsC[atlasOf(setup)].Mean(), between.ForCosts(setup.Conditions.Protocol, setting)))
		}
	}
	return costs
}

// atlasOf is what the parts of one atlas have in common.
func atlasOf(setup summary.Setup) summary.Setup {
	setup.Workload = ""
	return setup
}

// meanTemperatures gives the die's in all the trials of each atlas.
func meanTemperatures(groups []*dataset.Group) map[summary.Setup]stats.Sum {
	tempsC := map[summary.Setup]stats.Sum{}
	for _, g := range groups {
		if sum := tempsC[atlasOf(g.Setup)]; partOf(g.Setup).Workload != "" {
			for _, s := range g.Sorted {
				sum.Merge(s.MeanTempC())
			}
			tempsC[atlasOf(g.Setup)] = sum
		}
	}
	return tempsC
}

// Covers reports whether the group of a setup, on one card or across cards, went into the costs.
func Covers(costs []Cost, setup summary.Setup) bool {
	part := partOf(setup)
	return slices.ContainsFunc(costs, func(c Cost) bool {
		if part.GPUUUID == summary.AllCards {
			c.GPUUUID = summary.AllCards
		}
		return c.Setup == part
	})
}

// Without returns the groups that the costs do not stand for.
func Without(costs []Cost, groups []summary.Group) []summary.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g summary.Group) bool { return Covers(costs, g.Setup) })
}

// Warnings explains the costs that are missing, and doubts those whose temperature moved with the rate.
func Warnings(costs []Cost) (warnings []summary.Warning) {
	warn := func(kind, format, remedy string, applies func(Cost) bool) {
		if some := lists.Filter(costs, applies); len(some) > 0 {
			names := lists.Map(some, func(c Cost) string { return c.Part + " on " + c.Pattern })
			message := fmt.Sprintf(format, lists.Abridge(names))
			warnings = append(warnings, summary.Warning{Kind: kind, Message: message, Remedy: remedy})
		}
	}
	const lowerShares = "Copy the campaign with 'flipwatt list campaigns atlas', and give those parts smaller shares"
	warn("atlas_throttled", "throttled trials are in no slope, nor are those that ran over 2%% slow, "+
		"since lower clocks change the cost: %s", lowerShares,
		func(c Cost) bool { return c.Throttled > 0 })
	warn("atlas_rates", "no cost for %s: fewer than 3 distinct rates have usable trials",
		"Finish the run if it was cut short. If more SMs gave no more speed, or met the power limit, use smaller shares",
		func(c Cost) bool { return !c.PJ.Known })
	warn("atlas_temperature", fmt.Sprintf("the die's temperature differs by over %d °C between the rates of %%s, "+
		"so some leakage counts as cost", heldSpanC),
		"Run the atlas with --temp auto, which measures the leakage where the sensors are quick enough, or else with --temp held",
		func(c Cost) bool { return c.TempSpanC.Value > heldSpanC && !c.WPerC.Known })
	return warnings
}

// countRates counts the values that each lie well above the last one counted.
func countRates(rates []float64) (n int) {
	last := math.Inf(-1)
	for _, rate := range slices.SortedFunc(slices.Values(rates), cmp.Compare) {
		if rate > distinctRates*last {
			n, last = n+1, rate
		}
	}
	return n
}
