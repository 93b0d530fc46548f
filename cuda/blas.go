//go:build linux

package cuda

// #include "batch.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/flipwatt/flipwatt/results"
)

var loadBLAS = sync.OnceValue(func() error {
	if _, err := deviceCount(); err != nil {
		return err
	}
	if reason := C.fw_load_blas(); reason != nil {
		return results.Unsupported.Errorf("it needs cuBLAS, which was not found (%s): add the folder that holds "+
			"libcublas.so.11 or later, but not later than the driver's CUDA, to LD_LIBRARY_PATH. It is lib64 in a CUDA "+
			"toolkit, and under site-packages/nvidia where PyTorch is installed", C.GoString(reason))
	}
	return nil
})

func (c *Context) prepareProduct(out *C.fw_step, s Step, mode Mode) error {
	var args struct {
		C, A, B uint64
		N       uint32
		Alpha   float32
	}
	packed, _, err := packArgs(s)
	if err != nil {
		return err
	}
	dataType, known := blasEntries[s.Entry]
	if _, err := binary.Decode(packed, binary.NativeEndian, &args); err != nil || !known || mode == Graphed {
		return s.faultf("cuBLAS has no such product, or not with these arguments or in a graph")
	}
	if err := loadBLAS(); err != nil {
		return err
	}
	if c.blas == 0 {
		var blas C.handle
		if err := check(C.fw_open_blas(&blas), "starting cuBLAS"); err != nil {
			return err
		}
		c.blas = blas
	}
	out.product = C.fw_product{
		blas: c.blas, c: C.address(args.C), a: C.address(args.A), b: C.address(args.B),
		n: C.int(args.N), _type: C.int(dataType), alpha: C.float(args.Alpha),
	}
	return nil
}

// blasFaults explains the statuses of cuBLAS that mean that this machine cannot do the job.
var blasFaults = map[C.int]string{
	1:  "it does not start with this driver and card: put another version of it first in LD_LIBRARY_PATH",
	3:  machineFaults[2],
	8:  blasTypeAdvice,
	15: blasTypeAdvice,
}

const blasTypeAdvice = "it cannot multiply this type on this card: use gemm-fp32, or a newer card"

func blasError(status C.int, doing string) error {
	if why, ok := blasFaults[status]; ok {
		return results.Unsupported.Errorf("%s: cuBLAS failed with status %d: %s", doing, status, why)
	}
	return fmt.Errorf("%s: cuBLAS failed with status %d; 'flipwatt doctor' tests the driver and the card", doing, status)
}
