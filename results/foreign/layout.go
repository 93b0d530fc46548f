package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A layout is the columns that are read from a log.
type layout struct {
	format string
	// date is the column before time, if that has only the time of day.
	date, time                      column
	power, instant, average, energy column
	limits                          []column
}

// The known formats.
const (
	formatSMI   = "nvidia-smi --query-gpu"
	formatDmon  = "nvidia-smi dmon"
	formatDCGMI = "dcgmi dmon"
	formatOther = "a table"
)

var howToStamp = map[string]string{
	formatSMI: "put timestamp in the query", formatDmon: "add -o DT", formatDCGMI: "pipe it through ts '%F %.T'",
}

// These match the keys of columns.
var (
	timeKeys   = regexp.MustCompile(`^(t|ts|(date_?|unix_|elapsed_|wall_)?time(_?stamp)?|elapsed)$`)
	powerKeys  = regexp.MustCompile(`power|pwr|watt`)
	energyKeys = regexp.MustCompile(`energy|joule`)
	// settingKeys are of columns that have a word of power in their names, and hold no reading of it.
	settingKeys = regexp.MustCompile(`limit|lmt|(^|_)(cap|tdp|state|mode|management|reasons|violation|pct)(_|$)`)
	// A column of otherPartKeys holds more than the card's power, or less.
	otherPartKeys = regexp.MustCompile(`(^|_)(cpu|node|host|sys(tem)?|psu|d?ram|mem(ory)?|module|package|pkg)\d*(_|$)`)
	// A column of limitKeys bounds one of cardPowerKeys.
	limitKeys     = regexp.MustCompile(`^((enforced_)?power_(limit|cap)|pmlmt|eplmt)$`)
	cardPowerKeys = regexp.MustCompile(`^(pwr|power(_usage|_draw(_instant|_average)?)?)$`)
)

// findLayout takes the columns that the user names. For the others it takes a known format's own, or else the only one
// that can be meant.
func findLayout(h head, opts LogOptions) (l layout, err error) {
	powers, energies := powerQuantity.columns(h), energyQuantity.columns(h)
	l.format = recognise(powers, energies)
	if l.time, err = findTime(h, l.format, opts); err != nil {
		return l, err
	}
	if l.time.number > 1 && timeOfDay.MatchString(l.time.firstCell(h)) {
		if before := timeQuantity.columns(h)[l.time.number-2]; aDate.MatchString(before.firstCell(h)) {
			l.date = before
		}
	}
	if opts.Power != "" {
		if l.power, err = powerQuantity.chosen(h, opts.Power); err == nil {
			l.power.unit = cmp.Or(l.power.unit, powers[l.power.number-1].unit)
			err = l.placePowers([]column{l.power})
		}
	}
	if opts.Energy != "" && err == nil {
		if l.energy, err = energyQuantity.chosen(h, opts.Energy); err == nil {
			l.energy.unit = cmp.Or(l.energy.unit, energies[l.energy.number-1].unit)
		}
	}
	if opts.Power == "" && opts.Energy == "" {
		err = l.findReadings(h, powers, energies)
	}
	if err != nil {
		return l, err
	}
	if cardPowerKeys.MatchString(l.power.key) || l.instant.number+l.average.number > 0 {
		l.limits = filter(powers, func(c column) bool { return limitKeys.MatchString(c.key) && c.unit != "" })
	}
	if l.time.number > 0 && slices.ContainsFunc(l.readings(), func(c column) bool { return c.number == l.time.number }) {
		return l, fmt.Errorf("%v cannot hold both the time and a reading; check the columns' numbers", l.time)
	}
	return l, nil
}

// recognise returns the format, and gives its columns the units that it leaves out.
func recognise(powers, energies []column) string {
	has := func(key string) bool { return slices.ContainsFunc(powers, func(c column) bool { return c.key == key }) }
	format, inWatts := formatOther, regexp.MustCompile(`^(power_draw(_instant|_average)?|(enforced_)?power_limit)$`)
	switch {
	case has("entity") && has("type"):
		format, inWatts = formatDCGMI, regexp.MustCompile(`^(power|pmlmt|eplmt)$`)
	case has("gpu") && has("pwr") && (has("gtemp") || has("temp")):
		format, inWatts = formatDmon, regexp.MustCompile(`^pwr$`)
	case slices.ContainsFunc(powers, func(c column) bool { return strings.HasPrefix(strings.ToLower(c.name), "power.draw") }):
		format = formatSMI
	case !has("power_draw"): // which is how pandas and R rename it
		return format
	}
	for i, c := range powers {
		if c.unit == "" && inWatts.MatchString(c.key) {
			powers[i].unit = "w"
		}
		if c.key == "totec" {
			energies[i].unit = "mj"
		}
	}
	return format
}

