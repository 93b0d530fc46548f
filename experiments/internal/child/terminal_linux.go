package child

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A terminal is this process's controlling terminal, which only the process group in its foreground may use.
type terminal struct {
	file   *os.File // nil without one
	lentTo int
	// modes are those from before it was lent.
	modes *unix.Termios
}

func openTerminal() *terminal {
	file, _ := os.OpenFile("/dev/tty", os.O_WRONLY, 0) // fails without one
	return &terminal{file: file}
}

// inForeground reports that a file is the controlling terminal, with the group in its foreground.
func inForeground(file *os.File, group int) bool {
	holder, err := unix.IoctlGetUint32(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && int(holder) == group
}

// lend puts a group in the foreground, if this process's own is there.
func (t *terminal) lend(group int) bool {
	if t.file == nil || !inForeground(t.file, syscall.Getpgrp()) {
		return false
	}
	if t.lentTo = group; t.modes == nil {
		t.modes, _ = unix.IoctlGetTermios(int(t.file.Fd()), unix.TCGETS) // fails only if it has hung up
	}
	t.give(group)
	return true
}

// close takes the terminal back, and wakes a pager or the like that has met it lent. If the program was cut short it also
// puts the modes back, as a shell would.
func (t *terminal) close(cutShort bool) {
	if t.lentTo != 0 && inForeground(t.file, t.lentTo) {
		if t.give(syscall.Getpgrp()); cutShort && t.modes != nil {
			_ = unix.IoctlSetTermios(int(t.file.Fd()), unix.TCSETS, t.modes)
		}
		_ = syscall.Kill(0, syscall.SIGCONT) // the group holds at least this process
	}
	_ = t.file.Close() // nothing is buffered
}

// give blocks SIGTTOU meanwhile, which would stop a process that does this from the background.
func (t *terminal) give(group int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	// These fail only if the terminal has hung up.
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	_ = unix.IoctlSetPointerInt(int(t.file.Fd()), unix.TIOCSPGRP, group)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
