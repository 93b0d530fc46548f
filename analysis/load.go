package analysis

import (
	"cmp"
	"hash/maphash"
	"math"

	"github.com/flipwatt/flipwatt/results"
)

const defaultBaseline = "zeros"

// A dataset is the trials of some runs, boiled down as they are read to what the statistics need.
type dataset struct {
	groups []*trialGroup
	// simulatedIn and realIn name a file of each kind.
	simulatedIn, realIn string
	// rows counts every row read; the other counts exclude the duplicates.
	rows, duplicates int
	leftOut, flagged map[string]int
}

type groupKey struct {
	Setup
	baseline string
}

// A trialGroup is the usable trials of one Group.
type trialGroup struct {
	groupKey
	patterns map[string]*series
	// sorted has the same series in the order of Group.Rows.
	sorted []*series
	// rounds numbers the group's rounds, and sessions the stretches of time that one process measured.
	rounds, sessions map[inRun]int
	roundInfo        []roundInfo
	// controlOf is the pattern that the control repeats.
	controlOf string
}

// A roundInfo places a round in time. Its number is the one in the file.
type roundInfo struct{ number, session, firstOrder int }

// inRun is a number that means something only within its run.
type inRun struct{ run, number int }

// A series is one pattern's trials in one group.
type series struct {
	pattern   string
	trials    []observation
	throttled int
	means     columnMeans
	endTempC  mean
	// bits follows features, and stays empty unless a fit is wanted.
	bits []mean
	// pairs has an entry for each round shared with the baseline.
	pairs []pair
}

func (s *series) power() mean      { return s.means[0] }
func (s *series) startTempC() mean { return s.means[averagedColumns-1] }

// An observation is one trial. Energy and time are per repetition; what is unknown is NaN.
type observation struct {
	number, round, order  int
	energyJ, timeS, tempC float64
}

// A loader fills a dataset.
type loader struct {
	dataset
	opts Options
	// paths are the files read so far, the current one last.
	paths []string
	byKey map[groupKey]*trialGroup
	runs  map[[2]string]int
	seen  map[inRun]fingerprint
}

// A fingerprint tells a copy of a row from another row with the same number.
type fingerprint struct {
	file    int
	energyJ float64
	// identity is a hash of the fields that must be exactly equal.
	identity uint64
}

var fingerprintSeed = maphash.MakeSeed()

func newFingerprint(file int, t *results.Trial) fingerprint {
	type identity struct {
		workload, pattern, leftOut string
		round                      int
		reps                       int64
	}
	return fingerprint{file, t.EnergyJ.Value,
		maphash.Comparable(fingerprintSeed, identity{t.Workload, t.Pattern, reasonToLeaveOut(t), t.Round, t.Reps})}
}

// matches allows for the digits that a spreadsheet drops.
func (f fingerprint) matches(g fingerprint) bool {
	return f.identity == g.identity && math.Abs(f.energyJ-g.energyJ) <= 1e-5*math.Abs(f.energyJ)
}

func newLoader(opts Options) *loader {
	return &loader{
		dataset: dataset{leftOut: map[string]int{}, flagged: map[string]int{}},
		opts:    opts,
		byKey:   map[groupKey]*trialGroup{},
		runs:    map[[2]string]int{},
		seen:    map[inRun]fingerprint{},
	}
}

func load(runs []results.Run, opts Options) (*dataset, error) {
	l := newLoader(opts)
	for _, run := range runs {
		l.paths = append(l.paths, cmp.Or(run.TrialsPath, run.Dir))
		if run.Manifest != nil {
			if err := l.noteOrigin(run.Manifest.Simulated); err != nil {
				return nil, err
			}
		}
		if run.TrialsPath == "" {
			continue
		}
		if err := results.ScanTrials(run.TrialsPath, func(t results.Trial) error { return l.add(&t) }); err != nil {
			return nil, err
		}
	}
	data := l.dataset // a copy, so that the fingerprints can be freed
	return &data, nil
}

func (l *loader) path() string { return l.paths[len(l.paths)-1] }

