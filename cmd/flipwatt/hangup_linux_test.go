package main

import (
	"bufio"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestADroppedConnectionStopsInGoodOrder(t *testing.T) {
	t.Parallel()
	const run = "flipwatt run --device sim:speed=10 --temp off --no-perf --rounds 6"
	for _, c := range []struct {
		name, command string
		hangUp        bool // or else only close the pipe
		code          int
		status        string
	}{
		{"terminal", run, true, exitStopped, results.StatusStopped},
		{"no terminal", run, false, exitStopped, results.StatusStopped},
		{"nohup", "nohup " + run, true, 0, results.StatusComplete},
		{"bench", "flipwatt bench --energy --device sim:speed=10", true, exitStopped, results.StatusStopped},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			args := append(strings.Fields(c.command), "--out", dir)
			if !strings.HasPrefix(c.command, "nohup") { // the tests themselves may be under it
				args = append([]string{"env", "--default-signal=HUP"}, args...)
			}
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			pipe, err := cmd.StderrPipe()
			if err := errors.Join(err, cmd.Start()); err != nil {
				t.Fatal(err)
			}
			(&process{lines: bufio.NewScanner(pipe)}).await("idle power")
			if c.hangUp {
				err = cmd.Process.Signal(syscall.SIGHUP)
			} else {
				err = pipe.Close()
			}
			_ = cmd.Wait() // the code is checked
			m, readErr := results.ReadManifest(dir)
			if code := cmd.ProcessState.ExitCode(); code != c.code || m.Status != c.status {
				t.Errorf("exit code %d, status %q: %v", code, m.Status, errors.Join(err, readErr))
			}
		})
	}
}
