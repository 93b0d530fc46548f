package dataset

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"time"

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
	paths   []string
	byKey   map[Key]*Group
	runs    map[[2]string]int
	seen    map[inRun]fingerprint
	source  source
	repeats phaseRepeats
	// contents has the hash behind each name that has one, and renamed the names that had several.
	contents map[nameUse]string
	renamed  map[nameInRun]string
	// jobCards has, by run_id, the cards of each program that had several.
	jobCards map[string][]string
	stopped  []stoppedTrial
	limits   limits
	// sameLimit has the power limit that stands for others, which made no difference to a run.
	sameLimit map[limitInRun]results.Float
	// work says of all work that ran whether it has a usable trial.
	work map[Work]bool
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

// A Scanner calls a function for each row of a file. It is results.ScanTrials outside tests.
type Scanner func(path string, each func(results.Trial) error) error

// Load reads the trials of runs.
func Load(runs []results.Run, opts Options, scan Scanner) (*Dataset, error) {
	l := &loader{opts: opts}
	if err := l.read(runs, scan); err != nil {
		return nil, err
	}
	// Only a total shows that a card's rows are a part of it.
	if l.jobCards = l.findJobs(); len(l.jobCards) > 0 {
		if err := l.read(runs, scan); err != nil {
			return nil, err
		}
	}
	// Groups depend on names and limits. Only all the rows show that a name is ambiguous or spelt otherwise, or that a
	// limit made no difference.
	l.renamed, l.opts.Baseline = distinctNames(l.contents), spelling(l.Groups, opts.Baseline)
	if l.sameLimit = l.limits.immaterial(); len(l.renamed)+len(l.sameLimit) > 0 || l.opts != opts {
		if err := l.read(runs, scan); err != nil {
			return nil, err
		}
	}
	l.seen = nil
	l.markJobs()
	for _, g := range l.Groups {
		g.pair()
	}
	summary.Distinguish(lists.Map(l.Groups, func(g *Group) *summary.Setup { return &g.Setup }))
	l.Renamed = slices.Compact(slices.Sorted(maps.Values(l.renamed)))
	data := l.Dataset // a copy, so that the loader can be freed
	return &data, nil
}

func (l *loader) read(runs []results.Run, scan Scanner) error {
	*l = loader{
		Dataset: Dataset{LeftOut: map[string]int{}, Flagged: map[string]int{}, Cards: map[string]*Card{}},
		opts:    l.opts, renamed: l.renamed, sameLimit: l.sameLimit, limits: limits{}, work: map[Work]bool{},
		byKey: map[Key]*Group{}, runs: map[[2]string]int{}, seen: map[inRun]fingerprint{},
		contents: map[nameUse]string{}, jobCards: l.jobCards,
	}
	for _, run := range runs {
		l.paths, l.source = append(l.paths, cmp.Or(run.TrialsPath, run.Dir)), newSource(run)
		if run.Manifest != nil {
			if err := l.noteOrigin(run.Manifest.Simulated); err != nil {
				return err
			}
		}
		if run.TrialsPath == "" {
			continue
		}
		var row results.Trial // one for the file, since it escapes to the heap
		if err := scan(run.TrialsPath, func(t results.Trial) error { row = t; return l.add(&row) }); err != nil {
			return err
		}
		for _, sum := range l.repeats.sums {
			l.use(sum.run, &sum.Trial)
		}
		l.repeats = phaseRepeats{}
	}
	l.useStopped()
	l.Unmeasured = l.unmeasured()
	return nil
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
	if !l.repeats.take(run, t) {
		l.use(run, t)
	}
	return nil
}

func (l *loader) use(run int, t *results.Trial) {
	reason := reasonToLeaveOut(t)
	l.noteCard(t, reason)
	if reason == "" && t.Flags.Has(results.FlagStopped) {
		l.stopped = append(l.stopped, stoppedTrial{runTrial{run, *t}, l.source})
		return
	}
	if reason != "" {
		l.noteWork(t, reason)
		l.LeftOut[reason]++
		return
	}
	l.keep(run, t)
}

func (l *loader) keep(run int, t *results.Trial) {
	for _, flag := range t.Flags {
		l.Flagged[flag]++
	}
	content := l.source.content(t)
	l.noteWork(t, "")
	l.limits.note(run, t)
	g := l.group(l.key(run, t))
	if t.Pattern == results.ControlPattern {
		g.ControlOf = t.Baseline
	}
	g.add(run, t, &l.source)
	g.Patterns[t.Pattern].Content = content
	if l.opts.Fit {
		g.Patterns[t.Pattern].addBits(&t.BitStats)
	}
}

