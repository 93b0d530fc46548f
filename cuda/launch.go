//go:build linux

package cuda

// #include "api.h"
import "C"

import "encoding/binary"

// Values of CUfunction_attribute.
const (
	funcMaxThreads         = 0
	funcStaticSharedBytes  = 1
	funcDynamicSharedBytes = 8
)

// packArgs lays the arguments out as the kernel sees them, each aligned to its size.
func packArgs(s Step) (packed []byte, offsets []int, err error) {
	for i, arg := range s.Args {
		switch arg.(type) {
		case uint32, int32, uint64, int64, float32, float64:
		default:
			return nil, nil, s.faultf("argument %d is a %T, which cannot be passed", i+1, arg)
		}
		packed = append(packed, make([]byte, len(packed)%binary.Size(arg))...)
		offsets = append(offsets, len(packed))
		if packed, err = binary.Append(packed, binary.NativeEndian, arg); err != nil {
			return nil, nil, err
		}
	}
	return packed, offsets, nil
}

// checkArgs compares the arguments with the kernel's parameters, if the driver can tell them (CUDA 12.4 on).
func checkArgs(s Step, function C.handle) (checked bool, err error) {
	var sizes []int
	for {
		var offset, bytes C.size_t
		code := C.fw_cuFuncGetParamInfo(function, C.size_t(len(sizes)), &offset, &bytes)
		if code == codeInvalidValue {
			break
		}
		if code != 0 {
			return false, nil
		}
		sizes = append(sizes, int(bytes))
	}
	if len(sizes) != len(s.Args) {
		return true, s.faultf("it takes %d arguments (of %v bytes), but %d are given", len(sizes), sizes, len(s.Args))
	}
	for i, arg := range s.Args {
		if got := binary.Size(arg); got != sizes[i] {
			return true, s.faultf("argument %d must have %d bytes, but has %d (a buffer has 8)", i+1, sizes[i], got)
		}
	}
	return true, nil
}

// checkShape compares the grid and the block with the limits of the card and the kernel.
func (c *Context) checkShape(s Step, function C.handle) error {
	threads := 1
	for i, axis := range "xyz" {
		if most := attribute(c.device, attrMaxGridX+i); s.Grid[i] == 0 || int(s.Grid[i]) > most {
			return s.faultf("the grid's %c is %d, but must be from 1 to %d", axis, s.Grid[i], most)
		}
		if most := attribute(c.device, attrMaxBlockX+i); s.Block[i] == 0 || int(s.Block[i]) > most {
			return s.faultf("the block's %c is %d, but must be from 1 to %d", axis, s.Block[i], most)
		}
		threads *= int(s.Block[i])
	}
	most, err := functionAttribute(function, funcMaxThreads)
	if err == nil && threads > most {
		return s.faultf("the block has %d threads, but this kernel allows at most %d", threads, most)
	}
	return err
}

// reserveShared checks the dynamic shared memory, and opts in to more than the default where that is needed.
func (c *Context) reserveShared(s Step, function C.handle) error {
	if s.SharedBytes == 0 {
		return nil
	}
	static, err := functionAttribute(function, funcStaticSharedBytes)
	if err != nil {
		return err
	}
	most := max(attribute(c.device, attrSharedBytes), attribute(c.device, attrSharedBytesMax)) - static
	if int(s.SharedBytes) > most {
		return s.faultf("%d bytes of shared memory are asked for, but this card leaves it at most %d", s.SharedBytes, most)
	}
	allowed, err := functionAttribute(function, funcDynamicSharedBytes)
	if err != nil || int(s.SharedBytes) <= allowed {
		return err
	}
	return check(C.fw_cuFuncSetAttribute(function, funcDynamicSharedBytes, C.int(s.SharedBytes)), "reserving shared memory")
}

func functionAttribute(function C.handle, which C.int) (int, error) {
	var value C.int
	code := C.fw_cuFuncGetAttribute(&value, which, function)
	return int(value), check(code, "asking for a kernel's limits")
}
