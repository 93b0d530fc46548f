package gpu

import "time"

// A Step is one piece of queued work: a kernel launch or, if Entry is empty, the driver's copy of
// Src to Dst (any spaces, equal sizes).
type Step struct {
	// Module names a built-in module (the file cuda/kernels/NAME.cu). If Image is set, it holds a
	// user's PTX or cubin instead and Module is its file name, for messages.
	Module      string
	Image       []byte
	Entry       string
	Grid, Block [3]uint32
	SharedBytes uint32
	// Args holds Buffer (passed as its address), uint32, int32, uint64, int64, float32 and float64 values.
	Args []any

	Dst, Src Buffer

	// Model stands in for the kernel on the simulator. A real card ignores it.
	Model Model
}

// A Model tells the simulator what a kernel costs and what it does.
type Model struct {
	// Bytes read plus written and floating-point operations, per launch.
	Bytes, FLOPs float64
	// Idle is how long a kernel that does no work takes.
	Idle time.Duration
	// Level serves the bytes and Unit does the operations, if the kernel keeps to one part of the card for each.
	// It then has a block for each SM that works.
	Level, Unit Part
	// Data is the buffer whose contents decide the power; the zero Buffer counts as zeros.
	Data Buffer
	// Second is the other operand of a Unit, and counts as much as Data.
	Second Buffer
	// Apply does the kernel's work in Go. It runs once per Batch.Queue, however many launches that makes.
	Apply func(Memory)
}

// A Part is a level of memory or a kind of arithmetic, under the name of the workload that runs it alone.
type Part string

// The parts that bench knows the peak of.
const (
	MainMemory Part = "read"
	FP32       Part = "fma"
)

// Memory is the simulator's view of buffers. It holds allocations of up to 16 MiB whole. Of a larger
// one it holds the first 64 KiB only: writes past that are dropped, and reads past it repeat it.
type Memory interface {
	// Words returns the held part of b, to read or change in place. It may be shorter than b, or empty.
	Words(b Buffer) []uint32
}

// BlockThreads is the block size of the built-in kernels.
const BlockThreads = 256

// Launch returns a step that runs a built-in kernel on at least the given number of threads.
func Launch(module, entry string, threads uint64, model Model, args ...any) Step {
	blocks := max(1, (threads+BlockThreads-1)/BlockThreads)
	return Step{
		Module: module, Entry: entry, Args: args, Model: model,
		Grid: [3]uint32{uint32(blocks), 1, 1}, Block: [3]uint32{BlockThreads, 1, 1},
	}
}

// Pause returns a step in which the card does nothing for about that long.
func Pause(card Properties, d time.Duration) Step {
	step := Launch("clock", "clock_pause", 1, Model{Idle: d}, uint32(card.SMClockMHz*1e6*d.Seconds()))
	step.Block[0] = 1
	return step
}

// Copy returns a step that has the driver copy src to dst.
func Copy(dst, src Buffer) Step { return Step{Dst: dst, Src: src} }

// Tile returns the copies that repeat the first so many bytes of b, which must be some, through the rest of it.
func Tile(b Buffer, first uint64) (copies []Step) {
	for done := first; done < b.Bytes; done *= 2 {
		n := min(done, b.Bytes-done)
		copies = append(copies, Copy(b.Slice(done, n), b.Slice(0, n)))
	}
	return copies
}
