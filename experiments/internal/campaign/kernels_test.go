package campaign

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

const (
	blendPTX = `.version 6.0
.target sm_35
.address_size 64
.visible .entry blend(.param .u64 a, .param .u64 b, .param .u64 c, .param .f32 d, .param .u64 e) { ret; }
`
	blendYAML = `kernels:
  - name: Blend
    path: blend.ptx
    entry: blend
    block: [16, 16]
    bytes_per_thread: 4
    shared_bytes: 16 KiB
    args: [OUT, in, in, f32: -1.5, u64:size/4]
    bytes: 3
    flops: 1/4
`
)

// sweepFolder enters a new folder, and makes one below it with a kernel and a data file.
func sweepFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "sweep/blend.ptx", blendPTX)
	writeFile(t, "sweep/a,b..c.bin", "0123456789abcdef")
}

func TestKernel(t *testing.T) {
	sweepFolder(t)
	c := must(Load(writeFile(t, "sweep/c.yaml", blendYAML), nil))
	want := []workload.KernelSpec{{
		Name: "Blend", Path: "blend.ptx", Entry: "blend", Block: []uint32{16, 16}, BytesPerThread: 4,
		SharedBytes: 16384, Args: []workload.Arg{"out", "in", "in", "f32:-1.5", "u64:size/4"}, Bytes: 3, FLOPs: 0.25,
	}}
	if !reflect.DeepEqual(c.stored().Kernels, want) || resolved(c, "workloads") != "Blend" {
		t.Errorf("got %+v as %s, want %+v", c.stored().Kernels, resolved(c, "workloads"), want)
	}
	storedJSON := must(c.MarshalJSON())
	if d := must(Load(writeFile(t, "sweep/c.json", string(storedJSON)), nil)).Differences(storedJSON); d != nil {
		t.Errorf("stored and loaded: %v", d)
	}
	changed := must(Load(writeFile(t, "sweep/d.yaml", strings.Replace(blendYAML, "-1.5", "2", 1)), nil))
	if d := changed.Differences(storedJSON); len(d) != 1 || !strings.Contains(d[0], "f32:2") {
		t.Errorf("a changed argument gives %v", d)
	}
	if got := resolved(must(Load("sweep/c.yaml", map[string]string{"workloads": "copy,blend"})), "workloads"); got != "copy Blend" {
		t.Errorf("beside a built-in workload: got %s", got)
	}
}

func TestBadKernels(t *testing.T) {
	sweepFolder(t)
	for _, c := range []struct{ old, changed, want string }{
		{"Blend", "Copy", "c.yaml:2: kernels: name: Copy is a built-in"},
		{"Blend", "=a,b", "c.yaml:2: kernels: name: "},
		{"blend.ptx", "gone.ptx", "gone.ptx"},
		{"entry:", "entyr:", "c.yaml:4: kernels: unknown key \"entyr\"; did you mean entry?"},
		{"[16, 16]", "4294967296", "c.yaml:5: kernels: block: "},
		{"    bytes_per_thread: 4\n", "", "either grid or bytes_per_thread"},
		{"OUT", "output", "c.yaml:8: kernels: argument \"output\""},
		{blendYAML, "kernels: blend.ptx", "c.yaml:1: kernels: each kernel is"},
		{"kernels:\n", blendYAML, "c.yaml:11: kernels: two kernels are named Blend"},
	} {
		_, err := Load(writeFile(t, "sweep/c.yaml", strings.Replace(blendYAML, c.old, c.changed, 1)), nil)
		wantRefusal(t, err, c.want)
	}
}

func TestInputsLieBesideTheCampaign(t *testing.T) {
	sweepFolder(t)
	c := must(Load(writeFile(t, "sweep/c.yaml", blendYAML+"patterns:\n- file:a,b..c.bin\n- file:a,b..c.bin+invert\n"), nil))
	var got []string
	for _, input := range must(c.HashInputs(t.Context(), nil)) {
		got = append(got, input.Path, input.SHA256)
	}
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	// The file comes once for each use.
	data := hash("0123456789abcdef")
	want := []string{"a,b..c.bin", data, "a,b..c.bin", data, "blend.ptx", hash(blendPTX)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	storedJSON := must(c.MarshalJSON())
	if d := must(Load(writeFile(t, "sweep/c.json", string(storedJSON)), nil)).Differences(storedJSON); d != nil {
		t.Errorf("stored and loaded: %v", d)
	}
	writeFile(t, "here.bin", "0123")
	if _, err := Load("sweep/c.yaml", map[string]string{"patterns": "file:here.bin"}); err != nil {
		t.Errorf("a flag's path must start from the working directory: %v", err)
	}
}
