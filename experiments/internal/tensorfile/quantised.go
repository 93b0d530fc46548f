package tensorfile

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A quantised checkpoint keeps one layer's weights in several tensors, whose names differ only at the end. These are
// the endings of the tensor that has the weights, each with those of the tensors that can go with it.
var layerEndings = []struct {
	weights string
	others  []string
}{
	{"qweight", []string{"scales", "qzeros", "g_idx", "scaled_zeros"}}, // GPTQ and AWQ
	{"blocks", []string{"scales"}},                                     // MXFP4
	{"weight_packed", scaleEndings},
	{"weight", scaleEndings},
	{"W_q", []string{"scale", "zero"}},                                         // HQQ
	{"q_weight", []string{"q_scale", "q_scale_max", "q_groups", "q_invperm"}},  // EXL2
	{"trellis", []string{"suh", "svh", "su", "sv"}},                            // EXL3
	{"codes", []string{"codebooks", "scales"}},                                 // AQLM
	{".B", []string{".s"}},                                                     // Marlin
	{"._data", []string{"._scale", "._shift"}},                                 // Quanto
	{"._data._data", []string{"._scale", "._shift"}},                           // and its 4 bits
	{"qdata", []string{"scale", "zero_point", "scale_and_zero"}},               // torchao
	{"", []string{"_scale", "_scale_inv", "_weight_scale", "_weight_scale_2"}}, // stacks of experts
}

var scaleEndings = []string{
	"weight_scale", "weight_scale_inv", "scale_weight", "scale", "scales", "weight_scales", "qscale_weight", "SCB", "weight.absmax", // the main scale
	"weight_scale_2", "weight_global_scale", "weight_zero_point", "biases", "weight_g_idx", "weight_shape",
	"weight_format", "input_scale", "input_global_scale", "input_zero_point", "scale_input",
	"weight.quant_map", "weight.nested_absmax", "weight.nested_quant_map",
	"weight.quant_state.bitsandbytes__nf4", "weight.quant_state.bitsandbytes__fp4",
}

// joinQuantised makes one entry of each layer's quantised weights and their scales, under the name of the weights.
func joinQuantised(entries []entry) ([]entry, error) {
	index := make(map[string]int, len(entries))
	for i, e := range entries {
		index[e.Name] = i
	}
	joined := map[string]bool{}
	for i, e := range entries {
		_, disguised := index[e.Name+".absmax"] // bitsandbytes can store its codes under any type
		if e.err != nil || e.Scales != nil || e.Type.Kind == tensor.Float && e.Type.Bits > 8 && !disguised {
			continue
		}
		for _, endings := range layerEndings {
			prefix, ends := strings.CutSuffix(e.Name, endings.weights)
			l := layer{e.Tensor, map[string]tensor.Tensor{}}
			for _, ending := range endings.others {
				if k, found := index[prefix+ending]; ends && found && entries[k].err == nil {
					l.parts[strings.TrimPrefix(ending, "_")], joined[prefix+ending] = entries[k].Tensor, true
					l.attach(entries[k].Tensor)
				}
			}
			if l.Scales == nil {
				continue
			}
			if err := l.describe(endings.weights); err != nil {
				return nil, err
			}
			entries[i].Tensor = l.Tensor
			break
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return joined[e.Name] }), nil
}

// A layer is a tensor of quantised weights, and its Scales by their endings.
type layer struct {
	tensor.Tensor
	parts map[string]tensor.Tensor
}

func (l *layer) attach(scales tensor.Tensor) {
	l.Scales, l.Original.Bytes = append(l.Scales, scales), l.Original.Bytes+scales.Bytes
}

func (l *layer) has(endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return l.parts[ending].Type != nil })
}

