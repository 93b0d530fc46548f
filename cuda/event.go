//go:build linux

package cuda

/*
#include "api.h"

typedef struct { int code; float ms; } interval;

static interval elapsed(handle start, handle end) {
  interval i = {0, 0};
  i.code = fw_cuEventElapsedTime(&i.ms, start, end);
  return i;
}
*/
import "C"

import (
	"math"
	"time"
)

const eventBlockingSync = 1

// An Event marks a point in the queue and takes the card's time there.
type Event struct{ handle, stream C.handle }

// NewEvent makes an event whose Wait sleeps if blocking is set, and spins otherwise.
func (c *Context) NewEvent(blocking bool) (*Event, error) { return newEvent(blocking, 0, 0) }

func newEvent(blocking bool, flags C.uint, stream C.handle) (*Event, error) {
	if blocking {
		flags |= eventBlockingSync
	}
	e := &Event{stream: stream}
	if err := check(C.fw_cuEventCreate(&e.handle, flags), "creating an event"); err != nil {
		return nil, err
	}
	return e, nil
}

// Record puts the event at the end of the queue.
func (e *Event) Record() error {
	return check(C.fw_cuEventRecord(e.handle, e.stream), "recording an event")
}

// Wait returns when the card has reached the event.
func (e *Event) Wait() error {
	return check(C.fw_cuEventSynchronize(e.handle), "waiting for the GPU")
}

// Since is the card's time from start to e. Both must have completed.
func (e *Event) Since(start *Event) (time.Duration, error) {
	i := C.elapsed(start.handle, e.handle)
	return time.Duration(math.Round(float64(i.ms) * float64(time.Millisecond))), check(i.code, "timing events")
}

// Close destroys the event. A second Close does nothing.
func (e *Event) Close() error {
	handle := e.handle
	if handle == 0 {
		return nil
	}
	e.handle = 0
	return check(C.fw_cuEventDestroy_v2(handle), "destroying an event")
}
