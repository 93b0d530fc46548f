package engine

import (
	"cmp"
	"os"
	"path/filepath"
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
	// readLimitW is asked once a round, so that a change of the power limit never parts a pair.
	readLimitW func() results.Float
	limitW     results.Float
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
func (d *directory) append(row results.Trial) error { return d.out.AppendTrial(d.own(row)) }

func (d *directory) own(row results.Trial) results.Trial {
	row.RunID, row.Session, row.Simulated = d.out.Manifest.RunID, len(d.out.Manifest.Sessions)-1, d.simulated
	row.Host, row.GPUName, row.GPUUUID = d.session.Host, d.session.Card.Name, d.session.Card.UUID
	if row.Order == 0 {
		d.limitW = d.readLimitW()
	}
	row.Label, row.PowerLimitW, row.Driver = d.out.Manifest.Label, d.limitW, d.session.Card.Driver
	row.DataSHA256 = dataHash(row.Pattern, d.out.Manifest.Inputs)
	return row
}

// dataHash is the hash of the file behind a pattern such as file:w.bin+sort, or empty for any other.
func dataHash(pattern string, inputs []results.Input) (hash string) {
	longest := 0 // a path may itself hold a +
	for _, in := range inputs {
		if name := "file:" + in.Path; len(name) > longest && (pattern == name || strings.HasPrefix(pattern, name+"+")) {
			hash, longest = in.SHA256, len(name)
		}
	}
	return hash
}

// A campaignDirectory also keeps account of which rounds are finished.
type campaignDirectory struct {
	*directory
	*plan.Ledger
	written chan error // nil unless a row is on its way
}

// Store implements protocol.Directory.
func (d *campaignDirectory) Store(row results.Trial) error {
	if err := d.Flush(); err != nil {
		return err
	}
	row.Trial = d.NextTrial
	row, written := d.own(row), make(chan error, 1)
	d.Add(row)
	d.written = written
	go func() { written <- d.out.AppendTrial(row) }()
	return nil
}

// NoteHoldable implements protocol.Directory. The session's end stores it.
func (d *campaignDirectory) NoteHoldable(rangeC []float64) {
	if rangeC != nil {
		d.session.HoldableC = rangeC
	}
}

// Flush implements protocol.Directory.
func (d *campaignDirectory) Flush() (err error) {
	if d.written != nil {
		err, d.written = <-d.written, nil
	}
	return err
}

// reopen opens the directory if it already holds a run. It returns the plan to follow, which for a run of another
// release than toolVersion is the one in its manifest.
func (d *campaignDirectory) reopen(p *plan.Plan, toolVersion string) (_ *plan.Plan, err error) {
	if _, err := os.Stat(filepath.Join(d.path, results.ManifestFile)); err != nil {
		return p, nil // begin will make the directory, or say why it cannot
	}
	if d.out, err = results.Resume(d.path); err != nil {
		return p, err
	}
	if command := d.out.Manifest.Command; command != runCommand {
		return p, results.BadInput.Errorf("%s holds the results of 'flipwatt %s'; flipwatt never overwrites, "+
			"so choose another --out", d.path, command)
	}
	// A build outside git has no version, and the first resume brings the format up to date.
	m := d.out.Manifest
	if m.ToolVersion != toolVersion || m.FormatVersion < results.FormatVersion || m.MigratedFrom > 0 {
		return p.Resuming(m.Campaign), nil
	}
	return p, nil
}

// resume starts the ledger, and fills it from the rows of a run that was reopened.
func (d *campaignDirectory) resume(p *plan.Plan, inputs []results.Input) error {
	d.Ledger = plan.NewLedger(p)
	if d.out == nil {
		return nil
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

func (d *campaignDirectory) differences(p *plan.Plan, inputs []results.Input) []string {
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
	return p.DataChanges(&stored, inputs)
}
