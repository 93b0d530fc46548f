package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

const runCommand = "run"

// A directory is the run directory of one session. results.Writer gives it its life cycle.
type directory struct {
	path      string
	simulated bool
	session   results.Session
	out       *results.Writer // nil until the directory exists
	began     bool            // the manifest lists the session
}

// begin makes the directory unless it was resumed, and adds the session to it.
func (d *directory) begin(m results.Manifest) (err error) {
	if m.Simulated = d.simulated; d.out == nil {
		if d.out, err = results.Create(d.path, m); err != nil {
			return err
		}
	}
	d.began = true
	return d.out.Begin(d.session)
}

// noteDoubt adds to the session's record at once, so that a kill does not lose it.
func (d *directory) noteDoubt(doubt results.Doubt) error {
	if d.session.Doubts = append(d.session.Doubts, doubt); !d.began {
		return nil
	}
	sessions := d.out.Manifest.Sessions
	sessions[len(sessions)-1].Doubts = d.session.Doubts
	return d.out.SaveManifest()
}

// append stores a row under this run, session and card.
func (d *directory) append(row results.Trial) error {
	row.RunID, row.Session, row.Simulated = d.out.Manifest.RunID, len(d.out.Manifest.Sessions)-1, d.simulated
	row.Host, row.GPUName, row.GPUUUID = d.session.Host, d.session.Card.Name, d.session.Card.UUID
	return d.out.AppendTrial(row)
}

// A campaignDirectory also keeps account of which rounds are finished.
type campaignDirectory struct {
	*directory
	*plan.Ledger
}

// Store implements protocol.Directory.
func (d campaignDirectory) Store(row results.Trial) error {
	row.Trial, row.Session, row.GPUUUID = d.NextTrial, len(d.out.Manifest.Sessions)-1, d.session.Card.UUID
	d.Add(row)
	return d.append(row)
}

// resume opens the directory if it already holds a run, and fills the ledger from its rows.
func (d campaignDirectory) resume(p *plan.Plan, inputs []results.Input) (err error) {
	if _, err := os.Stat(filepath.Join(d.path, results.ManifestFile)); err != nil {
		return nil // begin will make the directory, or say why it cannot
	}
	if d.out, err = results.Resume(d.path); err != nil {
		return err
	}
	if command := d.out.Manifest.Command; command != runCommand {
		return results.BadInput.Errorf("%s holds the results of 'flipwatt %s'; flipwatt never overwrites, "+
			"so choose another --out", d.path, command)
	}
	if differences := d.differences(p, inputs); len(differences) > 0 {
		return results.BadInput.Errorf("%s holds a different campaign:\n  %s\n"+
			"Repeat the first command to resume it, or choose another --out", d.path, strings.Join(differences, "\n  "))
	}
	return results.ScanTrials(filepath.Join(d.path, results.TrialsFile), func(row results.Trial) error {
		d.Add(row)
		return nil
	})
}

func (d campaignDirectory) differences(p *plan.Plan, inputs []results.Input) []string {
	const whole = "the whole campaign"
	stored := d.out.Manifest
	differences := p.Differences(stored.Campaign)
	if stored.Shard != p.Shard {
		differences = append(differences, "shard: was "+cmp.Or(stored.Shard, whole)+", is now "+cmp.Or(p.Shard, whole))
	}
	if stored.Simulated != d.simulated {
		differences = append(differences, "device: one is simulated and the other is real")
	}
	if len(differences) > 0 {
		return differences
	}
	for _, now := range inputs {
		same := func(was results.Input) bool { return was.SHA256 == now.SHA256 && was.Path == now.Path }
		if !slices.ContainsFunc(stored.Inputs, same) {
			differences = append(differences, now.Path+": its contents have changed")
		}
	}
	return differences
}
