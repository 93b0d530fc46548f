package results

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// lockFile stays in the directory for good: removing it would let two processes lock two files of one name.
const lockFile = ".lock"

// lockWait outlasts the moment for which busy holds the lock.
const lockWait = 300 * time.Millisecond

// The two calls that a file system may lack. Tests replace them.
var (
	tryLock  = (*flock.Flock).TryLockContext
	tryRLock = (*flock.Flock).TryRLock
)

// lacksLocks reports whether err is how a file system says that it has no flock.
func lacksLocks(err error) bool {
	const notSupportedInKernel = syscall.Errno(524) // ENOTSUPP, which Cray DVS lets through
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) ||
		errors.Is(err, notSupportedInKernel)
}

// A heldDir is a directory that this process alone writes to. Its files are reached through the open
// directory and never by its name, which another run may have taken since.
type heldDir struct {
	*os.Root
	lock  *flock.Flock
	claim *claim // in place of the lock, if the file system has none
}

func holdDir(dir string) (*heldDir, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errUnwritable(dir, err)
	}
	flags := flock.SetFlag(os.O_CREATE | os.O_RDWR)
	d := &heldDir{Root: root, lock: flock.New(filepath.Join(dir, lockFile), flags, flock.SetPermissions(0o666))}
	if err := d.acquire(); err != nil {
		return nil, errors.Join(err, d.release())
	}
	return d, nil
}

func (d *heldDir) acquire() error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := tryLock(d.lock, ctx, lockWait/20)
	var open *fs.PathError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errBusy(d.Name())
	case errors.As(err, &open):
		return errUnwritable(d.Name(), err)
	case lacksLocks(err):
		d.claim, err = newClaim(d.Root)
		return err
	case err != nil:
		return BadInput.Errorf("cannot lock %s: %w; try again, or choose another --out", d.Name(), err)
	}
	locked, _ := d.lock.Stat()
	if inRoot, _ := d.Stat(lockFile); !os.SameFile(locked, inRoot) {
		return errBusy(d.Name()) // another directory took the name between the two calls
	}
	// One file system can have locks on some hosts and none on others.
	return clearStaleClaim(d.Root)
}

// check fails if the directory is no longer this process's to write to.
func (d *heldDir) check() error {
	if _, err := d.Stat(ManifestFile); errors.Is(err, fs.ErrNotExist) {
		return errors.New("it was deleted or moved to another file system; leave a directory there until its run ends")
	}
	if d.claim != nil && d.claim.lost() {
		return errors.New("another process took it over while this one was suspended; let that one finish")
	}
	return nil
}

func (d *heldDir) release() error {
	if d.claim != nil {
		d.claim.release()
	}
	return errors.Join(d.lock.Unlock(), d.Close())
}

func errBusy(dir string) error {
	return BadInput.Errorf("another flipwatt process is writing to %s; wait for it to end, or choose another --out",
		dir)
}

func errUnwritable(dir string, cause error) error {
	return BadInput.Errorf("cannot write to %s: %w; choose an --out that you can write to", dir, cause)
}

// busy reports whether a process has dir open for writing. It changes nothing, and does not disturb
// that process or one that is starting.
func busy(dir string) (bool, error) {
	_, live, claimErr := readClaim(os.DirFS(dir))
	if live {
		return true, nil
	}
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	if info, err := lock.Stat(); err == nil && !info.Mode().IsRegular() {
		return false, fs.ErrInvalid
	}
	free, err := tryRLock(lock)
	if errors.Is(err, fs.ErrNotExist) || lacksLocks(err) && claimErr == nil {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !free, lock.Unlock()
}
