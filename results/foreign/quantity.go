package foreign

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A quantity is what a column of a log can hold.
type quantity struct {
	flag, unitList string
	units          map[string]float64 // in seconds, watts or joules
}

var (
	timeQuantity = quantity{"--time", "s, ms, us, ns, min or h",
		map[string]float64{"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6,
			"ns": 1e-9, "min": 60, "minutes": 60, "h": 3600}}
	powerQuantity = quantity{"--power", "W, mW, uW or kW",
		map[string]float64{"w": 1, "watt": 1, "watts": 1, "mw": 1e-3, "milliwatts": 1e-3,
			"uw": 1e-6, "µw": 1e-6, "kw": 1e3}}
	energyQuantity = quantity{"--energy", "J, mJ, uJ, kJ, Wh or kWh",
		map[string]float64{"j": 1, "joule": 1, "joules": 1, "mj": 1e-3, "millijoules": 1e-3, "uj": 1e-6, "µj": 1e-6,
			"kj": 1e3, "wh": 3600, "kwh": 3.6e6}}
	cardQuantity = quantity{flag: "--card"}
)

// A column is where a log has one quantity. The zero value is absent.
type column struct {
	quantity
	number int // from 1
	// key is the name without its unit, as nameKey gives it.
	name, key, unit string
}

func (c column) String() string { return fmt.Sprintf("%.40q", c.name) }

var notInNames = regexp.MustCompile(`[^\pL\pN]+`)

// nameKey makes "Power Draw [W]" and "power.draw (w)" the same, but not "GPU" and "GPU %".
func nameKey(name string) string {
	return strings.Trim(notInNames.ReplaceAllString(strings.ToLower(strings.ReplaceAll(name, "%", " pct")), "_"), "_")
}

// columns sees each column of a log as one of this quantity, with the unit that its name or its cells have.
func (q quantity) columns(h head) (all []column) {
	for i, name := range h.Names {
		c := column{quantity: q, number: i + 1, name: name, key: nameKey(name)}
		if last := strings.LastIndexByte(c.key, '_'); q.units[c.key[last+1:]] != 0 {
			c.key, c.unit = c.key[:max(0, last)], c.key[last+1:]
		}
		if number, unit := sheet.CutUnit(c.firstCell(h)); number != "" && q.units[strings.ToLower(unit)] != 0 {
			c.unit = strings.ToLower(unit)
		}
		all = append(all, c)
	}
	return all
}

// firstCell is the column's first reading, or empty.
func (c column) firstCell(h head) string {
	for _, cells := range h.rows {
		if !noReading(cells[c.number-1]) {
			return cells[c.number-1]
		}
	}
	return ""
}

// chosen finds the column that a flag names.
func (q quantity) chosen(h head, spec string) (column, error) {
	name, unit := spec, ""
	if i := strings.LastIndexByte(spec, ':'); i >= 0 && q.units != nil && !slices.Contains(h.Names, spec) {
		if name, unit = spec[:i], strings.ToLower(strings.TrimSpace(spec[i+1:])); q.units[unit] == 0 {
			return column{}, fmt.Errorf("%s %s: the unit must be %s", q.flag, spec, q.unitList)
		}
	}
	number, _ := strconv.Atoi(name)
	for _, matches := range []func(column) bool{
		func(c column) bool { return c.number == number },
		func(c column) bool { return nameKey(c.name) == nameKey(name) },
		func(c column) bool { return c.key == nameKey(name) },
	} {
		if c, err := q.only(filter(q.columns(h), matches)); c.number > 0 || err != nil {
			c.unit = cmp.Or(unit, c.unit)
			return c, err
		}
	}
	return column{}, fmt.Errorf("%s %s: there is no such column; give a number from 1 to %d, or a name from %.200q",
		q.flag, spec, len(h.Names), h.Names)
}

// only returns the one candidate, or none, and refuses several.
func (q quantity) only(candidates []column) (column, error) {
	if len(candidates) == 0 {
		return column{}, nil
	} else if len(candidates) == 1 {
		return candidates[0], nil
	}
	return column{}, fmt.Errorf("%d columns may hold the %s; give %s", len(candidates), q.flag[2:], choices(candidates))
}

// choices are the flags that would take each of some columns.
func choices(candidates []column) string {
	var flags []string
	for _, c := range candidates[:min(len(candidates), 10)] {
		flags = append(flags, fmt.Sprintf("%s %d for %v", c.flag, c.number, c))
	}
	return strings.Join(flags, ", or ")
}

func filter(all []column, keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(all), func(c column) bool { return !keep(c) })
}

// noReading reports an empty cell, or [N/A] and the like, as nvidia-smi writes them.
func noReading(cell string) bool {
	return sheet.Missing(cell) || cell == "-" || cell == "ERR!" || cell[0] == '['
}

// value reads a cell in seconds, watts or joules.
func (c *column) value(cells []string, numbers *sheet.Numbers) (results.Float, error) {
	if c.number == 0 || noReading(cells[c.number-1]) {
		return results.Float{}, nil
	}
	cell := cells[c.number-1]
	number, unit := sheet.CutUnit(cell)
	value, err := numbers.Float(number)
	if unit == "" || strings.EqualFold(unit, c.unit) {
		unit = c.unit
	}
	switch scale := c.units[strings.ToLower(unit)]; {
	case err != nil:
	case unit == "":
		err = fmt.Errorf("has no unit; give it as in %s %d:%s (one of %s)",
			c.flag, c.number, strings.Split(c.unitList, ",")[0], c.unitList)
	case scale == 0:
		err = fmt.Errorf("is not in %s; name the right column with %s", c.unitList, c.flag)
	default:
		return results.Some(value * scale), nil
	}
	return results.Float{}, fmt.Errorf("%v: %.40q %w", c, cell, err)
}
