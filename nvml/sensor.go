package nvml

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/flipwatt/flipwatt/nvml/internal/schedule"
	"github.com/flipwatt/flipwatt/results"
)

type source interface {
	card() results.Card
	// poll reads every sensor, and fails only if the card is gone.
	poll(now func() time.Duration) (results.Sample, error)
	powerSamples(after time.Time) []powerSample
	tempC() results.Int
	powerLimitW() results.Float
	processes() results.Int
}

// A Sensor polls one card in the background, about once per step of its energy counter.
// Its methods may be called from any goroutine.
type Sensor struct {
	source     source
	quiet      atomic.Bool
	stop, done chan struct{}
	now        func() time.Duration

	reading     sync.Mutex // held from a read to its record, so that samples stay in order of time
	lastSampled time.Time

	mu      sync.Mutex
	samples []results.Sample
	failed  int
	lost    error
}

// Open starts polling the card with the given UUID. Samples carry the times that now returns,
// which must run at the speed of real time.
func Open(uuid string, now func() time.Duration) (*Sensor, error) {
	src, err := openDevice(uuid)
	if err != nil {
		return nil, err
	}
	s := &Sensor{source: src, now: now, stop: make(chan struct{}), done: make(chan struct{})}
	go s.run()
	return s, nil
}

func (s *Sensor) run() {
	defer close(s.done)
	var plan schedule.Schedule
	var hasCounter, hasPower bool
	for {
		s.reading.Lock()
		sample, err := s.source.poll(s.now)
		gavePower := sample.PowerAvgMW.Known || sample.PowerInstantMW.Known
		hasCounter, hasPower = hasCounter || sample.EnergyMJ.Known, hasPower || gavePower
		s.record(sample, hasCounter != sample.EnergyMJ.Known || hasPower != gavePower, err)
		s.reading.Unlock()
		if err != nil {
			return
		}
		next := plan.Next(duration(sample.CallStartS), duration(sample.CallEndS), sample.EnergyMJ.Value, s.quiet.Load())
		select {
		case <-s.stop:
			return
		case <-time.After(next - s.now()):
		}
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (s *Sensor) record(sample results.Sample, failed bool, lost error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost = lost; lost == nil {
		s.samples = append(s.samples, sample)
	}
	if failed {
		s.failed++
	}
}

// Card returns the card's identity and settings.
func (s *Sensor) Card() results.Card { return s.source.card() }

// PowerLimitW reads the power limit that is in force.
func (s *Sensor) PowerLimitW() results.Float { return s.source.powerLimitW() }

// Drain returns the polls made since the last call, and an error once the card is gone.
func (s *Sensor) Drain() ([]results.Sample, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	samples := s.samples
	s.samples = nil
	return samples, s.lost
}

// Quiet tells the sampler whether a measurement is under way. If so, it keeps its reads clear of
// the counter's steps for as long as it can, because a read disturbs the step that it overlaps.
func (s *Sensor) Quiet(on bool) { s.quiet.Store(on) }

// TempC reads the die temperature.
func (s *Sensor) TempC() results.Int { return s.source.tempC() }

// Processes counts the compute, graphics and MPS clients of the card. It is unknown if the driver does not tell.
func (s *Sensor) Processes() results.Int { return s.source.processes() }

// FailedPolls counts the polls in which the counter or the power sensor, having worked before, failed or read 0.
func (s *Sensor) FailedPolls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// Close stops the polling. Call it once.
func (s *Sensor) Close() error {
	close(s.stop)
	<-s.done
	return nil
}
