package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// precisionWarnings explains the runs that ended with a wider interval than their --precision asked for.
func precisionWarnings(d *dataset.Dataset, summaries []summary.Group, setting between.Setting) []summary.Warning {
	var message string
	var groups, mostRuns int
	for i, g := range d.Groups {
		wantPct := slices.Min(lists.Map(g.Runs,
			func(r dataset.Run) float64 { return cmp.Or(r.PrecisionPct, math.Inf(1)) }))
		halfPct := func(r summary.Row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Value }
		r := slices.MaxFunc(summaries[i].Rows,
			func(a, b summary.Row) int { return cmp.Compare(halfPct(a), halfPct(b)) })
		if !r.CIHighPct.Known || halfPct(r) <= wantPct {
			continue
		}
		groups++
		term := g.Term(setting)
		if runs := int(math.Ceil(float64(r.Runs) * stats.Square(halfPct(r)/wantPct))); runs > mostRuns {
			mostRuns, message = runs, fmt.Sprintf("%s: a precision of ±%g%% was not reached: %s has ±%s, and the "+
				"variation between runs keeps one run of any length above ±%s", g, wantPct, r.Pattern,
				grid.Percent(halfPct(r)), grid.Percent(paired.FloorPct(r.DiffPct.Value, term)))
		}
	}
	if groups == 0 {
		return nil
	}
	return []summary.Warning{warning("precision", message+affected(groups, "group"), fmt.Sprintf(
		"About %d separate runs, as run --repeat makes them, would reach it", mostRuns))}
}

// shardWarnings names the shards of each campaign that are not among the runs, or not finished.
func shardWarnings(runs []results.Run) (warnings []summary.Warning) {
	shards := slices.DeleteFunc(slices.Clone(runs),
		func(r results.Run) bool { return r.Manifest == nil || r.Manifest.Shard == "" })
	for _, same := range lists.Partition(shards, func(r results.Run) [2]string {
		_, count, _ := strings.Cut(r.Manifest.Shard, "/")
		return [2]string{count, strings.Join(strings.Fields(string(r.Manifest.Campaign)), "")}
	}) {
		var index, count int
		complete := map[int]bool{}
		for _, r := range same {
			if _, err := fmt.Sscanf(r.Manifest.Shard, "%d/%d", &index, &count); err == nil {
				complete[index] = complete[index] || r.Manifest.Status == results.StatusComplete
			}
		}
		var lacking []string
		for i := range min(count, mostShards) {
			if done, present := complete[i]; !present {
				lacking = append(lacking, fmt.Sprintf("shard %d/%d is missing", i, count))
			} else if !done {
				lacking = append(lacking, fmt.Sprintf("shard %d/%d is unfinished", i, count))
			}
		}
		if lacking != nil {
			warnings = append(warnings, warning("missing_shard",
				fmt.Sprintf("of the campaign in %s, %s", same[0].Dir, lists.Abridge(lacking)),
				"The results hold only the rounds that are there: finish every shard, and analyze them together"))
		}
	}
	return warnings
}

// mostShards bounds the work that a damaged manifest can ask for.
const mostShards = 1_000_000

// mixedWindows finds runs of unlike windows in one group, which happens where no manifest tells them apart.
func mixedWindows(g group) string {
	lengthsS := lists.Finite(lists.Map(g.Runs, func(r dataset.Run) float64 { return r.DurationS.Mean() }))
	if summary.IsCommand(g.Setup) || g.Conditions.WindowS.Known || len(lengthsS) < 2 ||
		slices.Max(lengthsS) < 1.5*slices.Min(lengthsS) {
		return ""
	}
	return fmt.Sprintf("its runs have trials of %.2g s to %.2g s, so the means of energy_j and duration_s mix "+
		"unlike windows",
		slices.Min(lengthsS), slices.Max(lengthsS))
}

// coldStart finds a command whose first run took far longer than any later one, as when it had caches to fill.
func coldStart(g group) string {
	const muchLonger = 1.2
	if !summary.IsCommand(g.Setup) {
		return ""
	}
	for _, s := range g.Sorted {
		for _, run := range lists.Partition(s.Trials, func(t dataset.Trial) int { return g.Rounds[t.Round].Run }) {
			timesS := lists.Finite(lists.Map(run, func(t dataset.Trial) float64 { return t.Values[dataset.Time] }))
			if len(timesS) > 1 && timesS[0] > muchLonger*slices.Max(timesS[1:]) {
				return fmt.Sprintf("the first run of %s was cold: it took %.1f times as long as its later ones, and is "+
					"in its mean", s.Pattern, timesS[0]/stats.Mean(timesS[1:]).Value)
			}
		}
	}
	return ""
}

// sensorWarnings repeats what the sessions found wrong with their cards' sensors. Doubts that differ only in their
// figures are given once.
func sensorWarnings(runs []results.Run) []summary.Warning {
	type doubtIn struct {
		results.Doubt
		dir string
	}
	var doubts []doubtIn
	for _, run := range runs {
		for _, session := range dataset.Sessions(run) {
			doubts = append(doubts, lists.Map(session.Doubts, func(d results.Doubt) doubtIn { return doubtIn{d, run.Dir} })...)
		}
	}
	alike := lists.Partition(doubts, func(d doubtIn) string { return figures.ReplaceAllString(d.Message, "") })
	return lists.Map(alike, func(same []doubtIn) summary.Warning {
		return warning("sensor", same[0].dir+": "+same[0].Message+affected(len(same), "session"), same[0].Remedy)
	})
}

var figures = regexp.MustCompile(`\d+`)
