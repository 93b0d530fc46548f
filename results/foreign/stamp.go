package foreign

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	aStamp    = regexp.MustCompile(`(?:^|[ T_])\d\d?:\d\d`)
	timeOfDay = regexp.MustCompile(`^\d\d?:\d\d:`)
	aDate     = regexp.MustCompile(`^(?:\d+[-/.]\d+[-/.]\d+|20\d{6})$`)

	fromStrftime = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%e", "_2", "%b", "Jan",
		"%B", "January", "%a", "Mon", "%H", "15", "%I", "3", "%M", "04", "%S", "05", "%p", "PM", "%z", "Z0700",
		"%T", "15:04:05", "%F", "2006-01-02")
	fractions = strings.NewReplacer(".%f", "", ",%f", "", "%Y%m%d", "20060102") // Go reads a fraction unasked
)

// A stampLayout is one way to read time stamps.
type stampLayout struct {
	// strftime is for messages, and layout is Go's.
	strftime, layout string
	dated, zoned     bool
}

// newStampLayout takes a layout as strftime or Go writes it.
func newStampLayout(text string) stampLayout {
	l := stampLayout{strftime: text, layout: fromStrftime.Replace(fractions.Replace(text))}
	l.dated = strings.Contains(l.layout, "06")
	l.zoned = strings.Contains(l.layout, "Z07") || strings.Contains(l.layout, "-07") || strings.HasSuffix(l.layout, "UTC")
	return l
}

var usualLayouts = func() (layouts []stampLayout) {
	add := func(text string) { layouts = append(layouts, newStampLayout(text)) }
	for _, date := range []string{"%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y"} {
		for _, separator := range []string{"-", "/", "."} {
			date := strings.ReplaceAll(date, "-", separator)
			add(date + " %I:%M:%S %p")
			for _, zone := range []string{"", "Z07:00", "%z", "Z07", " Z07:00", " %z", " UTC"} {
				add(date + " %H:%M:%S" + zone)
				add(date + "T%H:%M:%S" + zone)
			}
		}
	}
	add("%Y%m%d %H:%M:%S")
	add("%a %b %e %H:%M:%S %Y")
	add("%d %b %Y %H:%M:%S")
	add("%H:%M:%S")
	return layouts
}()

// layoutsOf returns the ways to read a time stamp, or the user's own if that reads it.
func layoutsOf(cell, chosen string) ([]stampLayout, error) {
	layouts := usualLayouts
	if chosen != "" {
		layouts = []stampLayout{newStampLayout(chosen)}
	}
	var found []stampLayout
	var times []time.Time
	for _, l := range layouts {
		// Layouts that differ only in how they spell the zone are one way.
		at, err := time.Parse(l.layout, cell)
		if i := slices.IndexFunc(times, at.Equal); err == nil && (i < 0 || found[i].strftime[:2] != l.strftime[:2]) {
			found, times = append(found, l), append(times, at)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case chosen != "":
		return nil, fmt.Errorf("does not fit --time-format %.60q; write that as strftime does, such as "+
			"'%%d/%%m/%%Y %%H:%%M:%%S'", chosen)
	}
	return nil, fmt.Errorf("is not a known kind of time stamp with seconds; describe it, as in --time-format %s",
		"'%d/%m/%y %H:%M:%S'")
}

func (l stampLayout) reads(cell string) bool {
	_, err := time.Parse(l.layout, cell)
	return err == nil
}

const dayS = 24 * 3600

// instants returns the Unix times that a stamp may stand for, in order. Local time has two in the hour that comes
// twice, and none in the hour that is left out. A time of day is counted from any midnight.
func (l stampLayout) instants(cell string, zone *zoneCache, into []float64) ([]float64, bool) {
	at, err := time.Parse(l.layout, cell)
	seconds := float64(at.UnixMicro()) / 1e6
	switch {
	case err != nil:
		return nil, false
	case !l.dated:
		return append(into, float64(at.Sub(at.Truncate(dayS*time.Second)))/1e9), true
	case l.zoned:
		return append(into, seconds), true
	}
	for _, offsetS := range zone.offsetsS(at.Unix()) {
		into = append(into, seconds-offsetS)
	}
	return into, true
}

// A zoneCache knows this machine's zone for one quarter of an hour on its clock, within which no zone changes.
type zoneCache struct {
	quarter int64
	offsets []float64
}

// offsetsS returns those offsets from UTC under which the clock shows a time.
func (z *zoneCache) offsetsS(wall int64) []float64 {
	if wall/900 == z.quarter {
		return z.offsets
	}
	offsetAt := func(unix int64) int64 {
		_, offset := time.Unix(unix, 0).Zone()
		return int64(offset)
	}
	z.quarter, z.offsets = wall/900, nil
	for _, offset := range slices.Compact([]int64{offsetAt(wall - dayS), offsetAt(wall + dayS)}) {
		if offsetAt(wall-offset) == offset {
			z.offsets = append(z.offsets, float64(offset))
		}
	}
	return z.offsets
}
