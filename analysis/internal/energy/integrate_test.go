package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// rowsOf writes a row for every stepS from 0 until endS.
func rowsOf(stepS, endS float64, row func(atS float64) string) string {
	var text strings.Builder
	for i := range int(math.Round(endS / stepS)) {
		text.WriteString(row(float64(i) * stepS))
	}
	return text.String()
}

func stamp(atS float64) string {
	return fmt.Sprintf("2026/03/04 10:%02d:%06.3f", int(atS)/60, math.Mod(atS, 60))
}

// busyJ is the energy of a card that draws 100 W, and 600 W from 10 s to 20 s.
func busyJ(atS float64) float64 { return 100*atS + 500*(min(max(atS, 10), 20)-10) }

// ownLog is a samples.csv polled every 10 ms, whose counter steps every 100 ms.
func ownLog(endS float64, energyJ func(float64) float64) string {
	return "call_start_s,call_end_s,energy_mj\n" + rowsOf(0.01, endS, func(atS float64) string {
		return fmt.Sprintf("%.3f,%.3f,%.0f\n", atS, atS+0.003, 1e9+1000*energyJ(math.Floor(atS*10+1e-6)/10))
	})
}

// twoCards is 12 s in which card 0 draws 250 W and card 1 100 W. format takes the time, the card and the power.
func twoCards(format string) string {
	return rowsOf(1, 12, func(atS float64) string {
		return fmt.Sprintf(format, stamp(atS), 0, 250.0) + fmt.Sprintf(format, stamp(atS+0.002), 1, 100.0)
	})
}

// averaged is a log of busyJ by a sensor that gives the mean of the last second.
func averaged(column string) string {
	return "timestamp, " + column + " [W]\n" + rowsOf(0.1, 30, func(atS float64) string {
		return fmt.Sprintf("%s, %.2f W\n", stamp(atS), busyJ(atS)-busyJ(atS-1))
	})
}

func integrateText(t *testing.T, log, windows string, columns foreign.LogOptions) ([][]string, string, error) {
	t.Helper()
	logPath, windowsPath := filepath.Join(t.TempDir(), "log.csv"), filepath.Join(t.TempDir(), "w.csv")
	err := errors.Join(os.WriteFile(logPath, []byte(log), 0o666),
		os.WriteFile(windowsPath, []byte("start_s,end_s\n"+windows), 0o666))
	if err != nil {
		t.Fatal(err)
	}
	if windows == "" {
		windowsPath = ""
	}
	in, err := Integrate(logPath, windowsPath, columns)
	return in.Rows, strings.Join(in.Warnings, "\n"), err
}

type columns = foreign.LogOptions

