package predict

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/bitcost"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
)

const sampleData = "../../../docs/data/"

var update = flag.Bool("update", false, "rebuild the shipped models from docs/data")

// The runs are named, so that those added to docs/data to check the model stay out of it.
var shippedRuns = map[string][]string{
	"h100": {"block-period", "default", "density", "distance", "dtypes", "toggle", "temperature", "repeats/card-1",
		"repeats/card-2"},
	"h200": {"default", "repeats/card-1", "repeats/card-2"},
}

// stored has the shipped statistics of a card's patterns, except for the first of each family, which must be counted.
func stored(card string) map[buffer][]float64 {
	known := map[buffer][]float64{}
	family := func(p Point) string { return strings.Split(p.Pattern, ":")[0] }
	for _, points := range partition(shippedEvidence(card).Points, family) {
		for _, p := range points {
			if p.Pattern != points[0].Pattern && !*update {
				known[buffer{pattern: p.Pattern, size: typicalBytes(must(pattern.Parse(p.Pattern, "")), bufferBytes), seed: seed}] = p.Statistics
			}
		}
	}
	return known
}

func TestShippedModelsAreThoseOfTheSampleData(t *testing.T) {
	t.Parallel()
	for _, card := range Cards {
		var paths []string
		for _, run := range shippedRuns[card] {
			paths = append(paths, sampleData+card+"/"+run)
		}
		g := gatherer{known: stored(card)}
		if err := g.gather(t.Context(), paths); err != nil || g.warnings != nil {
			t.Fatal(err, g.warnings)
		}
		path, text := "models/"+card+".json", string(must(json.Marshal(g.Evidence)))
		if text = strings.ReplaceAll(text, `{"pattern"`, "\n"+`{"pattern"`) + "\n"; *update {
			must(0, os.WriteFile(path, []byte(text), 0o666))
		} else if string(must(os.ReadFile(path))) != text {
			t.Errorf("%s is out of date: run 'make models'", path)
		}
	}
}

// With -v this prints the figures that docs/predict.md quotes. Each point is held against a model, intervals and all,
// that was made without it, and as its own card measured it.
func TestHeldOutErrorsOfTheShippedModel(t *testing.T) {
	e := shippedEvidence("h100")
	for name, related := range map[string]func(p, q bitcost.Point) bool{"pattern": bitcost.Twins, "family": sameFamily} {
		var totalPct, worstPct, inside float64
		var doubts []float64
		for _, p := range e.Points {
			others := e
			others.Points = slices.DeleteFunc(slices.Clone(e.Points), func(q Point) bool { return related(p.plain(), q.plain()) })
			c := must(Fit(others)).cost(p.Statistics)
			miss := math.Abs(c.diffPct - p.DiffPct)
			if totalPct, worstPct, doubts = totalPct+miss, max(worstPct, miss), append(doubts, c.diffDoubt); miss > 2 {
				t.Logf("  %s: %+.2f ± %.2f for %+.2f, outside: %v", p.Pattern, c.diffPct, c.diffDoubt, p.DiffPct,
					c.outside)
			}
			if miss <= c.diffDoubt {
				inside++
			}
		}
		n := float64(len(e.Points))
		slices.Sort(doubts)
		t.Logf("without its %s: mean %.2f, worst %.2f points; %v of %v inside; median half-width %.1f",
			name, totalPct/n, worstPct, inside, n, doubts[len(doubts)/2])
		// Without the family toggle, nothing is left to say which distances cost.
		if limit := map[string]float64{"pattern": 1, "family": 1.2}[name]; totalPct/n > limit || inside < 0.9*n {
			t.Errorf("the mean must be at most %g points, with 9 in 10 inside their intervals", limit)
		}
	}
	m := must(Fit(e))
	t.Logf("error %.2f points, largest novelty %.2f, cards %#v", m.errorPct, m.noveltyLimit, m.cards)
}

func TestIntervalsHoldRunsThatTheModelHasNotSeen(t *testing.T) {
	c := must(Shipped("h100")).cost(ofRandomBits)
	rows := must(analysis.Analyze([]string{"../../../analysis/testdata/h100-five-runs"}, analysis.Options{})).Rows()
	random := rows[slices.IndexFunc(rows, func(r analysis.Row) bool { return r.Pattern == "random" })]
	near(t, "the difference", random.DiffPct.Value, c.diffPct, c.diffDoubt)
	row := copied(must(Shipped("h100")), ofRandomBits)
	near(t, "pJ/bit", random.PJPerBit.Value, row.PJPerBit, row.PJPerBitHigh-row.PJPerBit)
}

// Random bits cost from +43 to +53% on three H200s.
func TestH200HoldsEachOfItsCardsAndSaysHowLittleWasMeasured(t *testing.T) {
	h100, h200 := must(Shipped("h100")), must(Shipped("H200"))
	for _, p := range shippedEvidence("h200").Points {
		c, unscaled := h200.cost(p.Statistics), h100.cost(p.Statistics)
		near(t, p.Pattern, c.diffPct, p.DiffPct, c.diffDoubt)
		row := copied(h200, p.Statistics)
		near(t, p.Pattern+" in pJ/bit", row.PJPerBit, p.ZerosPJPerBit*(1+p.DiffPct/100), row.PJPerBitHigh-row.PJPerBit)
		if c.diffPct-c.diffDoubt > unscaled.diffPct || c.diffDoubt <= unscaled.diffDoubt {
			t.Errorf("%s is %+v on the H200 and %+v on the H100", p.Pattern, c, unscaled)
		}
	}
	for _, cards := range partition(shippedEvidence("h200").Points, func(p Point) string { return p.Pattern }) {
		near(t, cards[0].Pattern+" on the mean card", h200.cost(cards[0].Statistics).diffPct, meanOf(cards, diffPctOf), 0.5)
	}
	if !strings.Contains(h200.basis, "Only zeros, ones, random were measured") {
		t.Error(h200.basis)
	}
}
