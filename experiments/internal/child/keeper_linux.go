package child

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
)

// leaderScript leads the program's process group, and so gets the signals that the terminal sends the program. It
// reports those, and undoes Ctrl-Z. In the end it kills the group. Processes that have left it, as torchrun's workers
// do, are known by the variable $1 in their environment.
const leaderScript = `trap '' TERM USR1 USR2 PIPE
trap 'again=1; echo interrupted' HUP INT QUIT
trap 'again=1; echo waiting' TTIN TTOU
trap 'again=1; kill -CONT 0' TSTP
echo
again=1
while [ "$again" ]; do again=; read -r _; done
for file in $(grep -lszxF -- "$1" /proc/[0-9]*/environ); do
	file=${file#/proc/}
	kill -KILL "${file%/environ}"
done
kill -KILL 0`

// A keeper is a shell in a process group of its own, which clears up when its input closes. That happens however
// flipwatt ends, SIGKILL included.
type keeper struct {
	cmd  *exec.Cmd
	hold io.Closer
	// interrupted and waiting are what leaderScript has reported, and silent is closed when it can report no more.
	interrupted, waiting atomic.Bool
	silent               chan struct{}
}

// startKeeper returns once the script has written a line, to say that it is safe from signals.
func startKeeper(script string, files []*os.File, args ...string) (k *keeper, err error) {
	k = &keeper{silent: make(chan struct{})}
	k.cmd = exec.Command("/bin/sh", append([]string{"-c", script, "flipwatt-keeper"}, args...)...)
	k.cmd.SysProcAttr, k.cmd.ExtraFiles = &syscall.SysProcAttr{Setpgid: true}, files
	if k.hold, err = k.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	reports, err := k.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := k.cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(reports)
	lines.Scan()
	go func() {
		defer close(k.silent)
		for lines.Scan() {
			if lines.Text() == "waiting" {
				k.waiting.Store(true)
			} else {
				k.interrupted.Store(true)
			}
		}
	}()
	return k, nil
}

func (k *keeper) group() int { return k.cmd.Process.Pid }

func (k *keeper) signal(s syscall.Signal) {
	// A program that waits for the terminal is stopped, and acts on a signal only once it continues.
	for _, each := range []syscall.Signal{s, syscall.SIGCONT} {
		_ = syscall.Kill(-k.group(), each) // fails only if all have ended
	}
}

func (k *keeper) clear() {
	_ = k.hold.Close()
	<-k.silent
	_ = k.cmd.Wait() // a leader ends by killing itself
}