func TestIntegrateLogs(t *testing.T) {
	const smiHeader = "timestamp, index, power.draw [W]\n"
	none, smi := math.NaN(), smiHeader+twoCards("%s, %d, %.2f W\n")
	slow := func(header string, row func(atS float64) string) string { return header + "\n" + rowsOf(1, 60, row) }
	holed := func(atS float64, row string) string { return map[bool]string{true: row}[atS < 20 || atS >= 30] }
	for name, c := range map[string]struct {
		log, windows    string
		columns         columns
		wantJ           []float64
		method, warning string
	}{
		"steady":        {log: ownLog(30, busyJ), windows: "10,20", wantJ: []float64{6000}, method: "ticks"},
		"busy and idle": {log: ownLog(30, busyJ), windows: "19,22", wantJ: []float64{800}, method: "ticks_enclosing"},
		"busy in the lead-in only": {
			log: ownLog(30, busyJ), windows: "19.9,25", wantJ: []float64{560}, method: "ticks_enclosing",
		},
		"own log, whole": {log: ownLog(30, busyJ), wantJ: []float64{7999}, method: "ticks_enclosing"},
		"outside": {
			log: ownLog(10, busyJ), windows: "2,5000\n-5,5\n20,30\n8,10.5", wantJ: []float64{none, none, none, none},
			warning: "cover only 0 to 9.99 s",
		},
		"to the last tick": {log: ownLog(10, busyJ), windows: "0,10", wantJ: []float64{1000}},
		"no length":        {log: smi, windows: "3,3", wantJ: []float64{none, none}, warning: "at least 2 s"},
		"slow counter": {
			log: slow("call_start_s,call_end_s,energy_mj",
				func(atS float64) string { return fmt.Sprintf("%g,%g,%.0f\n", atS, atS+0.003, 1e9+1000*busyJ(atS)) }),
			windows: "5.5,50\n12,13", wantJ: []float64{9450, 600}, method: "counter",
		},
		"counter from zero, in other units": {
			log: slow("when;Wh", func(atS float64) string {
				return strings.ReplaceAll(fmt.Sprintf("%.0f;%.6f\n", 1.7e12+1000*atS, busyJ(atS)/3600), ".", ",")
			}),
			columns: columns{Time: "when:ms", Energy: "2:Wh"}, windows: "0,30\n1700000010,1700000020",
			wantJ: []float64{8000, 6000},
		},
		"counter across a gap": {
			log: slow("time_s,energy_j", func(s float64) string {
				return holed(s, fmt.Sprint(s, ",", busyJ(s), "\n"))
			}),
			windows: "5,40\n5,25", wantJ: []float64{8500, none}, warning: "gap",
		},
		"counter that is reset": {
			log: slow("time_s,energy_j,power_w",
				func(atS float64) string { return fmt.Sprint(atS, ",", 300*math.Mod(atS, 30), ",300\n") }),
			windows: "20,40", wantJ: []float64{6000}, method: "power_readings", warning: "fell, leapt or stood still",
		},
		"counter that leaps": {
			log: slow("time_s,energy_j", func(atS float64) string {
				return fmt.Sprint(atS, ",", 300*atS+1e5*math.Floor(atS/40), "\n")
			}),
			windows: "10,30\n10,50", wantJ: []float64{6000, none}, warning: "leapt",
		},
		"counter that freezes": {
			log: slow("time_s,energy_j", func(atS float64) string {
				return fmt.Sprint(atS, ",", 300*min(atS, 40), "\n")
			}),
			windows: "10,30\n10,50", wantJ: []float64{6000, none}, warning: "stood still",
		},
		"counter in the wrong unit": {
			log: slow("time_s,energy_j,power_w", func(atS float64) string {
				return fmt.Sprint(atS, ",", atS, ",300\n")
			}),
			windows: "10,30", wantJ: []float64{none}, warning: "check their units",
		},
		"power across a gap": {
			log: slow("time_s,power_w", func(atS float64) string {
				return holed(atS, fmt.Sprint(atS+500, ",300\n"))
			}),
			windows: "5,15\n5,40\n22,28", wantJ: []float64{3000, none, none}, warning: "not read for 11 s",
		},
		"a clock that does not start at zero": {
			log:     slow("time_s,power_w", func(atS float64) string { return fmt.Sprint(atS+5, ",", 100+atS, "\n") }),
			windows: "10,20", columns: columns{Origin: "first-row"}, wantJ: []float64{1150},
		},
		"the same, on its own clock": {
			log:     slow("time_s,power_w", func(atS float64) string { return fmt.Sprint(atS+5, ",", 100+atS, "\n") }),
			windows: "10,20", columns: columns{Origin: "zero"}, wantJ: []float64{1100},
		},
		"windows that fit only the log's own clock": {
			log:     slow("time_s,power_w", func(atS float64) string { return fmt.Sprint(atS+900, ",", 100+atS, "\n") }),
			windows: "910,920", wantJ: []float64{1150},
		},
		"a clock that starts at the first poll": {
			log:     slow("Time (seconds),Power (Watt)", func(s float64) string { return fmt.Sprint(s+1, ",100\n") }),
			windows: "10 s,20s", wantJ: []float64{1000},
		},
		"zero for a failed reading": {
			log: slow("time_s,power_w",
				func(s float64) string { return fmt.Sprint(s, ",", min(1, math.Abs(s-9)), "00\n") }),
			windows: "0,59", wantJ: []float64{5900}, warning: "failed ones: 1, such as 0 at 9 s",
		},
		"a rail that does fall to zero": {
			log:   slow("time_s,power_mw", func(s float64) string { return fmt.Sprint(s, ",", 3000*min(1, int(s)/20), "\n") }),
			wantJ: []float64{118.5},
		},
		"marks of failure": {
			log: slow("time_s,power_w,energy_j", func(s float64) string {
				return fmt.Sprint(s, ",", cmp.Or(map[float64]int{7: -1, 20: 65535}[s], 100), ",",
					cmp.Or(map[float64]string{9: "0", 30: "18446744073709551615"}[s], fmt.Sprint(100*s+5)), "\n")
			}),
			wantJ: []float64{5900}, method: "counter", warning: "failed ones: 4, such as -1 at 7 s",
		},
		"above the limit": {
			log: slow("timestamp, power.draw [W], enforced.power.limit [W]", func(s float64) string {
				return fmt.Sprint(stamp(s), ", ", cmp.Or(map[float64]int{15: 590}[s], 20), ", 80\n")
			}),
			wantJ: []float64{1180}, warning: "such as 590 at 15 s",
		},
		"utilisation is no card": {
			log: slow("time_s,GPU %,power_w",
				func(s float64) string { return fmt.Sprint(s, ",", int(s)%2, ",100\n") }),
			wantJ: []float64{5900},
		},
		"one of two columns with one name": {
			log: "time_s,power_w,power_w\n0,1,100\n1,1,100\n", columns: columns{Power: "3"}, wantJ: []float64{100},
		},
		"cards by their model": {
			log:     "timestamp, name, power.draw [W]\n" + twoCards("%s, H10%d, %.2f W\n"),
			columns: columns{Card: "name"}, wantJ: []float64{2750, 1100},
		},
		"power that is too rarely read": {
			log: slow("time_s,power_w",
				func(atS float64) string { return fmt.Sprint(atS, ",", 100+400*math.Mod(atS, 2), "\n") }),
			columns: columns{Card: "none"}, windows: "10,30", wantJ: []float64{6000}, warning: "log more often",
		},
		"nvidia-smi":        {log: smi, windows: "2,10", wantJ: []float64{2000, 800}, method: "power_readings"},
		"nvidia-smi, whole": {log: smi, wantJ: []float64{2750, 1100}},
		"no units": {
			log: smiHeader + twoCards("%s, %d, %.2f\n"), windows: "0,11",
			wantJ: []float64{2750, 1100},
		},
		"no header": {
			log: twoCards("%s, %d, %.2f W\n"), columns: columns{Time: "1", Card: "2", Power: "3"},
			wantJ: []float64{2750, 1100},
		},
		"no index": {
			log:     "timestamp, power.draw [W]\n" + twoCards("%[1]s, %.2[3]f W\n"),
			columns: columns{Card: "turns:2"}, wantJ: []float64{2750, 1100},
		},
		"from a spreadsheet": {
			log: "\ufeffNode 3, 2026, 12 s\r\n\r\nTimestamp;Index;Power.Draw [W];\r\n" +
				strings.ReplaceAll(twoCards("%s;%d;%.2f W;\r\n\r\n"), ".", ","),
			wantJ: []float64{2750, 1100},
		},
		"appended to": {
			log:   strings.Replace(smi, "\n"+stamp(5), "\n"+smiHeader+stamp(5), 1),
			wantJ: []float64{2750, 1100},
		},
		"missing cells": {
			log: strings.ReplaceAll(strings.Replace(smi, "5.000, 0, 250.00 W", "5.000, 0, [N/A]", 1), "100.00 W",
				"[N/A]"),
			wantJ: []float64{2750, none}, warning: `card "1": left empty: the card has no readings`,
		},
		"killed in a cell": {log: smi + stamp(12) + ", 0, 25", wantJ: []float64{2750, 1100}, warning: "half-written"},
		"killed in a row":  {log: smi + "2026/03", wantJ: []float64{2750, 1100}, warning: "half-written"},
		"no last break":    {log: strings.TrimSpace(smi), wantJ: []float64{2750, 1100}},
		"time stamps": {
			log: smi, windows: "2026-03-04T10:00:02,2026/03/04 10:00:10.000", wantJ: []float64{2000, 800},
		},
		"zones": {
			log:     "time,power (kW)\n2026-03-04T10:00:00Z,1\n2026-03-04T10:00:10Z,1\n2026-03-04T10:00:20Z,1\n",
			windows: "2026-03-04 12:00:00+02:00,2026-03-04 05:00:20 -0500", wantJ: []float64{20000},
		},
		"a zone on one side only": {
			log: smi, windows: "2020-01-01T00:00:00Z,2020-01-01T00:00:10Z", wantJ: []float64{none, none},
			warning: "set TZ",
		},
		"spaces": {
			log: "# t p\n0  100\n1  100\n2  100\n", columns: columns{Time: "1:s", Power: "2:mW"},
			wantJ: []float64{0.2}, warning: "no card draws 0.1 W",
		},
		"a job's tail": {
			log: averaged("power.draw"), windows: "10,20\n9,20.4", wantJ: []float64{6000, 6140},
			method: "power_average",
		},
		"an average by its ramps": {
			log: averaged("power.draw"), windows: "5,15", wantJ: []float64{3500}, method: "power_average",
		},
		"instant by its jumps": {
			log: "time_s,power_w\n" + rowsOf(0.1, 30,
				func(s float64) string { return fmt.Sprint(s, ",", 10*(busyJ(s+0.05)-busyJ(s-0.05)), "\n") }),
			windows: "5,15", wantJ: []float64{3500}, method: "power_readings",
		},
		"a slow ramp": {
			log: "time_s,power_w\n" + rowsOf(0.1, 30, func(s float64) string {
				return fmt.Sprint(s, ",", 20*s, "\n")
			}),
			windows: "5,15", wantJ: []float64{2000}, method: "power_readings",
		},
		"a known average": {
			log: averaged("power.draw.average"), windows: "5,15", wantJ: []float64{3500}, method: "power_average",
		},
	} {
		rows, warnings, err := integrateText(t, c.log, c.windows, c.columns)
		if err != nil || len(rows) != 1+len(c.wantJ) {
			t.Errorf("%s: %q, %v", name, rows, err)
			continue
		}
		if (warnings == "") != (c.warning == "") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s: warnings %q, want %q", name, warnings, c.warning)
		}
		for i, wantJ := range c.wantJ {
			cell := rows[i+1][slices.Index(rows[0], "energy_j")]
			gotJ, _ := strconv.ParseFloat(cell, 64)
			if math.IsNaN(wantJ) != (cell == "") || math.Abs(gotJ/wantJ-1) > 0.005 ||
				(c.method != "" && !slices.Contains(rows[i+1], c.method)) {
				t.Errorf("%s: %q, want %g J by %q", name, rows[i+1], wantJ, c.method)
			}
		}
	}
}

