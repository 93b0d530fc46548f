package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// ranks has eight processes inside one phase at the same time, twice over. Each counts 100 units.
const ranks = `for pass in 1 2; do
	echo begin step > "$FLIPWATT_PHASES"
	for rank in 1 2 3 4 5 6 7; do
		(echo begin step; sleep 0.$rank; echo end step 100) > "$FLIPWATT_PHASES" &
	done
	wait
	echo end step 100 > "$FLIPWATT_PHASES"
done`

// measureEight measures ranks on eight cards, of which card 3 has the given settings.
func measureEight(t *testing.T, dir, settings string) *process {
	return start(t, nil, "measure", "--device", "sim0,sim1,sim2,sim3"+settings+",sim4,sim5,sim6,sim7",
		"--temp", "off", "--rounds", "2", "--out", dir, "--", "sh", "-c", ranks)
}

func TestEightCardsAddUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measureEight(t, dir, "").want(t, 0, "8 × H100 (simulated) (total), phase:step, per unit")
	totals := readTrials(t, filepath.Join(dir, "total"))
	if len(totals) != 4 {
		t.Fatalf("%d rows", len(totals))
	}
	for i, total := range totals {
		var energyJ, perUnitJ float64
		for card := range 8 {
			row := readTrials(t, filepath.Join(dir, fmt.Sprint("gpu", card)))[i]
			energyJ, perUnitJ = energyJ+row.EnergyJ.Float64(), perUnitJ+row.JPerUnit.Value
			if row.RunID != total.RunID {
				t.Errorf("card %d is of the run %s, and the total of %s", card, row.RunID, total.RunID)
			}
		}
		if total.GPUUUID != "total" || !(math.Abs(total.EnergyJ.Float64()/energyJ-1) < 1e-9) ||
			math.Abs(total.JPerUnit.Value-perUnitJ) > 1e-9 || math.Abs(total.PowerW.Value/(8*118)-1) > 0.02 {
			t.Errorf("the cards have %g J and %g J a unit: %+v", energyJ, perUnitJ, total)
		}
		if i%2 == 1 && (total.Units.Value != 1600 || total.Repeats.Value != 2 || total.DurationS.Value < 1.2) {
			t.Errorf("%+v", total)
		}
	}
	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil || len(summary.Groups) != 18 || summary.AcrossCards != nil {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestACardThatFailsLeavesTheOthersTheirRows(t *testing.T) {
	t.Parallel()
	// The first round's command runs from about 2.3 s on.
	for settings, code := range map[string]int{":vanish=3s": 1, ":no-power": 3} {
		dir := t.TempDir()
		measureEight(t, dir, settings).want(t, code, "card 3: ")
		for _, card := range []string{"gpu0", "gpu7", "total"} {
			rows := readTrials(t, filepath.Join(dir, card))
			if len(rows) != 4 || rows[3].EnergyJ.Known == (card == "total") ||
				rows[3].Flags.Has(results.FlagSensorFault) != (card == "total") {
				t.Errorf("%s with %s: %+v", card, settings, rows)
			}
		}
	}
}

func TestAKilledMeasurementLeavesItsTrace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The program waits until the samples on disk have passed the time at which it started.
	p := start(t, nil, "measure", "--device", "sim:speed=100", "--temp", "off", "--out", dir, "--", "sh", "-c",
		`until grep -q '^100\.' "$0/samples.csv"; do sleep 0.05; done; echo saved; sleep 600`, dir)
	p.await("saved")
	_ = p.Process.Kill()
	p.finish()
	rows, _, err := analysis.Integrate(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	if energyJ, _ := strconv.ParseFloat(rows[1][3], 64); energyJ < 100*115 {
		t.Errorf("%q", rows)
	}
}

// peakMiB waits for a process to end. Its own resource usage would include the peak of this one.
func peakMiB(p *process) int {
	peakKiB := 0
	for alive := true; alive; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, err := fmt.Sscan(rest, &peakKiB)
		alive = err == nil
	}
	return peakKiB / 1024
}

func TestADayLongJobTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 24 hours")
	}
	t.Parallel()
	dir := t.TempDir()
	p := start(t, nil, "measure", "--device", "sim:speed=10000", "--temp", "off", "--rounds", "1", "--out", dir,
		"--", "sh", "-c",
		`exec > "$FLIPWATT_PHASES"; for i in $(seq 87); do echo begin a; sleep 0.1; echo end a 1; done`)
	peak := peakMiB(p)
	p.want(t, 0, "phase:a")
	if t.Logf("%d MiB", peak); peak == 0 || peak >= 100 {
		t.Error("want under 100 MiB")
	}
	rows := readTrials(t, dir)
	for _, row := range rows {
		if math.Abs(row.PowerW.Value/row.IdlePowerW.Value-1) > 0.01 || row.Flags != nil {
			t.Errorf("%+v", row)
		}
	}
	if len(rows) != 2 || rows[0].DurationS.Value < 24*3600 || rows[1].Units.Value != 87 {
		t.Errorf("%+v", rows)
	}
}
