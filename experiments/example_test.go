package experiments_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func ExampleRun() {
	campaign, err := experiments.LoadCampaign("", map[string]string{"patterns": "zeros,random", "rounds": "12"})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	if err := experiments.Run(context.Background(), campaign, experiments.RunOptions{Device: "sim", Out: dir}); err != nil {
		log.Fatal(err)
	}

	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range summary.Rows() {
		if row.DiffPct.Known {
			fmt.Printf("%s: %+.0f%% (simulated: %v)\n", row.Pattern, row.DiffPct.Value, row.Simulated)
		}
	}
	_ = os.RemoveAll(dir)
	// Output: random: +38% (simulated: true)
}

func ExampleRun_readingTrials() {
	runs, err := results.Find("../docs/data/h100/default")
	if err != nil {
		log.Fatal(err)
	}
	trials := map[string]int{}
	err = results.ScanTrials(runs[0].TrialsPath, func(t results.Trial) error {
		trials[t.Pattern]++
		return nil
	})
	fmt.Println(runs[0].Manifest.Status, trials, err)
	// Output: complete map[ones:12 random:12 zeros:12] <nil>
}
