package results_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

func TestImportSaysThatItCouldNotLock(t *testing.T) {
	results.WithoutLocks(t, syscall.ENOSYS)
	im, err := foreign.ReadImport("testdata/bitflip-h100.log", results.Int{})
	if err != nil {
		t.Fatal(err)
	}
	if err := im.Save(t.TempDir(), "test"); err != nil || !strings.Contains(strings.Join(im.Warnings, ""), "has no locks") {
		t.Errorf("the warning is %q: %v", im.Warnings, err)
	}
}