// describe counts the weights and, where their values can be read, says how they are scaled.
func (l *layer) describe(ending string) error {
	scales := l.Scales[0]
	perScale := func(weights uint64) uint64 { return weights / scales.Count * (1 - min(1, weights%scales.Count)) }
	switch bytes := l.Type == tensor.Uint8 || l.Type == tensor.FP4; {
	case l.Type.Packed:
	case ending == "qweight":
		// Each zero point has as many bits as a weight, and there is one for each scale.
		width := uint64(4)
		switch {
		case l.has("qzeros"):
			width = max(1, 8*l.parts["qzeros"].Bytes/scales.Count)
		case l.has("g_idx"):
			width = max(1, 8*l.Bytes/l.parts["g_idx"].Count/scales.Columns())
		case l.Type.Bits == 8:
			width = 8
		}
		l.pack("GPTQ or AWQ words", 8*l.Bytes/width)
	case bytes && perScale(2*l.Bytes) == 16 && scales.Type == tensor.FP8,
		bytes && perScale(2*l.Bytes) == 32 && scales.Type.Bits == 8 && scales.Type.Kind != tensor.Float:
		return l.unpackFP4(ending == "blocks")
	case l.has("weight_shape") && ending == "weight_packed":
		lengths, err := numbers(l.parts["weight_shape"], 2)
		l.pack("packed integers", uint64(max(0, lengths[0]*lengths[1])))
		return err
	case l.has("weight.absmax"):
		l.pack("bitsandbytes' 4-bit codes", 2*l.Bytes)
	case l.Type.Bits > 8 || l.Type.Kind != tensor.Float && l.Type != tensor.Int8 || ending == "codes":
		l.pack("packed words", 0)
	case !l.has("weight_zero_point", "weight_g_idx", "biases", "zero", "zero_point", "._shift") && !l.Transposed && scales.Type.Kind == tensor.Float:
		l.scaleBlocks(scales)
	}
	return nil
}

// pack marks the weights as unreadable, and gives their number or 0.
func (l *layer) pack(name string, weights uint64) {
	l.Type, l.Count, l.Original.Elements = tensor.NewPacked(name), l.Bytes, weights
}

// unpackFP4 is for MXFP4 and NVFP4, whose blocks run along the rows and may be a dimension of their own.
func (l *layer) unpackFP4(hasBlockDimension bool) error {
	scales, columns := l.Scales[0], l.Columns()*uint64(l.Type.Bits)/4
	if l.Shape = slices.Clone(l.Shape); hasBlockDimension && len(l.Shape) > 2 {
		l.Shape = l.Shape[:len(l.Shape)-1]
		columns *= l.Columns()
	}
	l.Type, l.Count, l.Original.Elements = tensor.FP4, 2*l.Bytes, 2*l.Bytes
	if len(l.Shape) > 0 {
		l.Shape[len(l.Shape)-1] = columns
	}
	value := func(code uint64) float64 { return math.Ldexp(1, int(code)-127) } // E8M0
	if scales.Type == tensor.FP8 {
		times, err := numbers(l.parts["weight_scale_2"], 1)
		if err != nil {
			return err
		}
		divisor, err := numbers(l.parts["weight_global_scale"], 1)
		if err != nil {
			return err
		}
		value = func(code uint64) float64 { return tensor.FP8.Value(code) * times[0] / divisor[0] }
	}
	factors := scales.Map(tensor.FP64, func(code uint64) uint64 { return math.Float64bits(value(code)) })
	l.Tensor = l.ScaledBy(factors.Values, tensor.Blocks{Columns: l.Count, Height: 1, Width: l.Count / scales.Count})
	return nil
}

// scaleBlocks is for 8-bit weights with a scale for the tensor, each row or each block.
func (l *layer) scaleBlocks(scales tensor.Tensor) {
	columns, across := l.Columns(), uint64(1)
	if len(scales.Shape) > 1 {
		across = scales.Columns()
	}
	rows, down := l.Count/columns, scales.Count/across
	b := tensor.Blocks{Columns: columns, Height: max(1, rows/down), Width: blockSide(columns, across)}
	if n := len(l.Shape); n > 1 && len(scales.Shape) == n && scales.Shape[n-2] > 1 {
		if b.Height = blockSide(l.Shape[n-2], scales.Shape[n-2]); rows > l.Shape[n-2] && l.Shape[n-2]%b.Height != 0 {
			return // each matrix of the stack ends in a short block
		}
	}
	if (rows+b.Height-1)/b.Height != down || (columns+b.Width-1)/b.Width != across {
		return
	}
	if l.has("SCB") { // which holds each row's largest magnitude
		largest := scales.Type
		scales = scales.Map(tensor.FP64, func(code uint64) uint64 { return math.Float64bits(largest.Value(code) / 127) })
	}
	l.Tensor = l.ScaledBy(scales.Values, b)
}

// blockSide is a power of two, such as 128, of which the last may be short, unless larger blocks divide the length.
func blockSide(length, blocks uint64) uint64 {
	even := (length + blocks - 1) / blocks
	if length%blocks == 0 && (even > 128 || blocks == 1) {
		return even
	}
	return 1 << bits.Len64(even-1)
}

// numbers reads the first values of a small tensor. Those that it lacks, or all if there is none, are 1.
func numbers(t tensor.Tensor, count int) ([]float64, error) {
	values := slices.Repeat([]float64{1}, count)
	if t.Type == nil {
		return values, nil
	}
	return values, t.Values(context.Background())(values[:min(uint64(count), t.Count)], 0)
}
