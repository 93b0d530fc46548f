//go:build linux

package cuda

// #include <stdlib.h>
// #include "batch.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

// A Batch is a list of steps with their kernels loaded and their arguments built in C memory.
type Batch struct {
	steps  *C.fw_step
	count  C.size_t
	synced C.int
	graph  C.handle
	stream C.handle // 0 is the default stream
	owned  []unsafe.Pointer
}

// Prepare checks the steps and readies them for launching many times. It launches nothing. What is
// wrong with a user's kernel is results.BadInput; a driver without graphs is results.Unsupported.
func (c *Context) Prepare(mode Mode, steps []Step) (*Batch, error) {
	b := &Batch{count: C.size_t(len(steps))}
	if mode == Synced {
		b.synced = 1
	}
	prepared := allocate[C.fw_step](b, len(steps))
	b.steps = unsafe.SliceData(prepared)
	var err error
	for i := 0; i < len(steps) && err == nil; i++ {
		switch s := steps[i]; {
		case s.Entry == "":
			err = prepareCopy(&prepared[i], s, mode)
		case s.Module == blasModule && s.Image == nil:
			err = c.prepareProduct(&prepared[i].product, s, mode)
		default:
			err = c.prepareLaunch(b, &prepared[i], s)
		}
	}
	if err == nil && mode == Graphed {
		var graph C.handle
		err = check(C.fw_make_graph(&graph, b.steps, b.count), "making a CUDA graph")
		b.graph = graph
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// allocate returns n zeroed values in C memory that lives until b is closed.
func allocate[T any](b *Batch, n int) []T {
	var zero T
	p := C.CBytes(make([]byte, max(n, 1)*int(unsafe.Sizeof(zero))))
	b.owned = append(b.owned, p)
	return unsafe.Slice((*T)(p), n)
}

func prepareCopy(out *C.fw_step, s Step, mode Mode) error {
	if s.Dst.Bytes != s.Src.Bytes {
		return fmt.Errorf("cannot copy %d bytes to a buffer of %d", s.Src.Bytes, s.Dst.Bytes)
	}
	blocks := s.Dst.Space == Pageable || s.Src.Space == Pageable || (s.Dst.Space != OnDevice && s.Src.Space != OnDevice)
	if blocks && mode == Graphed {
		return errors.New("a graph cannot hold a copy of pageable memory, or one within the host")
	}
	out.to, out.dst = C.int(s.Dst.Space), C.address(s.Dst.Addr)
	out.from, out.src = C.int(s.Src.Space), C.address(s.Src.Addr)
	out.bytes = C.size_t(s.Src.Bytes)
	return nil
}

func (c *Context) prepareLaunch(b *Batch, out *C.fw_step, s Step) error {
	function, err := c.function(s)
	if err != nil {
		return err
	}
	packed, offsets, err := packArgs(s)
	if err != nil {
		return err
	}
	checked, err := checkArgs(s, function)
	if err = errors.Join(err, c.checkShape(s, function), c.reserveShared(s, function)); err != nil {
		return err
	}
	out.function, out.shared_bytes = function, C.uint(s.SharedBytes)
	for i := range 3 {
		out.grid[i], out.block[i] = C.uint(s.Grid[i]), C.uint(s.Block[i])
	}
	args := allocate[byte](b, len(packed))
	copy(args, packed)
	if s.Image != nil && !checked {
		out.args, out.args_bytes = unsafe.Pointer(unsafe.SliceData(args)), C.size_t(len(args))
		C.fw_pass_as_block(out)
		return nil
	}
	params := allocate[unsafe.Pointer](b, len(offsets))
	for i, offset := range offsets {
		params[i] = unsafe.Pointer(&args[offset])
	}
	out.params = unsafe.SliceData(params)
	return nil
}

// Queue submits the whole list n times, in one call to C.
func (b *Batch) Queue(n int64) error {
	if b.steps == nil {
		return errors.New("the batch is closed")
	}
	if b.graph != 0 {
		return check(C.fw_queue_graph(b.graph, C.int64_t(n), b.stream), "launching a CUDA graph")
	}
	return check(C.fw_queue(b.steps, b.count, C.int64_t(n), b.synced, b.stream), "giving work to the GPU")
}

// QueueBetween records start, submits the list n times and records end. Unless the batch is a graph,
// no Go code runs in between.
func (b *Batch) QueueBetween(start, end *Event, n int64) error {
	if b.steps == nil || b.graph != 0 {
		return errors.Join(start.Record(), b.Queue(n), end.Record())
	}
	return check(C.fw_queue_between(start.handle, end.handle, b.steps, b.count, C.int64_t(n), b.synced, b.stream), "giving work to the GPU")
}

// Close frees the batch; work that it has queued still completes. A second Close does nothing.
func (b *Batch) Close() error {
	var code C.int
	if b.graph != 0 {
		code = C.fw_cuGraphExecDestroy(b.graph)
	}
	for _, p := range b.owned {
		C.free(p)
	}
	*b = Batch{}
	return check(code, "destroying a CUDA graph")
}
