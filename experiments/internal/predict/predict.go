// Package predict says, without a GPU, what it would cost to stream data from a card's main memory as the workload
// copy does. It takes statistics of the bits, and prices them by a regression on measured patterns.
package predict

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// The size and seed of the default campaign, so that a plain run measures the same data.
const (
	bufferBytes = 1 << 30
	seed        = 1
)

// A Row is the predicted cost of a pattern, or of one of its tensors. docs/predict.md defines every column.
type Row struct {
	Pattern   string  `csv:"pattern" json:"pattern"`
	Tensor    string  `csv:"tensor" json:"tensor"`
	Bytes     uint64  `csv:"bytes" json:"bytes"`
	DiffPct   float64 `csv:"diff_pct" json:"diff_pct"`
	CILowPct  float64 `csv:"ci_low_pct" json:"ci_low_pct"`
	CIHighPct float64 `csv:"ci_high_pct" json:"ci_high_pct"`
	PJPerBit  float64 `csv:"pj_per_bit" json:"pj_per_bit"`
	EnergyJ   float64 `csv:"energy_j" json:"energy_j"`

	PJPerBitLow  float64       `csv:"pj_per_bit_low" json:"pj_per_bit_low"`
	PJPerBitHigh float64       `csv:"pj_per_bit_high" json:"pj_per_bit_high"`
	EnergyJLow   float64       `csv:"energy_j_low" json:"energy_j_low"`
	EnergyJHigh  float64       `csv:"energy_j_high" json:"energy_j_high"`
	PJPerElement results.Float `csv:"pj_per_element" json:"pj_per_element"`
	OutsideModel bool          `csv:"outside_model" json:"outside_model"`
	PredictedFor string        `csv:"predicted_for" json:"predicted_for"`
	Simulated    bool          `csv:"simulated" json:"simulated"`
}

// A Prediction is what a model says of some patterns.
type Prediction struct {
	// Rows are ranked by pattern: first the one that takes least energy for each element that it had before any
	// transform or, if some pattern has no numbers, for each such byte.
	Rows []Row
	// Notes say what the model rests on, and what each file held.
	Notes    []string
	Warnings []string
	// Check lists the patterns under which a run would measure the same data, in the same order.
	Check []string
}

// A subject is one pattern and, once it is read, its rows.
type subject struct {
	pattern.Pattern
	pattern.Data
	// typical is what is read: all of a file, and as much of generated data as shows what it is like.
	typical tensor.List
	rows    []Row
	energyJ float64
}

func newSubject(p pattern.Pattern) (*subject, error) {
	data, err := p.Data(bufferBytes, seed)
	typical, typicalErr := p.Data(p.TypicalBytes(bufferBytes), seed)
	if err = cmp.Or(err, typicalErr); err != nil {
		return nil, fmt.Errorf("pattern %q: %w", p.Name(), err)
	}
	return &subject{Pattern: p, Data: data, typical: typical.Tensors}, nil
}

// Predict reads the patterns' data. observe, if set, hears how many of its bytes are done.
func (m *Model) Predict(
	ctx context.Context, patterns []pattern.Pattern, perTensor bool, observe func(done, total uint64),
) (*Prediction, error) {
	var subjects []*subject
	var done, total uint64
	for _, p := range patterns {
		s, err := newSubject(p)
		if err != nil {
			return nil, err
		}
		subjects, total = append(subjects, s), total+s.typical.Bytes()
	}
	c := &counter{}
	if observe != nil {
		c.advance = func(bytes uint64) {
			done += bytes
			observe(done, total)
		}
		c.advance(0)
	}
	for _, s := range subjects {
		if err := m.price(ctx, c, s, perTensor && s.Summary != ""); err != nil {
			return nil, err
		}
	}
	out := &Prediction{Notes: slices.Clone(m.basis)}
	if unit := rank(subjects); len(subjects) > 1 {
		out.Notes = append(out.Notes, "The patterns are ranked by energy for each "+unit+" before any transform.")
	}
	for _, s := range subjects {
		out.add(s)
	}
	return out, nil
}

