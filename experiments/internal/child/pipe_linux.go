package child

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flipwatt/flipwatt/results"
)

// removerScript removes the pipe $1, and its folder $2 if there is one. A server that still holds the pipe would die of
// SIGPIPE, so what it writes from then on is read and dropped.
const removerScript = `trap '' HUP INT QUIT TERM USR1 USR2
echo
read -r _
rm -f -- "$1"
[ -z "$2" ] || rmdir -- "$2"
exec >/dev/null
cat <&3 &`

// A Pipe receives the marks of all the runs in one measurement. Between runs it drops them.
type Pipe struct {
	Path   string
	shared bool
	// file is open for writing too, so that programs may open and close the pipe freely.
	file    *os.File
	remover *keeper // nil for a pipe that the user has made

	mu    sync.Mutex
	run   *markReader
	chunk [1 << 20]byte // the most that a pipe can be made to hold
}

// OpenPipe makes a named pipe. A shared one serves processes that are already running, and so lies where their
// environment may have been told that it would: at this process's own $FLIPWATT_PHASES, if that is set.
func OpenPipe(shared bool) (*Pipe, error) {
	p := &Pipe{Path: os.Getenv(PhasesVariable), shared: shared}
	if shared && p.Path != "" {
		if err := p.open(""); err != nil {
			return nil, results.BadInput.Errorf("cannot take marks at $%s, %s: %w; set it to a free name in a local "+
				"folder", PhasesVariable, p.Path, err)
		}
		return p, nil
	}
	dir, err := os.MkdirTemp("", "flipwatt-")
	if p.Path = filepath.Join(dir, "phases"); err == nil {
		err = p.open(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a pipe for marks: %w; set TMPDIR to a local, writable folder", err)
	}
	return p, nil
}

func (p *Pipe) open(ownDir string) (err error) {
	made := syscall.Mkfifo(p.Path, 0o600)
	if info, err := os.Stat(p.Path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return cmp.Or(made, err)
	}
	if p.Path, err = filepath.Abs(p.Path); err != nil {
		return err
	}
	if p.file, err = os.OpenFile(p.Path, os.O_RDWR, 0); err != nil {
		return err
	}
	raw, err := p.file.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB) })
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errors.Join(errors.New("another flipwatt is reading it"), p.file.Close())
	}
	if made == nil {
		rest, err := os.Open(p.Path)
		if err == nil {
			p.remover, err = startKeeper(removerScript, []*os.File{rest}, p.Path, ownDir)
		}
		if err = cmp.Or(err, rest.Close()); err != nil {
			return errors.Join(err, p.file.Close())
		}
	}
	go func() { _ = raw.Read(p.drain) }() // it ends when the file is closed
	return nil
}

// drain reads what the pipe holds without waiting. As a callback of RawConn.Read, it asks to be called again.
func (p *Pipe) drain(fd uintptr) (done bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n, err := syscall.Read(int(fd), p.chunk[:]); err == nil && p.run != nil {
		p.run.read(string(p.chunk[:n]), monotonicS())
	}
	return false
}

// Close removes the pipe.
func (p *Pipe) Close() error {
	err := p.file.Close()
	if p.remover != nil {
		p.remover.clear()
	}
	return err
}

func monotonicS() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has this clock
	return float64(now.Nano()) / 1e9
}

// begin starts a run, and returns its stopwatch.
func (p *Pipe) begin() (elapsed func() time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	startS := monotonicS()
	p.run = &markReader{startS: startS, shared: p.shared, phases: map[string]*phase{}}
	return func() time.Duration { return time.Duration((monotonicS() - startS) * 1e9) }
}

// take returns the marks that it has not returned before.
func (p *Pipe) take() (marks []results.Mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	marks, p.run.fresh = p.run.fresh, nil
	return marks
}

// end returns the run's last marks, and its first fault. finished says that the program has ended by itself.
func (p *Pipe) end(finished bool) ([]results.Mark, error) {
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { p.drain(fd) }) // fails only once the file is closed
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.run
	p.run = nil
	run.finish(monotonicS(), finished)
	return run.fresh, run.fault
}
