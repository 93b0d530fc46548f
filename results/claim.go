package results

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	claimFile = ".writer"
	claimLife = time.Minute
)

// claimRenewal is a small part of claimLife, so that a slow file server does not end a claim.
var claimRenewal = 10 * time.Second

// A claim stands in for the lock on a file system that has none. It is a file that only one process
// can create. A kill leaves it behind, so it lapses unless renewed, and its holder checks before each
// write that nobody has taken it over.
type claim struct {
	root    *os.Root
	holder  claimant
	stop    chan struct{}
	renewer sync.WaitGroup
}

// A claimant is the content of claimFile.
type claimant struct {
	Host string `json:"host"`
	// Namespace tells apart containers that share the host's name but not its process ids.
	Namespace string `json:"pid_namespace"`
	PID       int    `json:"pid"`
	Token     string `json:"token"`
}

func thisProcess() claimant {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return claimant{Host: host, Namespace: namespace, PID: os.Getpid(), Token: randomText(12)}
}

// hasEnded reports whether the process is known to be gone, which only its own host can tell.
func (c claimant) hasEnded() bool {
	if here := thisProcess(); c.Host != here.Host || c.Namespace != here.Namespace {
		return false
	}
	process, err := os.FindProcess(c.PID)
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // only looked at
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// readClaim returns who has claimed dir, and whether that still holds. A claim that cannot be made
// out is one that is just being written.
func readClaim(dir fs.FS) (holder claimant, live bool, err error) {
	info, err := fs.Stat(dir, claimFile)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<10 {
		return holder, false, err
	}
	text, err := fs.ReadFile(dir, claimFile)
	if err != nil {
		return holder, false, err
	}
	ended := json.Unmarshal(text, &holder) == nil && holder.hasEnded()
	return holder, !ended && time.Since(info.ModTime()) < claimLife, nil
}

// clearStaleClaim removes a claim that has lapsed, and refuses one that has not.
func clearStaleClaim(root *os.Root) error {
	holder, live, err := readClaim(root.FS())
	if live {
		return BadInput.Errorf("another flipwatt process (%d on %s) is writing to %s; wait for it to end, or choose "+
			"another --out. If it was killed, try again in a minute", holder.PID, holder.Host, root.Name())
	}
	if err == nil {
		err = root.Remove(claimFile)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errUnwritable(root.Name(), err)
	}
	return nil
}

func newClaim(root *os.Root) (*claim, error) {
	if err := clearStaleClaim(root); err != nil {
		return nil, err
	}
	c := &claim{root: root, holder: thisProcess(), stop: make(chan struct{})}
	f, err := root.OpenFile(claimFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, errBusy(root.Name())
	} else if err != nil {
		return nil, errUnwritable(root.Name(), err)
	}
	if err := errors.Join(json.NewEncoder(f).Encode(c.holder), f.Close()); err != nil {
		return nil, errUnwritable(root.Name(), errors.Join(err, root.Remove(claimFile)))
	}
	renewals := time.NewTicker(claimRenewal)
	c.renewer.Go(func() { c.renew(renewals.C) })
	return c, nil
}

func (c *claim) renew(due <-chan time.Time) {
	for {
		select {
		case <-c.stop:
			return
		case <-due:
			if !c.lost() {
				_ = c.root.Chtimes(claimFile, time.Time{}, time.Now()) // if it lapses, lost will tell
			}
		}
	}
}

// lost reports whether the claim is gone or another's. A read that merely fails shows neither.
func (c *claim) lost() bool {
	holder, _, err := readClaim(c.root.FS())
	return errors.Is(err, fs.ErrNotExist) || err == nil && holder != c.holder
}

func (c *claim) release() {
	close(c.stop)
	c.renewer.Wait()
	if !c.lost() {
		_ = c.root.Remove(claimFile) // one that stays lapses
	}
}
