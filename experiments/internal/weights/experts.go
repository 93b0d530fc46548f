package weights

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

var (
	// stacked matches a tensor of three dimensions that has a matrix for each expert.
	stacked = regexp.MustCompile(`(?i)(^|[._/])(experts|exps|moe|switch_mlp)([._/]|$)`)
	// numberedExpert parts a matrix's name into its layer's experts and its own number among them.
	numberedExpert = regexp.MustCompile(`(?i)^(.*\b(?:local_)?experts[./])(?:expert_)?(\d+)[./]`)
	// fusedExperts matches all of a layer's experts in one matrix, as DBRX stores them.
	fusedExperts = regexp.MustCompile(`experts\.mlp\.\w+$`)
)

// A place says which of a layer's experts a tensor starts with, and how many that layer has.
type place struct{ first, experts uint64 }

// A router spreads tokens over experts as a balanced model does: each token takes any perToken of them with equal chance.
type router struct {
	perToken uint64
	// places has the tensors of routed experts, by name. Shared experts are not among them.
	places map[string]place
}

func newRouter(matrices tensor.List, perToken uint64) (router, error) {
	r, numbers := router{perToken, map[string]place{}}, map[string][]string{}
	for _, t := range matrices {
		if parts := numberedExpert.FindStringSubmatch(t.Name); parts != nil && !slices.Contains(numbers[parts[1]], parts[2]) {
			numbers[parts[1]] = append(numbers[parts[1]], parts[2])
		}
	}
	for _, t := range matrices {
		p := place{0, Stack(t)}
		if parts := numberedExpert.FindStringSubmatch(t.Name); parts != nil && p.experts == 1 {
			p = place{uint64(slices.Index(numbers[parts[1]], parts[2])), uint64(len(numbers[parts[1]]))}
		} else if p.experts == 1 && fusedExperts.MatchString(t.Name) {
			return r, fmt.Errorf("%q has several experts in one matrix; %s", t.Name, readRemedy)
		}
		if p.experts > 1 {
			r.places[t.Name] = p
		}
	}
	if len(r.places) > 0 && perToken == 0 {
		return r, errors.New("it is a mixture of experts, and nothing says how many a token uses: put the model's " +
			`config.json beside it, or one that holds {"num_experts_per_tok": N}`)
	}
	return r, nil
}

// Stack is the number of matrices in a tensor.
func Stack(t tensor.Tensor) uint64 { return t.Count / t.Columns() / t.Shape[len(t.Shape)-2] }

// batch gives the mean number of a layer's experts that so many tokens reach, and the rows that those get in all.
func (r router) batch(p place, tokens uint64) (busy float64, rows uint64) {
	used, all := min(r.perToken, p.experts), float64(p.experts)
	return all * (1 - math.Pow(1-float64(used)/all, float64(tokens))), tokens * used
}

// MeanLoad is the share of batches in which a tensor's matrices are multiplied, and the rows that they then get.
func (r router) MeanLoad(t tensor.Tensor, tokens uint64) (share, rows float64) {
	p, routed := r.places[t.Name]
	if !routed {
		return 1, float64(tokens)
	}
	busy, allRows := r.batch(p, tokens)
	return busy / float64(p.experts), float64(allRows) / busy
}

// Load gives the rows that each of a tensor's matrices gets in one batch: 0 for an idle expert. turn counts the layers
// that came before. The busy experts move on with it, and their number is rounded up or down to keep its mean.
func (r router) Load(t tensor.Tensor, tokens, turn uint64) []uint64 {
	rows := slices.Repeat([]uint64{tokens}, int(Stack(t)))
	p, routed := r.places[t.Name]
	if !routed {
		return rows
	}
	mean, allRows := r.batch(p, tokens)
	before := uint64(math.Round(mean * float64(turn)))
	busy := uint64(math.Round(mean*float64(turn+1))) - before
	for i := range rows {
		rows[i] = 0
		if rank := (p.first + uint64(i) + before) % p.experts; rank < busy {
			rows[i] = (allRows + rank) / busy
		}
	}
	return rows
}
