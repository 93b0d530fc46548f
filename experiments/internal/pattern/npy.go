package pattern

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// npyType matches the types whose elements are numbers. V is how NumPy stores ones that it does not
// know, such as bfloat16.
var npyType = regexp.MustCompile(`^'([<>|=])([biufV][1248]|c8|c16)'$`)

var npyOrders = map[byte]order{'b': unsigned, 'u': unsigned, 'V': unsigned, 'i': twosComplement, 'f': signMagnitude, 'c': signMagnitude}

func npyLayout(r io.ReadSeeker) (layout, error) {
	header, err := npyHeader(r)
	if err != nil {
		return layout{}, fmt.Errorf("not a whole .npy file (%w): write it with numpy.save, or rename it to use its raw bytes", err)
	}
	parts := npyType.FindStringSubmatch(header.Descr.Type)
	switch {
	case strings.Contains(header.Descr.Type, "|O"):
		return layout{}, errors.New("the array has dtype object, so the file holds pickles: save a numeric array, such as numpy.stack(a).astype('float32')")
	case parts == nil:
		return layout{}, fmt.Errorf("the array has dtype %s: save plain numbers of 1, 2, 4 or 8 bytes", header.Descr.Type)
	case parts[1] == ">":
		return layout{}, fmt.Errorf("the array is big-endian and GPUs are not: save a.astype('<%s')", parts[2])
	}
	itemBytes, _ := strconv.ParseUint(parts[2][1:], 10, 8)
	l := layout{kind: ".npy", bytes: itemBytes, dtype: dtype{uint32(itemBytes), npyOrders[parts[2][0]]}}
	if parts[2][0] == 'c' {
		l.dtype.bytes /= 2
	}
	for _, length := range header.Descr.Shape {
		var overflow uint64
		if overflow, l.bytes = bits.Mul64(l.bytes, uint64(length)); overflow != 0 || length < 0 {
			return layout{}, fmt.Errorf("the header gives the impossible shape %v: save the array again", header.Descr.Shape)
		}
	}
	offset, err := r.Seek(0, io.SeekCurrent)
	l.offset = uint64(offset)
	return l, err
}

func npyHeader(r io.Reader) (header npy.Header, err error) {
	defer func() {
		if recover() != nil { // npyio slices past the end of a damaged header
			err = errors.New("its header is cut short or damaged")
		}
	}()
	reader, err := npy.NewReader(io.LimitReader(r, maxHeaderBytes))
	if err != nil {
		return header, err
	}
	return reader.Header, nil
}