// NoEnergy is the reason to leave out a row that no flag disqualifies.
const NoEnergy = "no_energy"

func reasonToLeaveOut(t *results.Trial) string {
	switch {
	case t.Flags.Has(results.FlagMismatch) || t.Mismatches.Value > 0: // first: running a round again does not undo it
		return results.FlagMismatch
	case t.Flags.Has(results.FlagAbandoned):
		return results.FlagAbandoned
	case t.EnergyJ.Value > 0 && t.Reps > 0:
		return ""
	case t.Flags.Has(results.FlagTooShort):
		return results.FlagTooShort
	case t.Flags.Has(results.FlagSensorFault):
		return results.FlagSensorFault
	}
	return NoEnergy
}

// key returns the key of a trial's group, and gives the trial the names that it has there.
func (l *loader) key(run int, t *results.Trial) Key {
	setup := summary.OnCards(summary.PerUnit(l.source.setup(t), t.Units.Value > 0), l.jobCards[t.RunID])
	setup.Conditions.PowerLimitW = cmp.Or(l.sameLimit[limitInRun{run, t.PowerLimitW}], setup.Conditions.PowerLimitW)
	content := l.source.content(t)
	if t.Pattern = t.Operands(); content != "" {
		use := nameUse{nameInRun{run, t.Pattern}, setup}
		use.setup.GPUUUID, use.setup.TempSetting = "", ""
		l.contents[use] = content
	}
	rename := func(name string) string { return cmp.Or(l.renamed[nameInRun{run, name}], name) }
	t.Pattern, t.Baseline = rename(t.Pattern), rename(cmp.Or(t.Baseline, defaultBaseline))
	return Key{setup, cmp.Or(rename(l.opts.Baseline), t.Baseline)}
}

func (l *loader) group(key Key) *Group {
	g := l.byKey[key]
	if g == nil {
		g = &Group{Key: key, Patterns: map[string]*Series{},
			runs: map[int]int{}, rounds: map[inRun]int{}, sessions: map[inRun]int{}}
		l.byKey[key] = g
		l.Groups = append(l.Groups, g)
	}
	return g
}

func (g *Group) add(run int, t *results.Trial, from *source) {
	s := g.Patterns[t.Pattern]
	if s == nil {
		s = &Series{Pattern: t.Pattern, Means: NewMeans(), stopped: t.Flags.Has(results.FlagStopped)}
		g.Patterns[t.Pattern] = s
	}
	inGroup := lists.Number(g.runs, run)
	if inGroup == len(g.Runs) {
		g.Runs = append(g.Runs, Run{ID: run, StartS: math.NaN(), EndS: math.NaN()})
		if from.Status == results.StatusComplete {
			g.Runs[inGroup].PrecisionPct = from.precisionPct
		}
	}
	g.Runs[inGroup].DurationS.Add(t.DurationS.Float64())
	round := lists.Number(g.rounds, inRun{run, t.Round})
	if round == len(g.Rounds) {
		g.Rounds = append(g.Rounds, Round{t.Round, inGroup, lists.Number(g.sessions, inRun{run, t.Session}), t.Order})
	}
	if t.Order == 0 {
		g.Runs[inGroup].extend(t.StartUTC)
	}
	g.Rounds[round].FirstOrder = min(g.Rounds[round].FirstOrder, t.Order)
	s.Trials = append(s.Trials, Trial{t.Trial, t.Order, t.Flags.Has(results.FlagThrottled),
		t.TempMeanC.Float64(), t.SMTrueMHz.Float64(), t.SMMHz.Float64(), t.WPerC.Float64(), RoundValues{round, ValuesOf(t)}})
	if s.stopped == t.Flags.Has(results.FlagStopped) {
		s.Means.add(t)
	}
	if len(t.Flags) > 0 {
		s.Flags = lists.Distinct(append(s.Flags, t.Flags...))
	}
	s.EndTempC.Add(t.TempEndC.Float64())
	if t.Flags.Has(results.FlagThrottled) {
		s.Throttled++
	}
}

// extend makes the run reach to a time. One that a spreadsheet has rewritten stays unknown.
func (r *Run) extend(utc string) {
	if at, err := time.Parse(time.RFC3339, utc); err == nil {
		known := lists.Finite([]float64{r.StartS, r.EndS, float64(at.UnixMilli()) / 1000})
		r.StartS, r.EndS = slices.Min(known), slices.Max(known)
	}
}
