package tensorfile

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// safetensorsTypes lacks those that are no plain numbers, such as F8_E8M0 and F6_E2M3, which count as opaque bytes.
var safetensorsTypes = map[string]*tensor.Type{
	"F64": tensor.FP64, "F32": tensor.FP32, "C64": tensor.FP32, "F16": tensor.FP16, "BF16": tensor.BF16,
	"F8_E4M3": tensor.FP8, "F8_E5M2": tensor.E5M2, "F8_E4M3FNUZ": tensor.E4M3FNUZ, "F8_E5M2FNUZ": tensor.E5M2FNUZ,
	"F4": tensor.FP4, "I64": tensor.Int64, "I32": tensor.Int32, "I16": tensor.Int16, "I8": tensor.Int8,
	"U64": tensor.Uint64, "U32": tensor.Uint32, "U16": tensor.Uint16, "U8": tensor.Uint8, "BOOL": tensor.Bool,
}

type safetensor struct {
	name    string
	Dtype   string    `json:"dtype"`
	Shape   []uint64  `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

func readSafetensors(f *stableFile) (entries []entry, err error) {
	r := f.stream()
	var headerBytes uint64
	if err := binary.Read(r, binary.LittleEndian, &headerBytes); err != nil {
		return nil, err
	}
	if headerBytes > maxHeaderBytes {
		return nil, fmt.Errorf("it does not start with the length of a header within the limit of %d MiB; %s",
			maxHeaderBytes>>20, fetchAgain)
	}
	listed, err := readSafetensorsHeader(io.LimitReader(r, int64(headerBytes)))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listed, func(a, b safetensor) int { return slices.Compare(a.Offsets[:], b.Offsets[:]) })
	var end uint64
	for _, s := range listed {
		if s.Offsets[0] != end || s.Offsets[1] < end {
			return nil, fmt.Errorf("its tensors overlap or leave a gap at byte %d of the data; %s", end, fetchAgain)
		}
		t, err := s.tensor(f, 8+headerBytes+end)
		if err != nil {
			return nil, err
		}
		entries, end = append(entries, entry{Tensor: t}), s.Offsets[1]
	}
	return entries, nil
}

func (s safetensor) tensor(f *stableFile, start uint64) (tensor.Tensor, error) {
	bytes := s.Offsets[1] - s.Offsets[0]
	elements, err := product(s.Shape...)
	if err = cmp.Or(err, within(s.name, start, bytes, f.size())); err != nil {
		return tensor.Tensor{}, err
	}
	known, parts := safetensorsTypes[s.Dtype], uint64(1)
	if s.Dtype == "C64" {
		parts = 2
	}
	t := tensor.New(s.name, cmp.Or(known, tensor.NewOpaque(s.Dtype, 8)), bytes, f.section(start, bytes))
	if t.Original.Elements = elements; parts == 1 {
		t.Shape = s.Shape
	}
	if known != nil && known.BytesFor(parts*elements) != bytes {
		err = fmt.Errorf("tensor %q has %d bytes, which is wrong for %d elements of %s; %s",
			s.name, bytes, elements, s.Dtype, fetchAgain)
	}
	return t, err
}

// readSafetensorsHeader takes the header a tensor at a time, so that one with too many is refused early.
func readSafetensorsHeader(r io.Reader) (listed []safetensor, err error) {
	header := json.NewDecoder(r)
	if first, _ := header.Token(); first != json.Delim('{') {
		return nil, fmt.Errorf("its header is missing or no JSON object; %s", fetchAgain)
	}
	for header.More() && len(listed) <= maxTensors {
		key, err := header.Token()
		s := safetensor{name: fmt.Sprint(key)}
		if key == "__metadata__" {
			err = header.Decode(new(json.RawMessage))
		} else if err == nil {
			err = header.Decode(&s)
			listed = append(listed, s)
		}
		if err != nil {
			return nil, fmt.Errorf("its header is damaged (%w); %s", err, fetchAgain)
		}
	}
	if len(listed) > maxTensors {
		return nil, errTooManyTensors
	}
	_, err = header.Token()
	return listed, err
}
