// Package units reads numbers, sizes, times and switches as users write them, so that they mean the same in every
// flag and file. Its errors quote the text, and leave it to the caller to say where it stood.
package units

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
)

// numberSyntax is a decimal number or a fraction. Its parts are short, so that exact arithmetic stays cheap.
const numberSyntax = `(?:\d{1,20}/\d{1,20}|(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[-+]?\d{1,2})?)`

var quantitySyntax = regexp.MustCompile(`^(` + numberSyntax + `) ?([^\d.,:/]*)$`)

// Tidy puts text in lower case with single, ordinary spaces.
func Tidy(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// Quantity splits "1.5 GiB" into an exact number and a unit in lower case. Leading zeros never mean octal.
func Quantity(text string) (n *big.Rat, unit string, ok bool) {
	m := quantitySyntax.FindStringSubmatch(Tidy(text))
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

// Times returns the product.
func Times(n *big.Rat, factor uint64) *big.Rat {
	return new(big.Rat).Mul(n, new(big.Rat).SetUint64(factor))
}

// Uint64 returns n if it is a whole number that fits.
func Uint64(n *big.Rat) (uint64, bool) { return n.Num().Uint64(), n.IsInt() && n.Num().IsUint64() }

var commaInNumber = regexp.MustCompile(`\d,\d`)

const commaHint = "decimals take a point, and thousands no separator"

// NotA is the error for text that is not of a kind, such as "a size".
func NotA(kind, text, examples string) error {
	if commaInNumber.MatchString(text) {
		examples += "; " + commaHint
	}
	return fmt.Errorf("%q is not %s: write, for example, %s", text, kind, examples)
}

// IsOff reports whether text turns a setting off.
func IsOff(text string) bool {
	return slices.Contains([]string{"off", "none", "no", "false"}, Tidy(text))
}

// Switch reads true or false, or a word for either.
func Switch(text string) (bool, error) {
	on := slices.Contains([]string{"true", "on", "yes", "1", "t"}, Tidy(text))
	if !on && !IsOff(text) && text != "0" && Tidy(text) != "f" {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

// goInteger matches 0x1f, 0b101, 0o17 and 1_000, but nothing that a mere leading zero would make octal.
var goInteger = regexp.MustCompile(`^(?:0[xbo]\w+|[1-9][\d_]*)$`)

// Whole reads a decimal number, or one in the base that 0x, 0b or 0o names.
func Whole(text string) (uint64, error) {
	digits := strings.TrimPrefix(Tidy(text), "+")
	if goInteger.MatchString(digits) {
		if n, err := strconv.ParseUint(digits, 0, 64); err == nil {
			return n, nil
		}
	} else if n, unit, ok := Quantity(digits); ok && unit == "" && !thousandsPoint.MatchString(digits) {
		if i, ok := Uint64(n); ok {
			return i, nil
		}
	}
	return 0, NotA("a whole number from 0 to 2^64-1", text, "10 or 1000")
}

// thousandsPoint matches what is a thousand times larger in German than in English.
var thousandsPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

// leastBareBytes is the least size that may go without a unit. Anything less more likely lost its
// unit, or is the first half of "1,5 GB".
const leastBareBytes = 1024

// Bytes reads an amount of memory, which need not be a valid size.
func Bytes(text string) (*big.Rat, error) {
	n, unit, ok := Quantity(text)
	if unit == "byte" || unit == "bytes" {
		unit = "b"
	}
	factor, err := humanize.ParseBytes("1" + unit)
	switch {
	case !ok || err != nil:
		return nil, NotA("a size", text, "512MiB or 1 GB")
	case unit == "" && n.Sign() > 0 && n.Cmp(big.NewRat(leastBareBytes, 1)) < 0:
		return nil, fmt.Errorf("%s needs a unit, such as %[1]sMiB or %[1]sB; %s", text, commaHint)
	case len(unit) == 1 && unit != "b":
		return nil, fmt.Errorf("%s is ambiguous: write %s%siB for powers of 1024 or %[2]s%[3]sB for powers of 1000",
			text, Decimal(n), strings.ToUpper(unit))
	}
	return Times(n, factor), nil
}

// Decimal writes n exactly: as a decimal number if it has one, otherwise as a fraction.
func Decimal(n *big.Rat) string {
	if digits, exact := n.FloatPrec(); exact {
		return n.FloatString(digits)
	}
	return n.String()
}

const maxDuration = 365 * 24 * time.Hour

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

// Duration reads terms such as "1.5s" or "1 h 30 min", up to the next millisecond.
// Only zero may go without a unit.
func Duration(text string) (time.Duration, error) {
	if n, unit, ok := Quantity(text); ok && unit == "" {
		if n.Sign() == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("%s needs a unit, such as %[1]ss or %[1]smin", text)
	}
	terms := timeTerm.FindAllString(Tidy(text), 4)
	valid := len(terms) > 0 && strings.Join(terms, "") == Tidy(text)
	ns := new(big.Rat)
	for _, term := range terms {
		n, unit, _ := Quantity(term)
		if len(unit) > len("ms") {
			unit = strings.TrimSuffix(unit, "s")
		}
		length := timeUnits[unit]
		if valid = valid && length > 0; valid {
			ns.Add(ns, Times(n, uint64(length)))
		}
	}
	if !valid {
		return 0, NotA("a length of time", text, "1.5s, 2min or 1h30m")
	}
	if ns.Cmp(big.NewRat(int64(maxDuration), 1)) > 0 {
		return 0, fmt.Errorf("%s is longer than the limit of a year", text)
	}
	ms, _ := ns.Quo(ns, big.NewRat(int64(time.Millisecond), 1)).Float64()
	return time.Duration(math.Ceil(ms)) * time.Millisecond, nil
}

// Size reads a whole, positive number of bytes.
func Size(text string) (int64, error) {
	n, err := Bytes(text)
	if err != nil {
		return 0, err
	}
	if !n.IsInt() || !n.Num().IsInt64() || n.Sign() == 0 {
		return 0, fmt.Errorf("%s is not a whole number of bytes from 1 to 2^63-1", text)
	}
	return n.Num().Int64(), nil
}
