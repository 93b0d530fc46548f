package dataset

import (
	"cmp"
	"hash/maphash"
	"math"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

const defaultBaseline = "zeros"

// Options are the choices that shape a dataset. They are described at analysis.Options.
type Options struct {
	Baseline string
	Fit      bool
}

// A loader fills a dataset.
type loader struct {
	Dataset
	opts Options
	// simulatedIn and realIn name a file of each kind.
	simulatedIn, realIn string
	// paths are the files read so far, the current one last.
	paths []string
	byKey map[Key]*Group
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

// Load reads the trials of runs with scan, which is results.ScanTrials outside tests.
func Load(runs []results.Run, opts Options, scan func(string, func(results.Trial) error) error) (*Dataset, error) {
	l := &loader{
		Dataset: Dataset{LeftOut: map[string]int{}, Flagged: map[string]int{}}, opts: opts,
		byKey: map[Key]*Group{}, runs: map[[2]string]int{}, seen: map[inRun]fingerprint{},
	}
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
		if err := scan(run.TrialsPath, func(t results.Trial) error { return l.add(&t) }); err != nil {
			return nil, err
		}
	}
	for _, g := range l.Groups {
		g.pair()
	}
	data := l.Dataset // a copy, so that the fingerprints can be freed
	return &data, nil
}

func (l *loader) path() string { return l.paths[len(l.paths)-1] }

func (l *loader) noteOrigin(simulated bool) error {
	if simulated {
		l.simulatedIn, l.Simulated = l.path(), true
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
	l.Rows++
	run := lists.Number(l.runs, [2]string{cmp.Or(t.RunID, l.path()), t.GPUUUID})
	row := newFingerprint(len(l.paths)-1, t)
	if first, ok := l.seen[inRun{run, t.Trial}]; ok {
		if !first.matches(row) {
			return results.BadInput.Errorf("trial %d of run %s is in %s and again, with different values, in %s: "+
				"keep one version, or give separate runs their own run_id",
				t.Trial, t.RunID, l.paths[first.file], l.path())
		}
		l.Duplicates++
		return nil
	}
	l.seen[inRun{run, t.Trial}] = row
	if reason := reasonToLeaveOut(t); reason != "" {
		l.LeftOut[reason]++
		return nil
	}
	for _, flag := range t.Flags {
		l.Flagged[flag]++
	}
	g := l.group(t)
	if t.Pattern == results.ControlPattern {
		g.ControlOf = cmp.Or(t.Baseline, defaultBaseline)
	}
	g.add(run, t)
	if l.opts.Fit {
		g.Patterns[t.Pattern].addBits(&t.BitStats)
	}
	return nil
}

// NoEnergy is the reason to leave out a row that no flag disqualifies.
const NoEnergy = "no_energy"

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
	return NoEnergy
}

func (l *loader) group(t *results.Trial) *Group {
	key := Key{
		summary.Setup{GPUUUID: t.GPUUUID, GPUName: t.GPUName, Simulated: t.Simulated,
			Workload: t.Workload, Bytes: t.Bytes, TempSetting: t.TempSetting},
		cmp.Or(l.opts.Baseline, t.Baseline, defaultBaseline),
	}
	g := l.byKey[key]
	if g == nil {
		g = &Group{Key: key, Patterns: map[string]*Series{}, rounds: map[inRun]int{}, sessions: map[inRun]int{}}
		l.byKey[key] = g
		l.Groups = append(l.Groups, g)
	}
	return g
}

func (g *Group) add(run int, t *results.Trial) {
	s := g.Patterns[t.Pattern]
	if s == nil {
		s = &Series{Pattern: t.Pattern}
		g.Patterns[t.Pattern] = s
	}
	round := lists.Number(g.rounds, inRun{run, t.Round})
	if round == len(g.Rounds) {
		g.Rounds = append(g.Rounds, Round{t.Round, lists.Number(g.sessions, inRun{run, t.Session}), t.Order})
	}
	g.Rounds[round].FirstOrder = min(g.Rounds[round].FirstOrder, t.Order)
	s.Trials = append(s.Trials, Trial{
		Number: t.Trial, Round: round, Order: t.Order,
		EnergyJ: EnergyPerRepJ(t),
		TimeS:   t.DurationS.Float64() / float64(t.Reps),
		TempC:   t.TempStartC.Float64(),
	})
	for i, x := range readings(t) {
		s.Means[i].Add(x.Float64())
	}
	s.EndTempC.Add(t.TempEndC.Float64())
	if t.Flags.Has(results.FlagThrottled) {
		s.Throttled++
	}
}

// EnergyPerRepJ is the energy for equal work, or NaN.
func EnergyPerRepJ(t *results.Trial) float64 { return t.EnergyJ.Float64() / float64(t.Reps) }
