package bench

import (
	"cmp"
	"errors"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

const (
	// Work is queued in chunks, a few ahead of the card: enough that it never waits for a busy host,
	// little enough that a stop takes effect at once.
	chunkTime   = 25 * time.Millisecond
	chunksAhead = 6

	// sensorPeriod is how often an H100 reads its own power. A pause is up to one such period, in pauseSteps.
	sensorPeriod = 403_700 * time.Nanosecond
	pauseSteps   = 16
	pauseStep    = sensorPeriod / pauseSteps
	// launchTime of a step goes to starting it.
	launchTime = 2 * time.Microsecond
	// advance is how much later in the sensor's period each chunk should start than the last. By the golden ratio, any
	// number of them spread evenly over the period.
	advance = sensorPeriod * 382 / 1000
)

// A queue submits chunks of work between marks, and reads back how each went.
type queue struct {
	// Chunk i runs from mark i to mark i+1, modulo their number.
	marks          []gpu.Mark
	pushed, popped int
	pause          gpu.Batch
	paused         [chunksAhead + 2]int64 // the steps of pause that end each chunk
	nextPause      int64
}

func (q *queue) open(dev gpu.Device) (err error) {
	for range q.paused {
		mark, err := dev.NewMark()
		if err != nil {
			return err
		}
		q.marks = append(q.marks, mark)
	}
	q.pause, err = dev.Prepare(gpu.Queued, gpu.Pause(dev.Properties(), pauseStep-launchTime))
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
	q.pushed, q.popped, q.nextPause = 0, 0, 0
	return q.mark(0).Record()
}

func (q *queue) pending() int { return q.pushed - q.popped }

// push queues n batches as a chunk. A pause at its end takes the next one out of step with the sensor.
func (q *queue) push(batch gpu.Batch, n int64, pause bool) error {
	err, steps := batch.Queue(n), int64(0)
	if pause && err == nil {
		steps = q.nextPause
		err = q.pause.Queue(steps)
	}
	q.paused[q.pushed%len(q.paused)] = steps
	q.pushed++
	return cmp.Or(err, q.mark(q.pushed).Record())
}

// pop waits for the oldest chunk, and returns its time and its true clock.
func (q *queue) pop() (took time.Duration, mhz float64, err error) {
	start, end, paused := q.mark(q.popped), q.mark(q.popped+1), q.paused[q.popped%len(q.paused)]
	q.popped++
	if err := end.Wait(); err != nil {
		return 0, 0, err
	}
	took, mhz, err = end.Since(start)
	short := (advance - took%sensorPeriod + sensorPeriod) % sensorPeriod
	q.nextPause = (paused + int64((short+pauseStep/2)/pauseStep)) % pauseSteps
	return took, mhz, err
}
