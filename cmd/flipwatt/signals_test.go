package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A signal may come while a command is still making its data or hashing its inputs.
func TestAStopBeforeTheFirstMeasurementExitsAsAnyOther(t *testing.T) {
	file := filepath.Join(t.TempDir(), "data.bin")
	if err := os.WriteFile(file, bytes.Repeat([]byte("bits"), 1<<16), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, line := range []string{
		"run", "run --no-perf", "run --repeat 2", "run --no-perf --patterns file:FILE", "run --repeat 2 --patterns file:FILE",
		"bench", "bench --energy", "bench --patterns file:FILE", "bench --energy --patterns file:FILE", "validate", "perf", "dispatch",
	} {
		var said strings.Builder
		args := strings.Fields(strings.ReplaceAll(line, "FILE", file))
		if code := execute(ctx, &said, &said, append(args, "--device", "sim", "--out", filepath.Join(t.TempDir(), "out"))); code != exitStopped {
			t.Errorf("%s: exit code %d\n%s", line, code, &said)
		}
	}
}
