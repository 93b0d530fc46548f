package pattern

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

type tensor struct {
	Dtype   string    `json:"dtype"`
	Offsets [2]uint64 `json:"data_offsets"`
}

// tensorTypes lacks the types that are narrower than a byte or have no sign: those count as unsigned bytes.
var tensorTypes = map[string]dtype{
	"F64": {8, signMagnitude}, "F32": {4, signMagnitude}, "C64": {4, signMagnitude},
	"F16": {2, signMagnitude}, "BF16": {2, signMagnitude}, "F8_E4M3": {1, signMagnitude}, "F8_E5M2": {1, signMagnitude},
	"F8_E4M3FNUZ": {1, signMagnitude}, "F8_E5M2FNUZ": {1, signMagnitude},
	"I64": {8, twosComplement}, "I32": {4, twosComplement}, "I16": {2, twosComplement}, "I8": {1, twosComplement},
	"U64": {8, unsigned}, "U32": {4, unsigned}, "U16": {2, unsigned},
}

// safetensorsLayout takes all tensors as they lie in the file, with the type that holds most of the bytes.
func safetensorsLayout(r io.Reader) (layout, error) {
	tensors, headerBytes, err := safetensorsHeader(r)
	if err != nil {
		return layout{}, fmt.Errorf("not a whole .safetensors file (%w): download or save it again, or rename it to use its raw bytes", err)
	}
	l := layout{kind: ".safetensors", offset: 8 + headerBytes, dtype: dtype{1, unsigned}}
	bytesOfType := map[string]uint64{}
	for _, t := range slices.SortedFunc(maps.Values(tensors), byOffsets) {
		if t.Offsets[0] != l.bytes || t.Offsets[1] < l.bytes {
			return layout{}, fmt.Errorf("the header's tensors overlap or leave a gap at byte %d of the data: save the file again", l.bytes)
		}
		bytesOfType[t.Dtype] += t.Offsets[1] - t.Offsets[0]
		l.bytes = t.Offsets[1]
	}
	names, main := slices.Sorted(maps.Keys(bytesOfType)), ""
	for _, name := range names {
		if bytesOfType[name] > bytesOfType[main] {
			main = name
		}
	}
	if t, known := tensorTypes[main]; known {
		l.dtype = t
	}
	l.kind += " (" + strings.Join(names, " and ") + ")"
	return l, nil
}

func byOffsets(a, b tensor) int { return slices.Compare(a.Offsets[:], b.Offsets[:]) }

func safetensorsHeader(r io.Reader) (tensors map[string]tensor, bytes uint64, err error) {
	if err := binary.Read(r, binary.LittleEndian, &bytes); err != nil {
		return nil, 0, err
	}
	if bytes > maxHeaderBytes {
		return nil, 0, fmt.Errorf("it does not start with the length of a header of at most %d MiB", maxHeaderBytes>>20)
	}
	var entries map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(r, int64(bytes))).Decode(&entries); err != nil {
		return nil, 0, err
	}
	delete(entries, "__metadata__")
	tensors = map[string]tensor{}
	for name, entry := range entries {
		var t tensor
		if err := json.Unmarshal(entry, &t); err != nil {
			return nil, 0, fmt.Errorf("tensor %q: %w", name, err)
		}
		tensors[name] = t
	}
	return tensors, bytes, nil
}