func findTime(h head, format string, opts LogOptions) (column, error) {
	switch {
	case opts.Interval > 0 && opts.Time != "":
		return column{}, errors.New("--interval is for a log without times; give it or --time")
	case opts.Interval > 0:
		return column{}, nil
	case opts.Time != "":
		return timeQuantity.chosen(h, opts.Time)
	}
	all := timeQuantity.columns(h)
	candidates := filter(all, func(c column) bool {
		return aStamp.MatchString(c.firstCell(h)) && c.firstCell(h) != h.rows[len(h.rows)-1][c.number-1]
	})
	if len(candidates) == 0 {
		candidates = filter(all, func(c column) bool { return timeKeys.MatchString(c.key) || aStamp.MatchString(c.firstCell(h)) })
	}
	switch {
	case len(candidates) > 0:
	case format == formatOther:
		return column{}, fmt.Errorf("no column of time is known among %.200q; name it and the reading, as in --time 1:s "+
			"--power 2:W, or give the time between polls, as in --interval 1s", h.Names)
	default:
		return column{}, fmt.Errorf("this output of %s has no times; give the time between its polls, as in --interval "+
			"1s. It is more exact to log them: %s", format, howToStamp[format])
	}
	return timeQuantity.only(candidates)
}

func (l *layout) findReadings(h head, powers, energies []column) (err error) {
	holds := func(keys *regexp.Regexp) func(column) bool {
		return func(c column) bool {
			return (c.unit != "" || keys.MatchString(c.key)) && !settingKeys.MatchString(c.key) &&
				slices.ContainsFunc(h.rows, func(cells []string) bool { return aNumber.MatchString(cells[c.number-1]) })
		}
	}
	powers, energies = filter(powers, holds(powerKeys)), filter(energies, holds(energyKeys))
	if l.format != formatOther { // the module's power, for one, holds the card's
		if own := filter(powers, func(c column) bool { return cardPowerKeys.MatchString(c.key) }); len(own) > 0 {
			powers = own
		}
	}
	if len(powers)+len(energies) == 0 {
		return fmt.Errorf("no column with readings of power or energy is known among %.200q; name one, as in "+
			"--power 2:W or --energy 2:J", h.Names)
	}
	l.energy, err = energyQuantity.only(energies)
	err = cmp.Or(l.placePowers(powers), err)
	if all := l.readings(); err == nil && slices.ContainsFunc(all, func(c column) bool { return otherPartKeys.MatchString(c.key) }) {
		return fmt.Errorf("the readings may not be those of a card; give %s", choices(all))
	}
	return err
}

// placePowers sorts out nvidia-smi's sensors, which all measure the same card.
func (l *layout) placePowers(powers []column) error {
	var errs [3]error
	of := func(key string) func(column) bool { return func(c column) bool { return c.key == "power_draw_"+key } }
	l.instant, errs[0] = powerQuantity.only(filter(powers, of("instant")))
	l.average, errs[1] = powerQuantity.only(filter(powers, of("average")))
	others := filter(powers, func(c column) bool { return !of("instant")(c) && !of("average")(c) })
	if l.power, errs[2] = powerQuantity.only(others); len(others) == 1 && l.power.key != "power_draw" {
		_, errs[2] = powerQuantity.only(powers)
	}
	return cmp.Or(errs[:]...)
}

// readings are the columns of power and energy that the log has.
func (l *layout) readings() []column {
	return filter([]column{l.energy, l.power, l.average, l.instant}, func(c column) bool { return c.number > 0 })
}

// reads reports that a column holds a time, a reading or a limit.
func (l *layout) reads(number int) bool {
	return slices.ContainsFunc(slices.Concat(l.readings(), l.limits, []column{l.date, l.time}),
		func(c column) bool { return c.number == number })
}
