package experiments

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/protocol"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// A Plan is what a campaign will run and cost.
type Plan struct {
	Cells []PlanCell
	// Patterns are the names that the rows will carry, in the order of the first round.
	Patterns []string
	// Trials and Seconds, which includes warming up, are the least that it takes if PrecisionPct is set.
	Trials       int
	Seconds      float64
	PrecisionPct float64
	// MostSeconds also allows for a card that is hard to hold or meets its power limit, but not for a precision.
	// It is 0 under the gated protocol, where every trial may wait for up to a minute.
	MostSeconds float64
}

// A PlanCell is the trials of one workload at one size and temperature.
type PlanCell struct {
	TempSetting string  `csv:"temp_setting" json:"temp_setting"`
	Workload    string  `csv:"workload" json:"workload"`
	Bytes       uint64  `csv:"bytes" json:"bytes"`
	Patterns    int     `csv:"patterns" json:"patterns"`
	Rounds      int     `csv:"rounds" json:"rounds"`
	WindowS     float64 `csv:"window_s" json:"window_s"`
	Seconds     float64 `csv:"time_s" json:"time_s"`
	DeviceBytes uint64  `csv:"device_bytes" json:"device_bytes"`
	HostBytes   uint64  `csv:"host_bytes" json:"host_bytes"`
}

// Plan works out a campaign, or its shard "i/n", without a GPU. The times are estimates for an H100.
func (c *Campaign) Plan(shard string) (Plan, error) {
	p, err := c.plan(shard)
	if err != nil {
		return Plan{}, err
	}
	usual, most := protocol.Estimate(p)
	out := Plan{Trials: p.Trials(), Seconds: usual.Seconds(), MostSeconds: most.Seconds(), PrecisionPct: p.PrecisionPct}
	steps := protocol.New(&protocol.Parts{Plan: p})
	for _, slot := range steps.Order(p.FirstRound) {
		out.Patterns = append(out.Patterns, p.Slots[slot].String())
	}
	rounds := p.EndRound - p.FirstRound
	for _, temp := range p.Temperatures {
		times := steps.Times(temp)
		for _, cell := range p.Cells {
			out.Cells = append(out.Cells, PlanCell{
				TempSetting: plan.Setting(temp), Workload: cell.Workload.Name, Bytes: cell.Size,
				Patterns: len(p.Slots), Rounds: rounds, WindowS: times.Window.Seconds(),
				Seconds:     math.Round(float64(rounds*len(p.Slots)) * times.Trial.Seconds()),
				DeviceBytes: p.DeviceBytes(cell), HostBytes: cell.Workload.HostBytes(cell.Size),
			})
		}
	}
	return out, nil
}

// WorkloadInfo describes a built-in workload.
type WorkloadInfo struct {
	Name    string `csv:"name" json:"name"`
	Summary string `csv:"summary" json:"summary"`
}

// Workloads lists the built-in workloads in order of name.
func Workloads() []WorkloadInfo {
	var infos []WorkloadInfo
	for _, w := range workload.All() {
		infos = append(infos, WorkloadInfo{w.Name, w.Summary})
	}
	return infos
}
