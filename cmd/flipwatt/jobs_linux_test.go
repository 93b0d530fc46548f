package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// ranks has eight processes inside one phase at the same time, twice over. Each counts 100 units.
const ranks = storedMark + `for pass in 1 2; do
	mark begin step
	for rank in 1 2 3 4 5 6 7; do
		(echo begin step; sleep 0.0$rank; echo end step 100) > "$FLIPWATT_PHASES" &
	done
	wait
	echo end step 100 > "$FLIPWATT_PHASES"
	until [ $(grep -c step,begin "$0/marks.csv") = $(grep -c step,end "$0/marks.csv") ]; do sleep 0.03; done
done`

// measureEight measures ranks on eight cards, of which card 3 has the given settings.
func measureEight(t *testing.T, dir, settings string) *process {
	cards := strings.ReplaceAll("sim0,sim1,sim2,sim3"+settings+",sim4,sim5,sim6,sim7,", ",", ":speed=10,")
	return start(t, nil, "measure", "--device", strings.TrimSuffix(cards, ","),
		"--temp", "off", "--rounds", "2", "--out", dir, "--", "sh", "-c", ranks, filepath.Join(dir, "gpu0"))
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

// integratePhase returns the row that integrate gives for the last phase in a run directory.
func integratePhase(t testing.TB, dir string) map[string]string {
	in, err := analysis.IntegrateLog(dir, "", foreign.LogOptions{})
	if err != nil {
		t.Fatal(err)
	}
	row := map[string]string{}
	for i, name := range in.Rows[0] {
		row[name] = in.Rows[len(in.Rows)-1][i]
	}
	return row
}

func TestAKilledOrCrashedJobLeavesItsPhases(t *testing.T) {
	t.Parallel()
	const job = storedMark + "mark begin a; mark end a 5; mark begin a; mark end a 7; mark begin a; mark begin a; "
	for _, ending := range []string{"kill -KILL $PPID; sleep 600", "kill -SEGV $$"} {
		dir := t.TempDir()
		start(t, nil, "measure", "--device", "sim:speed=100", "--temp", "off", "--out", dir, "--", "sh", "-c",
			"ulimit -c 0; "+job+ending, dir).finish()
		row := integratePhase(t, dir)
		powerW, _ := strconv.ParseFloat(row["power_w"], 64)
		if row["workload"] != "phase:a" || row["units"] != "12" || row["repeats"] != "2" || row["j_per_unit"] == "" ||
			row["flags"] != results.FlagStopped || math.Abs(powerW/118-1) > 0.03 || len(readTrials(t, dir)) > 0 {
			t.Errorf("%s: %v", ending, row)
		}
	}
}

// BenchmarkKills kills a job at a random moment, and counts the phases that ended over a second before and are lost.
func BenchmarkKills(b *testing.B) {
	random, due, lost := rand.New(rand.NewPCG(1, 2)), 0, 0
	for b.Loop() {
		dir := b.TempDir()
		p, path := watch(b, dir, "1")
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			b.Fatal(err)
		}
		var endsS []float64
		for killS := monotonicS() + 1.2 + random.Float64(); monotonicS() < killS; {
			fmt.Fprintln(pipe, "begin a")
			time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
			fmt.Fprintln(pipe, "end a 1")
			endsS = append(endsS, monotonicS())
		}
		ended := sort.SearchFloat64s(endsS, monotonicS()-1)
		_, _ = p.Process.Kill(), pipe.Close()
		p.finish()
		row := integratePhase(b, dir)
		kept, _ := strconv.Atoi(row["units"])
		if row["energy_j"] == "" {
			kept = 0
		}
		due, lost = due+ended, lost+max(0, ended-kept)
	}
	b.ReportMetric(float64(due), "phases")
	b.ReportMetric(float64(lost), "lost")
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

// BenchmarkLargeFiles gives the processor time and peak memory of integrate on a day of eight cards at ten readings a
// second, and of import on 18 MB.
func BenchmarkLargeFiles(b *testing.B) {
	day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		verb, header string
		rows         int
		row          func(i int) string
	}{
		{"integrate", "timestamp, index, power.draw [W], power.draw.instant [W], power.limit [W]\n", 864_000 * 8, func(i int) string {
			at := day.Add(time.Duration(i/8*100+i%8*2) * time.Millisecond).Format("2006/01/02 15:04:05.000")
			return fmt.Sprintf("%s, %d, %.2f W, %.2f W, 700.00 W\n", at, i%8, 400+rand.Float64()*9, 300+rand.Float64()*200)
		}},
		{"import", "", 300_000, func(i int) string {
			return fmt.Sprintf("10000, %d, 10.0000, 3900000, 10.0000, 3800000, 10.0000\n", 5_000_000+i)
		}},
	} {
		b.Run(c.verb, func(b *testing.B) {
			b.Chdir(b.TempDir())
			text := []byte(c.header)
			for i := range c.rows {
				text = append(text, c.row(i)...)
			}
			if err := os.WriteFile("log", text, 0o666); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				p := start(b, nil, c.verb, "log")
				b.ReportMetric(float64(peakMiB(p)), "MiB")
				p.want(b, 0, "")
				b.ReportMetric((p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
		})
	}
}

// A round takes over 2 s, so a second never fits. On a busy host the first may not either.
func TestAGateAddsNoRoundThatItsTimeWouldCutShort(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := start(t, nil, "measure", "--device", "sim", "--temp", "off", "--rounds", "1", "--threshold", "2%", "--max-time", "3.9s",
		"--cmd", "old=sleep 1", "--cmd", "new=sleep 1", "--out", dir)
	if code := p.finish(); code != 4 && code != 75 {
		t.Fatalf("exit code %d:\n%s", code, &p.output)
	}
	for _, trial := range readTrials(t, dir) {
		if trial.Round > 0 {
			t.Errorf("%+v", trial)
		}
	}
}
