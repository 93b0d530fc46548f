package results

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
)

// earliestUnixS tells Unix time from seconds since some start: it is the year 2001, or 31 years.
const earliestUnixS = 1e9

// An instant is a time as a log or a windows file gives it.
type instant struct {
	seconds float64 // Unix time, for a time stamp
	local   bool    // a time stamp without a zone
}

// since rounds to the microseconds that Unix time keeps in a float64.
func (i instant) since(origin instant) float64 {
	return math.Round((i.seconds-origin.seconds)*1e6) / 1e6
}

func (i instant) zone() string { return time.Unix(int64(i.seconds), 0).Format("UTC-07:00") }

var (
	startsAsDate = regexp.MustCompile(`^\d+(?:[-/.]\d+[-/.]\d+[ T]|:\d)`)
	stampLayouts = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"}

	errStamp = errors.New("is not a time stamp that can be read in one way; write the year first and include " +
		"the seconds, as in 2026-03-04 10:00:00.5")
)

// readStamp reads a date and a time of day, as nvidia-smi or ISO 8601 writes them. One without a zone is local time.
func readStamp(cell string) (at instant, isStamp bool, err error) {
	if !startsAsDate.MatchString(cell) {
		return at, false, nil
	}
	if cell = strings.ReplaceAll(cell, "/", "-"); strings.IndexByte(cell, 'T') == len(time.DateOnly) {
		cell = strings.Replace(cell, "T", " ", 1)
	}
	for _, zone := range stampLayouts {
		in := time.UTC
		if at.local = zone == ""; at.local {
			in = time.Local
		}
		if t, err := time.ParseInLocation(time.DateTime+zone, cell, in); err == nil {
			at.seconds = float64(t.UnixMicro()) / 1e6
			return at, true, nil
		}
	}
	return at, true, errStamp
}
