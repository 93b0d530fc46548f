//go:build linux && cgo

package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A saboteur overwrites one word of a workload's buffer between the second trial and its verification.
type saboteur struct {
	gpu.Device
	victim gpu.Buffer
	trials int
}

func (s *saboteur) Alloc(space gpu.Space, bytes uint64) (gpu.Buffer, error) {
	b, err := s.Device.Alloc(space, bytes)
	if bytes >= s.victim.Bytes {
		s.victim = b
	}
	return b, err
}

type sabotaged struct {
	workload.Instance
	by *saboteur
}

func (s sabotaged) Verify(pattern gpu.Buffer) (results.Int, error) {
	if s.by.trials++; s.by.trials == 2 {
		if err := s.by.Write(s.by.victim.Slice(4000, 4), []byte{1, 2, 3, 4}); err != nil {
			return results.Int{}, err
		}
	}
	return s.Instance.Verify(pattern)
}

// With the build tag gpu this runs on the first real card.
func TestACorruptedWordFailsTheRun(t *testing.T) {
	card, cardErr := machine.One(map[bool]string{false: "sim", true: "0"}[gputest.Real])
	c, err := campaign.Load("", map[string]string{"temperatures": "off", "perf": "false"})
	if cardErr != nil || err != nil {
		t.Fatal(cardErr, err)
	}
	open := c.Workloads[0].Open
	c.Workloads[0].Open = func(dev gpu.Device, size uint64) (workload.Instance, error) {
		by := &saboteur{Device: dev}
		instance, err := open(by, size)
		return sabotaged{instance, by}, err
	}
	p, err := plan.New(c, "")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := Run(t.Context(), p, nil, Options{Card: card, Dir: dir}); err == nil || !strings.Contains(err.Error(), "verification failed") {
		t.Fatal(err)
	}
	var flagged []bool
	err = results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error {
		flagged = append(flagged, row.Flags.Has(results.FlagMismatch) && row.Mismatches.Value > 0)
		return nil
	})
	if err != nil || len(flagged) != 2 || flagged[0] || !flagged[1] {
		t.Errorf("flagged: %v, %v", flagged, err)
	}
}
