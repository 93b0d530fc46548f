package main

import (
	"math"

	"github.com/flipwatt/flipwatt/results"
)

// limit holds a default run of a product that meets the power limit against loops of 30 s. It needs cuBLAS.
func (b *bench) limit() error {
	patterns := []string{"zeros", "normal:bf16", "normal:bf16+trunc:4"}
	product := []string{"--workload", "gemm-bf16", "--size", "128MiB", "--patterns", patterns[1] + "," + patterns[2]}
	_, took, err := b.verb("limit", "run", product...)
	if err != nil {
		return err
	}
	b.figure("at the limit, s", took.Seconds(), "≤ 120")
	trials, err := b.trials("limit")
	if err != nil {
		return err
	}
	flagged := map[string]float64{}
	for _, t := range trials {
		for _, flag := range t.Flags {
			flagged[flag]++
		}
	}
	b.figure("trials flagged sensor_fault", flagged[results.FlagSensorFault], "0")
	b.figure("trials flagged unsettled", flagged[results.FlagUnsettled], "")
	// These count from their first launch, as a job's own loop would.
	_, _, err = b.verb("limit-loops", "run", append(product,
		"--protocol", "gated", "--temp", "off", "--window", "30s", "--rounds", "1", "--no-perf")...)
	if err != nil {
		return err
	}
	rows, err := rowsOf(b.dir("limit"), "")
	if err != nil {
		return err
	}
	loops, err := rowsOf(b.dir("limit-loops"), "")
	for _, pattern := range patterns {
		row, loop := rows[pattern], loops[pattern]
		b.ratio(pattern+" against a 30 s loop, W", row.PowerW.Float64(), loop.PowerW.Float64(), "0.99 to 1.01")
		b.ratio(pattern+" against a 30 s loop, pJ/op", row.PJPerFLOP.Float64(), loop.PJPerFLOP.Float64(), "0.99 to 1.01")
		if half := halfWidth(row); !math.IsNaN(half) {
			b.figure(pattern+", half-width, points", half, "≤ 1.5")
		}
	}
	return err
}