// rank puts the cheapest first, and says for what unit of data.
func rank(subjects []*subject) (unit string) {
	unit, amount := "element", func(s tensor.Size) uint64 { return s.Elements }
	if slices.ContainsFunc(subjects, func(s *subject) bool { return !s.Numbers }) {
		unit, amount = "byte", func(s tensor.Size) uint64 { return s.Bytes }
	}
	each := func(s *subject) float64 { return s.energyJ / float64(amount(s.Tensors.Original())) }
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(each(a), each(b)) })
	return unit
}

func (m *Model) price(ctx context.Context, c *counter, s *subject, perTensor bool) error {
	parts := []tensor.List{s.typical}
	if perTensor {
		parts = slices.Collect(slices.Chunk(s.typical, 1))
	}
	// Many tensors share the sectors of 16 files, down to a number whose error is still small beside the model's.
	sectors := min(sampledSectors, max(1<<11, 16*sampledSectors/uint64(len(parts))))
	hasElements := s.BitsPerElement(bufferBytes, bufferBytes).Known
	for _, part := range parts {
		// Tiling a short tensor adds little to count.
		statistics, err := c.statistics(ctx, part, min(sectors, max(512, part.Bytes())))
		if err != nil {
			return err
		}
		if !perTensor {
			part = s.Tensors
		}
		row := m.row(statistics, part.Bytes())
		if row.Pattern = s.Name(); perTensor {
			row.Tensor = part[0].Name
		}
		if hasElements {
			bitsPerElement := 8 * float64(part.Bytes()) / float64(part.Original().Elements)
			row.PJPerElement = results.Some(significant(row.PJPerBit * bitsPerElement))
		}
		s.rows, s.energyJ = append(s.rows, row), s.energyJ+row.EnergyJ
	}
	return nil
}

func (m *Model) row(statistics []float64, bytes uint64) Row {
	c := m.cost(statistics)
	// A copy moves each bit twice: it reads it and writes it.
	joules := func(pjPerBit float64) float64 { return significant(pjPerBit * 1e-12 * 2 * 8 * float64(bytes)) }
	low, high := c.pjPerBit-c.pjDoubt, c.pjPerBit+c.pjDoubt
	return Row{
		Bytes: bytes, OutsideModel: c.outside, PredictedFor: m.gpuName, Simulated: m.simulated,
		DiffPct: rounded(c.diffPct, 3), CILowPct: rounded(c.diffPct-c.diffDoubt, 3),
		CIHighPct: rounded(c.diffPct+c.diffDoubt, 3),
		PJPerBit:  significant(c.pjPerBit), PJPerBitLow: significant(low), PJPerBitHigh: significant(high),
		EnergyJ: joules(c.pjPerBit), EnergyJLow: joules(low), EnergyJHigh: joules(high),
	}
}

// significant keeps 6 digits of a number that is not 0.
func significant(x float64) float64 { return rounded(x, 5-int(math.Floor(math.Log10(math.Abs(x))))) }

func (p *Prediction) add(s *subject) {
	p.Rows, p.Check = append(p.Rows, s.rows...), append(p.Check, s.Spelling)
	if s.Summary != "" {
		p.Notes = append(p.Notes, s.Name()+": "+s.Summary)
	}
	outside := slices.DeleteFunc(slices.Clone(s.rows), func(r Row) bool { return !r.OutsideModel })
	if what := s.Name(); len(outside) > 0 {
		if len(s.rows) > 1 {
			var bytes uint64
			for _, r := range outside {
				bytes += r.Bytes
			}
			what += fmt.Sprintf(", in %d of its %d tensors (%.3g%% of its bytes), such as %q,",
				len(outside), len(s.rows), 100*float64(bytes)/float64(s.Tensors.Bytes()), outside[0].Tensor)
		}
		p.Warnings = append(p.Warnings, what+" lies outside the data that the model has seen. "+
			"The interval is widened for that and may still miss: measure it")
	}
	if s.Reordered {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is predicted with each tensor reordered on its own. "+
			"Under that name a run would reorder the whole buffer, once tiled or cut: measure %s instead",
			s.Name(), s.Spelling))
	}
}
