// Package predict says, without a GPU, what it would cost to copy data, to read it, or to decode with it as weights.
// It takes statistics of the bits, and prices them by a regression on measured patterns.
package predict

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

const (
	// The size and seed of the default campaign, so that a plain run measures the same data.
	bufferBytes = 1 << 30
	seed        = 1
	// evenBytes of most generated data are like all the rest.
	evenBytes = 32 << 20
	// mostReaders bounds the memory that patterns take while they are read side by side.
	mostReaders = 4
)

// A Request is what to predict.
type Request struct {
	Patterns []pattern.Pattern
	// Baseline is the name of one of them. Without it, that is the first that no transform has changed, or the first.
	Baseline  string
	Workload  workload.Workload
	PerTensor bool
	// Observe, if set, hears how many of the bytes that are to be read are done.
	Observe func(done, total uint64)
}

// A Prediction is what a model says of some patterns.
type Prediction struct {
	// Rows are ranked by pattern: first the one that saves most, and last any whose values are ruined.
	Rows []Row
	// Outline has the Rows with their sums: each pattern as a whole, without a Layer or Tensor, and then each of its
	// layers before that layer's tensors.
	Outline []Row
	// Per is what the savings are counted for: "token", or "element" or "byte" as they were before any transform.
	Per string
	// Notes say what the model rests on, and what each file held.
	Notes    []string
	Warnings []string
	// Check lists the patterns, in the order of the rows.
	Check []string
}

// A subject is one pattern and, once it is read, its parts.
type subject struct {
	weights.Model
	moved tensor.List
	// pieces are the whole or each tensor, and samples what is read of each.
	pieces  []part
	samples tensor.List
	// outline has the whole and then any layers and tensors. parts has the same by layer and tensor.
	outline []part
	parts   map[[2]string]part
}

// Predict reads the patterns' data.
func (m *Model) Predict(ctx context.Context, r Request) (*Prediction, error) {
	t, err := tariffOf(r.Workload)
	if err != nil {
		return nil, err
	}
	subjects, err := r.subjects()
	if err == nil {
		err = readAll(ctx, subjects, r.Observe)
	}
	if err != nil {
		return nil, err
	}
	p := &pricer{Model: m, tariff: t, workload: r.Workload.Name, tokens: r.Workload.Tokens}
	out := &Prediction{Notes: []string{strings.TrimSpace(m.basis + " " + t.basis)}}
	if t.basis != "" && m.gpuName != shippedEvidence(Cards[0]).GPUName {
		p.levelDoubt, p.dataDoubt, p.typeDoubt = 2*t.levelDoubt, 2*t.dataDoubt, 2*t.typeDoubt
	}
	p.baseline = subjects[max(0, slices.IndexFunc(subjects, func(s *subject) bool {
		return s.Name() == r.Baseline || r.Baseline == "" && !s.Transformed
	}))]
	switch {
	case p.tokens > 0:
		out.Per, p.amount = "token", func(tensor.Size) uint64 { return 1 }
	case slices.ContainsFunc(subjects, func(s *subject) bool { return !s.Numbers }):
		out.Per, p.amount = "byte", func(s tensor.Size) uint64 { return s.Bytes }
	default:
		out.Per, p.amount = "element", func(s tensor.Size) uint64 { return s.Elements }
	}
	rank := func(s *subject) float64 {
		if whole := p.row(s, s.outline[0]); !whole.Ruined {
			return whole.SavingPct.Value
		}
		return math.Inf(-1)
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(rank(b), rank(a)) })
	for _, s := range subjects {
		out.add(p, s)
	}
	return out, nil
}

func (r Request) subjects() (subjects []*subject, err error) {
	models := make([]weights.Model, len(r.Patterns))
	if r.Workload.Tokens > 0 {
		if models, err = weights.Models(r.Patterns, bufferBytes, seed); err != nil {
			return nil, err
		}
	}
	for i, p := range r.Patterns {
		s := &subject{Model: models[i], moved: models[i].Matrices}
		if r.Workload.Tokens == 0 {
			s.Pattern = p
			s.Data, err = p.Data(bufferBytes, seed)
			s.moved = s.Tensors
		}
		if err == nil {
			err = s.divide(r.PerTensor)
		}
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", p.Name(), err)
		}
		subjects = append(subjects, s)
	}
	return subjects, nil
}

