package results

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockFile stays in the directory for good: removing it would let two processes lock two files of one name.
const lockFile = ".lock"

// lockPatience outlasts the moment for which busy holds the lock.
const lockPatience = 300 * time.Millisecond

func lockDir(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	_, err := lock.TryLockContext(ctx, lockPatience/20)
	var open *fs.PathError
	switch {
	case err == nil:
		return lock, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, errBusy(dir)
	case errors.As(err, &open):
		return nil, errUnwritable(dir, err)
	default:
		return nil, BadInput.Errorf("cannot lock %s: %w; choose an --out on a file system that supports flock", dir, err)
	}
}

func errBusy(dir string) error {
	return BadInput.Errorf("another flipwatt process is writing to %s; wait for it to end, or choose another --out", dir)
}

func errUnwritable(dir string, cause error) error {
	return BadInput.Errorf("cannot write to %s: %w; choose an --out that you can write to", dir, cause)
}

// busy reports whether a process has dir open for writing. It changes nothing, and does not disturb
// that process or one that is starting.
func busy(dir string) (bool, error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !free, lock.Unlock()
}
