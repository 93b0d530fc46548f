package analysis

import (
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// Analyze merges the run directories and trials files at paths and compares each pattern with its baseline.
// Every row that it leaves out is counted in a warning. It refuses to mix simulated with real results.
func Analyze(paths []string, opts Options) (*Summary, error) {
	runs, err := results.Find(paths...)
	if err != nil {
		return nil, err
	}
	data, err := load(runs, opts)
	if err != nil {
		return nil, err
	}
	return data.summarise(runs, opts)
}

func (d *dataset) summarise(runs []results.Run, opts Options) (*Summary, error) {
	s := &Summary{Runs: runs, Simulated: d.simulatedIn != ""}
	for _, g := range d.groups {
		s.Groups = append(s.Groups, g.summarise())
	}
	if err := d.checkBaseline(); err != nil {
		return nil, err
	}
	s.AcrossCards = acrossCards(s.Groups)
	s.Warnings = slices.Concat(fileWarnings(runs), d.rowWarnings(), d.groupWarnings(), d.temperatureWarnings(), d.judgeControls(s.Groups), diagnose(d.groups))
	if opts.Fit {
		fits, warnings := d.fit()
		s.Fits, s.Warnings = fits, append(s.Warnings, warnings...)
	}
	return s, nil
}