func (l *loader) noteOrigin(simulated bool) error {
	if simulated {
		l.simulatedIn = l.path()
	} else {
		l.realIn = l.path()
	}
	if l.simulatedIn != "" && l.realIn != "" {
		return results.BadInput.Errorf("cannot mix simulated results (%s) with real ones (%s): analyse them separately",
			l.simulatedIn, l.realIn)
	}
	return nil
}

func (l *loader) add(t *results.Trial) error {
	if err := l.noteOrigin(t.Simulated); err != nil {
		return err
	}
	l.rows++
	run := number(l.runs, [2]string{cmp.Or(t.RunID, l.path()), t.GPUUUID})
	row := newFingerprint(len(l.paths)-1, t)
	if first, ok := l.seen[inRun{run, t.Trial}]; ok {
		if !first.matches(row) {
			return results.BadInput.Errorf("trial %d of run %s is in %s and again, with different values, in %s: "+
				"keep one version, or give separate runs their own run_id", t.Trial, t.RunID, l.paths[first.file], l.path())
		}
		l.duplicates++
		return nil
	}
	l.seen[inRun{run, t.Trial}] = row
	if reason := reasonToLeaveOut(t); reason != "" {
		l.leftOut[reason]++
		return nil
	}
	for _, flag := range t.Flags {
		l.flagged[flag]++
	}
	g := l.group(t)
	if t.Pattern == results.ControlPattern {
		g.controlOf = cmp.Or(t.Baseline, defaultBaseline)
	}
	g.add(run, t)
	if l.opts.Fit {
		g.patterns[t.Pattern].addBits(&t.BitStats)
	}
	return nil
}

// noEnergy is the reason to leave out a row that no flag disqualifies.
const noEnergy = "no_energy"

func reasonToLeaveOut(t *results.Trial) string {
	switch {
	case t.Flags.Has(results.FlagAbandoned):
		return results.FlagAbandoned
	case t.Flags.Has(results.FlagMismatch) || t.Mismatches.Value > 0:
		return results.FlagMismatch
	case t.EnergyJ.Value > 0 && t.Reps > 0:
		return ""
	case t.Flags.Has(results.FlagTooShort):
		return results.FlagTooShort
	case t.Flags.Has(results.FlagSensorFault):
		return results.FlagSensorFault
	}
	return noEnergy
}

func (l *loader) group(t *results.Trial) *trialGroup {
	key := groupKey{
		Setup{t.GPUUUID, t.GPUName, t.Simulated, t.Workload, t.Bytes, t.TempSetting},
		cmp.Or(l.opts.Baseline, t.Baseline, defaultBaseline),
	}
	g := l.byKey[key]
	if g == nil {
		g = &trialGroup{groupKey: key, patterns: map[string]*series{}, rounds: map[inRun]int{}, sessions: map[inRun]int{}}
		l.byKey[key] = g
		l.groups = append(l.groups, g)
	}
	return g
}

func (g *trialGroup) add(run int, t *results.Trial) {
	s := g.patterns[t.Pattern]
	if s == nil {
		s = &series{pattern: t.Pattern}
		g.patterns[t.Pattern] = s
	}
	round := number(g.rounds, inRun{run, t.Round})
	if round == len(g.roundInfo) {
		g.roundInfo = append(g.roundInfo, roundInfo{t.Round, number(g.sessions, inRun{run, t.Session}), t.Order})
	}
	g.roundInfo[round].firstOrder = min(g.roundInfo[round].firstOrder, t.Order)
	s.trials = append(s.trials, observation{
		number: t.Trial, round: round, order: t.Order,
		energyJ: t.EnergyJ.Value / float64(t.Reps),
		timeS:   t.DurationS.Float64() / float64(t.Reps),
		tempC:   t.TempStartC.Float64(),
	})
	for i, x := range readings(t) {
		s.means[i].add(x.Float64())
	}
	s.endTempC.add(t.TempEndC.Float64())
	if t.Flags.Has(results.FlagThrottled) {
		s.throttled++
	}
}
