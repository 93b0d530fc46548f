package diagnose

import (
	"fmt"
	"regexp"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// sensorWarnings repeats what the sessions found wrong with their cards' sensors. Doubts that differ only in their
// figures are given once.
func sensorWarnings(runs []results.Run) []summary.Warning {
	var warnings []summary.Warning
	var sessions []int
	index := map[string]int{}
	for _, run := range runs {
		if run.Manifest == nil {
			continue
		}
		for _, session := range run.Manifest.Sessions {
			for _, doubt := range session.Doubts {
				key := figures.ReplaceAllString(doubt.Message, "")
				if _, seen := index[key]; !seen {
					index[key], sessions = len(warnings), append(sessions, 0)
					warnings = append(warnings, warning("sensor", run.Dir+": "+doubt.Message, doubt.Remedy))
				}
				sessions[index[key]]++
			}
		}
	}
	for i, n := range sessions {
		if n > 1 {
			warnings[i].Message += fmt.Sprintf(" (%s affected)", lists.Count(n, "session"))
		}
	}
	return warnings
}

var figures = regexp.MustCompile(`\d+`)
