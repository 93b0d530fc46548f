package tensorfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	npyMagic = "\x93NUMPY"
	// NumPy itself refuses headers of over 10,000 bytes unless it is told otherwise.
	maxNPYHeaderBytes = 1 << 20
)

var (
	errNPYHeader = errors.New("its header is not one that numpy.save writes; " + fetchAgain)
	errObjects   = errors.New("the array has dtype object, so the file holds pickles; " +
		"save a numeric array, such as numpy.stack(a).astype('float32')")
)

func readNPY(f *stableFile) ([]entry, error) {
	var end uint64
	t, err := readArray(stem(f.path), f.stream(), f.size(), func(start, bytes uint64) opener {
		end = start + bytes
		return f.section(start, bytes)
	})
	next := make([]byte, len(npyMagic))
	if err == nil && end+uint64(len(next)) <= f.size() {
		_, err = f.ReadAt(next, int64(end))
	}
	e := entry{Tensor: t}
	if string(next) == npyMagic {
		e.omissions = []string{"only the first of the arrays that were saved to this file: numpy.savez keeps several"}
	}
	return []entry{e}, err
}

// readArray reads the header of an .npy file of that size from r. The elements stay in the order stored, be it C's
// or Fortran's, but big-endian ones are turned round, as they must be for a GPU.
func readArray(name string, r io.Reader, size uint64, section func(start, bytes uint64) opener) (tensor.Tensor, error) {
	header, start, err := readNPYHeader(r)
	if err != nil {
		return tensor.Tensor{}, err
	}
	item, err := npyItemOf(header["descr"])
	if err != nil {
		return tensor.Tensor{}, err
	}
	shape, bytes, err := npyShape(item.bytes, header["shape"])
	if err == nil {
		err = within(name, start, bytes, size)
	}
	t := tensor.New(name, item.element, bytes, section(start, bytes))
	t.Original.Elements = bytes / max(1, item.bytes)
	if t.Count == t.Original.Elements {
		if t.Shape = shape; header["fortran_order"] == true {
			slices.Reverse(shape)
			t.Transposed = len(shape) == 2
		}
	}
	if item.bigEndian {
		t = swapped(t)
	}
	return t, err
}

func swapped(t tensor.Tensor) tensor.Tensor {
	return t.Map(t.Type, func(code uint64) uint64 { return bits.ReverseBytes64(code) >> (64 - t.Type.Bits) })
}

func readNPYHeader(r io.Reader) (header map[string]any, bytes uint64, err error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil {
		return nil, 0, err
	}
	switch version := start[len(npyMagic)]; {
	case string(start[:len(npyMagic)]) != npyMagic:
		return nil, 0, errNPYHeader
	case version == 1:
		bytes = 10
	case version == 2 || version == 3:
		bytes = 12
	default:
		return nil, 0, fmt.Errorf("it has format version %d, and flipwatt knows 1 to 3", version)
	}
	if _, err := io.ReadFull(r, start[10:bytes]); err != nil {
		return nil, 0, err
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxNPYHeaderBytes {
		return nil, 0, fmt.Errorf("its header is longer than the limit of %d MiB", maxNPYHeaderBytes>>20)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, 0, err
	}
	header, err = parseLiteral(string(text))
	return header, bytes + uint64(length), err
}

// npyShape also gives the bytes that an array of that shape takes.
func npyShape(itemBytes uint64, literal any) (shape []uint64, bytes uint64, err error) {
	if length, single := literal.(json.Number); single {
		literal = []any{length}
	}
	lengths, ok := literal.([]any)
	for _, length := range lengths {
		digits, _ := length.(json.Number)
		n, err := strconv.ParseUint(string(digits), 10, 64)
		shape, ok = append(shape, n), ok && err == nil
	}
	if !ok {
		return nil, 0, errNPYHeader
	}
	bytes, err = product(append([]uint64{itemBytes}, shape...)...)
	return shape, bytes, err
}

// An npyItem is what NumPy calls an element. A complex number is two of ours, and a record any number.
type npyItem struct {
	element   *tensor.Type
	bytes     uint64
	bigEndian bool
}

var (
	npyDescr = regexp.MustCompile(`^([<>|=]?)([A-Za-z?]\w*?)(\d{0,9})(\[\w+\])?$`)

	npyTypes = map[string]*tensor.Type{
		"b1": tensor.Bool, "i1": tensor.Int8, "i2": tensor.Int16, "i4": tensor.Int32, "i8": tensor.Int64,
		"u1": tensor.Uint8, "u2": tensor.Uint16, "u4": tensor.Uint32, "u8": tensor.Uint64,
		"f1": tensor.E5M2, "f2": tensor.FP16, "f4": tensor.FP32, "f8": tensor.FP64,
		"c8": tensor.FP32, "c16": tensor.FP64, "m8": tensor.Int64, "M8": tensor.Int64,
	}
	// npyAliases are spellings that numpy.dtype takes and other programs write.
	npyAliases = map[string]string{
		"?": "b1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4", "q": "i8", "Q": "u8",
		"e": "f2", "f": "f4", "d": "f8", "F": "c8", "D": "c16", "bool": "b1",
		"int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "uint8": "u1", "uint16": "u2", "uint32": "u4",
		"uint64": "u8", "float16": "f2", "float32": "f4", "float64": "f8", "complex64": "c8", "complex128": "c16",
	}
	npyRecords = tensor.NewOpaque("records", 8)
)

func npyItemOf(descr any) (npyItem, error) {
	if fields, ok := descr.([]any); ok {
		return npyRecord(fields)
	}
	text, _ := descr.(string)
	parts := npyDescr.FindStringSubmatch(text)
	if parts == nil {
		return npyItem{}, errNPYHeader
	}
	kind, digits := parts[2], parts[3]
	if alias, ok := npyAliases[kind+digits]; ok {
		kind, digits = alias[:1], alias[1:]
	}
	bytes, err := strconv.ParseUint(digits, 10, 64)
	item := npyItem{npyTypes[kind+digits], bytes, parts[1] == ">"}
	switch {
	case kind == "O":
		return item, errObjects
	case item.element != nil:
	case err != nil || len(kind) > 1 || !strings.ContainsAny(kind, "USaVfc"):
		return item, fmt.Errorf("the array has dtype %q, which flipwatt does not know; save plain numbers", text)
	case kind == "U":
		item.element, item.bytes = tensor.NewOpaque("text", 32), 4*bytes
	case kind == "V" && (bytes == 2 || bytes == 4 || bytes == 8):
		// This is how NumPy stores types that it does not know, such as bfloat16.
		item.element = tensor.NewOpaque("NumPy's "+kind+digits, 8*uint32(bytes))
	default:
		item.element = tensor.NewOpaque("NumPy's "+kind+digits, 8)
	}
	return item, nil
}

// npyRecord adds up fields of the form (name, descr) or (name, descr, shape).
func npyRecord(fields []any) (npyItem, error) {
	record := npyItem{element: npyRecords}
	for _, field := range fields {
		parts, _ := field.([]any)
		if len(parts) < 2 {
			return record, errNPYHeader
		}
		item, err := npyItemOf(parts[1])
		if err == nil && len(parts) > 2 {
			_, item.bytes, err = npyShape(item.bytes, parts[2])
		}
		if err == nil {
			record.bytes, err = product(record.bytes + item.bytes)
		}
		if err != nil {
			return record, err
		}
	}
	return record, nil
}
