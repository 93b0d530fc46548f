package report

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// facts are what the trials of one campaign show to have happened. A manifest says what was asked
// for, which a stopped or troubled run did not all get.
type facts struct {
	trials, abandoned, verified, mismatched, gated, outsideBand, throttled int
	notHeld, unsettled, stopped                                            int
	cards, workloads, sizes, energyMethods, settings, protocols            set
	targetsC                                                               []float64
	settleS, windowS                                                       stats.Sum
	// work has the cards that ran each.
	work     map[work]map[string]bool
	patterns map[string]bool
}

func (f *facts) add(t *results.Trial) {
	if t.GPUUUID == results.TotalUUID {
		return // it repeats the cards' own rows
	}
	wrong := t.Mismatches.Value > 0 || t.Flags.Has(results.FlagMismatch)
	if t.Flags.Has(results.FlagAbandoned) && !wrong {
		f.abandoned++
		return
	}
	tally := func(n *int, happened bool) {
		if happened {
			*n++
		}
	}
	f.trials++
	tally(&f.verified, t.Mismatches.Known && !t.Flags.Has(results.FlagUnverified))
	tally(&f.mismatched, wrong)
	tally(&f.gated, t.TempTargetC.Known)
	tally(&f.outsideBand, t.TempTargetC.Known && t.Flags.Has(results.FlagOutsideBand))
	tally(&f.unsettled, t.Flags.Has(results.FlagUnsettled))
	tally(&f.stopped, t.Flags.Has(results.FlagStopped))
	f.settleS.Add(t.SettleS.Float64())
	f.windowS.Add(t.DurationS.Float64())
	f.protocols.add(dataset.Protocol(t))
	tally(&f.notHeld, t.Flags.Has(results.FlagNotHeld) && !t.Flags.Has(results.FlagOutsideBand))
	tally(&f.throttled, t.Flags.Has(results.FlagThrottled) && !wrong && t.EnergyJ.Value > 0)
	f.cards.add(t.GPUUUID)
	f.workloads.add(t.Workload)
	f.sizes.add(when(t.Bytes.Value > 0, size(float64(t.Bytes.Value))))
	f.energyMethods.add(t.EnergyMethod)
	f.settings.add(t.TempSetting)
	if t.TempTargetC.Known {
		f.targetsC = append(f.targetsC, t.TempTargetC.Value)
	}
	f.patterns[t.Pattern] = true
	pattern, _, _ := strings.Cut(t.Operands(), "#")
	key := work{t.Workload, pattern, t.TempSetting, t.Label, dataset.Protocol(t), t.Bytes}
	if f.work[key] == nil {
		f.work[key] = map[string]bool{}
	}
	f.work[key][t.GPUUUID] = true
}

// A study is the runs of one campaign: its shards, cards and repeats.
type study struct {
	*facts
	name     string
	runs     []*run
	manifest results.Manifest // of the first run; empty if it has none
	campaign dataset.Request
	sessions []results.Session
}

// campaignOf is equal for the shards, cards and repeats of one campaign.
func campaignOf(m *results.Manifest) string {
	if m == nil {
		return ""
	}
	var keys map[string]any
	_ = json.Unmarshal(m.Campaign, &keys) // Some commands store no campaign.
	delete(keys, "seed")
	return fmt.Sprint(m.Command, keys)
}

func studiesOf(runs []*run) []study {
	names := namesOf(runs)
	return lists.Map(lists.Partition(runs, func(r *run) *facts { return r.facts }), func(same []*run) study {
		st := study{facts: same[0].facts, runs: same, name: list(lists.Distinct(lists.Map(same, names)))}
		st.manifest, st.campaign = dataset.ManifestOf(same[0].Run)
		for _, r := range same {
			st.sessions = append(st.sessions, dataset.Sessions(r.Run)...)
		}
		return st
	})
}

// namesOf calls a run by the outermost folder that holds no other campaign, within the one that holds all runs.
func namesOf(runs []*run) func(*run) string {
	held, campaigns := map[string]int{}, map[string][]*facts{}
	for _, r := range runs {
		for dir, inner := resolve(r.path()), ""; dir != inner; dir, inner = filepath.Dir(dir), dir {
			held[dir], campaigns[dir] = held[dir]+1, lists.Distinct(append(campaigns[dir], r.facts))
		}
	}
	return func(r *run) string {
		dir := resolve(r.path())
		for held[dir] < len(runs) && dir != filepath.Dir(dir) && len(campaigns[filepath.Dir(dir)]) == 1 {
			dir = filepath.Dir(dir)
		}
		return filepath.Base(dir)
	}
}

// work is what a trial and its row in the summary have in common.
type work struct {
	workload, pattern, temperature, label, protocol string
	bytes                                           results.Int
}

// ran reports whether trials of the study are behind a row.
func (st study) ran(r analysis.Row) bool {
	pattern, _, _ := strings.Cut(r.Pattern, "#")
	behind := work{r.Workload, pattern, r.TempSetting, r.Label, r.Protocol, r.Bytes}
	ofSeveral := r.GPUUUID == analysis.AllCards || r.GPUUUID == results.TotalUUID
	return r.WindowS == st.campaign.WindowS() && (st.work[behind][r.GPUUUID] || ofSeveral && len(st.work[behind]) > 1)
}
