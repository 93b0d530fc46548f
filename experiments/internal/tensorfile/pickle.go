package tensorfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
)

// maxPickleValues bounds the memory that a pickle takes. A tensor needs some 20.
const maxPickleValues = 20 * maxTensors

var errPickle = errors.New("its pickle is damaged; " + fetchAgain)

// A global is a Python name, such as "torch.FloatStorage". It is only ever text.
type global string

// A persistent is a reference to data outside the pickle.
type persistent struct{ id any }

// A node is any container or object in a pickle. What Python would call is noted in maker and arguments.
type node struct {
	maker, arguments any
	// items are those of a tuple, list or set. pairs are a dictionary's keys and values in turn.
	items, pairs []any
	state        any
}

// An unpickler turns a pickle into a tree of nodes, strings, int64s, float64s, globals and persistents, with nil for any
// other value. It imports and calls nothing. It knows the binary protocols, 2 to 5.
type unpickler struct {
	data  []byte
	stack []any
	marks []int
	memo  map[uint64]any
	made  int
	err   error
	// persistents are all that it has met.
	persistents []persistent
}

// next reads one pickle, and leaves in data what follows it.
func (u *unpickler) next() (any, error) {
	u.memo = map[uint64]any{}
	for u.err == nil {
		op := byte(u.number(1))
		if op == '.' {
			root := u.pop()
			return root, u.err
		}
		if !u.pushValue(op) && !u.build(op) && !u.arrange(op) {
			u.fail(fmt.Errorf("its pickle has the instruction %#x, which torch.save does not write; %s", op,
				fetchAgain))
		}
		if u.made+len(u.marks) > maxPickleValues {
			u.fail(fmt.Errorf("its pickle has more than the limit of %d values", maxPickleValues))
		}
	}
	return nil, u.err
}

// lengthBytes is the size of the length that comes before each kind of text and bytes.
var lengthBytes = [256]uint64{0x8c: 1, 'X': 4, 0x8d: 8, 'U': 1, 'T': 4, 'C': 1, 'B': 4, 0x8e: 8, 0x96: 8}

// pushValue carries out the instructions that stand for a plain value.
func (u *unpickler) pushValue(op byte) bool {
	switch op {
	case 'N', 0x88, 0x89: // NONE, NEWTRUE, NEWFALSE
		u.push(nil)
	case 'G': // BINFLOAT
		u.push(math.Float64frombits(bits.ReverseBytes64(u.number(8))))
	case 'K': // BININT1
		u.push(int64(u.number(1)))
	case 'M': // BININT2
		u.push(int64(u.number(2)))
	case 'J': // BININT
		u.push(int64(int32(u.number(4))))
	case 0x8a: // LONG1
		u.pushLong(u.number(1))
	case 0x8b: // LONG4
		u.pushLong(u.number(4))
	case 'c': // GLOBAL
		u.push(global(u.line() + "." + u.line()))
	default:
		if lengthBytes[op] == 0 {
			return false
		}
		u.push(string(u.take(u.number(lengthBytes[op]))))
	}
	return true
}

func (u *unpickler) pushLong(size uint64) {
	if size > 8 {
		u.take(size)
		u.push(nil)
		return
	}
	u.push(int64(u.number(size)<<(64-8*size)) >> (64 - 8*size))
}

