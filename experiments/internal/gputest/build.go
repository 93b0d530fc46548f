package gputest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// FakeDir returns a directory that holds the fake libcuda.so.1, for a subprocess's LD_LIBRARY_PATH.
// The fake is built once for each state of its sources and the kernels.
func FakeDir() (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	cudaDir := filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "cuda")
	fakeDir := filepath.Join(cudaDir, "testdata", "fake")
	hash, err := hashFiles(fakeDir, filepath.Join(cudaDir, "kernels"))
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "flipwatt-test", hash)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(filepath.Join(dir, "libcuda.so.1")); err == nil {
		return dir, nil
	}
	if out, err := exec.Command(filepath.Join(fakeDir, "build.sh"), dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the fake driver: %w\n%s", err, out)
	}
	return dir, nil
}

func hashFiles(dirs ...string) (string, error) {
	hash := sha256.New()
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(hash, "%s %d %s", entry.Name(), len(text), text)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}
