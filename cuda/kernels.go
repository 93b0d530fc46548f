package cuda

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"

	"github.com/flipwatt/flipwatt/results"
)

//go:embed ptx/*.ptx
var embedded embed.FS

// blasModule is the Module of a Step that cuBLAS does.
const blasModule = "cublas"

var blasEntries = []string{"gemm_bf16", "gemm_fp16", "gemm_fp32", "linear_bf16", "linear_fp16", "linear_fp8", "linear_int8"}

// Kernels returns the names of the embedded kernels, and of the products that cuBLAS does.
func Kernels() (names []string) {
	entry := regexp.MustCompile(`\.entry\s+(\w+)`)
	paths, _ := fs.Glob(embedded, "ptx/*.ptx") // embedded files do not fail
	for _, path := range paths {
		ptx, _ := embedded.ReadFile(path)
		for _, m := range entry.FindAllSubmatch(ptx, -1) {
			names = append(names, string(m[1]))
		}
	}
	return append(names, blasEntries...)
}

var ptxHeader = regexp.MustCompile(`\.version (\d+)\.(\d)\s+\.target sm_(\d+)(a?)`)

// CheckModule says, as results.Unsupported, why a card cannot run an embedded module or the module cublas.
// It needs no context.
func CheckModule(module string, card Properties) error {
	if module == blasModule {
		return checkBLAS(card)
	}
	ptx, _ := embedded.ReadFile("ptx/" + module + ".ptx")
	header := ptxHeader.FindSubmatch(ptx)
	if header == nil {
		return fmt.Errorf("no built-in module %q", module)
	}
	number := func(i int) int { n, _ := strconv.Atoi(string(header[i])); return n }
	oldest, alone, has := number(3), len(header[4]) > 0, 10*card.Major+card.Minor
	// PTX 7.0 came with CUDA 11.0, and the two have been counted in step since.
	major, minor := number(1)+4, number(2)
	switch {
	case has < oldest || alone && has != oldest:
		return results.Unsupported.Errorf("it needs a card of compute capability %.1f%s, and this one has %d.%d",
			float64(oldest)/10, map[bool]string{false: " or later"}[alone], card.Major, card.Minor)
	case card.CUDAVersion > 0 && card.CUDAVersion < 1000*major+10*minor:
		return results.Unsupported.Errorf("it needs a driver for CUDA %d.%d or later, and this one is for %d.%d",
			major, minor, card.CUDAVersion/1000, card.CUDAVersion%1000/10)
	}
	return nil
}
