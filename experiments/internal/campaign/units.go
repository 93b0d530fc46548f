package campaign

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// numberSyntax is a decimal number or a fraction. Its parts are short, so that exact arithmetic stays cheap.
const numberSyntax = `(?:\d{1,20}/\d{1,20}|(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[-+]?\d{1,2})?)`

var quantitySyntax = regexp.MustCompile(`^(` + numberSyntax + `) ?([^\d.,:/]*)$`)

// tidy puts text in lower case with single, ordinary spaces.
func tidy(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// quantity splits "1.5 GiB" into an exact number and a unit in lower case. Leading zeros never mean octal.
func quantity(text string) (n *big.Rat, unit string, ok bool) {
	m := quantitySyntax.FindStringSubmatch(tidy(text))
	if m == nil {
		return nil, "", false
	}
	top, bottom, isFraction := strings.Cut(m[1], "/")
	n, _ = new(big.Rat).SetString(top)
	if isFraction {
		divisor, _ := new(big.Rat).SetString(bottom)
		if divisor.Sign() == 0 {
			return nil, "", false
		}
		n.Quo(n, divisor)
	}
	return n, m[2], true
}

func times(n *big.Rat, factor uint64) *big.Rat {
	return new(big.Rat).Mul(n, new(big.Rat).SetUint64(factor))
}

func whole(n *big.Rat) (uint64, bool) { return n.Num().Uint64(), n.IsInt() && n.Num().IsUint64() }

var commaInNumber = regexp.MustCompile(`\d,\d`)

const commaHint = "decimals take a point, and thousands no separator"

func notA(kind, text, examples string) error {
	if commaInNumber.MatchString(text) {
		examples += "; " + commaHint
	}
	return fmt.Errorf("%q is not %s: write, for example, %s", text, kind, examples)
}

func isOff(text string) bool {
	return slices.Contains([]string{"off", "none", "no", "false"}, tidy(text))
}

func parseSwitch(text string) (bool, error) {
	on := slices.Contains([]string{"true", "on", "yes", "1"}, tidy(text))
	if !on && !isOff(text) && text != "0" {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

// parseWhole reads a decimal number, or a hexadecimal one after 0x.
func parseWhole(text string) (uint64, error) {
	if digits, isHex := strings.CutPrefix(tidy(text), "0x"); isHex {
		if n, err := strconv.ParseUint(digits, 16, 64); err == nil {
			return n, nil
		}
	} else if n, unit, ok := quantity(text); ok && unit == "" && !thousandsPoint.MatchString(text) {
		if i, ok := whole(n); ok {
			return i, nil
		}
	}
	return 0, notA("a whole number from 0 to 2^64-1", text, "10 or 1000")
}

// thousandsPoint matches what is a thousand times larger in German than in English.
var thousandsPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

// leastBareBytes is the least size that may go without a unit. Anything less more likely lost its
// unit, or is the first half of "1,5 GB".
const leastBareBytes = 1024

// parseBytes reads an amount of memory, which need not be a valid size.
func parseBytes(text string) (*big.Rat, error) {
	n, unit, ok := quantity(text)
	if unit == "byte" || unit == "bytes" {
		unit = "b"
	}
	factor, err := humanize.ParseBytes("1" + unit)
	switch {
	case !ok || err != nil:
		return nil, notA("a size", text, "512MiB or 1 GB")
	case unit == "" && n.Sign() > 0 && n.Cmp(big.NewRat(leastBareBytes, 1)) < 0:
		return nil, fmt.Errorf("%s needs a unit, such as %[1]sMiB or %[1]sB; %s", text, commaHint)
	case len(unit) == 1 && unit != "b":
		return nil, fmt.Errorf("%s is ambiguous: write %s%siB for powers of 1024 or %[2]s%[3]sB for powers of 1000", text, decimal(n), strings.ToUpper(unit))
	}
	return times(n, factor), nil
}

func checkSize(bytes *big.Rat) (uint64, error) {
	const multiple = workload.SizeMultiple
	if bytes.Sign() == 0 || bytes.Cmp(big.NewRat(maxSizeBytes, 1)) > 0 {
		return 0, fmt.Errorf("a size must be from %d B to %s", multiple, formatSize(maxSizeBytes))
	}
	size, ok := whole(bytes)
	if !ok || size%multiple != 0 {
		approximate, _ := bytes.Float64()
		return 0, fmt.Errorf("%s bytes is not a multiple of %d: write %s", decimal(bytes), multiple, formatSize((uint64(approximate)/multiple+1)*multiple))
	}
	return size, nil
}

// formatSize is exact, in the unit that gives the least number.
func formatSize(bytes uint64) string {
	for _, unit := range []string{"TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "kB"} {
		if factor, _ := humanize.ParseBytes("1" + unit); bytes%factor == 0 {
			return fmt.Sprint(bytes/factor, unit)
		}
	}
	return fmt.Sprint(bytes, "B")
}

// decimal writes n exactly: as a decimal number if it has one, otherwise as a fraction.
func decimal(n *big.Rat) string {
	if digits, exact := n.FloatPrec(); exact {
		return n.FloatString(digits)
	}
	return n.String()
}

var (
	timeUnits = map[string]time.Duration{
		"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour,
	}
	timeTerm = regexp.MustCompile(`[^a-z]+[a-z]*`)
)

// parseDuration reads terms such as "1.5s" or "1 h 30 min", up to the next millisecond. Only zero may go without a unit.
func parseDuration(text string) (time.Duration, error) {
	if n, unit, ok := quantity(text); ok && unit == "" {
		if n.Sign() == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("%s needs a unit, such as %[1]ss or %[1]smin", text)
	}
	terms := timeTerm.FindAllString(tidy(text), 4)
	valid := len(terms) > 0 && strings.Join(terms, "") == tidy(text)
	ns := new(big.Rat)
	for _, term := range terms {
		n, unit, _ := quantity(term)
		if len(unit) > len("ms") {
			unit = strings.TrimSuffix(unit, "s")
		}
		length := timeUnits[unit]
		if valid = valid && length > 0; valid {
			ns.Add(ns, times(n, uint64(length)))
		}
	}
	if !valid {
		return 0, notA("a length of time", text, "1.5s, 2min or 1h30m")
	}
	if ns.Cmp(big.NewRat(int64(maxDuration), 1)) > 0 {
		return 0, fmt.Errorf("%s is longer than the limit of a year", text)
	}
	ms, _ := ns.Quo(ns, big.NewRat(int64(time.Millisecond), 1)).Float64()
	return time.Duration(math.Ceil(ms)) * time.Millisecond, nil
}

func parsePrecision(text string) (float64, error) {
	n, unit, ok := quantity(text)
	switch {
	case isOff(text) || ok && n.Sign() == 0 && unit == "":
		return 0, nil
	case ok && unit == "":
		return 0, fmt.Errorf("%s could be a percentage or a share: write %[1]s%% or %s%%", text, decimal(times(n, 100)))
	case !ok || unit != "%":
		return 0, notA("a percentage", text, "0.1%")
	}
	pct, _ := n.Float64()
	if pct < minPrecisionPct || pct > 100 {
		return 0, fmt.Errorf("%s is not from %g%% to 100%%; write off for a fixed number of rounds", text, minPrecisionPct)
	}
	return pct, nil
}

// parseDegrees reads a temperature or a step between two. A bare number is in degrees Celsius.
func parseDegrees(text string) (*big.Rat, error) {
	n, unit, ok := quantity(text)
	if !ok || !slices.Contains([]string{"", "c", "°", "°c", "° c", "ºc", "℃", "degc"}, unit) {
		return nil, notA("a temperature in degrees Celsius", text, "50C, auto or off")
	}
	return n, nil
}

func checkTemperature(degrees *big.Rat) (Temperature, error) {
	c, ok := whole(degrees)
	if !ok || c < minTargetC || c > maxTargetC {
		return Temperature{}, fmt.Errorf("%s °C is not a whole number of degrees from %d to %d", decimal(degrees), minTargetC, maxTargetC)
	}
	return Temperature{Mode: TempFixed, TargetC: int(c)}, nil
}
