// Package cuda is the part of NVIDIA's CUDA driver API that flipwatt uses, with flipwatt's kernels
// embedded as PTX. It loads libcuda.so.1 at run time, so building needs no toolkit and running needs
// only the driver. Without cgo, or off Linux, it offers only Devices, which says so.
//
// Except on a Stream, work goes to the legacy default stream, and copies of pageable memory use the synchronous calls.
// That is what a CUDA C++ program does unless told otherwise, so its timings compare with ours.
package cuda

// simAdvice ends every message that says that there is no GPU to be had.
const simAdvice = "to try flipwatt without a GPU, use --device sim"

// Properties are what the driver says about a card. A number that it does not tell is 0.
type Properties struct {
	Ordinal int
	// UUID is spelled as NVML spells it. For a MIG slice it is that of the whole card.
	Name, UUID   string
	Major, Minor int
	SMs          int
	ThreadsPerSM int
	TotalBytes   uint64
	L2Bytes      uint64
	SMClockMHz   float64
	MemClockMHz  float64
	BusWidthBits int
	// CUDAVersion is the newest CUDA that the driver serves, such as 12040 for 12.4.
	CUDAVersion int
}

// A Space is where a buffer lives.
type Space int

// The card's memory, page-locked host memory and ordinary host memory.
const (
	OnDevice Space = iota
	Pinned
	Pageable
)

// A Buffer is a range of memory from Context.Alloc.
type Buffer struct {
	Space Space
	Addr  uint64
	Bytes uint64
}

// A Step is a kernel launch or, if Entry is empty, a copy of Src to Dst.
type Step struct {
	// Module is the name of an embedded module or, if Image holds a user's PTX or cubin, of its file.
	//
	// The entries of the module cublas take the addresses c, a and b, the uint32s m, n and k, and a float32 alpha.
	// They make c = alpha × a × bᵀ, where a is m × k, b is n × k, and all lie row by row. gemm_fp16, gemm_bf16 and
	// gemm_fp32 run on the default stream. linear_fp16, linear_bf16, linear_fp8 and linear_int8 can be in a graph, and
	// want addresses that are multiples of 256, and n and k of 16. fp8 gives bf16, and int8 gives int32 without alpha.
	Module      string
	Image       []byte
	Entry       string
	Grid, Block [3]uint32
	SharedBytes uint32
	// Args holds uint32, int32, uint64 (also for addresses), int64, float32 and float64 values.
	Args []any

	Dst, Src Buffer
}

// A Mode is how a Batch reaches the card.
type Mode int

// Step after step without waiting, with a wait after every step, or all at once as a CUDA graph.
const (
	Queued Mode = iota
	Synced
	Graphed
)
