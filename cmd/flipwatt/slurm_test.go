//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Stand-ins for the programs that the script calls. The one for flipwatt prints a line when it is
// ready for the next signal. It ends once all have been sent and the script has passed one on. It does not count
// them, since bash can lose a signal that arrives during its own trap.
var slurmStandIns = map[string]string{
	"scontrol": `#!/bin/bash
echo "$*" >>"$LOGS/calls"
exit "${SCONTROL_STATUS:-0}"
`,
	"stand-in": `#!/bin/bash
printf '%s\n' "$PWD" "$@" >"$LOGS/args"
trap 'SIGNALS=0; echo signalled' TERM
echo running
while [ "$SIGNALS" -gt 0 ] || [ ! -e "$LOGS/sent" ]; do sleep 0.02; done
exit "$STATUS"
`,
}

type batchTask struct {
	logs, script string
}

// newBatchTask makes a script in the working directory.
func newBatchTask(t *testing.T, args ...string) batchTask {
	t.Helper()
	task := batchTask{logs: t.TempDir()}
	for name, text := range slurmStandIns {
		if err := os.WriteFile(filepath.Join(task.logs, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	var stdout, stderr bytes.Buffer
	if execute(t.Context(), &stdout, &stderr, append([]string{"slurm", "--shards=4", "--flipwatt", filepath.Join(task.logs, "stand-in")}, args...)) != 0 {
		t.Fatal(stderr.String())
	}
	task.script = stdout.String()
	return task
}

// run runs task 2 of array 70 as Slurm would, and sends the signals to the batch shell alone.
func (b batchTask) run(t *testing.T, env []string, signals ...syscall.Signal) (status int, stderr string) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bash", "-c", b.script)
	cmd.Dir, cmd.Stderr = b.logs, &log
	cmd.Env = append([]string{"PATH=" + b.logs + ":" + os.Getenv("PATH"), "LOGS=" + b.logs, "SLURM_JOB_ID=70", "SLURM_ARRAY_JOB_ID=70", "SLURM_ARRAY_TASK_ID=2"}, env...)
	cmd.Env = append(cmd.Env, "SIGNALS="+strconv.Itoa(len(signals)))
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	for _, signal := range signals {
		lines.Scan()
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(b.logs, "sent"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, stdout)
	_ = cmd.Wait() // the status is returned
	return cmd.ProcessState.ExitCode(), log.String()
}

func (b batchTask) log(name string) string {
	text, _ := os.ReadFile(filepath.Join(b.logs, name))
	return strings.TrimSuffix(string(text), "\n")
}

func TestSlurmScriptRequeuesOnlyAtTheTimeLimit(t *testing.T) {
	const usr1, term, requeue = syscall.SIGUSR1, syscall.SIGTERM, "requeue 70_2"
	for _, c := range []struct {
		name    string
		signals []syscall.Signal
		status  int
		env     string
		call    string
		message string
	}{
		{name: "finished"},
		{name: "failed", status: 1},
		{name: "no GPU", status: 3},
		{name: "max-time", status: 75},
		{name: "time limit", signals: []syscall.Signal{usr1}, status: 75, call: requeue, message: "requeueing"},
		{name: "time limit at start-up", signals: []syscall.Signal{usr1}, status: 143, call: requeue},
		{name: "finished at the time limit", signals: []syscall.Signal{usr1}},
		{name: "failed at the time limit", signals: []syscall.Signal{usr1}, status: 1},
		{name: "scancel or pre-emption", signals: []syscall.Signal{term}, status: 75},
		{name: "scancel at the time limit", signals: []syscall.Signal{usr1, term}, status: 75},
		{name: "requeued too often", signals: []syscall.Signal{usr1}, status: 75, env: "SLURM_RESTART_COUNT=50", message: "longer --time"},
		{name: "requeue refused", signals: []syscall.Signal{usr1}, status: 75, env: "SCONTROL_STATUS=1", call: requeue, message: "sbatch --array=2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			task := newBatchTask(t)
			status, stderr := task.run(t, append(strings.Fields(c.env), "STATUS="+strconv.Itoa(c.status)), c.signals...)
			if call := task.log("calls"); status != c.status || call != c.call || !strings.Contains(stderr, c.message) {
				t.Errorf("status %d, scontrol %q, log %q; want %d, %q, %q", status, call, stderr, c.status, c.call, c.message)
			}
		})
	}
}

func TestSlurmScriptKeepsTextAsText(t *testing.T) {
	const odd = "-a b'c\"d $(touch ran) `touch ran`;*\\ #é"
	dir := filepath.Join(t.TempDir(), odd)
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, odd+".yaml"), []byte("rounds: 4"), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	task := newBatchTask(t, "--out", odd, "--job-name", odd, "--temp", "50 °C", "--", odd+".yaml")
	task.run(t, []string{"STATUS=0"})
	want := []string{dir, "run", "./" + odd + ".yaml", "--temp", "50 °C", "--device", "0", "--shard", "2/4", "--out", odd + "/shard-2"}
	if got := strings.Split(task.log("args"), "\n"); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	for _, flag := range []string{"--out", "--partition", "--sbatch", "--flipwatt"} {
		var stdout bytes.Buffer
		if status := execute(t.Context(), &stdout, io.Discard, []string{"slurm", flag, "--comment=a\ntouch ran"}); status != 2 || stdout.Len() > 0 {
			t.Errorf("a line break in %s: status %d, script %q", flag, status, &stdout)
		}
	}
}
