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
	query := "--query-gpu=timestamp,uuid,power.draw,power.draw.instant,power.draw.average"
	log, logErr, err := logged([]string{query, "--format=csv", "-lms", "100"}, func() error {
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
func logged(args []string, job func() error) (log []byte, logErr, err error) {
	var out, messages bytes.Buffer
	smi := exec.Command("nvidia-smi", args...)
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
	// Every tenth poll of the card is what nvidia-smi -l 1 would have logged.
	var slow []byte
	polls := 0
	for line := range bytes.Lines(log) {
		if ofCard := bytes.Contains(line, []byte(job.GPUUUID)); slow == nil || (ofCard && polls%10 == 0) {
			slow = append(slow, line...)
		}
		polls += bytes.Count(line, []byte(job.GPUUUID))
	}
	if err := os.WriteFile(b.dir("smi-1s.csv"), slow, 0o666); err != nil {
		return err
	}
	for i, c := range []struct{ name, log, column, target string }{
		{"all columns", "smi.csv", "", "0.98 to 1.02"},
		{"power.draw", "smi.csv", "power.draw", "0.98 to 1.02"},
		{"power.draw.instant", "smi.csv", "power.draw.instant", ""},
		{"power.draw once a second", "smi-1s.csv", "power.draw", ""},
	} {
		energyJ, err := b.integrated(fmt.Sprint("integrate-", i), job.GPUUUID, start, end, "--power", c.column, b.dir(c.log))
		if err != nil {
			return err
		}
		b.ratio("integrate on "+c.name+" against measure, J", energyJ, job.EnergyJ.Float64(), c.target)
	}
	return nil
}

// integrated is the energy of one card of a log between two times.
func (b *bench) integrated(name, card string, start, end time.Time, args ...string) (float64, error) {
	path := b.dir(name + "-window.csv")
	window := fmt.Appendf(nil, "start,end\n%s,%s\n", start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano))
	if err := os.WriteFile(path, window, 0o666); err != nil {
		return 0, err
	}
	out, _, err := b.command(name, b.flipwatt, slices.Concat([]string{"integrate"}, args, []string{path})...)
	if err != nil {
		return 0, err
	}
	table, _ := csv.NewReader(bytes.NewReader(out)).ReadAll() // a broken one has no rows
	for _, cells := range table {
		if energyJ, err := strconv.ParseFloat(cells[slices.Index(table[0], "energy_j")], 64); err == nil && cells[len(cells)-1] == card {
			return energyJ, nil
		}
	}
	return 0, fmt.Errorf("integrate gives no energy for card %s; see %s.err", card, b.dir(name))
}
