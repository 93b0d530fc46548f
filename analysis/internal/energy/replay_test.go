package energy

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// The recording is of eight runs of a PyTorch program on an H100, each about 8 s with a phase of about 2 s.
func matmulRecording(t *testing.T) (trace *Trace, samples []results.Sample, rows []results.Trial) {
	const dir = "../../../docs/data/h100/matmul/"
	trace = &Trace{judgement: judgement{limitW: 700}}
	err := results.ScanSamples(dir+results.SamplesFile, func(s results.Sample) error {
		samples = append(samples, s)
		return nil
	})
	if trace.Add(samples...); err == nil {
		err = results.ScanTrials(dir+results.TrialsFile, func(row results.Trial) error {
			rows = append(rows, row)
			return nil
		})
	}
	if err != nil || len(rows) != 16 {
		t.Fatal(len(rows), err)
	}
	return trace, samples, rows
}

func TestARecordedPhaseCutIntoStepsKeepsItsEnergy(t *testing.T) {
	trace, _, rows := matmulRecording(t)
	for _, row := range rows {
		var marksS []float64
		for atS := row.StartS.Value; atS < row.EndS.Value; atS += 0.02 {
			marksS = append(marksS, atS, min(atS+0.02-2e-5, row.EndS.Value))
		}
		e := trace.Spans(marksS, 0, math.Inf(1), row.IdlePowerW.Value)
		energyJ := e.PowerW.Float64() * totalS(clip(marksS, 0, math.Inf(1)))
		t.Logf("%s: %+.2f%%, edge error %.1f%%", row.Workload, 100*(energyJ/row.EnergyJ.Value-1), 100*e.EdgeErrorJ.Value/energyJ)
		if e.Doubt != nil || !(math.Abs(energyJ/row.EnergyJ.Value-1) < 0.02) {
			t.Errorf("trial %d: %g J against %v J, %v", row.Trial, energyJ, row.EnergyJ, e.Doubt)
		}
	}
}

// The driver's average is what nvidia-smi calls power.draw on this card.
func TestRecordedPowerDrawAgreesWithTheCounter(t *testing.T) {
	_, samples, rows := matmulRecording(t)
	log, windows, lastS := "timestamp, power.draw [W]\n", "", -1.0
	for _, s := range samples {
		if s.PowerAvgMW.Known && s.CallEndS > lastS+0.06 {
			log, lastS = log+fmt.Sprintf("%s, %.2f W\n", stamp(s.CallEndS), s.PowerAvgMW.Float64()/1000), s.CallEndS
		}
	}
	rows = slices.DeleteFunc(rows, func(row results.Trial) bool { return row.Workload != "command" })
	for _, row := range rows {
		windows += stamp(row.StartS.Value) + "," + stamp(row.EndS.Value) + "\n"
	}
	table, _, err := integrateText(t, log, windows, columns{})
	if err != nil {
		t.Fatal(err)
	}
	for i, row := range rows {
		energyJ, _ := strconv.ParseFloat(table[i+1][3], 64)
		t.Logf("%+.2f%% %v", 100*(energyJ/row.EnergyJ.Value-1), table[i+1][3:])
		if math.Abs(energyJ/row.EnergyJ.Value-1) > 0.02 {
			t.Errorf("trial %d: %q against %v J", row.Trial, table[i+1], row.EnergyJ)
		}
	}
}

// nvidia-smi and measure recorded docs/examples/steps.py on an H200 side by side. The log begins 0.172 s earlier.
func TestALogOfNvidiaSMIAgreesWithTheCounter(t *testing.T) {
	var energiesJ []float64
	for _, source := range [][2]string{{"smi.csv", "2.351,19.922"}, {"samples.csv", "2.179,19.75"}} {
		log, readErr := os.ReadFile("testdata/h200-smi/" + source[0])
		table, warnings, err := integrateText(t, string(log), source[1], columns{})
		if readErr != nil || err != nil || warnings != "" {
			t.Fatal(readErr, err, warnings)
		}
		energyJ, _ := strconv.ParseFloat(table[1][3], 64)
		energiesJ = append(energiesJ, energyJ)
	}
	off := energiesJ[0]/energiesJ[1] - 1
	if t.Logf("%+.2f%%", 100*off); !(math.Abs(off) < 0.02) {
		t.Errorf("the log gives %g J and the counter %g J", energiesJ[0], energiesJ[1])
	}
}
