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

// torchWrappers are attributes of a module or a DTensor that a state_dict leaves out of the names.
var torchWrappers = []string{"_modules", "_parameters", "_buffers", "_local_tensor"}

func isTorchPickle(m member) bool {
	return path.Base(m.Name) == "data.pkl" && strings.Count(m.Name, "/") <= 1
}

func torchTypeOf(class any) torchType {
	name, _ := class.(global)
	return torchTypes[strings.TrimPrefix(path.Ext(string(name)), ".")]
}

// A storage is the bytes that one or more tensors are views of.
type storage struct {
	open   opener
	bytes  uint64
	verify func(context.Context) error
}

// A torchArchive is what torch.save writes: a pickle, and a member for each storage that it refers to.
type torchArchive struct {
	folder  string
	members map[string]member
}

func readTorch(f *stableFile) ([]entry, error) {
	members, err := zipMembers(f)
	first := slices.IndexFunc(members, isTorchPickle)
	if first < 0 {
		return nil, cmp.Or(err, errors.New("it has no data.pkl"))
	}
	a := torchArchive{folder: path.Dir(members[first].Name), members: map[string]member{}}
	for _, m := range members {
		a.members[m.Name] = m
	}
	if order, _ := a.read("byteorder"); string(order) == "big" {
		return nil, errors.New("it is big-endian and GPUs are not; load it, and save it on a little-endian host")
	}
	u := &unpickler{}
	if u.data, err = a.read("data.pkl"); err != nil {
		return nil, err
	}
	root, err := u.next()
	if err != nil {
		return nil, err
	}
	return findTensors(f, root, u.persistents, a.storage)
}

func (a torchArchive) member(name string) (member, error) {
	m, ok := a.members[path.Join(a.folder, name)]
	if !ok {
		return m, fmt.Errorf("it lacks its member %q; %s", name, fetchAgain)
	}
	return m, nil
}

func (a torchArchive) read(name string) ([]byte, error) {
	m, err := a.member(name)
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

func (a torchArchive) storage(key string) (storage, error) {
	m, err := a.member("data/" + key)
	if err != nil {
		return storage{}, err
	}
	if m.Method != zip.Store {
		return storage{m.section(0), m.UncompressedSize64, m.verify}, nil
	}
	// Views of one storage are read out of order, and need not each read all of it.
	open, err := m.packed()
	return storage{open: open, bytes: m.UncompressedSize64}, err
}

// A checkpoint is a pickle that is being searched for tensors.
type checkpoint struct {
	load     func(key string) (storage, error)
	storages map[string]*storage
	visited  map[*node]bool
	entries  []entry
	// unread are the kinds of arrays that it has met and that are no tensors with data.
	unread []string
}

// unreadMakers name those kinds by how their makers end.
var unreadMakers = map[string]string{
	"._rebuild_meta_tensor_no_storage": "tensors on the meta device, which have no data",
	"._reconstruct":                    "the NumPy arrays in its pickle",
}

// findTensors finds every tensor in a pickle, however it is nested, and names it by the keys that lead to it.
func findTensors(f *stableFile, root any, all []persistent, load func(key string) (storage, error)) ([]entry, error) {
	c := checkpoint{load: load, storages: map[string]*storage{}, visited: map[*node]bool{}}
	if err := c.visit(root, "", 0); err != nil || c.entries == nil {
		return nil, err
	}
	if len(c.entries) == 1 && c.entries[0].Name == "" {
		c.entries[0].Name = stem(f.path)
	}
	for _, p := range all {
		if id := itemsOf(p.id); len(id) > 2 && id[0] == "storage" && c.storages[keyText(id[2])] == nil {
			c.unread = append(c.unread, "storages that belong to no tensor")
		}
	}
	for _, kind := range slices.Compact(c.unread) {
		c.entries[0].omissions = append(c.entries[0].omissions, "without "+kind)
	}
	return c.entries, nil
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
		return c.add(name, n, depth)
	case n.maker == sparseMaker:
		return c.addSparse(name, n, depth)
	case c.visited[n]:
		return nil
	}
	c.visited[n] = true
	if maker, _ := n.maker.(global); unreadMakers[path.Ext(string(maker))] != "" {
		c.unread = append(c.unread, unreadMakers[path.Ext(string(maker))])
	}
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
		if items := arguments.items; n.maker == global("torch._tensor._rebuild_from_type_v2") && len(items) > 3 {
			first := len(c.entries)
			child(&node{maker: items[0], arguments: items[2]}, "")
			child(items[3], "")
			if items[0] == global("torch._utils._rebuild_wrapper_subclass") && err == nil {
				c.entries = append(c.entries[:first], unwrapped(name, itemsOf(items[2]), c.entries[first:])...)
			}
		} else {
			for _, argument := range items {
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
	return strings.HasPrefix(string(maker), "torch._utils._rebuild_tensor") || maker == quantisedMaker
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
func (c *checkpoint) add(name string, call *node, depth int) error {
	arguments := itemsOf(call.arguments)
	if len(arguments) < 4 {
		return errPickle
	}
	reference, _ := arguments[0].(persistent)
	id := itemsOf(reference.id)
	if len(id) < 3 {
		return errPickle
	}
	class := id[1]
	if call.maker == global("torch._utils._rebuild_tensor_v3") && len(arguments) > 6 {
		class = arguments[6]
	}
	kind := torchTypeOf(class)
	if text, _ := class.(global); kind.element == nil {
		return fmt.Errorf("tensor %q has the type %q, which flipwatt does not know", name, text)
	}
	key := keyText(id[2])
	if c.storages[key] == nil {
		s, err := c.load(key)
		if err != nil {
			return err
		}
		c.storages[key] = &s
	}
	s, offset := c.storages[key], arguments[1]
	// Before PyTorch 0.4, a storage could itself be a view: a key, an offset and a length.
	if part := itemsOf(id[len(id)-1]); len(id) == 6 && len(part) == 3 {
		first, _ := part[1].(int64)
		more, _ := offset.(int64)
		offset = first + more
	}
	v, err := newView(kind.bytes, offset, itemsOf(arguments[2]), itemsOf(arguments[3]))
	if err != nil {
		return err
	}
	t := tensor.New(name, kind.element, v.bytes(), v.over(s.open))
	if kind.element != tensor.FP4 {
		t.Original.Elements = t.Bytes / kind.bytes
	}
	if elements, _ := product(v.shape...); elements == t.Count {
		t.Shape, t.Transposed = v.shape, v.turned
	}
	if call.maker == quantisedMaker && len(arguments) > 4 {
		if t, err = c.quantised(t, arguments[4], depth); err != nil {
			return err
		}
	}
	c.entries = append(c.entries, entry{Tensor: t, in: s, view: v, verify: s.verify})
	return within(name, v.start, v.span, s.bytes)
}
