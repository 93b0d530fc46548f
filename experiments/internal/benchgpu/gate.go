package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// moreWork, after a kernel's source, makes 3 calls in 100 do their work twice.
const moreWork = `
import itertools
once, calls = kernel, itertools.count()
def kernel(*arguments):
    if next(calls) % 100 < 3:
        once(*arguments)
    return once(*arguments)
`

// gate runs the worked gate of docs/gate.md on a kernel against itself, and against a copy that does 3% more work.
func (b *bench) gate() error {
	const kernel, program = "docs/examples/rmsnorm.py", "python3 docs/examples/gate.py "
	source, err := os.ReadFile(kernel)
	if err != nil {
		return err
	}
	for wantExit, version := range []struct{ name, edit string }{{"gate-same", ""}, {"gate-more", moreWork}} {
		path := b.dir(version.name + ".py")
		if err := os.WriteFile(path, []byte(string(source)+version.edit), 0o666); err != nil {
			return err
		}
		_, took, err := b.verb(version.name, "measure",
			"--cmd", "old="+program+kernel, "--cmd", fmt.Sprintf("new=%s%q", program, path),
			"--threshold", "2%", "--temp", "off", "--rounds", "4", "--warmup", "1", "--max-time", "2min")
		code := 0
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			code = exit.ExitCode()
		}
		// A program that broke exits with 1 too, but leaves no rows.
		rows, rowsErr := rowsOf(b.dir(version.name), "phase:kernel")
		if !rows["new"].DiffPct.Known {
			return errors.Join(errors.New(version.name+" gave no difference"), err, rowsErr)
		}
		b.figure(version.name+", exit code", float64(code), fmt.Sprint(wantExit))
		b.figure(version.name+", difference, %", rows["new"].DiffPct.Value, fmt.Sprint("about ", 3*wantExit))
		b.figure(version.name+", s", took.Seconds(), "at most 180")
	}
	return nil
}
