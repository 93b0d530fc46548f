package bench

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

const (
	// Work is queued in chunks, a few ahead of the card: enough that it never waits for a busy host,
	// little enough that a stop takes effect at once.
	chunkTime   = 25 * time.Millisecond
	chunksAhead = 6

	// sensorPeriod is how often the card reads its own power. A pause is up to one such period, in pauseSteps.
	sensorPeriod = 400 * time.Microsecond
	pauseSteps   = 16
)

// A queue submits chunks of work between marks, and reads back how each went.
type queue struct {
	// Chunk i runs from mark i to mark i+1, modulo their number.
	marks          []gpu.Mark
	pushed, popped int
	pause          gpu.Batch
	random         *rand.Rand
}

func (q *queue) open(dev gpu.Device) (err error) {
	for range chunksAhead + 2 {
		mark, err := dev.NewMark()
		if err != nil {
			return err
		}
		q.marks = append(q.marks, mark)
	}
	q.random = rand.New(rand.NewPCG(1, 1))
	q.pause, err = dev.Prepare(gpu.Queued, gpu.Pause(dev.Properties(), sensorPeriod/pauseSteps))
	return err
}

func (q *queue) close() (err error) {
	for _, mark := range q.marks {
		err = errors.Join(err, mark.Close())
	}
	if q.pause != nil {
		err = errors.Join(err, q.pause.Close())
	}
	return err
}

func (q *queue) mark(i int) gpu.Mark { return q.marks[i%len(q.marks)] }

func (q *queue) start() error {
	q.pushed, q.popped = 0, 0
	return q.mark(0).Record()
}

func (q *queue) pending() int { return q.pushed - q.popped }

// push queues n batches as a chunk. A pause of random length takes launches out of step with the sensor.
func (q *queue) push(batch gpu.Batch, n int64, pause bool) error {
	err := batch.Queue(n)
	if pause && err == nil {
		err = q.pause.Queue(q.random.Int64N(pauseSteps))
	}
	q.pushed++
	return cmp.Or(err, q.mark(q.pushed).Record())
}

// pop waits for the oldest chunk, and returns its time and its true clock.
func (q *queue) pop() (took time.Duration, mhz float64, err error) {
	q.popped++
	if err := q.mark(q.popped).Wait(); err != nil {
		return 0, 0, err
	}
	return q.mark(q.popped).Since(q.mark(q.popped - 1))
}
