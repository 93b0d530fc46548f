// Package weights finds what the workload linear multiplies: a model's weight matrices, and the layers that they form.
package weights

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
	"github.com/flipwatt/flipwatt/results"
)

// types are those that cuBLAS multiplies for linear.
var types = []*tensor.Type{tensor.BF16, tensor.FP16, tensor.FP8, tensor.Int8}

// A Model is a pattern as linear takes it.
type Model struct {
	pattern.Pattern
	// Data of a file has only the tensors that Matrices has, with their scales.
	pattern.Data
	// Matrices have two dimensions or, for a stack of experts, three. Those of generated data cannot be opened.
	Matrices tensor.List
	// Omitted is what the file's other tensors take.
	Omitted tensor.Size
	router
}

// Models takes the matrices of each file. Generated data takes the shapes of the first file and, if it is only bits, its
// types. Without any file, it is one square matrix that takes about size bytes in bf16.
func Models(patterns []pattern.Pattern, size, seed uint64) ([]Model, error) {
	side := max(16, uint64(math.Sqrt(float64(size/2)))/16*16)
	if side >= 1024 {
		side -= side % 64
	}
	shapes := tensor.List{{Type: tensor.BF16, Shape: []uint64{side, side}, Count: side * side}}
	models := make([]Model, len(patterns))
	var routes router
	var err error
	for i, p := range slices.Backward(patterns) {
		m := &models[i]
		m.Pattern = p
		if m.Data, err = p.Data(size, seed); err == nil && m.File != "" {
			err = m.keepMatrices()
			shapes, routes = m.Matrices, m.router
		}
		if err != nil {
			return nil, refusal(p, err)
		}
	}
	for i, m := range models {
		if m.File == "" {
			models[i].router = routes
			if models[i].Matrices, err = m.inShapes(shapes); err != nil {
				return nil, refusal(m.Pattern, err)
			}
		}
	}
	return models, nil
}

func refusal(p pattern.Pattern, cause error) error {
	return results.BadInput.Errorf("linear cannot multiply %s: %w", p.Name(), cause)
}

const readRemedy = "--workload read gives what streaming the weights costs"

func (m *Model) keepMatrices() (err error) {
	all, originals := m.Tensors, m.Original
	m.Tensors, m.Original = nil, nil
	isState := tensorfile.TrainingState(all.Names())
	hasText := slices.ContainsFunc(originals, func(t tensor.Tensor) bool { return isMatrix(t) && !besideText.MatchString(t.Name) })
	for i, t := range all {
		if !isMatrix(originals[i]) || isState(t.Name) || hasText && besideText.MatchString(t.Name) {
			m.Omitted.Elements, m.Omitted.Bytes = m.Omitted.Elements+t.Original.Elements, m.Omitted.Bytes+t.Bytes
			continue
		}
		if err := checkType(t); err != nil {
			return err
		}
		if len(t.Shape) == 3 && !stacked.MatchString(t.Name) {
			return fmt.Errorf("%q has three dimensions, and nothing says which are its inputs: save it with two", t.Name)
		}
		m.Tensors, m.Original = append(m.Tensors, t), append(m.Original, originals[i])
		m.Matrices = append(m.Matrices, t.Unscaled().RowByRow())
	}
	if m.Matrices == nil {
		return fmt.Errorf("it has no weight matrix, only vectors, embeddings, filters or plain bytes; %s", readRemedy)
	}
	m.router, err = newRouter(m.Matrices, m.ExpertsPerToken)
	return err
}

func (m Model) inShapes(shapes tensor.List) (matrices tensor.List, err error) {
	own := m.Tensors[0]
	for _, shape := range shapes {
		if m.Numbers || own.Type != m.Original[0].Type {
			shape.Type, err = own.Type, checkType(own)
		}
		bytes := shape.Type.BytesFor(shape.Count)
		matrices = append(matrices, tensor.Tensor{
			Name: shape.Name, Type: shape.Type, Shape: shape.Shape, Count: shape.Count, Bytes: bytes,
			Original: tensor.Size{Elements: shape.Count, Bytes: bytes},
		})
	}
	return matrices, err
}

func checkType(t tensor.Tensor) error {
	switch {
	case slices.Contains(types, t.Type):
		return nil
	case t.Type.Bits < 8 || t.Type.Packed || t.Type.Kind == tensor.Unsigned || t.Type.Kind == tensor.Signed:
		return fmt.Errorf("%q holds %s, and cuBLAS takes neither four-bit nor packed weights here; %s", t.Name, t.Type, readRemedy)
	}
	return fmt.Errorf("%q holds %s, and cuBLAS takes bf16, fp16, fp8 or int8 here: add +cast:bf16 or +quant:fp8, after "+
		"+on:GLOB if only some tensors need it", t.Name, t.Type)
}

