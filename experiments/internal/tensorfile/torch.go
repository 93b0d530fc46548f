package tensorfile

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A torchType takes so many bytes for each of PyTorch's elements, which may be two of ours.
type torchType struct {
	element *tensor.Type
	bytes   uint64
}

// torchTypes holds the classes of storage, and the dtypes of tensors whose storage is untyped.
var torchTypes = map[string]torchType{
	"DoubleStorage": {tensor.FP64, 8}, "FloatStorage": {tensor.FP32, 4}, "HalfStorage": {tensor.FP16, 2},
	"BFloat16Storage": {tensor.BF16, 2}, "LongStorage": {tensor.Int64, 8}, "IntStorage": {tensor.Int32, 4},
	"ShortStorage": {tensor.Int16, 2}, "CharStorage": {tensor.Int8, 1}, "ByteStorage": {tensor.Uint8, 1},
	"BoolStorage": {tensor.Bool, 1}, "ComplexFloatStorage": {tensor.FP32, 8}, "ComplexDoubleStorage": {tensor.FP64, 16},
	"QInt8Storage": {tensor.Int8, 1}, "QUInt8Storage": {tensor.Uint8, 1}, "QInt32Storage": {tensor.Int32, 4},
	"UntypedStorage": {tensor.Uint8, 1},

	"uint16": {tensor.Uint16, 2}, "uint32": {tensor.Uint32, 4}, "uint64": {tensor.Uint64, 8},
	"float8_e4m3fn": {tensor.FP8, 1}, "float8_e5m2": {tensor.E5M2, 1}, "float8_e4m3fnuz": {tensor.E4M3FNUZ, 1},
	"float8_e5m2fnuz": {tensor.E5M2FNUZ, 1}, "float8_e8m0fnu": {tensor.NewOpaque("F8_E8M0", 8), 1},
	"float4_e2m1fn_x2": {tensor.FP4, 1}, "complex32": {tensor.FP16, 4},
}

// torchWrappers are attributes of a pickled module that its state_dict leaves out of the names.
var torchWrappers = []string{"_modules", "_parameters", "_buffers"}

func isTorchPickle(m member) bool {
	return path.Base(m.Name) == "data.pkl" && strings.Count(m.Name, "/") <= 1
}

// A checkpoint is an archive that torch.save wrote: a pickle, and a member for each storage that it refers to.
type checkpoint struct {
	folder  string
	members map[string]member
	visited map[*node]bool
	entries []entry
}

// readTorch finds every tensor in the pickle, however it is nested, and names it by the keys that lead to it.
func readTorch(f *stableFile) ([]entry, error) {
	members, err := zipMembers(f)
	first := slices.IndexFunc(members, isTorchPickle)
	if first < 0 {
		return nil, cmp.Or(err, errors.New("it has no data.pkl"))
	}
	c := checkpoint{folder: path.Dir(members[first].Name), members: map[string]member{}, visited: map[*node]bool{}}
	for _, m := range members {
		c.members[m.Name] = m
	}
	if order, _ := c.readMember("byteorder"); string(order) == "big" {
		return nil, errors.New("it is big-endian and GPUs are not; load it, and save it on a little-endian host")
	}
	pickle, err := c.readMember("data.pkl")
	if err != nil {
		return nil, err
	}
	root, err := unpickle(pickle)
	if err == nil {
		err = c.visit(root, "", 0)
	}
	if len(c.entries) == 1 && c.entries[0].Name == "" {
		c.entries[0].Name = stem(f.path)
	}
	return c.entries, err
}

func (c *checkpoint) member(name string) (member, error) {
	m, ok := c.members[path.Join(c.folder, name)]
	if !ok {
		return m, fmt.Errorf("it lacks its member %q; %s", name, fetchAgain)
	}
	return m, nil
}

