package recorder

import (
	"cmp"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// A job's samples are summed up and freed every stretchS, or sooner if mostMarks have come.
	stretchS  = 60
	mostMarks = 1 << 17
	// wholeJob is the name under which a job has its own tally.
	wholeJob = ""
)

// A Job is a program's run, of any length and any load. Its samples are saved as they come.
type Job struct {
	r        *Recorder
	tallies  map[string]*tally
	marks    int     // since settledS
	settledS float64 // the tallies hold all that came before
	// lastStretchS is the start of the stretch that End summed up, whose samples stay until Close.
	lastStretchS float64
	gateC        results.Float
}

// StartJob begins a job, before which the card must have rested for Trace.MarginS. gateC is its last temperature.
func (r *Recorder) StartJob(startS float64, gateC results.Float) *Job {
	j := &Job{r: r, tallies: map[string]*tally{}, settledS: startS, gateC: gateC}
	j.Mark(wholeJob, j.settledS)
	j.keep()
	r.sensor.Quiet(true)
	return j
}

// keep has the recorder hold what the next stretch needs.
func (j *Job) keep() { j.r.neededS = results.Some(j.settledS - keptS - 2*j.r.Trace.MarginS()) }

// Close lets the recorder free the job's samples.
func (j *Job) Close() {
	j.r.neededS = results.Float{}
	j.r.sensor.Quiet(false)
}

// Mark begins a phase, or ends it if it has begun. Marks come in order of time.
func (j *Job) Mark(phase string, atS float64) {
	t := j.tallies[phase]
	if t == nil {
		t = &tally{}
		j.tallies[phase] = t
	}
	t.marksS, j.marks = append(t.marksS, atS), j.marks+1
}

// Follow saves the new samples. All marks up to nowS must have been given.
func (j *Job) Follow(nowS float64) error {
	if err := j.r.Collect(); err != nil {
		return err
	}
	// By then a sensor that had failed has been set aside, and another one serves.
	marginS := j.r.Trace.MarginS()
	toS := nowS - keptS - marginS
	due := toS > j.settledS+stretchS || (j.marks > mostMarks && toS > j.settledS+1)
	if due && len(j.r.samplesIn(toS-marginS, toS)) > 1 && len(j.r.samplesIn(toS, toS+marginS)) > 1 {
		j.settle(toS)
	}
	return nil
}

// End ends the job and its open phases at a time, and lets the card rest until the sensors have shown all of it.
func (j *Job) End(endS float64) error {
	for _, t := range j.tallies {
		for i := range t.marksS {
			t.marksS[i] = min(t.marksS[i], endS) // a line may be read after the program has ended
		}
		if len(t.marksS)%2 == 1 {
			t.marksS = append(t.marksS, endS)
		}
	}
	r, margin := j.r, Duration(j.r.Trace.MarginS())
	if err := cmp.Or(r.Rest(margin), r.AwaitSensor()); err != nil {
		return err
	}
	// The method may have changed meanwhile, to one that needs more.
	err := r.Rest(Duration(r.Trace.MarginS()) - margin)
	j.lastStretchS = j.settledS
	j.settle(endS)
	return err
}

func (j *Job) settle(toS float64) {
	for _, t := range j.tallies {
		t.add(j.r, j.settledS, toS, j.gateC)
	}
	j.settledS, j.marks = toS, 0
	j.keep()
}

// Describe fills in the row of a job that has ended. It has no energy if it was over within a tick, since that would
// be all error.
func (j *Job) Describe(row *results.Trial) {
	j.tallies[wholeJob].describe(j.r, row, j.r.Trace.PeriodS().Value)
}

// mostEdgeShare is the error from a phase's edges, as a share of its energy, that passes without a flag.
const mostEdgeShare = 0.1

// DescribePhase fills in the row for all the repeats of a phase. It asks for more ticks than Describe, because the
// load next to a phase is not known to be idle.
func (j *Job) DescribePhase(row *results.Trial, phase string) {
	t := *j.tallies[phase]
	// Only a phase that came once, and within the last stretch, can be taken as a steady load.
	if t.parts == 1 && t.Doubt == nil && t.startS >= j.lastStretchS {
		if e := j.r.Trace.Phase(t.startS, t.endS); e.Method == results.MethodTicks {
			steadyJ := e.PowerW.Value * t.seconds
			t.Estimate, t.energyJ, t.edgeErrorJ = e, steadyJ, t.edgeErrorJ+max(steadyJ-t.energyJ, t.energyJ-steadyJ)
		}
	}
	_, leastS := j.r.Trace.Method()
	row.TempStartC = t.startC
	if t.describe(j.r, row, leastS); row.EnergyJ.Known {
		if row.EdgeErrorJ = results.Some(t.edgeErrorJ); t.edgeErrorJ > mostEdgeShare*t.energyJ {
			row.Flags = append(slices.Clone(row.Flags), results.FlagUncertainEdges)
		}
	}
}
