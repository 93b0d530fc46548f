package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// keeperScript leads the program's process group, and clears up when its input closes. That happens
// however flipwatt ends, SIGKILL included. Processes that have left the group, as torchrun's workers
// do, are known by the variable $1 in their environment.
const keeperScript = `trap '' HUP INT QUIT TERM USR1 USR2
echo
read -r _
for file in $(grep -lszxF -- "$1" /proc/[0-9]*/environ); do
	file=${file#/proc/}
	kill -KILL "${file%/environ}"
done
rm -rf -- "$2"
kill -KILL 0`

type keeper struct {
	cmd  *exec.Cmd
	hold io.Closer
}

// startKeeper returns once the keeper is safe from the signals meant for the program.
func startKeeper(variable, dir string) (*keeper, error) {
	cmd := exec.Command("/bin/sh", "-c", keeperScript, "flipwatt-keeper", variable, dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	hold, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1))
	return &keeper{cmd, hold}, err
}

func (k *keeper) signal(s syscall.Signal) {
	// A program that has touched the terminal is stopped, and acts on a signal only once it continues.
	for _, each := range []syscall.Signal{s, syscall.SIGCONT} {
		_ = syscall.Kill(-k.cmd.Process.Pid, each) // fails only if all have ended
	}
}

func (k *keeper) clear() {
	_, _ = k.hold.Close(), k.cmd.Wait() // the keeper ends by killing itself
}

// Run runs a program to its end. It passes on the signals, and kills the program if ctx ends or if
// watch fails.
func Run(ctx context.Context, spec Spec, signals <-chan os.Signal, started func(), watch Watcher) (Outcome, error) {
	dir, err := os.MkdirTemp("", "flipwatt-")
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot make a pipe for phases: %w; set TMPDIR to a writable folder", err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the keeper has normally done it
	path := filepath.Join(dir, "phases")
	reader, writer, err := openPipe(path)
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot make a pipe for phases: %w; set TMPDIR to a local folder", err)
	}
	defer reader.Close() //nolint:errcheck // only read
	defer writer.Close() //nolint:errcheck // never written
	variable := PhasesVariable + "=" + path
	k, err := startKeeper(variable, dir)
	if err != nil {
		return Outcome{}, err
	}

	cmd := exec.Command(spec.Args[0], spec.Args[1:]...)
	cmd.Env = append(append(os.Environ(), spec.Env...), variable)
	var streams outputs
	if err := streams.connect(cmd, spec.Stdout, spec.Stderr); err != nil {
		k.clear()
		return Outcome{}, errors.Join(err, streams.finish(ctx))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: k.cmd.Process.Pid}
	read := make(chan struct{})
	started()
	start := time.Now()
	m := &marks{now: func() time.Duration { return time.Since(start) }}
	go func() {
		m.read(reader)
		close(read)
	}()
	took, err := supervise(ctx, cmd, k, signals, m, watch)
	// The deadline is for a process that has escaped the keeper and holds the pipe.
	_, _ = writer.Close(), reader.SetReadDeadline(time.Now().Add(time.Second))
	<-read
	return Outcome{took, m.fresh, m.sound(), m.fault}, cmp.Or(streams.finish(ctx), err)
}

// openPipe makes a named pipe. While writer is open, the program may open and close it freely.
func openPipe(path string) (reader, writer *os.File, err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, nil, err
	}
	if writer, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if reader, err = os.Open(path); err != nil {
		return nil, nil, errors.Join(err, writer.Close())
	}
	return reader, writer, nil
}

func supervise(ctx context.Context, cmd *exec.Cmd, k *keeper, signals <-chan os.Signal, m *marks,
	watch Watcher) (time.Duration, error) {
	defer k.clear()
	if err := cmd.Start(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return 0, &ExitError{127, err}
	} else if err != nil {
		return 0, &ExitError{126, fmt.Errorf("%w; a script needs a #! line and permission to execute", err)}
	}
	ended := make(chan time.Duration, 1)
	go func() {
		_ = cmd.Wait() // ProcessState has the result
		ended <- m.now()
	}()
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case took := <-ended:
			return took, failure(cmd.ProcessState)
		case s, open := <-signals:
			if number, ok := s.(syscall.Signal); ok {
				k.signal(number)
			} else if !open {
				signals = nil
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-ticker.C:
			if len(ended) > 0 {
				continue // the watcher must not get ahead of the program's end
			}
			if err := watch(m.take()); err != nil {
				return 0, err
			}
		}
	}
}

func failure(state *os.ProcessState) error {
	switch status := state.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return &ExitError{128 + int(status.Signal()), errors.New(state.String())}
	case status.ExitStatus() != 0:
		return &ExitError{status.ExitStatus(), errors.New(state.String())}
	}
	return nil
}
