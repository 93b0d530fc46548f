package perf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/results"
)

// A Target is the card that a command measures and where its results go.
type Target struct {
	// Device is a value of --device that names one card; "" is the first.
	Device string
	// Out is a new or empty directory; "" makes one under runs/.
	Out string
	// Label is the user's name for the condition, for the manifest.
	Label string
	// Log receives progress and notes. It may be nil.
	Log io.Writer
}

// A Recording is an open card and the run directory that its figures go to.
type Recording struct {
	Target
	*results.Writer
	card machine.Card
	dev  gpu.Device
	// init is the time that it took to find and open the card.
	init time.Duration
}

// Record makes the run directory, calls measure on the freshly opened card, and notes in the
// manifest how that ended. Without a card it leaves no directory.
func Record(t Target, command, version string, measure func(*Recording) error) (err error) {
	t.Out = cmp.Or(t.Out, results.DefaultDir())
	if t.Label, err = campaign.ParseLabel(t.Label); err != nil {
		return results.BadInput.Errorf("--label: %w", err)
	}
	r := &Recording{Target: t}
	if r.card, err = machine.One(t.Device); err != nil {
		return err
	}
	card, m := r.card.Properties, results.NewManifest(command, version)
	m.Simulated, m.Label = card.Simulated, t.Label
	if r.Writer, err = results.Create(t.Out, m); err != nil {
		return err
	}
	if r.Warning != "" {
		r.logf("warning: %s", r.Warning)
	}
	return r.End(r.run(results.NewSession(version, results.Card{Name: card.Name, UUID: card.UUID}), measure))
}

// Extend is Record for adding to the run that is in t.Out. It goes on with the last session if that
// one is complete.
func Extend(t Target, card machine.Card, version string, measure func(*Recording) error) error {
	w, err := results.Resume(t.Out)
	if err != nil {
		return err
	}
	last := results.NewSession(version, results.Card{Name: card.Properties.Name, UUID: card.Properties.UUID})
	if n := len(w.Manifest.Sessions) - 1; n >= 0 && w.Manifest.Sessions[n].Status == results.StatusComplete {
		w.Manifest.Sessions, last = w.Manifest.Sessions[:n], w.Manifest.Sessions[n]
	}
	r := &Recording{Target: t, Writer: w, card: card}
	return r.End(r.run(last, measure))
}

func (r *Recording) run(s results.Session, measure func(*Recording) error) (err error) {
	if err := r.Begin(s); err != nil {
		return err
	}
	r.logf("Measuring %s; results go to %s", r.card.Properties.Name, r.Out)
	start := time.Now()
	if r.dev, err = r.card.OpenDevice(); err != nil {
		return err
	}
	r.init = r.card.ListTime + time.Since(start)
	err = measure(r)
	r.noteSettings()
	if name := r.Dir(); name != r.Out {
		r.logf("The directory is now %s", name)
	}
	return cmp.Or(err, r.dev.Close())
}

// noteSettings adds the driver, the power limit and so on to the manifest, where NVML tells them.
// It comes last because the sampler would disturb the timings.
func (r *Recording) noteSettings() {
	sensor, _, err := r.card.OpenSensor(r.dev)
	if err != nil {
		return
	}
	defer sensor.Close() //nolint:errcheck // no sample is used
	card := sensor.Card()
	card.Name, card.UUID = r.card.Properties.Name, r.card.Properties.UUID
	r.Manifest.Sessions[len(r.Manifest.Sessions)-1].Card = card
}

// outcome joins the failed verifications of a command and the error that ended it. A stop does not
// count beside them: the run has failed, and its exit code must not invite a retry.
func outcome(failures, err error) error {
	if failures != nil && errors.Is(err, results.Stopped) {
		return failures
	}
	return errors.Join(failures, err)
}

// store adds figures to metrics.csv, under this run and card.
func (r *Recording) store(metrics []results.Metric) error {
	return r.AppendMetrics(stamped(r.Manifest, metrics))
}

// stamped gives metrics the identity of a run and of its last session's card.
func stamped(run results.Manifest, metrics []results.Metric) []results.Metric {
	for i := range metrics {
		m := &metrics[i]
		m.RunID, m.GPUUUID, m.Simulated = run.RunID, run.Sessions[len(run.Sessions)-1].Card.UUID, run.Simulated
	}
	return metrics
}

// logf writes a line to the target's Log.
func (r *Recording) logf(format string, args ...any) {
	if r.Log != nil {
		fmt.Fprintf(r.Log, format+"\n", args...)
	}
}
