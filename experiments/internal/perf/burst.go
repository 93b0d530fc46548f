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
type launchPath func(s *stream, steps []gpu.Step) (submit func() error, records bool, err error)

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
func (r *rig) newBurst(p burstPlan, marks gpu.Buffer) (burst, error) {
	var submits, waits burst
	for i := range p.streams {
		s, err := r.newStream(p)
		if err != nil {
			return nil, err
		}
		submit, records, err := p.path(s, p.steps(i, marks))
		if err != nil {
			return nil, err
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
	return append(submits, waits...), nil
}

func (r *rig) newStream(p burstPlan) (s *stream, err error) {
	forks, ok := r.dev.(forker)
	if !ok {
		return nil, results.Unsupported.Errorf("this device has no streams")
	}
	s = &stream{rig: rig{ctx: r.ctx}}
	if s.dev, err = forks.Fork(); err != nil {
		return nil, err
	}
	s.releases = []func() error{s.dev.Close}
	r.releases = append(r.releases, func() (err error) {
		s.release(&err)
		return err
	})
	s.done, err = s.event(p.blocked)
	return s, err
}

// buildEachTime looks the kernel up and builds its arguments for every launch.
func buildEachTime(s *stream, steps []gpu.Step) (func() error, bool, error) {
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
	}, false, nil
}

func prebuilt(s *stream, steps []gpu.Step) (func() error, bool, error) {
	batch, err := s.prepare(gpu.Queued, steps...)
	return func() error { return batch.Queue(1) }, false, err
}

// prebuiltWithEvents follows every launch with a completion event.
func prebuiltWithEvents(s *stream, steps []gpu.Step) (func() error, bool, error) {
	var calls burst
	for i := range steps {
		launch, _, err := prebuilt(s, steps[i:i+1])
		if err != nil {
			return nil, false, err
		}
		calls = append(calls, launch, s.done.Record)
	}
	return calls.run, true, nil
}

func graph(s *stream, steps []gpu.Step) (func() error, bool, error) {
	batch, err := s.prepare(gpu.Graphed, steps...)
	return func() error { return batch.Queue(1) }, false, err
}
