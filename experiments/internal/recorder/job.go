package recorder

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// A job's samples are summed up and freed every stretchS, or sooner if mostMarks have come.
const stretchS, mostMarks = 60, 1 << 15

// A Job is a program's run, of any length and any load. Its samples are saved as they come.
type Job struct {
	// r has the samples. It is the live recorder, unless the job has been replayed.
	r, live *Recorder
	// Workloads are those of its rows: the command's, and then each phase's in the order of their first marks.
	Workloads []string
	tallies   map[string]*tally
	startS    float64
	marks     int     // since settledS
	settledS  float64 // the tallies hold all that came before
	// overtaken says that a mark has come, with its own time, after that time was summed up.
	overtaken bool
	// lastStretchS is the start of the stretch that End summed up, whose samples stay until Close.
	lastStretchS float64
	gateC        results.Float
}

// StartJob begins a job, before which the card must have rested for Trace.MarginS. gateC is its last temperature.
// Its first mark must be the command's own.
func (r *Recorder) StartJob(startS float64, gateC results.Float) *Job {
	j := &Job{r: r, live: r, tallies: map[string]*tally{}, startS: startS, settledS: startS, gateC: gateC}
	j.keep()
	r.sensor.Quiet(true)
	return j
}

// keep has the recorder hold what the next stretch needs.
func (j *Job) keep() { j.r.neededS = results.Some(j.settledS - keptS - 2*j.r.Trace.MarginS()) }

// Close lets the recorder free the job's samples.
func (j *Job) Close() {
	j.live.neededS = results.Float{}
	j.live.sensor.Quiet(false)
}

// Mark takes a mark of the command or of a phase.
func (j *Job) Mark(m results.Mark) {
	t := j.tallies[m.Workload]
	if t == nil {
		t = &tally{}
		t.Advance(j.settledS)
		j.tallies[m.Workload], j.Workloads = t, append(j.Workloads, m.Workload)
	}
	j.marks, j.overtaken = j.marks+1, !t.Mark(m) || j.overtaken
}

// Follow saves the new samples.
func (j *Job) Follow(nowS float64) error {
	err := j.r.Collect()
	if err == nil {
		j.settleIfDue(nowS)
	}
	return err
}

func (j *Job) settleIfDue(nowS float64) {
	// By then a sensor that had failed has been set aside, and another one serves.
	marginS := j.r.Trace.MarginS()
	toS := nowS - keptS - marginS
	due := toS > j.settledS+stretchS || (j.marks > mostMarks && toS > j.settledS+1)
	if !due || len(j.r.samplesIn(toS-marginS, toS)) < 2 || len(j.r.samplesIn(toS, toS+marginS)) < 2 {
		return
	}
	for _, t := range j.tallies {
		t.Advance(toS + 2*marginS)
		t.settle(j, toS)
	}
	j.settledS, j.marks = toS, 0
	j.keep()
}

// SoFar returns the job's energy until a moment ago, and that for each unit of its first phase that has units.
func (j *Job) SoFar(nowS float64) (energyJ, perUnitJ results.Float) {
	toS := max(j.settledS, nowS-2*j.r.Trace.MarginS())
	for _, workload := range j.Workloads {
		t := *j.tallies[workload]
		if probe := t.Phase; workload != results.CommandWorkload {
			if probe.Close(toS); j.overtaken || probe.Units.Value == 0 {
				continue
			}
		}
		if t.finish(j, toS); workload != results.CommandWorkload {
			return energyJ, results.Some(t.energyJ / t.Units.Value)
		}
		energyJ = results.Float{Value: t.energyJ, Known: t.energyJ > 0}
	}
	return energyJ, perUnitJ
}

// End ends the job and its open phases at a time, and lets the card rest until the sensors have shown all of it.
// dir is the run directory, which must hold all the job's marks.
func (j *Job) End(endS float64, dir string) error {
	r, margin := j.r, Duration(j.r.Trace.MarginS())
	if err := cmp.Or(r.Rest(margin), r.AwaitSensor()); err != nil {
		return err
	}
	// The method may have changed meanwhile, to one that needs more.
	err := r.Rest(Duration(r.Trace.MarginS()) - margin)
	if err == nil && j.overtaken {
		err = j.replay(endS, dir)
	}
	j.lastStretchS = j.settledS
	for _, t := range j.tallies {
		t.finish(j, endS)
	}
	return err
}

// replay sums the job up afresh from its files, now that all its marks are known.
func (j *Job) replay(endS float64, dir string) error {
	past := *j.r
	past.Trace, past.recent = j.r.Trace.Emptied(), nil
	again := &Job{r: &past, tallies: map[string]*tally{}, startS: j.startS, settledS: j.startS, gateC: j.gateC}
	err := results.ScanMarks(filepath.Join(dir, results.MarksFile), func(m results.Mark) error {
		if m.AtS >= j.startS {
			again.Mark(m)
		}
		return nil
	})
	again.marks = 0
	var lookedS float64
	err = cmp.Or(err, results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
		past.Trace.Add(s)
		if past.recent = append(past.recent, s); s.CallEndS > lookedS+1 {
			lookedS = s.CallEndS
			again.settleIfDue(min(lookedS, endS))
			oldS := min(lookedS, again.settledS) - 2*keptS
			past.Trace.Forget(oldS)
			past.recent = past.samplesIn(oldS, lookedS)
		}
		return nil
	}))
	j.r, j.tallies, j.settledS = &past, again.tallies, again.settledS
	return err
}

// Phase returns what the marks have said of a workload, once the job has ended.
func (j *Job) Phase(workload string) analysis.Phase { return j.tallies[workload].Phase }

// Describe fills in the row of the command, or that for all the repeats of a phase, once the job has ended.
func (j *Job) Describe(row *results.Trial) {
	t := j.tallies[row.Workload]
	e := t.Estimate
	e.PowerW = results.Some(t.energyJ / t.seconds)
	if row.Workload != results.CommandWorkload {
		// Only a phase that came once, and within the last stretch, can be taken as a steady load.
		if row.TempStartC = t.startC; t.parts == 1 && t.startS >= j.lastStretchS {
			e = j.r.Trace.PreferLevel(t.startS, t.endS, e)
		}
	}
	row.Flags = slices.Clone(row.Flags)
	t.Describe(row, &j.r.Trace, e, microseconds(t.seconds))
	j.r.describeWindow(row, t.startS, microseconds(t.endS))
	row.EnergyCounterJ, row.PeakPowerW = results.Float{Value: t.twoReadJ, Known: t.twoReadJ > 0}, t.peakW
	row.TempEndC = t.endC
	t.readings.describe(row)
}
