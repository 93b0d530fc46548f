package perf

import (
	"cmp"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// A forker is a device that has more than one queue.
type forker interface {
	// Fork returns the same card with a queue of its own, whose work is not ordered against any other
	// queue's. It shares the memory, is for kernels only, and must be closed first. Its events take no time stamps.
	Fork() (gpu.Device, error)
}

// A launchPath gets steps ready on a stream. It returns what submits them, and whether that records
// the stream's event after the last.
type launchPath func(s *stream, steps []gpu.Step) (submit func() error, records bool)

type dispatchTest struct {
	name              string
	path              launchPath
	blocked, fromFile bool
	// longStreams is set for a long graph, and is the number of streams that it takes.
	longStreams int
}

// A burstPlan is a test with the options as they apply to it.
type burstPlan struct {
	dispatchTest
	DispatchOptions
	streams int
}

func (t dispatchTest) plan(opts DispatchOptions) burstPlan {
	p := burstPlan{dispatchTest: t, DispatchOptions: opts, streams: 1}
	// Whether a wait for a stream sleeps is a setting of the whole context, so blocked waits use events.
	p.QueueWait = opts.QueueWait && !t.blocked
	if t.longStreams > 0 {
		p.Burst, p.Count, p.streams = longGraphLaunches, (opts.Count+longGraphThinning-1)/longGraphThinning, t.longStreams
	} else if opts.AnyOrder {
		p.streams = min(anyOrderStreams, opts.Burst)
	}
	return p
}

// steps returns the launches that go to one of the streams.
func (p burstPlan) steps(stream int, marks gpu.Buffer) (steps []gpu.Step) {
	for i := stream; i < p.Burst; i += p.streams {
		var mark gpu.Buffer
		if marks.Bytes > 0 {
			mark = marks.Slice(4*uint64(i), 4)
		}
		step := emptyStep(p.SystemScope, mark)
		if p.fromFile {
			step.Module, step.Image = p.CodeObjectPath, p.codeObject
		}
		steps = append(steps, step)
	}
	return steps
}

// A stream is one queue and the event that marks the end of its share of a burst.
type stream struct {
	rig
	done gpu.Event
}

// A burst is the calls that submit launches and then wait for them. Each is one call into C, which
// costs a few percent of the quickest launch.
type burst []func() error

func (b burst) run() error {
	for _, call := range b {
		if err := call(); err != nil {
			return err
		}
	}
	return nil
}

// newBurst gets a plan ready. Its launches are empty if marks is the zero Buffer.
func (r *rig) newBurst(p burstPlan, marks gpu.Buffer) burst {
	var submits, waits burst
	for i := range p.streams {
		dev := own(r, r.fork)
		s := &stream{rig: rig{dev: dev, err: r.err}}
		r.releases = append(r.releases, s.release)
		s.done = s.event(p.blocked)
		submit, records := p.path(s, p.steps(i, marks))
		if r.err = s.err; r.err != nil {
			return nil
		}
		submits = append(submits, submit)
		if p.QueueWait {
			waits = append(waits, s.dev.Sync)
			continue
		}
		if !records {
			submits = append(submits, s.done.Record)
		}
		waits = append(waits, s.done.Wait)
	}
	return append(submits, waits...)
}

func (r *rig) fork() (gpu.Device, error) {
	if forks, ok := r.dev.(forker); ok {
		return forks.Fork()
	}
	return nil, results.Unsupported.Errorf("this device has no streams")
}

// buildEachTime looks the kernel up and builds its arguments for every launch.
func buildEachTime(s *stream, steps []gpu.Step) (func() error, bool) {
	return func() error {
		for _, step := range steps {
			batch, err := s.dev.Prepare(gpu.Queued, step)
			if err != nil {
				return err
			}
			if err := cmp.Or(batch.Queue(1), batch.Close()); err != nil {
				return err
			}
		}
		return nil
	}, false
}

func prebuilt(s *stream, steps []gpu.Step) (func() error, bool) {
	batch := s.prepare(gpu.Queued, steps...)
	return func() error { return batch.Queue(1) }, false
}

// prebuiltWithEvents follows every launch with a completion event.
func prebuiltWithEvents(s *stream, steps []gpu.Step) (func() error, bool) {
	var calls burst
	for i := range steps {
		if launch, _ := prebuilt(s, steps[i:i+1]); s.err == nil {
			calls = append(calls, launch, s.done.Record)
		}
	}
	return calls.run, true
}

func graph(s *stream, steps []gpu.Step) (func() error, bool) {
	batch := s.prepare(gpu.Graphed, steps...)
	return func() error { return batch.Queue(1) }, false
}
