package workload

import (
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// LinearName comes before the number of tokens.
	LinearName = "linear"
	// MostTokens bounds that number.
	MostTokens = 1 << 16
	// SideMultiple divides the rows and columns of a Matrix, as cuBLAS wants for 8-bit types.
	SideMultiple = 16

	// alignment is what cuBLAS's fastest kernels want of every address.
	alignment = 256
	// Each product has its own place for its result until they take ringBytes. Then they start again from the front.
	ringBytes = 256 << 20
	// poison is no result that a product gives: two NaNs, or an integer far out.
	poison = 0xffa5ffa5
)

// A linearType is how matrices of one type are multiplied.
type linearType struct {
	format
	result *tensor.Type
	unit   gpu.Part
	// oldest is the first compute capability that has it, times ten.
	oldest int
}

var linearTypes = map[*tensor.Type]linearType{
	tensor.FP16: {format{tensor.FP16, 8}, tensor.FP16, mmaFP16.name, 53},
	tensor.BF16: {format{tensor.BF16, 48}, tensor.BF16, mmaBF16.name, 80},
	tensor.FP8:  {mmaFP8.format, tensor.BF16, mmaFP8.name, 89},
	tensor.Int8: {format{Type: tensor.Int8}, tensor.Int32, mmaInt8.name, 75},
}

// Linear is the workload that multiplies each weight matrix of a model by so many rows of activations. Its data has
// shapes, so OpenLinear takes the place of its Open. Its size is the least memory that the weights rotate through.
func Linear(tokens uint64) Workload {
	name := fmt.Sprintf("%s@%d", LinearName, tokens)
	return Workload{
		Name: name, Tokens: tokens, DeviceBytes: times(0), HostBytes: times(0), needs: needsModule("cublas"),
		Open: func(gpu.Device, uint64) (Instance, error) {
			return nil, results.BadInput.Errorf("%s needs a model's shapes: use 'flipwatt run', which gives its rate too", name)
		},
	}
}

// LinearRefusal says, as results.Unsupported, why a card cannot multiply matrices of a type.
func LinearRefusal(card gpu.Properties, t *tensor.Type) error {
	if oldest := linearTypes[t].oldest; 10*card.Major+card.Minor < oldest {
		return results.Unsupported.Errorf("linear needs a card of compute capability %.1f or later for %s, and this one has "+
			"%d.%d: use +cast:fp16, or --workload read", float64(oldest)/10, t, card.Major, card.Minor)
	}
	return nil
}

// A Matrix is weights on the card, row by row, and the number of rows of activations that they are multiplied by.
type Matrix struct {
	gpu.Buffer
	Type                  *tensor.Type
	Rows, Columns, Tokens uint64
}

// Tame is the step that keeps the sums of an operand's numbers finite, in place.
func Tame(b gpu.Buffer, t *tensor.Type) gpu.Step { return linearTypes[t].operandStep(b, b) }

// A Pass is the matrices that linear goes through in a cycle.
type Pass struct {
	Matrices []Matrix
	// Weights holds them all.
	Weights gpu.Buffer
	// Tokens is how many they take through the whole model: more than a batch with copies, and less with a sample.
	Tokens float64
}

// layout places each product's result, and gives the length of the ring.
func (p Pass) layout() (results []gpu.Buffer, length uint64) {
	var next uint64
	for _, m := range p.Matrices {
		bytes := linearTypes[m.Type].result.BytesFor(m.Tokens * m.Rows)
		if next+bytes > ringBytes {
			next = 0
		}
		results, next = append(results, gpu.Buffer{Addr: next, Bytes: bytes}), next+ceilDiv(bytes, alignment)*alignment
		length = max(length, next)
	}
	return results, length
}

// activationBytes has the room that the activations of each type take. Every matrix of that type takes their start.
func (p Pass) activationBytes() map[*tensor.Type]uint64 {
	bytes := map[*tensor.Type]uint64{}
	for _, m := range p.Matrices {
		bytes[m.Type] = max(bytes[m.Type], m.Type.BytesFor(m.Tokens*m.Columns))
	}
	return bytes
}

// LinearBytes is the memory that OpenLinear takes, with the scratch memory for making the activations.
func (p Pass) LinearBytes() uint64 {
	const workspaceBytes = 32 << 20 // as in cuda/blas_linux.c
	_, ring := p.layout()
	total := 2*(ring+alignment) + workspaceBytes
	for _, bytes := range p.activationBytes() {
		total += 2 * bytes
	}
	return total
}