// A command ran from 2 to 8 s at 100 W.
func TestIntegrateLeavesAWrongCounterAsTheRunDid(t *testing.T) {
	for _, c := range []struct {
		tested, method, flags string
		counterW, untilS      float64
	}{
		{results.MethodInstant, results.MethodInstant, "", 120, 10},
		{results.MethodAverage, results.MethodAverage, "", 120, 10},
		{results.MethodTicks, results.MethodInstant, results.FlagSensorFault, 100, 5},
	} {
		dir := runDir(t, map[string]string{
			results.SamplesFile: "call_start_s,call_end_s,energy_mj,power_instant_mw,power_avg_mw\n" +
				rowsOf(0.01, 10, func(atS float64) string {
					return fmt.Sprintf("%.3f,%.3f,%.0f,100000,100000\n", atS, atS+0.003,
						1e9+100*c.counterW*math.Floor(10*min(atS, c.untilS)+1e-6))
				}),
			results.MarksFile:    "round,pattern,workload,event,at_s,count,timing\n0,a,command,begin,2,,\n0,a,command,end,8,,\n",
			results.ManifestFile: `{"format_version": 3, "sessions": [{"sensor_self_test": {"method": "` + c.tested + `"}}]}`,
		})
		in, err := Integrate(dir, "", columns{})
		if err != nil || in.Rows[1][2] != "100" || in.Rows[1][4] != c.method || in.Rows[1][13] != c.flags {
			t.Errorf("%+v: %+v, %v", c, in, err)
		}
	}
}

