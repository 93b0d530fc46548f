package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

const runCommand = "run"

// resume opens the directory if it already holds a run, and fills the ledger from its rows.
func (r *campaignRun) resume(inputs []results.Input) (err error) {
	if _, err := os.Stat(filepath.Join(r.Dir, results.ManifestFile)); err != nil {
		return nil // begin will make the directory, or say why it cannot
	}
	if r.out, err = results.Resume(r.Dir); err != nil {
		return err
	}
	stored := r.out.Manifest
	if stored.Command != runCommand {
		return results.BadInput.Errorf("%s holds the results of 'flipwatt %s'; flipwatt never overwrites, so choose another --out", r.Dir, stored.Command)
	}
	if differences := r.differences(stored, inputs); len(differences) > 0 {
		return results.BadInput.Errorf("%s holds a different campaign:\n  %s\nRepeat the first command to resume it, or choose another --out",
			r.Dir, strings.Join(differences, "\n  "))
	}
	return results.ScanTrials(filepath.Join(r.Dir, results.TrialsFile), func(row results.Trial) error {
		r.ledger.Add(row)
		return nil
	})
}

func (r *campaignRun) differences(stored results.Manifest, inputs []results.Input) []string {
	differences := r.plan.Differences(stored.Campaign)
	if stored.Shard != r.plan.Shard {
		differences = append(differences, "shard: was "+cmp.Or(stored.Shard, "the whole campaign")+", is now "+cmp.Or(r.plan.Shard, "the whole campaign"))
	}
	if stored.Simulated != r.Card.Properties.Simulated {
		differences = append(differences, "device: one is simulated and the other is real")
	}
	if len(differences) > 0 {
		return differences
	}
	for _, now := range inputs {
		if !slices.ContainsFunc(stored.Inputs, func(was results.Input) bool { return was.SHA256 == now.SHA256 && was.Path == now.Path }) {
			differences = append(differences, now.Path+": its contents have changed")
		}
	}
	return differences
}

// begin makes the directory or, when resuming, sets aside the round that was cut short.
func (r *campaignRun) begin(inputs []results.Input) (err error) {
	if r.out != nil {
		if err := r.out.Abandon(r.ledger.Unfinished); err != nil {
			return err
		}
		return r.enlist()
	}
	m := results.NewManifest(runCommand, r.ToolVersion)
	m.Simulated, m.Seed, m.Shard, m.PlannedTrials, m.Inputs = r.Card.Properties.Simulated, r.plan.Seed, r.plan.Shard, r.plan.Trials(), inputs
	if m.Campaign, err = r.plan.MarshalJSON(); err != nil {
		return err
	}
	if r.out, err = results.Create(r.Dir, m); err != nil {
		return err
	}
	return r.enlist()
}