// OpenLinear readies a pass, whose weights must be tamed, and has fill make the activations of each type. The instance
// takes no pattern: give its methods an empty buffer.
//
// As with gemm, Load does each product once and audits it, and Verify holds what a trial has left to those results.
func OpenLinear(dev gpu.Device, p Pass, fill func(dst gpu.Buffer, t *tensor.Type) error) (Instance, error) {
	in := &instance{arena: arena{dev: dev}}
	in.wrong = in.alloc(gpu.OnDevice, counterBytes)
	activations, room := map[*tensor.Type]gpu.Buffer{}, p.activationBytes()
	for _, m := range p.Matrices {
		if _, made := activations[m.Type]; !made && in.err == nil {
			if activations[m.Type] = in.alloc(gpu.OnDevice, room[m.Type]); in.err == nil {
				in.err = fill(activations[m.Type], m.Type)
			}
			in.onLoad(func(gpu.Buffer) gpu.Step { return Tame(activations[m.Type], m.Type) })
		}
	}
	places, ring := p.layout()
	// The audit counts into the start of expected, which no product writes, so that Verify finds a difference there.
	out, expected := in.alloc(gpu.OnDevice, alignment+ring), in.alloc(gpu.OnDevice, alignment+ring)
	loads := []gpu.Step{poisonConstant(out, poison), poisonConstant(expected, poison)}
	each := 1 / float64(len(p.Matrices))
	in.cycle = Cycle{Mode: gpu.Graphed, Units: each * p.Tokens}
	for i, m := range p.Matrices {
		l := linearProduct{linearTypes[m.Type], m, activations[m.Type], p.Weights}
		at := func(b gpu.Buffer) gpu.Buffer { return b.Slice(alignment+places[i].Addr, places[i].Bytes) }
		loads = append(loads, l.multiply(at(expected)), l.audit(expected, at(expected)))
		step := l.multiply(at(out))
		in.cycle.Steps = append(in.cycle.Steps, step)
		in.cycle.Bytes, in.cycle.FLOPs = in.cycle.Bytes+each*float64(m.Bytes), in.cycle.FLOPs+each*step.Model.FLOPs
	}
	in.onLoadFixed(loads...)
	in.onVerify(func(gpu.Buffer) gpu.Step { return compare(in.wrong, out, expected) })
	in.outputs = []output{{buffer: out, derive: func(reader) []uint32 { return []uint32{poison} }}}
	if in.err != nil {
		return nil, errors.Join(in.err, in.Close())
	}
	return in, nil
}

// A linearProduct is activations times the transpose of one matrix, which lies among weights.
type linearProduct struct {
	linearType
	matrix               Matrix
	activations, weights gpu.Buffer
}

func (l linearProduct) operands() []any {
	return []any{l.activations, l.matrix.Buffer, uint32(l.matrix.Tokens), uint32(l.matrix.Rows), uint32(l.matrix.Columns)}
}

func (l linearProduct) multiply(dst gpu.Buffer) gpu.Step {
	return gpu.Step{
		Module: "cublas", Entry: "linear_" + l.Name,
		Args: append(append([]any{dst}, l.operands()...), float32(l.alpha(l.matrix.Columns))),
		Model: gpu.Model{
			Level: gpu.MainMemory, Bytes: float64(l.matrix.Bytes), Data: l.weights, Second: l.activations,
			Unit: l.unit, FLOPs: 2 * float64(l.matrix.Tokens*l.matrix.Rows*l.matrix.Columns),
			// The simulator holds too little of a model to multiply it, and leaves a mark in place of the result.
			Apply: func(m gpu.Memory) { copy(m.Words(dst.Slice(0, SizeMultiple)), m.Words(l.activations)) },
		},
	}
}

// audit holds one block of threads' worth of a result's elements against plain arithmetic.
func (l linearProduct) audit(wrong, result gpu.Buffer) gpu.Step {
	tolerance := sumTolerance(l.matrix.Columns)
	if l.Type == tensor.FP8 { // which the tensor cores add in 14 bits, until cuBLAS moves the sum of 128 to 32 bits
		tolerance += 128 * 0x1p-13
	}
	return gpu.Launch("audit", "linear_audit", gpu.BlockThreads, gpu.Model{}, append(append([]any{wrong, result}, l.operands()...),
		l.Bits, l.Mantissa, l.result.Bits, l.result.Mantissa, float32(l.alpha(l.matrix.Columns)), tolerance)...)
}
