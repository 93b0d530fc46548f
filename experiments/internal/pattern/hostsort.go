package pattern

import (
	"context"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// sorted counts elements of up to 16 bits, and holds wider ones in memory twice over.
func sorted(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
	start := sortByCounting
	switch t.Type.Bits {
	case 32:
		start = sortInMemory[uint32]
	case 64:
		start = sortInMemory[uint64]
	}
	flips, top := rankFlips(t.Type), t.Type.Bits-1
	ranks := t.Map(t.Type, func(code uint64) uint64 { return code ^ flips[code>>top] })
	ordered := t.Derive(t.Type, 1, func(ctx context.Context) (tensor.Codes, error) { return start(ctx, ranks) })
	ordered = ordered.Map(t.Type, func(rank uint64) uint64 { return rank ^ flips[(rank^flips[0])>>top] })
	return ordered, needLoose(t, t.Type.Bits > 16)
}

func sortByCounting(ctx context.Context, ranks tensor.Tensor) (tensor.Codes, error) {
	ends := make([]uint64, 1<<ranks.Type.Bits)
	err := ranks.Scan(ctx, func(codes []uint64, _ uint64) {
		for _, rank := range codes {
			ends[rank]++
		}
	})
	for rank := 1; rank < len(ends); rank++ {
		ends[rank] += ends[rank-1]
	}
	return func(dst []uint64, first uint64) error {
		rank, _ := slices.BinarySearch(ends, first+1)
		for i := range dst {
			for ends[rank] <= first+uint64(i) {
				rank++
			}
			dst[i] = uint64(rank)
		}
		return nil
	}, err
}

// sortInMemory orders by one byte after another, from the lowest.
func sortInMemory[T uint32 | uint64](ctx context.Context, ranks tensor.Tensor) (tensor.Codes, error) {
	if err := ranks.CheckRoom(2 * ranks.Bytes); err != nil {
		return nil, err
	}
	held, spare := make([]T, ranks.Count), make([]T, ranks.Count)
	err := ranks.Scan(ctx, func(codes []uint64, first uint64) {
		for i, rank := range codes {
			held[first+uint64(i)] = T(rank)
		}
	})
	for shift := uint32(0); shift < ranks.Type.Bits && err == nil; shift += 8 {
		var next [257]int
		for _, rank := range held {
			next[int(byte(rank>>shift))+1]++
		}
		for digit := range 256 {
			next[digit+1] += next[digit]
		}
		for _, rank := range held {
			digit := byte(rank >> shift)
			spare[next[digit]] = rank
			next[digit]++
		}
		held, spare, err = spare, held, ctx.Err()
	}
	return func(dst []uint64, first uint64) error {
		for i := range dst {
			dst[i] = uint64(held[first+uint64(i)])
		}
		return nil
	}, err
}
