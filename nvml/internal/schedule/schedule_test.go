package schedule

import (
	"math/rand/v2"
	"testing"
	"time"
)

type tally struct {
	busy            time.Duration
	overlaps, ticks int
	longestGap      time.Duration
	seen            map[int64]bool
}

// follow runs a schedule against a counter and tallies the reads after the first ten seconds.
func follow(period, read, length time.Duration, quiet bool, counter func(tick int64) int64) tally {
	const skip = 10 * time.Second
	var s Schedule
	random := rand.New(rand.NewPCG(1, uint64(period)))
	got := tally{seen: map[int64]bool{}, ticks: int(length / period)}
	for now := 37 * time.Millisecond; now < skip+length; {
		end := now + read + time.Duration(random.Int64N(int64(read/4)))
		if now/period != end/period && random.IntN(8) == 0 {
			end += 2 * read
		}
		tick := int64((now + read/2) / period)
		if now > skip {
			got.busy += end - now
			got.seen[tick] = true
			if now/period != end/period {
				got.overlaps++
			}
		}
		next := max(end, s.Next(now, end, counter(tick), quiet && now > skip))
		got.longestGap, now = max(got.longestGap, next-now), next
	}
	return got
}

func rising(tick int64) int64 { return 1000 + tick }

func TestReadsEveryTickAndLittleElse(t *testing.T) {
	for _, period := range []time.Duration{100_003_000, 73 * time.Millisecond, 250 * time.Millisecond, time.Second} {
		const length = 10 * time.Minute
		got := follow(period, 5*time.Millisecond, length, false, rising)
		if len(got.seen) < got.ticks*99/100 {
			t.Errorf("period %v: saw %d of %d ticks", period, len(got.seen), got.ticks)
		}
		if got.longestGap > 180*time.Millisecond {
			t.Errorf("period %v: the power sensor was not read for %v", period, got.longestGap)
		}
		if share := float64(got.busy) / float64(length); share > 0.095 {
			t.Errorf("period %v: reading %.1f%% of the time", period, 100*share)
		}
	}
}

func TestQuietReadsKeepClearOfTicks(t *testing.T) {
	got := follow(99_990_000, 5*time.Millisecond, time.Hour, true, rising)
	if got.overlaps > got.ticks/100 || len(got.seen) < got.ticks*99/100 {
		t.Errorf("of %d ticks, %d were seen and %d overlapped by a read", got.ticks, len(got.seen), got.overlaps)
	}
}

func TestFastTicksAreNotAllRead(t *testing.T) {
	got := follow(20*time.Millisecond, 3*time.Millisecond, time.Minute, false, rising)
	if got.busy > 6*time.Second || len(got.seen) < 600 {
		t.Errorf("reading for %v of a minute, %d ticks seen", got.busy, len(got.seen))
	}
}

func TestKeepsPollingABrokenCounter(t *testing.T) {
	for name, counter := range map[string]func(int64) int64{
		"absent":  func(int64) int64 { return 0 },
		"freezes": func(tick int64) int64 { return rising(min(tick, 150)) },
	} {
		got := follow(100*time.Millisecond, time.Millisecond, time.Minute, false, counter)
		if len(got.seen) < got.ticks*99/100 || got.busy > 12*time.Second {
			t.Errorf("%s: polled in %d of %d periods, for %v", name, len(got.seen), got.ticks, got.busy)
		}
	}
}
