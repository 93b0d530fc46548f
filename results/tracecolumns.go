package results

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// LogColumns name the columns of a log, as the flags of 'flipwatt integrate' do. Each is a name in the header or a
// number from 1, with ":UNIT" after it if the log does not say. Those left empty are found by their usual names.
type LogColumns struct {
	Time, Power, Energy string
	// Card tells the rows of several cards apart. "none" says that there is only one.
	Card string
}

const oneCard = "none"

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

// The usual names of columns, without their units and in order of preference.
var (
	timeNames    = []string{"timestamp", "time", "time_stamp", "datetime", "elapsed", "t"}
	powerNames   = []string{"power_draw", "power", "power_usage", "gpu_power"}
	instantNames = []string{"power_draw_instant", "power_instant"}
	averageNames = []string{"power_draw_average", "power_avg"}
	energyNames  = []string{"total_energy_consumption", "total_energy", "energy"}
	cardNames    = []string{
		"index", "gpu_index", "gpu", "gpu_id", "card", "device", "uuid", "gpu_uuid", "pci_bus_id", "gpu_bus_id",
		"serial",
	}
	// sourceNames are of the columns that never change in the rows of one card. Outside the logs of nvidia-smi, an
	// index may be a row's number and a name that of a phase.
	sourceNames    = append([]string{"host", "hostname", "node", "gpu_name"}, cardNames[1:]...)
	smiSourceNames = []string{"index", "name"}
	// smiNames are nvidia-smi's, which logs watts.
	smiNames = []string{"power_draw", "power_draw_instant", "power_draw_average"}
)

// A logColumn is where a log has one quantity. The zero value is absent.
type logColumn struct {
	quantity
	number     int // from 1
	name, unit string
	numbered   bool // the user chose it by its number
}

// A logLayout is the columns that are read from a log.
type logLayout struct {
	time, card, power, instant, average, energy logColumn
	// sources must each have one value for a card.
	sources []logColumn
}

var notInNames = regexp.MustCompile(`[^\pL\pN]+`)

// nameKey makes "Power Draw [W]" and "power.draw (w)" the same, but not "GPU" and "GPU %".
func nameKey(name string) string {
	return strings.Trim(notInNames.ReplaceAllString(strings.ToLower(strings.ReplaceAll(name, "%", " pct")), "_"), "_")
}

// cutUnit takes one of the quantity's units off the end of a column's name.
func (q quantity) cutUnit(name string) (key, unit string) {
	key = nameKey(name)
	if i := strings.LastIndexByte(key, '_'); i >= 0 && q.units[key[i+1:]] != 0 {
		return key[:i], key[i+1:]
	}
	return key, ""
}

func (q quantity) at(header []string, i int) logColumn {
	_, unit := q.cutUnit(header[i])
	return logColumn{quantity: q, number: i + 1, name: header[i], unit: unit}
}

// usual finds the first of the names that the header has.
func (q quantity) usual(header, names []string) logColumn {
	for _, name := range names {
		for i, cell := range header {
			if key, _ := q.cutUnit(cell); key == name {
				return q.at(header, i)
			}
		}
	}
	return logColumn{}
}

// chosen finds the column that a flag names. An empty flag names none.
func (q quantity) chosen(header []string, spec string) (logColumn, error) {
	if spec == "" {
		return logColumn{}, nil
	}
	name, unit := spec, ""
	if i := strings.LastIndexByte(spec, ':'); i >= 0 && q.units != nil && !slices.Contains(header, spec) {
		if name, unit = spec[:i], strings.ToLower(strings.TrimSpace(spec[i+1:])); q.units[unit] == 0 {
			return logColumn{}, fmt.Errorf("%s %s: the unit must be %s", q.flag, spec, q.unitList)
		}
	}
	c := q.usual(header, []string{nameKey(name)})
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(header) {
		c = q.at(header, n-1)
		c.numbered = true
	} else if i := slices.IndexFunc(header, func(h string) bool { return nameKey(h) == nameKey(name) }); i >= 0 {
		c = q.at(header, i)
	}
	if c.number == 0 {
		return c, fmt.Errorf("%s %s: there is no such column; give a number from 1 to %d, or a name from %.200q",
			q.flag, spec, len(header), header)
	}
	c.unit = cmp.Or(unit, c.unit)
	return c, nil
}

