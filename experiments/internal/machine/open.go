package machine

import (
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/nvml"
)

// Simulated returns a simulated card.
func Simulated(opts sim.Options) Card { return Card{Properties: opts.Properties(), simulated: opts} }

// Later returns simulated cards as they are further on in their history, and with the time of day ahead.
func Later(cards []Card, further, ahead time.Duration) []Card {
	cards = slices.Clone(cards)
	for i := range cards {
		cards[i].simulated.Start, cards[i].Ahead = cards[i].simulated.Start+further, max(0, ahead)
	}
	return cards
}

// Pace is how many seconds pass on the card in each second of a measured program: more than one only on a
// simulated card with a speed.
func (c Card) Pace() float64 { return max(1, c.simulated.Speed) }

// OpenDevice makes a CUDA context on the card, for the calling goroutine.
func (c Card) OpenDevice() (gpu.Device, error) {
	if c.Properties.Simulated {
		return sim.New(c.simulated), nil
	}
	return driver.Open(c.Properties.Ordinal)
}

// OpenSensor starts sampling the card, which NVML finds by its UUID since the two libraries number
// cards differently. The samples are on the returned clock: dev's, unless dev is nil.
func (c Card) OpenSensor(dev gpu.Device) (gpu.Sensor, gpu.Clock, error) {
	if c.Properties.Simulated {
		card, opened := dev.(*sim.Card)
		if !opened {
			card = sim.New(c.simulated)
		}
		return card.OpenSensor(), card, nil
	}
	var clock gpu.Clock = wallClock{time.Now()}
	if dev != nil {
		clock = dev.Clock()
	}
	sensor, err := nvml.Open(c.Properties.UUID, clock.Now)
	if err != nil {
		return nil, nil, err
	}
	return sensor, clock, nil
}

type wallClock struct{ origin time.Time }

func (w wallClock) Now() time.Duration  { return time.Since(w.origin) }
func (wallClock) Sleep(d time.Duration) { time.Sleep(d) }
