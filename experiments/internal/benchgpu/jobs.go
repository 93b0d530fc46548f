package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// jobs measures one PyTorch job while nvidia-smi logs it. It holds the job's phases against each other, and
// 'flipwatt integrate' on that log against 'flipwatt measure'.
func (b *bench) jobs() error {
	log, logErr, err := logged(func() error {
		_, _, err := b.verb("steps", "measure", "--temp", "off", "--rounds", "1", "--", "python3", b.steps)
		return err
	})
	if err = cmp.Or(os.WriteFile(b.dir("smi.csv"), log, 0o666), err); err != nil {
		return err
	}
	trials, err := b.trials("steps")
	if err != nil {
		return err
	}
	rows := map[string]results.Trial{}
	for _, t := range trials {
		rows[t.Workload] = t
	}
	job, steps, around, once := rows["command"], rows["phase:step"], rows["phase:around-steps"], rows["phase:once"]
	b.figure("job, s", job.DurationS.Float64(), "about 30")
	b.figure("step, ms", 1000*steps.DurationS.Float64()/steps.Repeats.Float64(), "about 20")
	b.ratio("steps against one phase around them, J", steps.EnergyJ.Float64(), around.EnergyJ.Float64(), "0.98 to 1.02")
	b.ratio("steps against the loop marked once, J", steps.EnergyJ.Float64(), once.EnergyJ.Float64(), "0.98 to 1.02")
	b.ratio("loop with and without marks, s", around.DurationS.Float64(), once.DurationS.Float64(), "under 1.01")
	b.figure("steps' edge error, %", 100*steps.EdgeErrorJ.Float64()/steps.EnergyJ.Float64(), "")
	if logErr != nil {
		return fmt.Errorf("nvidia-smi: %w", logErr)
	}
	return b.integrateLog(log, job)
}

// logged runs a job, and returns nvidia-smi's log of it with a little time after it.
func logged(job func() error) (log []byte, logErr, err error) {
	var out, messages bytes.Buffer
	smi := exec.Command("nvidia-smi", "--format=csv", "-lms", "100",
		"--query-gpu=timestamp,uuid,power.draw,power.draw.instant,power.draw.average")
	smi.Stdout, smi.Stderr = &out, &messages
	if err := smi.Start(); err != nil {
		return nil, err, job()
	}
	err = job()
	time.Sleep(1500 * time.Millisecond)
	_ = smi.Process.Signal(os.Interrupt) // fails only if it has ended, which Wait reports
	if ended := smi.Wait(); smi.ProcessState.ExitCode() > 0 && bytes.Count(out.Bytes(), []byte("\n")) < 10 {
		logErr = fmt.Errorf("%w: %s%s", ended, &out, &messages)
	}
	return out.Bytes(), logErr, err
}

func (b *bench) integrateLog(log []byte, job results.Trial) error {
	start, err := time.Parse(time.RFC3339, job.StartUTC)
	if err != nil {
		return err
	}
	end := start.Add(time.Duration(job.DurationS.Value * float64(time.Second)))
	window := fmt.Appendf(nil, "start,end\n%s,%s\n", job.StartUTC, end.Format(time.RFC3339Nano))
	// Every tenth poll of the card is what nvidia-smi -l 1 would have logged.
	var slow []byte
	polls := 0
	for line := range bytes.Lines(log) {
		if ofCard := bytes.Contains(line, []byte(job.GPUUUID)); slow == nil || (ofCard && polls%10 == 0) {
			slow = append(slow, line...)
		}
		polls += bytes.Count(line, []byte(job.GPUUUID))
	}
	if err := cmp.Or(os.WriteFile(b.dir("window.csv"), window, 0o666),
		os.WriteFile(b.dir("smi-1s.csv"), slow, 0o666)); err != nil {
		return err
	}
	for i, c := range []struct{ name, log, column, target string }{
		{"all columns", "smi.csv", "", "0.98 to 1.02"},
		{"power.draw", "smi.csv", "power.draw", "0.98 to 1.02"},
		{"power.draw.instant", "smi.csv", "power.draw.instant", ""},
		{"power.draw once a second", "smi-1s.csv", "power.draw", ""},
	} {
		out, _, err := b.command(fmt.Sprint("integrate-", i), b.flipwatt,
			"integrate", "--power", c.column, b.dir(c.log), b.dir("window.csv"))
		if err != nil {
			return err
		}
		table, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
		row := slices.IndexFunc(table, func(cells []string) bool { return slices.Contains(cells, job.GPUUUID) })
		if err != nil || row < 0 {
			return fmt.Errorf("integrate has no row for %s:\n%s", job.GPUUUID, out)
		}
		energyJ, err := strconv.ParseFloat(table[row][slices.Index(table[0], "energy_j")], 64)
		if err != nil {
			return fmt.Errorf("integrate gives no energy for %s; its warnings are in %s", c.name, b.out)
		}
		b.ratio("integrate on "+c.name+" against measure, J", energyJ, job.EnergyJ.Float64(), c.target)
	}
	return nil
}
