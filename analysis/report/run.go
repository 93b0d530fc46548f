package report

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/results"
)

// A run is what the report takes from one run's files, beyond the summary.
type run struct {
	results.Run
	// simulated and real say which kinds of row were seen.
	simulated, real bool
	trials          []trial
	// facts are shared by the runs of one campaign.
	facts      *facts
	rows       int
	models     set
	sensors    sensorTrace
	metrics    []results.Metric
	dispatches []*dispatchTest
	// passedOver has the names of the files that were not read, to keep the page short.
	passedOver map[string]bool
}

// A trial is what the trace shows of a row of trials.csv.
type trial struct {
	startS, endS float64
	pattern      string
	flagged      bool
}

// A trialID is the same in every copy of a row.
type trialID struct {
	run, card string
	trial     int
}

func loadRuns(stored []results.Run, all bool) ([]*run, error) {
	runs := make([]*run, len(stored))
	seen := map[trialID]bool{}
	byCampaign, read := map[string]*facts{}, map[string]int{}
	for i, s := range stored {
		campaign := campaignOf(s.Manifest)
		byCampaign[campaign] = cmp.Or(byCampaign[campaign], &facts{patterns: map[string]bool{}, work: map[work]map[string]bool{}})
		runs[i] = &run{Run: s, facts: byCampaign[campaign]}
		if err := cmp.Or(runs[i].readTrials(seen), runs[i].readDetails(read, all)); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// readTrials passes over the trials in seen, which were in another copy of the run, and adds its own.
func (r *run) readTrials(seen map[trialID]bool) error {
	if r.Manifest != nil {
		r.noteOrigin(r.Manifest.Simulated)
	}
	if r.TrialsPath == "" {
		return nil
	}
	return results.ScanTrials(r.TrialsPath, func(t results.Trial) error {
		if id := (trialID{cmp.Or(t.RunID, r.TrialsPath), t.GPUUUID, t.Trial}); !seen[id] {
			seen[id] = true
			r.addTrial(&t)
		}
		return nil
	})
}

// readDetails reads a run's other files. Unless all are wanted, it passes over those of which the page has enough.
func (r *run) readDetails(read map[string]int, all bool) error {
	readers := map[string]func(path string) error{
		results.SamplesFile: r.sensors.read, results.MetricsFile: r.readMetrics, results.DispatchFile: r.readDispatches,
	}
	r.passedOver = map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(readers)) {
		path := runFile(r.Run, name)
		if path == "" {
			continue
		}
		if read[name]++; read[name] > mostRuns && !all {
			r.passedOver[name] = true
		} else if err := readers[name](path); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) readMetrics(path string) (err error) {
	r.metrics, err = results.ReadMetrics(path)
	for _, m := range r.metrics {
		r.noteOrigin(m.Simulated)
	}
	return err
}

func (r *run) addTrial(t *results.Trial) {
	r.noteOrigin(t.Simulated)
	r.facts.add(t)
	r.rows++
	r.models.add(t.GPUName)
	if t.StartS.Known && t.EndS.Known {
		r.trials = append(r.trials, trial{t.StartS.Value, t.EndS.Value, t.Pattern, doubtful(t.Flags)})
	}
}

// doubtful leaves out the flag that belongs to a workload, and so to every one of its trials.
func doubtful(flags results.Flags) bool {
	return len(flags) > 1 || len(flags) == 1 && flags[0] != results.FlagUnverified
}

func (r *run) noteOrigin(simulated bool) {
	r.simulated, r.real = r.simulated || simulated, r.real || !simulated
}

// checkOrigin extends the analysis's refusal to mix origins to the files that only the report reads.
func checkOrigin(runs []*run, simulated bool) error {
	for _, r := range runs {
		if simulated && r.real {
			return results.BadInput.Errorf("cannot mix simulated results with real ones (in %s): "+
				"report them separately", r.path())
		}
	}
	return nil
}

func (r *run) path() string {
	if isLoneFile(r.Run) {
		return r.TrialsPath
	}
	return r.Dir
}

// name is the end of the run's path. It tells shards and cards apart without showing a home directory.
func (r *run) name() string {
	path := resolve(r.path())
	return filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
}

// cards lists the models of card that the run used.
func (r *run) cards() (models set) {
	for _, s := range dataset.Sessions(r.Run) {
		models.add(s.Card.Name)
	}
	models.add(r.models...)
	return models
}

// heading names the run in a figure or table: its card, and its directory if there are others.
func (r *run) heading(subject string, among []*run) string {
	if len(among) > 1 {
		return join(", ", subject, list(r.cards()), r.name())
	}
	return join(", ", subject, list(r.cards()))
}
