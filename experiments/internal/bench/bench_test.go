package bench

import (
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
)

func TestOnlyAHostThatFallsBehindTheQueueStallsTheCard(t *testing.T) {
	c, err := campaign.Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := plan.New(c, "")
	for delay, stalls := range map[time.Duration]bool{0: false, 100 * time.Millisecond: false, 300 * time.Millisecond: true} {
		card, ticksLeft := sim.New(sim.Options{}), -1
		b, err := Open(t.Context(), card, p, func() error {
			if ticksLeft--; ticksLeft == 0 {
				card.Sleep(delay)
			}
			return nil
		})
		if err != nil || b.Calibrate() != nil {
			t.Fatal(err)
		}
		ticksLeft = 15
		work, err := b.Run(time.Second)
		if err != nil || work.Stalled != stalls || (work.Elapsed > 1010*time.Millisecond) != stalls || b.Close() != nil {
			t.Errorf("a delay of %v: %+v, %v", delay, work, err)
		}
	}
}
