package workload

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const maxImageBytes = 64 << 20

// Custom makes a workload of a user's kernel. It reads the file and checks all that takes no card;
// Open has the driver check the rest. Faults of the declaration or the file are results.BadInput.
func Custom(spec KernelSpec) (Workload, error) {
	var file, image []byte
	err := spec.validate()
	if err == nil {
		file, err = readImageFile(spec.Path)
	}
	if err == nil {
		image, err = loadable(file, spec.Path)
	}
	if err != nil {
		return Workload{}, results.BadInput.Errorf("kernel %q: %w", spec.Name, err)
	}
	var buffers uint64
	for _, arg := range spec.Args {
		if arg.isBuffer() {
			buffers++
		}
	}
	return define(Workload{
		Name: spec.Name, Summary: fmt.Sprintf("kernel %s in %s", spec.Entry, spec.Path), DeviceBytes: times(buffers),
		Spec: &spec,
		Input: &results.Input{
			Path: spec.Path, Bytes: int64(len(file)), SHA256: fmt.Sprintf("%x", sha256.Sum256(file)), Use: "workload " + spec.Name,
		},
	}, func(in *instance) error { return spec.build(in, image, buffers) }), nil
}

func readImageFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxImageBytes {
		return nil, fmt.Errorf("%s must be a PTX or cubin file of at most %d MiB", path, maxImageBytes>>20)
	}
	return os.ReadFile(path)
}

// loadable returns what the driver is given. The driver takes no length, so a cubin that was cut short
// would make it read past the end; the tables that it follows come last in the file.
func loadable(file []byte, path string) ([]byte, error) {
	if bytes.HasPrefix(file, []byte(elf.ELFMAG)) {
		var h elf.Header64
		_, err := binary.Decode(file, binary.LittleEndian, &h)
		within := func(offset uint64, n, size uint16) bool {
			return offset <= uint64(len(file)) && uint64(n)*uint64(size) <= uint64(len(file))-offset
		}
		switch {
		case err == nil && elf.Machine(h.Machine) != elf.EM_CUDA:
			return nil, fmt.Errorf("%s is compiled for a CPU, not a cubin: make one with nvcc -cubin, or PTX with nvcc -ptx", path)
		case err != nil || !within(h.Shoff, h.Shnum, h.Shentsize) || !within(h.Phoff, h.Phnum, h.Phentsize):
			return nil, fmt.Errorf("the cubin %s is cut short: copy or compile it again", path)
		}
		return file, nil
	}
	text := bytes.TrimRight(bytes.TrimPrefix(file, []byte("\ufeff")), "\x00")
	if !bytes.Contains(text, []byte(".entry")) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is neither a cubin nor PTX with a kernel in it: compile CUDA source with nvcc -ptx first", path)
	}
	return text, nil
}

func (s KernelSpec) build(in *instance, image []byte, buffers uint64) error {
	size := float64(in.size)
	step := gpu.Step{
		Module: s.Path, Image: image, Entry: s.Entry, Block: shape(s.Block), SharedBytes: s.SharedBytes,
		Model: gpu.Model{Bytes: cmp.Or(s.Bytes, float64(buffers)) * size, FLOPs: s.FLOPs * size},
	}
	var err error
	if step.Grid, err = s.grid(in.size); err != nil {
		return err
	}
	for _, arg := range s.Args {
		value, err := s.argument(in, arg)
		if err != nil {
			return err
		}
		if arg == argIn || arg == argInOut {
			step.Model.Data = value.(gpu.Buffer)
		}
		step.Args = append(step.Args, value)
	}
	// The simulator cannot run the kernel, so it takes the declared check at its word.
	step.Model.Apply = func(m gpu.Memory) {
		for _, out := range in.outputs {
			fill(m.Words(out.buffer), m.Words(step.Model.Data))
		}
	}
	in.cycle = Cycle{Steps: []gpu.Step{step}, Graphable: true, Bytes: s.Bytes * size, FLOPs: s.FLOPs * size}
	return nil
}

func (s KernelSpec) argument(in *instance, arg Arg) (any, error) {
	var b gpu.Buffer
	switch arg {
	case argIn:
		return in.input(in.size), nil
	case argOut:
		b = in.poisoned()
	case argInOut:
		b = in.loaded(gpu.OnDevice, in.size)
	default:
		return arg.scalar(in.size)
	}
	if s.Check == checkPattern {
		in.expectPattern(b)
	}
	return b, nil
}

func (s KernelSpec) grid(size uint64) ([3]uint32, error) {
	if s.BytesPerThread == 0 {
		return shape(s.Grid), nil
	}
	blocks := ceilDiv(size, s.BytesPerThread)
	for _, threads := range s.Block {
		blocks = ceilDiv(blocks, uint64(threads))
	}
	if blocks > math.MaxInt32 {
		return [3]uint32{}, results.BadInput.Errorf("%d blocks are more than a grid holds: raise bytes_per_thread or block", blocks)
	}
	return [3]uint32{uint32(blocks), 1, 1}, nil
}

func shape(dims []uint32) [3]uint32 {
	full := [3]uint32{1, 1, 1}
	copy(full[:], dims)
	return full
}
