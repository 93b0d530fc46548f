//go:build linux

package cuda

// #include "api.h"
import "C"

const eventDisableTiming = 2

// A Stream is a further queue of kernels on a context. Its work is not ordered against any other queue's.
type Stream struct {
	context *Context
	handle  C.handle
}

// NewStream makes a stream, which must be closed before its context.
func (c *Context) NewStream() (*Stream, error) {
	var handle C.handle
	if err := check(C.fw_cuStreamCreate(&handle, C.STREAM_NON_BLOCKING), "creating a stream"); err != nil {
		return nil, err
	}
	return &Stream{c, handle}, nil
}

// Prepare is Context.Prepare for a batch that goes to this stream.
func (s *Stream) Prepare(mode Mode, steps []Step) (*Batch, error) {
	b, err := s.context.Prepare(mode, steps)
	if err == nil {
		b.stream = s.handle
	}
	return b, err
}

// NewEvent is Context.NewEvent for this stream. The event only marks completion, which is quicker
// than taking the time, so its Since fails.
func (s *Stream) NewEvent(blocking bool) (*Event, error) {
	return newEvent(blocking, eventDisableTiming, s.handle)
}

// Sync waits for this stream's work.
func (s *Stream) Sync() error {
	return check(C.fw_cuStreamSynchronize(s.handle), "waiting for a stream")
}

// Close destroys the stream; work that it holds still completes.
func (s *Stream) Close() error {
	return check(C.fw_cuStreamDestroy_v2(s.handle), "destroying a stream")
}