var (
	// lookedUp matches tables of which a token reads one row, and other things of two dimensions that are no weights.
	lookedUp = regexp.MustCompile(`(?i)embed|embd|(^|[._/])(emb|wte|wpe|shared\.weight|A_log|ssm_a|freqs_cis|mask)([._/]|$)|` +
		`bias(es)?$|bias[._]|(sin|cos)_cached|scale_shift_table`)
	// notLookedUp matches the products that have such a name.
	notLookedUp = regexp.MustCompile(`(?i)embed_out|unembed|embed.*(linear|proj|mlp|dense|fc\d)|embedder`)
	// besideText matches the parts of a language model that a token of text does not pass: encoders of images and
	// sound, their projections, and heads that draft further tokens.
	besideText = regexp.MustCompile(`(?i)(^|[./])((vision|audio)_(tower|model|encoder|language_adapter)|visual|` +
		`(multi_modal|mm)_projector|embed_(vision|audio)|mtp)[./]`)
	// byHead matches the products of attention, to which Flax and Keras give a dimension for the heads.
	byHead   = regexp.MustCompile(`(?i)(query|key|value|out|output|einsum)[./](kernel|w)$`)
	numbered = regexp.MustCompile(`^(?:.*?[._/])??\d+[./]`)
)

func isMatrix(t tensor.Tensor) bool {
	switch {
	case lookedUp.MatchString(t.Name) && !notLookedUp.MatchString(t.Name):
		return false
	case t.Type.Packed:
		return true
	case t.Type == tensor.Bool, t.Type == tensor.Int64: // masks and positions; narrower integers may be packed weights
		return false
	}
	n := len(t.Shape)
	return (n == 2 || n == 3 && (stacked.MatchString(t.Name) || byHead.MatchString(t.Name))) && min(t.Shape[n-2], t.Shape[n-1]) > 1
}

// Layer is the start of a tensor's name up to its first number, such as model.layers.12. It is empty without a number.
func Layer(name string) string { return strings.TrimRight(numbered.FindString(name), "./") }

// Layers gives each numbered layer its place.
func Layers(matrices tensor.List) map[string]int {
	places := map[string]int{}
	for _, t := range matrices {
		layer := Layer(t.Name)
		if _, seen := places[layer]; !seen && layer != "" {
			places[layer] = len(places)
		}
	}
	return places
}

// Sample takes about a share of the layers, evenly spread, and as large a share of the rows of other matrices.
func (m Model) Sample(share float64) (sample tensor.List) {
	places := Layers(m.Matrices)
	chosen, count := map[int]bool{}, max(1, int(math.Round(share*float64(len(places)))))
	for i := range count {
		chosen[(2*i+1)*len(places)/(2*count)] = true
	}
	if len(places) > 0 {
		share = float64(count) / float64(len(places))
	}
	for _, t := range m.Matrices {
		if place, inLayer := places[Layer(t.Name)]; inLayer && !chosen[place] {
			continue
		} else if side := len(t.Shape) - 2; !inLayer {
			t.Shape = slices.Clone(t.Shape)
			rows := uint64(math.Ceil(share * float64(t.Shape[side])))
			t.Count, t.Shape[side] = t.Count/t.Shape[side]*rows, rows
			t.Bytes, t.Original.Elements = t.Type.BytesFor(t.Count), t.Count
		}
		sample = append(sample, t)
	}
	return sample
}

// String says what is multiplied, and what is not.
func (m Model) String() string {
	text := fmt.Sprintf("linear multiplies %s with %s weights", english.Plural(len(m.Matrices), "matrix", "matrices"),
		count(m.Matrices.Original().Elements))
	if m.Omitted.Bytes > 0 {
		text += fmt.Sprintf(", and not the %s in embeddings and other tensors", count(m.Omitted.Elements))
	}
	if len(m.places) > 0 {
		text += fmt.Sprintf(". Each token goes to %d of a layer's experts", m.perToken)
	}
	return text + ". Attention and its cache are left out"
}

func count(n uint64) string {
	if n < 1e6 {
		return humanize.Comma(int64(n))
	} else if n < 1e9 {
		return fmt.Sprintf("%.3g million", float64(n)/1e6)
	}
	return fmt.Sprintf("%.3g billion", float64(n)/1e9)
}