// build carries out the instructions that make or fill a node.
func (u *unpickler) build(op byte) bool {
	switch op {
	case ')', ']', '}', 0x8f: // EMPTY_TUPLE, EMPTY_LIST, EMPTY_DICT, EMPTY_SET
		u.push(&node{})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		u.push(&node{items: u.popFrom(len(u.stack) - int(op-0x84))})
	case 't', 0x91: // TUPLE, FROZENSET
		u.push(&node{items: u.popMarked()})
	case 'a': // APPEND
		u.extend(u.popFrom(len(u.stack)-1), nil)
	case 'e', 0x90: // APPENDS, ADDITEMS
		u.extend(u.popMarked(), nil)
	case 's': // SETITEM
		u.extend(nil, u.popFrom(len(u.stack)-2))
	case 'u': // SETITEMS
		u.extend(nil, u.popMarked())
	case 0x92: // NEWOBJ_EX, whose keywords are of no use here
		u.pop()
		fallthrough
	case 'R', 0x81: // REDUCE, NEWOBJ
		arguments := u.pop()
		u.push(&node{maker: u.pop(), arguments: arguments})
	case 'b': // BUILD
		state := u.pop()
		u.topNode().state = state
	case 0x93: // STACK_GLOBAL
		name, _ := u.pop().(string)
		module, _ := u.pop().(string)
		u.push(global(fmt.Sprintf("%.100s.%.100s", module, name)))
	case 'Q': // BINPERSID
		u.persistents = append(u.persistents, persistent{u.pop()})
		u.push(u.persistents[len(u.persistents)-1])
	default:
		return false
	}
	return true
}

// arrange carries out the instructions that make no value.
func (u *unpickler) arrange(op byte) bool {
	switch op {
	case 0x80: // PROTO
		u.take(1)
	case 0x95: // FRAME
		u.take(8)
	case '(': // MARK
		u.marks = append(u.marks, len(u.stack))
	case '0': // POP
		u.pop()
	case '1': // POP_MARK
		u.popMarked()
	case 'q': // BINPUT
		u.memo[u.number(1)] = u.top()
	case 'r': // LONG_BINPUT
		u.memo[u.number(4)] = u.top()
	case 0x94: // MEMOIZE
		u.memo[uint64(len(u.memo))] = u.top()
	case 'h': // BINGET
		u.push(u.memo[u.number(1)])
	case 'j': // LONG_BINGET
		u.push(u.memo[u.number(4)])
	default:
		return false
	}
	if len(u.memo) > maxPickleValues {
		u.fail(errPickle)
	}
	return true
}

func (u *unpickler) fail(err error) { u.err = cmp.Or(u.err, err) }

func (u *unpickler) take(n uint64) (taken []byte) {
	if n > uint64(len(u.data)) {
		u.fail(io.ErrUnexpectedEOF)
		return nil
	}
	taken, u.data = u.data[:n], u.data[n:]
	return taken
}

func (u *unpickler) number(size uint64) uint64 {
	var wide [8]byte
	copy(wide[:], u.take(size))
	return binary.LittleEndian.Uint64(wide[:])
}

func (u *unpickler) line() string {
	line := u.take(uint64(bytes.IndexByte(u.data, '\n')))
	u.take(1)
	return string(line)
}

func (u *unpickler) push(value any) { u.stack, u.made = append(u.stack, value), u.made+1 }

func (u *unpickler) top() any {
	if len(u.stack) == 0 {
		u.fail(errPickle)
		return nil
	}
	return u.stack[len(u.stack)-1]
}

func (u *unpickler) topNode() *node {
	n, ok := u.top().(*node)
	if !ok {
		u.fail(errPickle)
		return &node{}
	}
	return n
}

func (u *unpickler) extend(items, pairs []any) {
	n := u.topNode()
	if n.items, n.pairs = append(n.items, items...), append(n.pairs, pairs...); len(pairs)%2 != 0 {
		u.fail(errPickle)
	}
}

func (u *unpickler) pop() any {
	value := u.top()
	u.stack = u.stack[:max(0, len(u.stack)-1)]
	return value
}

func (u *unpickler) popFrom(first int) (values []any) {
	if first < 0 || first > len(u.stack) {
		u.fail(errPickle)
		return nil
	}
	values, u.stack = append(values, u.stack[first:]...), u.stack[:first]
	return values
}

func (u *unpickler) popMarked() []any {
	first := -1
	if last := len(u.marks) - 1; last >= 0 {
		first, u.marks = u.marks[last], u.marks[:last]
	}
	return u.popFrom(first)
}
