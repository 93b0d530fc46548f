package pattern

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
)

// parseWhole reads the parameter called name, a decimal number from 1 to most.
func parseWhole(name, text string, most uint64) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%s must be a whole number from 1 to %d, not %q", name, most, text)
	}
	return n, nil
}

// A share is a probability.
type share float64

var shareSyntax = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:[eE]-?\d{1,2})?)(?:(%)|/0*([1-9]\d*))?$`)

// parseShare reads 0.25, 25% or 1/4. It divides exactly, so that equal shares get the same name.
func parseShare(text string) (share, error) {
	if parts := shareSyntax.FindStringSubmatch(text); parts != nil {
		p, _ := new(big.Rat).SetString(parts[1])
		if parts[2] != "" {
			parts[3] = "100"
		}
		if divisor, ok := new(big.Rat).SetString(parts[3]); ok {
			p.Quo(p, divisor)
		}
		if value, _ := p.Float64(); value <= 1 {
			return share(value), nil
		}
	}
	return 0, fmt.Errorf("the share P must be from 0 to 1, written like 0.25, 25%% or 1/4, not %q", text)
}

func (p share) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) }

// threshold is the number that this share of all 32-bit numbers lie below.
func (p share) threshold() uint64 { return uint64(math.Round(float64(p) * (1 << 32))) }
