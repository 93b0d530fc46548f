package perf

import (
	"cmp"
	"fmt"
	"io"
	"time"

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
	// Log receives progress and notes. It may be nil.
	Log io.Writer
}

// A Recording is an open card and the run directory that its figures go to.
type Recording struct {
	Target
	*results.Writer
	Card machine.Card
	Dev  gpu.Device
	// Init is the time that it took to find and open the card.
	Init time.Duration
}

// Record makes the run directory, calls measure on the freshly opened card, and notes in the
// manifest how that ended. Without a card it leaves no directory.
func Record(t Target, command, version string, measure func(*Recording) error) error {
	t.Out = cmp.Or(t.Out, results.DefaultDir())
	create := func(card gpu.Properties) (*results.Writer, results.Session, error) {
		m := results.NewManifest(command, version)
		m.Simulated = card.Simulated
		w, err := results.Create(t.Out, m)
		return w, results.NewSession(version, results.Card{Name: card.Name, UUID: card.UUID}), err
	}
	return record(t, create, func(r *Recording) error {
		defer r.noteSettings()
		return measure(r)
	})
}

// Extend is Record for going on with the last session of the run that is in t.Out.
func Extend(t Target, measure func(*Recording) error) error {
	return record(t, func(gpu.Properties) (w *results.Writer, last results.Session, err error) {
		if w, err = results.Resume(t.Out); err == nil && len(w.Manifest.Sessions) > 0 {
			n := len(w.Manifest.Sessions) - 1
			w.Manifest.Sessions, last = w.Manifest.Sessions[:n], w.Manifest.Sessions[n]
		}
		return w, last, err
	}, measure)
}

// An opener gives the directory for a card's figures, and the session to begin there.
type opener func(gpu.Properties) (*results.Writer, results.Session, error)

func record(t Target, open opener, measure func(*Recording) error) (err error) {
	r := &Recording{Target: t}
	if r.Card, err = machine.One(t.Device); err != nil {
		return err
	}
	var session results.Session
	if r.Writer, session, err = open(r.Card.Properties); err != nil {
		return err
	}
	if err := r.Begin(session); err != nil {
		return r.End(err)
	}
	r.Logf("Measuring %s; results go to %s", r.Card.Properties.Name, t.Out)
	start := time.Now()
	if r.Dev, err = r.Card.OpenDevice(); err != nil {
		return r.End(err)
	}
	r.Init = r.Card.ListTime + time.Since(start)
	return r.End(cmp.Or(measure(r), r.Dev.Close()))
}

// noteSettings adds the driver, the power limit and so on to the manifest, where NVML tells them.
// It comes last because the sampler would disturb the timings.
func (r *Recording) noteSettings() {
	sensor, _, err := r.Card.OpenSensor(r.Dev)
	if err != nil {
		return
	}
	defer sensor.Close() //nolint:errcheck // no sample is used
	card := sensor.Card()
	card.Name, card.UUID = r.Card.Properties.Name, r.Card.Properties.UUID
	r.Manifest.Sessions[0].Card = card
}

// Store adds figures to metrics.csv, under this run and card.
func (r *Recording) Store(metrics []results.Metric) error {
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

// Logf writes a line to the target's Log.
func (r *Recording) Logf(format string, args ...any) {
	if r.Log != nil {
		fmt.Fprintf(r.Log, format+"\n", args...)
	}
}