// layout finds the columns in a header.
func (c LogColumns) layout(header []string) (l logLayout, err error) {
	var errs [4]error
	l.time, errs[0] = timeQuantity.chosen(header, c.Time)
	l.power, errs[1] = powerQuantity.chosen(header, c.Power)
	l.energy, errs[2] = energyQuantity.chosen(header, c.Energy)
	if c.Card == "" {
		l.card = cardQuantity.usual(header, cardNames)
	} else if !strings.EqualFold(c.Card, oneCard) {
		l.card, errs[3] = cardQuantity.chosen(header, c.Card)
	}
	if c.Time == "" {
		l.time = timeQuantity.usual(header, timeNames)
	}
	switch key, _ := powerQuantity.cutUnit(l.power.name); {
	case c.Power == "" && c.Energy == "":
		l.power, l.energy = powerQuantity.usual(header, powerNames), energyQuantity.usual(header, energyNames)
		l.instant, l.average = powerQuantity.usual(header, instantNames), powerQuantity.usual(header, averageNames)
	case slices.Contains(instantNames, key):
		l.instant, l.power = l.power, logColumn{}
	case slices.Contains(averageNames, key):
		l.average, l.power = l.power, logColumn{}
	}
	for _, name := range slices.Concat(sourceNames, smiSourceNames) {
		if source := cardQuantity.usual(header, []string{name}); source.number > 0 &&
			!strings.EqualFold(c.Card, oneCard) && (l.ofNvidiaSMI() || slices.Contains(sourceNames, name)) {
			l.sources = append(l.sources, source)
		}
	}
	switch err = cmp.Or(errs[:]...); {
	case err != nil:
	case l.time.number == 0:
		err = fmt.Errorf("no column of time is known among %.200q; name it and the reading, as in --time 1:s "+
			"--power 2:W. A log of nvidia-smi needs timestamp in its query", header)
	case l.power.number+l.instant.number+l.average.number+l.energy.number == 0:
		err = fmt.Errorf("no column of power or energy is known among %.200q; name one, as in --power 2:W or "+
			"--energy 2:J", header)
	case slices.Contains([]int{l.power.number, l.energy.number, l.card.number}, l.time.number):
		err = fmt.Errorf("%s cannot hold both the time and something else; check the columns' numbers", l.time.name)
	}
	return l, err
}

// checkRepeats refuses a reading that was found by a name which the header has twice, as with a column for each card.
func (l logLayout) checkRepeats(header []string) error {
	for _, column := range []logColumn{l.power, l.instant, l.average, l.energy} {
		for i, name := range header {
			again := name == column.name || name == column.name+".1" // the latter is from pandas
			if again && column.number > 0 && i+1 != column.number && !column.numbered {
				return fmt.Errorf("columns %d and %d are both %.40q; choose one by its number, as in %s %[2]d",
					column.number, i+1, column.name, column.flag)
			}
		}
	}
	return nil
}

// isHeader reports a line that has the columns, and is not a row of a log whose columns are given by number.
func (c LogColumns) isHeader(cells []string) bool {
	l, err := c.layout(cells)
	_, notNumber := strconv.Atoi(strings.Split(c.Time, ":")[0])
	key, _ := timeQuantity.cutUnit(l.time.name)
	return err == nil && (notNumber != nil || slices.Contains(timeNames, key))
}

// ofNvidiaSMI reports that nvidia-smi has named the columns.
func (l logLayout) ofNvidiaSMI() bool {
	return strings.HasPrefix(nameKey(cmp.Or(l.power.name, l.instant.name, l.average.name)), "power_draw")
}

// noReading reports an empty cell, or [N/A] and the like, as nvidia-smi writes them.
func noReading(cell string) bool {
	return sheet.Missing(cell) || cell == "-" || cell == "ERR!" || strings.HasPrefix(cell, "[")
}

// value reads a cell in seconds, watts or joules.
func (c logColumn) value(cells []string, numbers *sheet.Numbers) (Float, error) {
	if c.number == 0 {
		return Float{}, nil
	}
	cell := cells[c.number-1]
	if noReading(cell) {
		return Float{}, nil
	}
	number, unit := sheet.CutUnit(cell)
	value, err := numbers.Float(number)
	if unit = cmp.Or(strings.ToLower(unit), c.unit); unit == "" && slices.Contains(smiNames, nameKey(c.name)) {
		unit = "w"
	}
	switch scaled := value * c.units[unit]; {
	case err != nil:
	case unit == "":
		err = fmt.Errorf("has no unit; give it as in %s %d:%s (one of %s)",
			c.flag, c.number, strings.Split(c.unitList, ",")[0], c.unitList)
	case c.units[unit] == 0:
		err = fmt.Errorf("is not in %s; name the right column with %s", c.unitList, c.flag)
	case scaled < 0 && c.flag != timeQuantity.flag:
		err = errors.New("is negative; leave the cell empty if the reading failed")
	case scaled > 1e18 || scaled < -1e18:
		err = errors.New("is too large; leave the cell empty if the reading failed")
	default:
		return Some(scaled), nil
	}
	return Float{}, fmt.Errorf("%s: %.40q %w", c.name, cell, err)
}

// instant reads a cell of the column of time.
func (c logColumn) instant(cells []string, numbers *sheet.Numbers) (instant, error) {
	cell := cells[c.number-1]
	at, isStamp, err := readStamp(cell)
	if err != nil {
		return at, fmt.Errorf("%s: %.40q %w", c.name, cell, err)
	} else if isStamp {
		return at, nil
	}
	seconds, err := c.value(cells, numbers)
	if err == nil && !seconds.Known {
		err = fmt.Errorf("%s: the row has no time; delete it", c.name)
	}
	return instant{seconds: seconds.Value}, err
}
