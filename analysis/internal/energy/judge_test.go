package energy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

var h100LimitW = results.Some(700.0)

func recorded(t *testing.T, dir string) (samples []results.Sample) {
	t.Helper()
	err := results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
		samples = append(samples, s)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// selfTest feeds samples to a trace as the recorder does, and returns the rest once there is a judgement.
func selfTest(trace *Trace, samples []results.Sample, limitW results.Float) (rest []results.Sample) {
	startS, askedS := samples[0].CallStartS, samples[0].CallStartS
	for i, s := range samples {
		if trace.Add(s); s.CallEndS-askedS > 0.2 {
			if askedS = s.CallEndS; trace.Judge(startS, s.CallEndS, limitW) {
				return samples[i+1:]
			}
		}
	}
	return nil
}

// realRuns are the runs on real cards that have a trace. Those of matmul are at the power cap.
func realRuns() []string {
	var dirs []string
	for _, name := range strings.Fields("block-period cache default density dtypes kernel matmul temperature toggle") {
		dirs = append(dirs, "../../../docs/data/h100/"+name)
	}
	return append(dirs, "../../../docs/data/h200/default")
}

func TestRealRunsRaiseNoAlarm(t *testing.T) {
	for _, dir := range realRuns() {
		var trace Trace
		samples := recorded(t, dir)
		rest := selfTest(&trace, samples, h100LimitW)
		t.Logf("%s: judged after %.1f s", dir, rest[0].CallStartS)
		for _, s := range rest {
			trace.Add(s)
			trace.Review(h100LimitW)
		}
		if faults := trace.Faults(); faults != nil {
			t.Errorf("%s: %q", dir, faults)
		}
		err := results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error {
			estimate := trace.Steady
			if row.EnergyMethod == results.MethodEnclosing {
				estimate = trace.enclosing
			}
			wantPower(t, estimate(row.StartS.Value, row.EndS.Value), row.PowerW.Value, 0.003)
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

// Any stretch of a real trace could have been a measured program. They hold a pulsed
// heater, bursts under which instant power aliases, and steps of 870 W under a limit of 700 W.
func TestNoStretchOfARealTraceRaisesAnAlarm(t *testing.T) {
	for _, dir := range append(realRuns(), "testdata/h100-patterns", "testdata/h100-counter") {
		var whole Trace
		samples := recorded(t, dir)
		whole.limitW = h100LimitW.Value
		whole.Add(samples...)
		for startS := 1.0; startS < whole.nowS; startS += 0.37 {
			for _, lengthS := range []float64{0.5, 1, 2, 3.5, 10} {
				if whole.longestGapS(startS, startS+lengthS) > 5 {
					continue // two sessions, whose times are set apart
				}
				if c, outvoted := dissent(whole.compareUnsteady(startS, startS+lengthS)); outvoted {
					t.Errorf("%s: %g s from %.2f s: %+v", dir, lengthS, startS, c)
				}
				whole.cappedS = 0
				if err := whole.aboveLimit(whole.meanW(instant, startS, startS+lengthS), startS,
					startS+lengthS); err != nil {
					t.Errorf("%s: %g s from %.2f s: %v", dir, lengthS, startS, err)
				}
			}
		}
	}
}

func TestARealCounterIsSetAsideOnlyAtAnotherGain(t *testing.T) {
	for _, load := range []struct {
		dir        string
		fromS, toS float64
	}{
		{"testdata/h100-patterns", 4, 26},         // a copy
		{"testdata/h100-patterns", 36, 40},        // idle
		{"../../../docs/data/h100/matmul", 7, 13}, // the pulsed heater
	} {
		all := recorded(t, load.dir)
		for startS := load.fromS; startS < load.toS; startS += 0.9 {
			for _, gain := range []float64{0.38, 0.9, 0.96, 1, 1.04, 1.6} {
				samples := slices.Clone(all)
				for i := range samples {
					samples[i].EnergyMJ.Value = int64(gain * samples[i].EnergyMJ.Float64())
				}
				var trace Trace
				first := slices.IndexFunc(samples, func(s results.Sample) bool { return s.CallStartS >= startS })
				trace.Add(samples[:first]...) // the sampler finds the counter's steps at its start
				selfTest(&trace, samples[first:], h100LimitW)
				if method, _ := trace.Method(); (method == results.MethodTicks) != (gain == 1) || method == "" {
					t.Errorf("%s from %.1f s with a gain of %g: %s, %q", load.dir, startS, gain, method, trace.Faults())
				}
			}
		}
	}
}

// steadyCard makes 20 s of polls of three sensors, each of which shows what watts gives at that time. 0 is no answer.
func steadyCard(watts func(atS float64) [3]float64) (samples []results.Sample) {
	reading := func(w float64) results.Int { return results.Int{Value: int64(1000 * w), Known: w != 0} }
	energyJ := 1e6
	for i := range 2000 {
		atS := float64(i) / 100
		w := watts(atS)
		s := results.Sample{CallStartS: atS, CallEndS: atS + 0.001, PowerInstantMW: reading(w[1]),
			PowerAvgMW: reading(w[2])}
		if i%10 == 0 {
			energyJ += math.Max(0, w[0]) / 10
		}
		if w[0] != 0 {
			s.EnergyMJ = reading(energyJ)
		}
		samples = append(samples, s)
	}
	return samples
}

func TestTheSoundSourceIsUsed(t *testing.T) {
	const frozen, ticks, instant, average = -1, results.MethodTicks, results.MethodInstant, results.MethodAverage
	for _, c := range []struct {
		first, later  [3]float64
		method, fault string
	}{
		{first: [3]float64{303, 300, 300}, method: ticks},
		{first: [3]float64{171, 300, 300}, method: instant,
			fault: "counter gives 171 W where the power sensor gives 300 W"},
		{first: [3]float64{480, 0, 300}, method: average, fault: "counter gives 480 W"},
		{first: [3]float64{300, 420, 300}, method: ticks, fault: "instant power sensor gives 420 W"},
		{first: [3]float64{300, 5000, 5000}, method: ticks, fault: "limited to 700 W"},
		{first: [3]float64{0, 950, 300}, method: average, fault: "limited to 700 W"},
		{first: [3]float64{950, 950, 950}, fault: "limited to 700 W"},
		{first: [3]float64{frozen, 300, 300}, method: instant, fault: "no regular steps"},
		{[3]float64{300, 300, 300}, [3]float64{frozen, 300, 300}, instant, "counter froze"},
		{[3]float64{300, 300, 300}, [3]float64{0, 0, 300}, average, "instant power sensor stopped answering"},
		{[3]float64{300, 300, 300}, [3]float64{2000, 2000, 2000}, "", "limited to 700 W"},
	} {
		var trace Trace
		for _, s := range selfTest(&trace, steadyCard(func(atS float64) [3]float64 {
			if atS > 9 && c.later != [3]float64{} {
				return c.later
			}
			return c.first
		}), h100LimitW) {
			trace.Add(s)
			trace.Review(h100LimitW)
		}
		e, faults := trace.Steady(16, 19), strings.Join(trace.Faults(), "; ")
		if e.Method != c.method || !strings.Contains(faults, c.fault) || (faults == "") != (c.fault == "") {
			t.Errorf("%v: method %q, faults %q", fmt.Sprint(c.first, c.later), e.Method, faults)
		}
		if c.method != "" {
			wantPower(t, e, 300, 0.011)
		} else if e.PowerW.Known {
			t.Errorf("%v: %+v", c.first, e)
		}
	}
}

func TestAFastCounterWhoseStepsAreLostStillGivesPower(t *testing.T) {
	const periodS = 0.015
	var trace Trace
	poll := func(atS, readS float64) {
		trace.Add(results.Sample{CallStartS: atS, CallEndS: atS + readS, PowerInstantMW: results.Some[int64](300_000),
			EnergyMJ: results.Some(int64(1e9 + 300_000*periodS*math.Floor(atS/periodS)))})
	}
	for atS := 0.0; atS < 1; atS += 0.001 {
		poll(atS, 1e-4)
	}
	for atS := 1.0; atS < 5; atS += 0.064 {
		poll(atS, periodS) // each read spans a step
	}
	for startS, method := range map[float64]string{0: results.MethodTicks, 2: results.MethodInstant} {
		e := trace.Steady(startS, startS+1)
		if wantPower(t, e, 300, 1e-3); e.Method != method {
			t.Errorf("from %g s the method is %s, want %s", startS, e.Method, method)
		}
	}
	wantPower(t, trace.enclosing(2, 4), 300, 0.01)
}

// enclosing is Spans for one window.
func (t *Trace) enclosing(startS, endS float64) Estimate {
	return t.Spans([]float64{startS, endS}, startS, endS, 0)
}

func (t *Trace) longestGapS(startS, endS float64) (longestS float64) {
	for _, r := range t.readings[instant].in(startS, endS) {
		longestS, startS = max(longestS, r.atS-startS), r.atS
	}
	return max(longestS, endS-startS)
}

// judged gives a trace all the samples as a session would.
func judged(samples []results.Sample, limitW float64) *Trace {
	var trace Trace
	for _, s := range selfTest(&trace, samples, results.Some(limitW)) {
		trace.Add(s)
		trace.Review(results.Some(limitW))
	}
	return &trace
}

func TestASoundCounterOutlastsWrongPowerSensors(t *testing.T) {
	for name, shownW := range map[string]func(atS float64) float64{
		"spikes": func(atS float64) float64 { return map[bool]float64{false: 30, true: 600}[math.Mod(atS, 3) >= 2.8] },
		"stuck":  func(atS float64) float64 { return map[bool]float64{false: 30 + math.Sin(99*atS)/9, true: 22}[atS > 6] },
	} {
		trace := judged(steadyCard(func(atS float64) [3]float64 {
			return [3]float64{30 + math.Sin(77*atS)/9, shownW(atS), shownW(atS)}
		}), 160)
		for _, e := range []Estimate{trace.Steady(10, 16), trace.enclosing(10, 16)} {
			if e.Doubt != nil || e.Ticks == 0 || !(math.Abs(e.PowerW.Float64()/30-1) < 0.005) {
				t.Errorf("%s: %+v, %q", name, e, trace.Faults())
			}
		}
	}
}

// With --shared the sensors are tested under whatever a server does meanwhile.
func TestAServersBurstsSetNoSensorAside(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for try := range 60 {
		marksS, meanS := []float64{random.Float64() - 1}, 0.02*math.Pow(200, random.Float64())
		for len(marksS)%2 == 1 || marksS[len(marksS)-1] < 20 {
			marksS = append(marksS, marksS[len(marksS)-1]+meanS*random.ExpFloat64())
		}
		meanW := func(fromS, toS float64) float64 { return 120 + 500*totalS(clip(marksS, fromS, toS))/(toS-fromS) }
		var w [3]float64
		trace := judged(steadyCard(func(atS float64) [3]float64 {
			if int(math.Round(100*atS))%10 == 0 {
				noiseW := random.Float64()
				w = [3]float64{meanW(atS-0.12, atS-0.02), meanW(atS-0.05, atS-0.025) + noiseW, meanW(atS-1.05, atS-0.05) + noiseW}
			}
			return w
		}), 700)
		if e := trace.enclosing(8, 18); trace.Faults() != nil || e.Doubt != nil || !(math.Abs(e.PowerW.Float64()/meanW(8, 18)-1) < 0.02) {
			t.Errorf("try %d, bursts of %.2g s: %+v against %.0f W, %q", try, meanS, e, meanW(8, 18), trace.Faults())
		}
	}
}

func TestASensorThatStandsStillIsSetAsideOnlyIfTheCounterMovesOn(t *testing.T) {
	for laterW, frozen := range map[float64]bool{120: false, 140: true} {
		var trace Trace
		energyMJ := int64(1e9)
		for i := range 4500 {
			atS, averageMW := float64(i)/100, int64(120_000)
			if atS < 5 {
				averageMW += int64(i / 10)
			}
			if i%10 == 0 {
				energyMJ += int64(100*map[bool]float64{true: 120, false: laterW}[atS < 20]) + int64(i%7)
			}
			trace.Add(results.Sample{CallStartS: atS, CallEndS: atS + 0.001, EnergyMJ: results.Some(energyMJ),
				PowerAvgMW: results.Some(averageMW)})
			trace.Review(h100LimitW)
		}
		if (trace.Faults() != nil) != frozen {
			t.Errorf("at %g W: %q", laterW, trace.Faults())
		}
	}
}

func TestAStillAverageThatInstantPowerAgreesWithCanOutvoteTheCounter(t *testing.T) {
	trace := judged(steadyCard(func(atS float64) [3]float64 {
		return [3]float64{120 + 40*math.Floor(atS/12), 120 + math.Sin(99*atS)/9, 120 + math.Sin(99*min(atS, 6))/9}
	}), 700)
	if e := trace.enclosing(8, 18); e.Doubt == nil || trace.Faults() != nil {
		t.Errorf("%+v, %q", e, trace.Faults())
	}
}

func TestASensorThatSticksEarlyInAShortWindowGivesNoPower(t *testing.T) {
	for _, sampled := range []bool{false, true} {
		stuckS := map[bool]float64{false: 9.5, true: 10.03}[sampled]
		shownW := func(atS float64) float64 {
			return map[bool]float64{false: 370 + math.Sin(77*atS), true: 300}[atS > stuckS]
		}
		trace := judged(steadyCard(func(atS float64) [3]float64 { return [3]float64{shownW(atS), shownW(atS), 0} })[:1052], 700)
		for atS := 8.0; sampled && atS < 10.52; atS += 0.02 {
			trace.Add(results.Sample{SampledS: results.Some(atS), SampledMW: results.Some(int64(1000 * shownW(atS)))})
		}
		wantPower(t, trace.Settled(8, 8.51, 9.01), 370, 0.005)
		if e := trace.Settled(8, 10.01, 10.49); e.PowerW.Known {
			t.Errorf("sampled=%v: %+v", sampled, e)
		}
	}
}

// An H100 gave these samples after its opening load, and four equal ones in a row are not rare.
func TestSamplesThatRepeatAsALoadFadesAreNotStuck(t *testing.T) {
	fading := []float64{285, 184, 162, 157, 154, 153, 150, 148, 148, 147.9, 146.2, 144, 143.3}
	for lastW, wantStill := range map[float64]bool{143: false, 180: true} {
		var trace Trace
		trace.history[instant].lively = true
		for i, powerW := range append(slices.Clone(fading), lastW, lastW, lastW, lastW) {
			trace.Add(results.Sample{SampledS: results.Some(0.02 * float64(i+1)), SampledMW: results.Some(int64(1000 * powerW))})
		}
		if got := trace.standsStill(driverSamples, 0, 0.35); got != wantStill {
			t.Errorf("ending at %g W: %v", lastW, got)
		}
	}
}
