//go:build linux && cgo

package driver

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// As in clock.cu.
const (
	mostSMs    = 256
	stampBytes = 16
)

// A mark has the SMs write their stamps to host memory, where they can be read while the queue runs on.
type mark struct {
	gpu.Event
	dev    device
	stamps gpu.Buffer
	stamp  gpu.Batch
}

func (d device) NewMark() (gpu.Mark, error) {
	stamps, err := d.Alloc(gpu.Pinned, mostSMs*stampBytes)
	if err != nil {
		return nil, err
	}
	m := &mark{dev: d, stamps: stamps}
	if err = d.Write(stamps, make([]byte, stamps.Bytes)); err == nil {
		m.stamp, err = d.Prepare(gpu.Queued, gpu.Step{
			Module: "clock", Entry: "clock_stamp", Args: []any{stamps},
			Grid: [3]uint32{uint32(max(1, d.Properties().SMs)), 1, 1}, Block: [3]uint32{1, 1, 1},
		})
	}
	if err != nil {
		return nil, errors.Join(err, d.Free(stamps))
	}
	if m.Event, err = d.NewEvent(true); err != nil {
		return nil, errors.Join(err, m.stamp.Close(), d.Free(stamps))
	}
	return m, nil
}

func (m *mark) Record() error { return cmp.Or(m.stamp.Queue(1), m.Event.Record()) }

func (m *mark) Since(start gpu.Mark) (time.Duration, float64, error) {
	from := start.(*mark)
	took, err := m.Event.Since(from.Event)
	var cycles, nanoseconds float64
	before := from.read()
	for sm, now := range m.read() {
		if was := before[sm]; was.nanoseconds > 0 && now.nanoseconds > was.nanoseconds && now.cycles > was.cycles {
			cycles, nanoseconds = cycles+float64(now.cycles-was.cycles), nanoseconds+float64(now.nanoseconds-was.nanoseconds)
		}
	}
	return took, 1000 * cycles / nanoseconds, err
}

type stamp struct{ nanoseconds, cycles uint64 }

// read leaves out the SMs that got no block of the latest launch, and so still show an earlier one.
func (m *mark) read() (stamps [mostSMs]stamp) {
	const longestLaunch = uint64(time.Millisecond)
	var data [mostSMs * stampBytes]byte
	cuda.Peek(data[:], buffer(m.stamps))
	var latest uint64
	for sm := range stamps {
		own := data[sm*stampBytes:]
		stamps[sm] = stamp{binary.LittleEndian.Uint64(own), binary.LittleEndian.Uint64(own[8:])}
		latest = max(latest, stamps[sm].nanoseconds)
	}
	for sm := range stamps {
		if stamps[sm].nanoseconds+longestLaunch < latest {
			stamps[sm] = stamp{}
		}
	}
	return stamps
}

func (m *mark) Close() error {
	return errors.Join(m.Event.Close(), m.stamp.Close(), m.dev.Free(m.stamps))
}
