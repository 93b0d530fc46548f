package sim

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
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
	// Soaks adds a second heat sink that takes minutes, as some servers have.
	Soaks bool
	// Levels adds hidden power levels that latch, and ringing after a step of load. Start is where in the
	// card's history of levels the run begins.
	Levels bool
	Start  time.Duration
	// SampleLag is the time constant of the driver's own power samples.
	SampleLag time.Duration
	NoSamples bool

	// Corrupt flips a bit in the output of each step for which it is true: the destination of a
	// copy, or a kernel's first buffer.
	Corrupt                            func(gpu.Step) bool
	NoCounter, NoPower, NoTemp, Flaky  bool
	MIG                                bool
	FallAt, FreezeAt, VanishAt, BusyAt time.Duration // when each fault strikes; 0 for never
}

func (o Options) withDefaults() Options {
	o.Tick = cmp.Or(o.Tick, 100*time.Millisecond)
	o.SampleLag = cmp.Or(o.SampleLag, 13*time.Millisecond)
	o.PowerLimitW = cmp.Or(o.PowerLimitW, 700)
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
		if err := o.set(key, value); err != nil {
			return o, results.BadInput.Errorf("--device %s: %s: %w", spec, setting, err)
		}
	}
	return o, nil
}

func (o *Options) set(key, value string) (err error) {
	switches := map[string]*bool{"no-counter": &o.NoCounter, "no-power": &o.NoPower, "no-temp": &o.NoTemp, "flaky": &o.Flaky, "mig": &o.MIG,
		"levels": &o.Levels, "no-samples": &o.NoSamples}
	times := map[string]*time.Duration{"tick": &o.Tick, "fall": &o.FallAt, "freeze": &o.FreezeAt, "vanish": &o.VanishAt, "busy": &o.BusyAt,
		"start": &o.Start, "sample-lag": &o.SampleLag}
	numbers := map[string]*float64{"speed": &o.Speed, "limit": &o.PowerLimitW}
	switch {
	case switches[key] != nil && value == "":
		*switches[key] = true
	case times[key] != nil:
		if *times[key], err = time.ParseDuration(value); err != nil || *times[key] < 10*time.Millisecond {
			return errors.New("give a time of at least 10ms")
		}
	case numbers[key] != nil:
		if *numbers[key], err = strconv.ParseFloat(value, 64); err != nil || !results.Some(*numbers[key]).Known || *numbers[key] <= 0 {
			return errors.New("give a number above 0")
		}
		if key == "limit" && o.PowerLimitW < 2*idleW {
			return errors.New("give a limit of at least 240 watts")
		}
	case key == "seed":
		o.Seed, err = strconv.ParseUint(value, 10, 64)
	case key == "memory":
		o.MemoryBytes, err = humanize.ParseBytes(value)
	case key == "corrupt":
		o.Corrupt = func(s gpu.Step) bool { return cmp.Or(s.Entry, "memcpy") == value }
	default:
		return errors.New("unknown setting; use speed=N, seed=N, tick=TIME, limit=WATTS, memory=SIZE, corrupt=KERNEL, " +
			"fall=TIME, freeze=TIME, vanish=TIME, busy=TIME, start=TIME, sample-lag=TIME, " +
			"levels, no-samples, no-counter, no-power, no-temp, flaky or mig")
	}
	return err
}
