package diagnose

import (
	"regexp"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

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