// typicalBytes of a pattern have the statistics of a buffer of that size.
func typicalBytes(p pattern.Pattern, size uint64) uint64 {
	if d, _ := p.Data(size, seed); d.File == "" && p.StartIsTypical(evenBytes) {
		return min(size, evenBytes)
	}
	return size
}

// divide chooses what to read: what a run would put in its buffer, or each tensor's share of that.
func (s *subject) divide(perTensor bool) (err error) {
	switch all := float64(s.moved.Bytes()); {
	case s.File == "":
		var typical pattern.Data
		if typical, err = s.Pattern.Data(typicalBytes(s.Pattern, bufferBytes), seed); err != nil {
			return err
		} else if s.Matrices != nil {
			typical.Tensors[0].Scales = nil
		}
		s.pieces, s.samples = []part{{moved: s.moved}}, tensor.List{pattern.Sample(typical.Tensors, bufferBytes)}
		// The error of generated data shows in much less of it.
		s.Data, err = s.Pattern.Data(1<<20, seed)
	case !perTensor:
		s.pieces, s.samples = []part{{moved: s.moved}}, tensor.List{pattern.Sample(s.moved, bufferBytes)}
	default:
		for one := range slices.Chunk(s.moved, 1) {
			s.pieces = append(s.pieces, part{tensor: one[0].Name, layer: weights.Layer(one[0].Name), moved: one})
			s.samples = append(s.samples, pattern.Sample(one, max(1<<20, uint64(bufferBytes*float64(one.Bytes())/all))))
		}
	}
	return err
}

func readAll(ctx context.Context, subjects []*subject, progress tensorfile.Progress) error {
	var total uint64
	readers := min(mostReaders, runtime.GOMAXPROCS(0))
	for _, s := range subjects {
		if total += s.samples.Bytes(); s.Holds {
			readers = 1
		}
	}
	advance := progress.Counting(total)
	advance(0)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for _, s := range subjects {
		group.Go(func() error { return s.read(ctx, &counter{advance: advance}) })
	}
	return group.Wait()
}

func (s *subject) read(ctx context.Context, c *counter) error {
	deviations, err := s.Deviations(ctx)
	// Many tensors share the sectors of 16 files, down to a number whose error is still small beside the model's.
	sectors := min(sampledSectors, max(1<<11, 16*sampledSectors/uint64(len(s.pieces))))
	for i := 0; i < len(s.pieces) && err == nil; i++ {
		// Tiling a short tensor adds little to count.
		s.pieces[i].statistics, err = c.statistics(ctx, s.samples[i:i+1], min(sectors, max(512, s.samples[i].Bytes)))
	}
	if err != nil {
		return err
	}
	for i, d := range deviations {
		s.pieces[min(i, len(s.pieces)-1)].deviation.Add(d)
	}
	s.outline, s.parts = []part{sum("", s.pieces)}, map[[2]string]part{}
	for _, layer := range partition(s.pieces, func(p part) string { return p.layer }) {
		if layer[0].layer != "" {
			s.outline = append(s.outline, sum(layer[0].layer, layer))
		}
		if layer[0].tensor != "" {
			s.outline = append(s.outline, layer...)
		}
	}
	for _, p := range s.outline {
		s.parts[[2]string{p.layer, p.tensor}] = p
	}
	return nil
}

func (out *Prediction) add(p *pricer, s *subject) {
	out.Check = append(out.Check, s.Name())
	whole := p.row(s, s.outline[0])
	for _, piece := range s.pieces {
		out.Rows = append(out.Rows, p.row(s, piece))
	}
	for _, part := range s.outline {
		out.Outline = append(out.Outline, p.row(s, part))
	}
	if s.File != "" {
		note := s.File + ": " + s.Summary
		if s.Matrices != nil {
			note += "; " + s.String()
		}
		out.Notes = appendNew(out.Notes, note)
	}
	switch {
	case whole.Ruined:
		doubt := pattern.Ruined(s.Name())
		out.Warnings = append(out.Warnings, doubt.Message+". "+doubt.Remedy)
	case p.energy(s, s.outline[0]).hasSmallMatrices():
		out.Warnings = appendNew(out.Warnings, "the matrices are so small that starting each product may cost more than "+
			"its weights do. The intervals are widened for that: measure it")
	case whole.OutsideModel:
		out.Warnings = append(out.Warnings, s.Name()+" lies outside the data that the model has seen. "+
			"The interval is widened for that and may still miss: measure it")
	}
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
