//go:build linux

package cuda

// #include <stdlib.h>
// #include "batch.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/flipwatt/flipwatt/results"
)

var blasTypes = map[string]C.int{
	"fp32": C.FW_FP32, "fp16": C.FW_FP16, "bf16": C.FW_BF16, "fp8": C.FW_FP8, "int8": C.FW_INT8,
}

// A blas is cuBLAS on one context. Its state and plans are in C memory, where steps point to them.
type blas struct {
	library blasLibrary
	state   *C.fw_blas
	plans   map[[4]C.int]*C.fw_plan // by shape and type
}

func openBLAS(card Properties) (b *blas, err error) {
	b = &blas{state: (*C.fw_blas)(C.calloc(1, C.sizeof_fw_blas)), plans: map[[4]C.int]*C.fw_plan{}}
	b.library, err = findBLAS(card, func(l blasLibrary) error {
		C.fw_close_blas(b.state)
		b.state.library = l.handle
		return check(C.fw_open_blas(b.state), "starting cuBLAS "+l.String())
	})
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *blas) close() C.int {
	if b == nil {
		return 0
	}
	for _, plan := range b.plans {
		C.fw_free_plan(b.state, plan)
	}
	defer C.free(unsafe.Pointer(b.state))
	return C.fw_close_blas(b.state)
}

// CuBLASVersion is that of the library that does this context's products. It is empty until one is prepared.
func (c *Context) CuBLASVersion() string {
	if c.blas == nil {
		return ""
	}
	return c.blas.library.String()
}

func (c *Context) prepareProduct(out *C.fw_product, s Step, mode Mode) error {
	var args struct {
		C, A, B uint64
		M, N, K uint32
		Alpha   float32
	}
	packed, _, err := packArgs(s)
	if err != nil {
		return err
	}
	kind, typeName, _ := strings.Cut(s.Entry, "_")
	dataType, known := blasTypes[typeName]
	if _, err := binary.Decode(packed, binary.NativeEndian, &args); err != nil || !known || kind != "linear" && mode == Graphed {
		return s.faultf("cuBLAS has no such product, or not with these arguments or in a graph")
	}
	if c.blas == nil {
		if c.blas, err = openBLAS(c.properties); err != nil {
			return err
		}
	}
	*out = C.fw_product{
		blas: c.blas.state, c: C.address(args.C), a: C.address(args.A), b: C.address(args.B),
		m: C.int(args.M), n: C.int(args.N), k: C.int(args.K), _type: dataType, alpha: C.float(args.Alpha),
	}
	if kind == "linear" {
		out.plan, err = c.blas.plan(out, fmt.Sprintf("planning a product with %d × %d weights of %s", args.N, args.K, typeName))
	}
	return err
}

func (b *blas) plan(p *C.fw_product, doing string) (*C.fw_plan, error) {
	key := [4]C.int{p.m, p.n, p.k, p._type}
	if b.plans[key] == nil {
		plan := (*C.fw_plan)(C.calloc(1, C.sizeof_fw_plan))
		if err := check(C.fw_make_plan(b.state, plan, p), doing); err != nil {
			C.fw_free_plan(b.state, plan)
			return nil, err
		}
		b.plans[key] = plan
	}
	return b.plans[key], nil
}

// blasFaults explains the statuses of cuBLAS that mean that this machine cannot do the job.
var blasFaults = map[C.int]string{
	1:  "it does not start with this driver and card: put another version of it first in LD_LIBRARY_PATH",
	3:  machineFaults[2],
	8:  blasTypeAdvice,
	15: blasTypeAdvice,
}

const blasTypeAdvice = "it cannot multiply this type on this card: use a wider type, or a newer card and cuBLAS"

func blasError(status C.int, doing string) error {
	if why, ok := blasFaults[status]; ok {
		return results.Unsupported.Errorf("%s: cuBLAS failed with status %d: %s", doing, status, why)
	}
	return fmt.Errorf("%s: cuBLAS failed with status %d; 'flipwatt doctor' tests the driver and the card", doing, status)
}
