//go:build cgo

package nvml

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
)

// TestMain makes testdata/fake.c the library of this process. The fake reads its switches at every call.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flipwatt-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // only scratch
	library := filepath.Join(dir, "libnvidia-ml.so.1")
	build := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), "-shared", "-fPIC", "-o", library, "testdata/fake.c")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	if err := gonvml.SetLibraryOptions(gonvml.WithLibraryPath(library)); err != nil {
		panic(err)
	}
	m.Run()
}

// fakeCard opens card 0 with switches such as "MPS=1 GRAPHICS=2".
func fakeCard(t *testing.T, switches string) source {
	t.Helper()
	for setting := range strings.FieldsSeq(switches) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("FAKE_NVML_"+name, value)
	}
	card, err := openDevice("GPU-00000000-0000-0000-0000-000000000000")
	if err != nil {
		t.Fatal(err)
	}
	return card
}

func TestProcessesOfEveryKindCount(t *testing.T) {
	const unknown = ""
	for switches, want := range map[string]string{
		"PROCESSES=0":              "0",
		"PROCESSES=1":              "1",
		"PROCESSES=500":            "500",
		"GRAPHICS=1":               "2",
		"PROCESSES=1 MPS=1":        "1", // the server, and this process as its client
		"PROCESSES=2 MPS=1":        "1", // the same, with the client in both lists
		"PROCESSES=1 MPS=2":        "2",
		"MPS=-3 GRAPHICS=-3":       "1", // not supported
		"PROCESSES=-3":             unknown,
		"PROCESSES=-4":             unknown,
		"GRAPHICS=-999":            unknown,
		"PROCESSES=2 GRAPHICS=-15": "2",
	} {
		t.Run(switches, func(t *testing.T) {
			if got := fakeCard(t, switches).processes(); got.String() != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// A list sized by the header would be allocated among the neighbours, and the fake would write into one of them.
func TestLargerEntriesOverwriteNothing(t *testing.T) {
	card := fakeCard(t, "")
	neighbours := make([]*[3]uint64, 4096)
	for i := range neighbours {
		neighbours[i] = new([3]uint64)
	}
	for i := 0; i < len(neighbours); i += 2 {
		neighbours[i] = nil
	}
	runtime.GC()
	for range neighbours {
		card.processes()
	}
	for i := 1; i < len(neighbours); i += 2 {
		if *neighbours[i] != [3]uint64{} {
			t.Fatalf("the driver wrote %x past the list", *neighbours[i])
		}
	}
}

func TestPowerUsageIsInstantUpToGA100(t *testing.T) {
	for capability, instant := range map[string]bool{"37": true, "75": true, "80": true, "86": false, "90": false} {
		t.Run(capability, func(t *testing.T) {
			s, err := fakeCard(t, "NO_FIELDS=1 CAPABILITY="+capability).poll(func() time.Duration { return 0 })
			if err != nil || s.PowerInstantMW.Known != instant || s.PowerAvgMW.Known == instant ||
				s.PowerInstantMW.Value+s.PowerAvgMW.Value != 300_000 {
				t.Errorf("%+v, %v", s, err)
			}
		})
	}
}
