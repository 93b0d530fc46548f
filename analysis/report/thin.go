package report

import (
	"math"

	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// maxBuckets bounds a thinned signal. At half of it there is still a bucket for each point of a figure's width.
	maxBuckets = 1000
	// gapS is the least silence that breaks a line.
	gapS = 2
)

// A sensorTrace is samples.csv, thinned.
type sensorTrace struct {
	samples                   int
	startS, endS              float64
	instantW, averageW, tempC thinned
}

// read streams the file in constant memory.
func (t *sensorTrace) read(path string) error {
	return results.ScanSamples(path, func(s results.Sample) error {
		timeS := s.CallEndS
		if t.samples++; t.samples == 1 {
			t.startS, t.endS = timeS, timeS
		}
		if timeS < t.endS-gapS {
			return results.BadInput.Errorf("%s goes back in time from %g s to %g s: sort it by call_end_s, "+
				"or move it away", path, t.endS, timeS)
		}
		t.endS = max(t.endS, timeS)
		t.instantW.add(timeS, s.PowerInstantMW.Float64()/1000)
		t.averageW.add(timeS, s.PowerAvgMW.Float64()/1000)
		t.tempC.add(timeS, s.TempC.Float64())
		return nil
	})
}

// A thinned signal keeps the mean and the extremes of each slot of time, so no spike is lost.
// Slots double in length whenever there are too many.
type thinned struct {
	slotS    float64
	readings int
	buckets  []bucket
}

type bucket struct {
	firstS, lastS     float64
	low, high, sum, n float64
}

func (t *thinned) add(timeS, value float64) {
	if math.IsNaN(value) {
		return
	}
	t.readings++
	t.slotS = max(t.slotS, 1.0/1024)
	t.merge(bucket{timeS, timeS, value, value, value, 1})
	for len(t.buckets) > maxBuckets {
		old := t.buckets
		t.slotS, t.buckets = 2*t.slotS, t.buckets[:0]
		for _, b := range old {
			t.merge(b)
		}
	}
}

func (t *thinned) merge(b bucket) {
	n := len(t.buckets)
	if n == 0 || math.Floor(b.firstS/t.slotS) > math.Floor(t.buckets[n-1].firstS/t.slotS) {
		t.buckets = append(t.buckets, b)
		return
	}
	last := &t.buckets[n-1]
	*last = bucket{last.firstS, b.lastS, min(last.low, b.low), max(last.high, b.high), last.sum + b.sum, last.n + b.n}
}

// lines returns a reading for each slot, in order of time, cut wherever the sensor was not read.
func (t *thinned) lines() (lines [][]figure.Point) {
	for i, b := range t.buckets {
		if i == 0 || b.firstS-t.buckets[i-1].lastS > max(gapS, t.slotS) {
			lines = append(lines, nil)
		}
		line := &lines[len(lines)-1]
		*line = append(*line, figure.Point{X: (b.firstS + b.lastS) / 2, Y: b.sum / b.n, Low: b.low, High: b.high})
	}
	return lines
}
