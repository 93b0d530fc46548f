package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// A process is flipwatt running in the background, with both its streams in one pipe.
type process struct {
	*exec.Cmd
	lines  *bufio.Scanner
	output bytes.Buffer
}

func start(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), "flipwatt", args...)}
	pipe, err := p.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.Env, p.Stderr, p.lines = append(os.Environ(), env...), p.Stdout, bufio.NewScanner(pipe)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// await returns the first line that holds text, or "" once the output has ended.
func (p *process) await(text string) string {
	for p.lines.Scan() {
		p.output.WriteString(p.lines.Text() + "\n")
		if strings.Contains(p.lines.Text(), text) {
			return p.lines.Text()
		}
	}
	return ""
}

// finish returns the exit code, or -1 after a signal, once nothing holds the pipe any more.
func (p *process) finish() int {
	p.await("\x00")
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) want(t testing.TB, code int, text string) {
	t.Helper()
	if got := p.finish(); got != code || !strings.Contains(p.output.String(), text) {
		t.Fatalf("%v: exit code %d, want %d and %q in:\n%s", p.Args, got, code, text, &p.output)
	}
}

func readTrials(t testing.TB, dir string) (trials []results.Trial) {
	t.Helper()
	err := results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(trial results.Trial) error {
		trials = append(trials, trial)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return trials
}
