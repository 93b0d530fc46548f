// Package workload holds the things that a card can be made to do with a pattern, and their
// verification. Each workload is one file that registers itself.
package workload

import (
	"maps"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// SizeMultiple divides every buffer size, so that kernels move whole 16-byte vectors.
const SizeMultiple = 16

// A Workload is a named kind of work on buffers of a given size.
type Workload struct {
	Name    string
	Summary string
	// DeviceBytes and HostBytes are the memory that Open takes for a size, without the pattern's buffer.
	DeviceBytes, HostBytes func(size uint64) uint64
	Open                   func(dev gpu.Device, size uint64) (Instance, error)
	// Paired says that it has a second operand, which LoadSecond fills.
	Paired bool
	// TakesPart says that it may take in less of the pattern than the size.
	TakesPart bool
	// Type is that of the numbers that it computes with. It is nil if it only moves data.
	Type *tensor.Type
	// SharePct is 0 unless it comes from OnShare.
	SharePct int
	// Tokens is 0 unless it comes from Linear.
	Tokens uint64
	needs  func(gpu.Properties) error
	// Spec and Input are set for a user's kernel only: its declaration, and its file's hash.
	Spec  *KernelSpec
	Input *results.Input
}

// An Instance is a workload with its buffers allocated.
type Instance interface {
	// Load copies the pattern, a device buffer of the instance's size, into the inputs and poisons the outputs.
	Load(pattern gpu.Buffer) error
	// LoadSecond comes before Load in a paired workload, and keeps a copy of its pattern as the second operand.
	LoadSecond(pattern gpu.Buffer) error
	// LoadSmaller may come before Load, and gives the smaller operand a pattern of its own for that one Load.
	LoadSmaller(pattern gpu.Buffer) error
	// Takes returns the largest buffer that Load makes of the pattern's start, a smaller one if it makes two, and the
	// one that LoadSecond makes.
	Takes() (first, smaller, second gpu.Buffer)
	// Used returns the bytes that the work takes in, once the pattern is loaded: none if it touches no data.
	Used(pattern gpu.Buffer) []gpu.Buffer
	Cycle() Cycle
	// Verify counts the wrong words after one or more whole cycles. The count is unknown if the
	// output cannot be checked.
	Verify(pattern gpu.Buffer) (results.Int, error)
	// CrossCheck is a second opinion on Verify that uses no kernel: it reads back the start of the
	// outputs and counts the words that differ from the workload's definition in Go.
	CrossCheck(pattern gpu.Buffer) (results.Int, error)
	Close() error
}

// A Cycle is the steps that a workload repeats. Each step is one repetition.
type Cycle struct {
	Steps []gpu.Step
	Mode  gpu.Mode
	// Graphable allows the engine to submit short steps as a CUDA graph, to keep the card fed.
	// It is false where the way of launching is what the workload measures.
	Graphable bool
	// Bytes read plus written and floating-point operations, per repetition; 0 if there are none or they are unknown.
	Bytes, FLOPs float64
	// Units are the tokens per repetition, or 0.
	Units float64
}

// SecondSeed is the seed of the second operand's pattern, so that two of one kind are unrelated.
func SecondSeed(seed uint64) uint64 { return ^seed }

var registry = map[string]Workload{}

func register(w Workload) { registry[w.Name] = w }

// All returns the built-in workloads in order of name.
func All() []Workload {
	return slices.SortedFunc(maps.Values(registry), func(a, b Workload) int { return strings.Compare(a.Name, b.Name) })
}

// Lookup returns the built-in workload of that name.
func Lookup(name string) (Workload, bool) {
	w, ok := registry[name]
	return w, ok
}
