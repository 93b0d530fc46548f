package bench

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// An upload is a tensor and its place on the card. holds says that reading it takes as much memory as it has.
type upload struct {
	dst   gpu.Buffer
	data  tensor.Tensor
	holds bool
}

const (
	chunkBytes = 4 << 20
	// mostReaders transform tensors faster than the card takes them.
	mostReaders = 16
)

// upload reads and transforms tensors side by side, while this goroutine, which the card belongs to, sends them.
func (b *Bench) upload(all []upload) (err error) {
	type chunk struct {
		dst  gpu.Buffer
		data []byte
	}
	readers := min(mostReaders, runtime.GOMAXPROCS(0))
	var done, total uint64
	for _, u := range all {
		if total += u.data.Bytes; u.holds {
			readers = min(readers, 2)
		}
	}
	slices.SortStableFunc(all, func(u, v upload) int { return cmp.Compare(v.data.Bytes, u.data.Bytes) }) // so that all end together
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	full, spare := make(chan chunk), make(chan []byte, readers+1)
	for range cap(spare) {
		spare <- nil
	}
	go func() {
		defer close(full)
		for _, u := range all {
			group.Go(func() (err error) {
				read := u.data.Open(ctx)
				for offset := uint64(0); offset < u.data.Bytes && err == nil; offset += chunkBytes {
					data := tensor.Resized(<-spare, min(chunkBytes, u.data.Bytes-offset))
					err = read(data, offset)
					full <- chunk{u.dst.Slice(offset, uint64(len(data))), data}
				}
				return cmp.Or(err, ctx.Err())
			})
		}
		_ = group.Wait() // which gives the same again below
	}()
	for c := range full {
		if b.Report != nil {
			b.Report(fmt.Sprintf("loading %s of weights, %d%%", humanize.IBytes(total), 20*done/total*5))
		}
		if done += c.dst.Bytes; err == nil {
			err = cmp.Or(b.dev.Write(c.dst, c.data), b.tick())
		}
		if spare <- c.data; err != nil {
			cancel()
		}
	}
	return cmp.Or(err, group.Wait())
}

// paddedShape gives a tensor's matrices as they are on the card.
func paddedShape(t tensor.Tensor) (rows, columns uint64) {
	up := func(n uint64) uint64 {
		return (n + workload.SideMultiple - 1) / workload.SideMultiple * workload.SideMultiple
	}
	return up(t.Shape[len(t.Shape)-2]), up(t.Columns())
}

// padded fills each matrix up to that shape with zeros.
func padded(t tensor.Tensor) tensor.Tensor {
	stack := weights.Stack(t)
	rows, columns := paddedShape(t)
	if stack*rows*columns == t.Count {
		return t
	}
	ownRows, ownBytes, rowBytes := t.Shape[len(t.Shape)-2], t.Type.BytesFor(t.Columns()), t.Type.BytesFor(columns)
	return tensor.New(t.Name, t.Type, stack*rows*rowBytes, func(ctx context.Context) tensor.Reader {
		read := t.Open(ctx)
		return func(p []byte, offset uint64) (err error) {
			for clear(p); len(p) > 0 && err == nil; {
				row, at := offset/rowBytes, offset%rowBytes
				n := min(uint64(len(p)), rowBytes-at)
				if row%rows < ownRows && at < ownBytes {
					err = read(p[:min(n, ownBytes-at)], (row/rows*ownRows+row%rows)*ownBytes+at)
				}
				p, offset = p[n:], offset+n
			}
			return err
		}
	})
}
