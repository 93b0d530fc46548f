package sim

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/results"
)

// Options shape a card. The zero value is a healthy H100.
type Options struct {
	Index int
	Seed  uint64 // of the sensor noise
	// Speed holds virtual time back to this multiple of real time. At 0 it runs as fast as it can.
	Speed       float64
	Tick        time.Duration
	PowerLimitW float64
	MemoryBytes uint64
	// Capability is the compute capability times ten. It decides only which kernels the card takes.
	Capability uint64
	// Soaks adds a second heat sink that takes minutes, as some servers have.
	Soaks bool
	// Levels adds hidden power levels that latch, and ringing after a step of load. Start is where in the
	// card's history of levels the run begins.
	Levels bool
	Start  time.Duration
	// SampleLag is the time constant of the driver's own power samples.
	SampleLag    time.Duration
	NoSamples    bool
	SamplesEndAt time.Duration

	// Corrupt flips a bit in the output of each step for which it is true: the destination of a
	// copy, or a kernel's first buffer.
	Corrupt                            func(gpu.Step) bool
	CorruptKernel                      string // the name that Corrupt looks for, if it came from a spec
	NoCounter, NoPower, NoTemp, Flaky  bool
	MIG                                bool
	FallAt, FreezeAt, VanishAt, BusyAt time.Duration // when each fault strikes; 0 for never
	// From SkewAt on the counter holds Gain times the card's energy, and every sensor reads StuckW if that is set.
	// From DieAt on no sensor answers.
	Gain, StuckW  float64
	SkewAt, DieAt time.Duration
}

func (o Options) withDefaults() Options {
	o.Tick = cmp.Or(o.Tick, 100*time.Millisecond)
	o.SampleLag = cmp.Or(o.SampleLag, 13*time.Millisecond)
	o.PowerLimitW = cmp.Or(o.PowerLimitW, 700)
	o.Capability = cmp.Or(o.Capability, 90)
	o.Gain = cmp.Or(o.Gain, 1)
	o.MemoryBytes = cmp.Or(o.MemoryBytes, 80<<30)
	return o
}

var specPattern = regexp.MustCompile(`^(?i:sim)(\d{0,3})(?::(.*))?$`)

// IsSpec reports whether a --device value names a simulated card.
func IsSpec(spec string) bool { return specPattern.MatchString(spec) }

// ParseSpec reads sim[N][:setting[=value]]…, for a spec that IsSpec accepts.
func ParseSpec(spec string) (Options, error) {
	match := specPattern.FindStringSubmatch(spec)
	var o Options
	o.Index, _ = strconv.Atoi(match[1]) // plain "sim" is card 0
	for setting := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ':' }) {
		key, value, _ := strings.Cut(setting, "=")
		if err := o.set(strings.ReplaceAll(units.Tidy(key), "_", "-"), value); err != nil {
			return o, results.BadInput.Errorf("--device %s: %s: %w", spec, setting, err)
		}
	}
	return o, nil
}

func (o *Options) set(key, value string) (err error) {
	switches := map[string]*bool{
		"no-counter": &o.NoCounter, "no-power": &o.NoPower, "no-temp": &o.NoTemp, "flaky": &o.Flaky, "mig": &o.MIG,
		"levels": &o.Levels, "no-samples": &o.NoSamples,
	}
	times := map[string]*time.Duration{
		"tick": &o.Tick, "fall": &o.FallAt, "freeze": &o.FreezeAt, "vanish": &o.VanishAt, "busy": &o.BusyAt,
		"from": &o.SkewAt, "die": &o.DieAt, "start": &o.Start, "sample-lag": &o.SampleLag,
		"samples-end": &o.SamplesEndAt,
	}
	numbers := map[string]*float64{"speed": &o.Speed, "limit": &o.PowerLimitW, "gain": &o.Gain, "stuck": &o.StuckW}
	switch {
	case switches[key] != nil && value == "":
		*switches[key] = true
	case times[key] != nil:
		if *times[key], err = units.Duration(value); err != nil || *times[key] < 10*time.Millisecond {
			return errors.New("give a time of at least 10ms")
		}
	case numbers[key] != nil:
		n, unit, ok := units.Quantity(value)
		if inWatts := key == "limit" || key == "stuck"; !ok || n.Sign() == 0 ||
			(unit != "" && (unit != "w" || !inWatts)) {
			return errors.New("give a number above 0")
		}
		*numbers[key], _ = n.Float64()
		if key == "limit" && o.PowerLimitW < 2*idleW {
			return errors.New("give a limit of at least 240 watts")
		}
	case key == "seed":
		o.Seed, err = units.Whole(value)
	case key == "sm":
		o.Capability, err = units.Whole(value)
	case key == "memory":
		var bytes int64
		bytes, err = units.Size(value)
		o.MemoryBytes = uint64(bytes)
	case key == "corrupt" && value != "":
		o.CorruptKernel = value
		o.Corrupt = func(s gpu.Step) bool { return strings.EqualFold(cmp.Or(s.Entry, "memcpy"), value) }
	default:
		return errors.New("unknown setting; use speed=N, seed=N, tick=TIME, limit=WATTS, memory=SIZE, corrupt=KERNEL, " +
			"sm=N, gain=N, stuck=WATTS, from=TIME, die=TIME, start=TIME, sample-lag=TIME, samples-end=TIME, " +
			"fall=TIME, freeze=TIME, vanish=TIME, busy=TIME, " +
			"levels, no-samples, no-counter, no-power, no-temp, flaky or mig")
	}
	return err
}
