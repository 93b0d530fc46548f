package campaign

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

func checkSize(bytes *big.Rat) (uint64, error) {
	const multiple = workload.SizeMultiple
	if bytes.Sign() == 0 || bytes.Cmp(big.NewRat(maxSizeBytes, 1)) > 0 {
		return 0, fmt.Errorf("a size must be from %d B to %s", multiple, formatSize(maxSizeBytes))
	}
	size, ok := units.Uint64(bytes)
	if !ok || size%multiple != 0 {
		approximate, _ := bytes.Float64()
		return 0, fmt.Errorf("%s bytes is not a multiple of %d: write %s", units.Decimal(bytes), multiple,
			formatSize((uint64(approximate)/multiple+1)*multiple))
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

func parsePrecision(text string) (float64, error) {
	n, unit, ok := units.Quantity(text)
	switch {
	case units.IsOff(text) || ok && n.Sign() == 0 && unit == "":
		return 0, nil
	case ok && unit == "":
		return 0, fmt.Errorf("%s could be a percentage or a share: write %[1]s%% or %s%%", text,
			units.Decimal(units.Times(n, 100)))
	case !ok || unit != "%":
		return 0, units.NotA("a percentage", text, "0.1%")
	}
	pct, _ := n.Float64()
	if pct < minPrecisionPct || pct > 100 {
		return 0, fmt.Errorf("%s is not from %g%% to 100%%; write off for a fixed number of rounds", text, minPrecisionPct)
	}
	return pct, nil
}

// parseDegrees reads a temperature or a step between two. A bare number is in degrees Celsius.
func parseDegrees(text string) (*big.Rat, error) {
	n, unit, ok := units.Quantity(text)
	if !ok || !slices.Contains([]string{"", "c", "°", "°c", "° c", "ºc", "℃", "degc"}, unit) {
		return nil, units.NotA("a temperature in degrees Celsius", text, "50C, auto, held or off")
	}
	return n, nil
}

func checkTemperature(degrees *big.Rat) (Temperature, error) {
	c, ok := units.Uint64(degrees)
	if !ok || c < minTargetC || c > maxTargetC {
		return Temperature{}, fmt.Errorf("%s °C is not a whole number of degrees from %d to %d",
			units.Decimal(degrees), minTargetC, maxTargetC)
	}
	return Temperature{Mode: TempFixed, TargetC: int(c)}, nil
}
