//go:build ignore

// This program measures a pattern of its own and reads the results back.
// Copy it into your module and run it: go run library.go DEVICE DIR
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: library DEVICE DIR, such as: library sim runs/gray")
	}
	if err := measureGray(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func measureGray(device, dir string) error {
	gray := func(index, _ uint64) uint32 { return uint32(index ^ index>>1) }
	if err := experiments.RegisterPattern("gray", "a Gray code counter", gray); err != nil {
		return err
	}
	campaign, err := experiments.LoadCampaign("", map[string]string{"patterns": "zeros,gray", "sizes": "256MiB", "rounds": "4"})
	if err != nil {
		return err
	}
	if err := experiments.Run(context.Background(), campaign, experiments.RunOptions{Device: device, Out: dir}); err != nil {
		return err
	}

	err = results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(t results.Trial) error {
		fmt.Printf("round %d, %s: %.1f W (simulated: %v)\n", t.Round, t.Pattern, t.PowerW.Float64(), t.Simulated)
		return nil
	})
	if err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil {
		return err
	}
	return summary.WriteTable(os.Stdout)
}
