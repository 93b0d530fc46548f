package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/flipwatt/flipwatt/results"
)

// inTerminal runs a shell script in a terminal of its own, with $M for flipwatt measure. It returns the keyboard.
func inTerminal(t *testing.T, dir, script string) (*process, *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	unlocked := unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	tty, opened := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	p := &process{Cmd: exec.CommandContext(t.Context(), "env", "--default-signal", "sh", "-c", script)}
	p.Stdin, p.Stdout, p.Stderr, p.lines = tty, tty, tty, bufio.NewScanner(keyboard)
	p.Env = append(os.Environ(), "M=flipwatt measure --device sim --temp off --out "+dir)
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := errors.Join(err, unlocked, opened, p.Start(), tty.Close()); err != nil {
		t.Fatal(err)
	}
	return p, keyboard
}

func TestAProgramUsesTheTerminal(t *testing.T) {
	t.Parallel()
	const prompt = `sh -c 'stty -echo </dev/tty; echo ready; read word </dev/tty; stty echo </dev/tty; echo got $word'`
	for name, script := range map[string]string{
		"alone":          `$M --rounds 2 -- sh -c 'stty sane; echo ready; read word; echo got $word'`,
		"in a pipeline":  `$M --rounds 2 -- ` + prompt + ` | cat`,
		"without input":  `$M --rounds 2 -- ` + prompt + ` </dev/null`,
		"after a change": `set -m; $M --rounds 2 -- ` + prompt + ` >/dev/tty & until [ -s "${M##* }/marks.csv" ]; do sleep 0.05; done; fg >/dev/null`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, keyboard := inTerminal(t, t.TempDir(), script+`; echo ready; read word; echo got $word`)
			for _, word := range []string{"one", "two", "back"} { // the last is for the shell, which has the terminal again
				p.await("ready")
				fmt.Fprintln(keyboard, word)
				if p.await("got "+word) == "" {
					t.Fatal(&p.output)
				}
			}
			p.want(t, 0, "")
		})
	}
}

func TestCtrlCStopsAProgramThatHasTheTerminal(t *testing.T) {
	t.Parallel()
	for trap, code := range map[string]int{":": 130, `trap "exit 0" INT`: exitStopped} {
		dir := t.TempDir()
		p, keyboard := inTerminal(t, dir, `exec $M -- sh -c '`+trap+`; echo ready; while :; do read word; echo got $word; done'`)
		p.await("ready")
		fmt.Fprintln(keyboard, "\x1aon") // Ctrl-Z
		p.await("got on")
		fmt.Fprint(keyboard, "\x03")
		p.want(t, code, "stopped (interrupt)")
		if rows := readTrials(t, dir); len(rows) != 1 || !rows[0].Flags.Has(results.FlagStopped) {
			t.Errorf("%s: %+v", trap, rows)
		}
	}
}

func TestAProgramThatIsCutShortLeavesTheTerminalAsItWas(t *testing.T) {
	t.Parallel()
	p, _ := inTerminal(t, t.TempDir(), `before=$(stty -g); $M -- sh -c 'stty raw -echo; kill $$'; test "$before" = "$(stty -g)"`)
	p.want(t, 0, "stopped (terminated)")
}

func TestAWatchInAScriptsBackgroundStopsAtSIGINT(t *testing.T) {
	t.Parallel()
	p, _ := inTerminal(t, t.TempDir(), `$M --shared & until [ -s "${M##* }/marks.csv" ]; do sleep 0.05; done; kill -INT $!; wait $!`)
	p.want(t, 0, "watch")
}