func runDir(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestIntegrateFlagsPhasesAsMeasureDoes(t *testing.T) {
	marks := "round,pattern,workload,event,at_s,count,timing\n0,a,command,begin,2,,\n" +
		"0,a,phase:brief,begin,3,,\n0,a,phase:brief,end,3.2,,\n" + rowsOf(0.1, 5, func(atS float64) string {
		return fmt.Sprintf("0,a,phase:step,begin,%g,,\n0,a,phase:step,end,%g,,\n", 12+atS, 12.05+atS)
	})
	in, err := Integrate(runDir(t, map[string]string{results.SamplesFile: ownLog(30, busyJ), results.MarksFile: marks}), "", columns{})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"stopped", "stopped|too_short", "stopped|uncertain_edges"} {
		if row := in.Rows[i+1]; row[13] != want || (row[3] == "") != strings.Contains(want, results.FlagTooShort) {
			t.Errorf("%q, want the flags %s", row, want)
		}
	}
}

func TestAWindowAcrossSessionsIsLeftEmpty(t *testing.T) {
	samples := "call_start_s,call_end_s,energy_mj\n" + rowsOf(1, 60, func(atS float64) string {
		return map[bool]string{true: fmt.Sprintf("%g,%[1]g,%.0f\n", atS, 1e9+1e5*atS)}[atS <= 20 || atS >= 30]
	})
	for sessions, wantW := range map[string]string{"{}": "100", "{}, {}": ""} {
		dir := runDir(t, map[string]string{
			results.SamplesFile: samples, results.ManifestFile: `{"format_version": 3, "sessions": [` + sessions + `]}`,
			"w.csv": "start_s,end_s\n5,50\n30,50\n",
		})
		in, err := Integrate(dir, filepath.Join(dir, "w.csv"), columns{})
		if err != nil || in.Rows[1][2] != wantW || in.Rows[2][2] != "100" {
			t.Errorf("%s: %+v, %v", sessions, in, err)
		}
	}
}

