package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// A Check is one finding about a card.
type Check struct {
	Card      results.Int `csv:"card" json:"card"`
	Simulated bool        `csv:"simulated" json:"simulated"`
	Name      string      `csv:"check" json:"check"`
	// Status is "ok", "warn" or, if energy cannot be measured, "fail".
	Status string `csv:"status" json:"status"`
	// Detail is what was found and, for a problem, its remedy.
	Detail string `csv:"detail" json:"detail"`
}

// Failed is the check for a step that returned err.
func Failed(name string, err error) Check {
	return Check{Name: name, Status: "fail", Detail: err.Error()}
}

type doctor struct {
	*campaignRun
	checks []Check
}

// Doctor takes a card through the steps that come before a plan's warm-up, and reports on each.
// It writes nothing.
func Doctor(ctx context.Context, p *plan.Plan, opts Options) []Check {
	d := &doctor{campaignRun: &campaignRun{session: newSession(ctx, opts, 0), plan: p}}
	for _, step := range []struct {
		name string
		run  func() error
	}{{"CUDA", d.device}, {"NVML", d.library}, {"kernels", d.kernels}, {"energy", d.energy}, {"sensors", d.sensors}} {
		if err := step.run(); err != nil {
			d.checks = append(d.checks, Failed(step.name, err))
			break
		}
	}
	_ = d.close(nil) // there is no directory, and a card that fails to close has failed a check
	for i := range d.checks {
		d.checks[i].Card, d.checks[i].Simulated = results.Some(int64(opts.Card.Properties.Ordinal)), opts.Card.Properties.Simulated
	}
	return d.checks
}

// note records a finding: ok, or a warning if there is a remedy.
func (d *doctor) note(name string, sound bool, remedy, format string, args ...any) {
	check := Check{Name: name, Status: "ok", Detail: fmt.Sprintf(format, args...)}
	if !sound {
		check.Status, check.Detail = "warn", check.Detail+". "+remedy
	}
	d.checks = append(d.checks, check)
}

func (d *doctor) device() error {
	if err := d.openDevice(); err != nil {
		return err
	}
	p := d.Card.Properties
	freeBytes, err := d.dev.FreeBytes()
	if err == nil {
		d.note("CUDA", true, "", "%s, %s, compute capability %d.%d, %s free", p.Name, p.UUID, p.Major, p.Minor, humanize.IBytes(freeBytes))
	}
	return err
}

func (d *doctor) library() error {
	if err := d.openSensor(); err != nil {
		return err
	}
	card := d.dir.session.Card
	d.note("NVML", true, "", "driver %s, power limit %s", cmp.Or(card.Driver, "unknown"), watts(card.PowerLimitW))
	if d.recorder.OthersPresent() {
		d.note("processes", false, "Its power would count as yours: ask for the card alone", "another process is using the card")
	}
	return nil
}

func (d *doctor) kernels() error {
	if err := d.openBench(); err != nil {
		return err
	}
	wrong, err := d.bench.Verify() // of the work that calibrating did
	if err == nil && wrong.Value > 0 {
		return fmt.Errorf("a copy came out with %d wrong words. The card may be faulty: run 'flipwatt validate'", wrong.Value)
	}
	if err == nil {
		d.note("kernels", true, "", "loaded, and a copy was verified")
	}
	return err
}

func (d *doctor) energy() error {
	const more = 1500 * time.Millisecond
	startS := d.recorder.NowS()
	if err := d.testSensor(d.steadyLoad); err != nil {
		return err
	}
	test := d.dir.session.SelfTest
	for _, doubt := range d.dir.session.Doubts {
		d.note("sensors", false, doubt.Remedy, "%s", doubt.Message)
	}
	if !test.ReadS.Known { // a counter that was set aside has had its warning
		d.note("energy", d.recorder.Trace.Faults() != nil, "It is less precise: use longer windows and more rounds",
			"no usable counter, so power is integrated (%s); shortest window %v", test.Method, d.recorder.LeastWindow())
		return nil
	}
	steps := "moves continuously"
	if test.TickPeriodS.Known {
		steps = fmt.Sprintf("steps every %.1f ms", 1000*test.TickPeriodS.Value)
	}
	d.note("energy", true, "", "the counter %s and a read takes %.1f ms; shortest window %v",
		steps, 1000*test.ReadS.Value, d.recorder.LeastWindow())

	// The sampler has polled flat out while it found the ticks, and now polls once in each.
	flatOutW := d.recorder.Trace.Steady(startS, startS+max(0.7, d.recorder.LeastWindow().Seconds())).PowerW
	startS = d.recorder.NowS()
	load := func() error { return cmp.Or(d.steadyLoad(max(more, 2*d.recorder.LeastWindow())), d.recorder.Collect()) }
	if err := d.recorder.Quietly(load); err != nil {
		return err
	}
	calm := d.recorder.Trace.Steady(startS, d.recorder.NowS())
	if calm.Doubt != nil {
		d.note("agreement", false, "Trials will be flagged sensor_fault: try another card or driver", "under a steady load %v", calm.Doubt)
		return nil
	}
	d.note("agreement", true, "", "under a steady load the counter gives %s and the power sensor %s",
		watts(calm.PowerW), watts(d.recorder.Trace.SensorW(startS, d.recorder.NowS())))
	// Warming up alone accounts for up to 2%.
	d.note("polling", math.Abs(flatOutW.Float64()/calm.PowerW.Value-1) < 0.04,
		"Reading the counter may change it: stop other monitors, and trust differences rather than watts",
		"polled flat out the counter gives %s, polled once a tick %s", watts(flatOutW), watts(calm.PowerW))
	return nil
}

func (d *doctor) sensors() error {
	if tempC := d.sensor.TempC(); tempC.Known {
		d.note("temperature", true, "", "%d °C", tempC.Value)
	} else {
		d.note("temperature", false, "Use --temp off", "not reported")
	}
	startS := d.recorder.NowS() - 1.5
	row := d.recorder.Describe(startS, startS, d.recorder.NowS())
	if len(row.Throttle) > 0 {
		d.note("clocks", false, "Trials will be flagged; compare their time as well as their power", "throttled under a copy (%s)", strings.Join(row.Throttle, ", "))
	}
	if !row.MemTempC.Known || !row.MemPowerW.Known {
		d.note("memory", true, "", "memory temperature or power is not reported, so its column will be empty")
	}
	if failed := d.sensor.FailedPolls(); failed > 0 {
		d.note("polls", false, "They are skipped; if trials lose their energy, use a longer --window", "%d sensor reads failed", failed)
	}
	return nil
}

func watts(w results.Float) string {
	if !w.Known {
		return "unknown"
	}
	return fmt.Sprintf("%.1f W", w.Value)
}