func (c *checkpoint) readMember(name string) ([]byte, error) {
	m, err := c.member(name)
	if err != nil {
		return nil, err
	}
	if m.UncompressedSize64 > maxHeaderBytes {
		return nil, errLongHeader
	}
	r, err := m.stream(context.Background())
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// maxNameBytes bounds the memory that the names of nested tensors take.
const maxNameBytes = 1 << 10

func (c *checkpoint) visit(value any, name string, depth int) error {
	n, ok := value.(*node)
	switch {
	case !ok:
		return nil
	case depth > 4*maxDepth: // a module takes several levels
		return errTooDeep
	case len(c.entries) > maxTensors:
		return errTooManyTensors
	case isTensor(n):
		return c.add(name, n)
	case c.visited[n]:
		return nil
	}
	c.visited[n] = true
	var err error
	child := func(value any, key string) {
		if _, nested := value.(*node); !nested || err != nil {
			return
		}
		if key = key[:min(len(key), maxNameBytes-min(len(name), maxNameBytes))]; name != "" && key != "" {
			key = "." + key
		}
		err = c.visit(value, name+key, depth+1)
	}
	for i := 0; i < len(n.pairs); i += 2 {
		child(n.pairs[i+1], keyText(n.pairs[i]))
	}
	for i, item := range n.items {
		child(item, strconv.Itoa(i))
	}
	// What wraps a tensor, such as a Parameter, adds nothing to its name.
	if arguments, ok := n.arguments.(*node); ok && !c.visited[arguments] {
		c.visited[arguments] = true
		if maker, _ := n.maker.(global); maker == "torch._tensor._rebuild_from_type_v2" && len(arguments.items) > 2 {
			child(&node{maker: arguments.items[0], arguments: arguments.items[2]}, "")
		} else {
			for _, argument := range arguments.items {
				child(argument, "")
			}
		}
	}
	child(n.state, "")
	return err
}

func keyText(key any) string {
	if number, ok := key.(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	if text, _ := key.(string); !slices.Contains(torchWrappers, text) {
		return text
	}
	return ""
}

func isTensor(n *node) bool {
	maker, _ := n.maker.(global)
	return strings.HasPrefix(string(maker), "torch._utils._rebuild_tensor") || maker == "torch._utils._rebuild_qtensor"
}

// itemsOf returns the items of a tuple, or none.
func itemsOf(value any) []any {
	if n, ok := value.(*node); ok {
		return n.items
	}
	return nil
}

// add takes a call with the arguments storage, offset, lengths and strides. The storage's id is the word "storage",
// its class, its key and more. _rebuild_tensor_v3 has the dtype as its seventh argument.
func (c *checkpoint) add(name string, call *node) error {
	arguments := itemsOf(call.arguments)
	if len(arguments) < 4 {
		return errPickle
	}
	storage, _ := arguments[0].(persistent)
	id := itemsOf(storage.id)
	if len(id) < 3 {
		return errPickle
	}
	class, _ := id[1].(global)
	if call.maker == global("torch._utils._rebuild_tensor_v3") && len(arguments) > 6 {
		class, _ = arguments[6].(global)
	}
	kind, known := torchTypes[strings.TrimPrefix(path.Ext(string(class)), ".")]
	if !known {
		return fmt.Errorf("tensor %q has the type %q, which flipwatt does not know", name, class)
	}
	key, _ := id[2].(string)
	m, err := c.member("data/" + key)
	if err != nil {
		return err
	}
	v, err := newView(kind.bytes, arguments[1], itemsOf(arguments[2]), itemsOf(arguments[3]))
	if err != nil {
		return err
	}
	open, verify := m.section(0), m.verify
	if m.Method == zip.Store {
		// Views of one storage are read out of order, and need not each read all of it.
		open, err = m.packed()
		verify = nil
	}
	t := tensor.New(name, kind.element, v.bytes(), v.over(open))
	if kind.element != tensor.FP4 {
		t.Original.Elements = t.Bytes / kind.bytes
	}
	c.entries = append(c.entries, entry{Tensor: t, place: fmt.Sprintln(m.archive.path, key, kind, v), verify: verify})
	return cmp.Or(err, within(name, v.start, v.span, m.UncompressedSize64))
}