func TestIntegrateRefusesALogWithoutReadings(t *testing.T) {
	for _, rows := range []string{"0,100\n", "0,0\n1,0\n2,0\n", "0,100000\n1,100000\n2,100000\n"} {
		if _, _, err := integrateText(t, "time_s,power_w\n"+rows, "", columns{}); !errors.Is(err, results.BadInput) ||
			!strings.Contains(err.Error(), "fewer than two possible readings") {
			t.Errorf("%q: %v", rows, err)
		}
	}
}

// Whatever the rate, the gaps and the window, a number comes with a warning or is right: within its stated error,
// and the 7% that polls 30 ms apart leave of a short window's steps.
func TestNoWindowIsWrongInSilence(t *testing.T) {
	random, given := rand.New(rand.NewPCG(5, 6)), 0
	for range 150 {
		header, kind := "time_s,energy_j", random.IntN(5)
		stepped := func(s float64) float64 { return math.Floor(s*10) / 10 }
		row := func(s float64) string { return fmt.Sprint(s, ",", 1000+busyJ(stepped(s))) }
		switch kind {
		case 1:
			header = "time_s,power_w"
			row = func(s float64) string { return fmt.Sprint(s, ",", 100*(busyJ(s+0.01)-busyJ(s))) }
		case 2:
			header = "time_s,power.draw"
			row = func(s float64) string { return fmt.Sprint(s, ",", busyJ(s)-busyJ(s-1)) }
		case 3:
			header = "call_start_s,call_end_s,energy_mj"
			row = func(s float64) string { return fmt.Sprintf("%g,%g,%.0f", s, s+0.001, 1e9+1000*busyJ(stepped(s))) }
		case 4:
			header = "call_start_s,call_end_s,power_instant_mw"
			row = func(s float64) string { return fmt.Sprintf("%g,%g,%.0f", s, s, 1e4*(busyJ(s-0.1)-busyJ(s-0.2))) }
		}
		everyS, gapS, gapLengthS := 0.01*math.Pow(200, random.Float64()), 40*random.Float64(), 4*random.Float64()
		log, windows := []string{header}, ""
		for s := 0.0; s < 30; s += everyS * (0.9 + 0.2*random.Float64()) {
			if s == 0 || s < gapS || s > gapS+gapLengthS {
				log = append(log, row(s))
			}
		}
		for range 20 {
			startS := 32*random.Float64() - 1
			windows += fmt.Sprint(startS, ",", startS+0.1*math.Pow(300, random.Float64()), "\n")
		}
		rows, warnings, err := integrateText(t, strings.Join(log, "\n")+"\n", windows, columns{})
		if err != nil {
			t.Fatal(header, everyS, err)
		}
		for i, cells := range rows[1:] {
			number := func(column int) float64 {
				value, _ := strconv.ParseFloat(cells[column], 64)
				return value
			}
			if strings.Contains(warnings, fmt.Sprint("window ", i+1, " ")) {
				continue
			}
			given++
			if trueJ := busyJ(number(1)) - busyJ(number(0)); math.Abs(number(3)-trueJ) > number(5)+0.07*trueJ {
				t.Errorf("%s every %.2g s, gap at %.1f s for %.1f: %q, want %g J", header, everyS, gapS, gapLengthS,
					cells, trueJ)
			}
		}
	}
	if given < 1000 {
		t.Errorf("only %d of 3000 windows have a number without a warning", given)
	}
}

func FuzzIntegrate(f *testing.F) {
	f.Add("time_s,power_w,energy_j,gpu\n0,1,0,a\n1,1,2,a\n1,0,2,b\n2,3,9,a\n", "0.5,2")
	f.Add(ownLog(0.7, busyJ), "0,0.6")
	f.Fuzz(func(t *testing.T, log, windows string) {
		rows, _, err := integrateText(t, log, windows, columns{})
		if err != nil && !errors.Is(err, results.BadInput) {
			t.Error(err)
		}
		for _, row := range rows {
			if strings.HasPrefix(row[slices.Index(rows[0], "energy_j")], "-") {
				t.Error(row)
			}
		}
	})
}
