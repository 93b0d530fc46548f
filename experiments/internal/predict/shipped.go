package predict

import (
	"embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

// models holds the Evidence of each of the Cards. 'make models' rebuilds them from docs/data.
//
//go:embed models/*.json
var models embed.FS

// Cards are those that have a shipped model. The first is the default, and lends its model to the others.
var Cards = []string{"h100", "h200"}

// Shipped returns the model of one of the Cards.
func Shipped(card string) (*Model, error) {
	name := strings.ToLower(strings.TrimSpace(card))
	if !slices.Contains(Cards, name) {
		return nil, results.BadInput.Errorf(
			"there is no model for %q: use %s, or fit one to your own runs with --model",
			card, strings.Join(Cards, " or "))
	}
	m, err := Fit(shippedEvidence(Cards[0]))
	if err != nil {
		return nil, err
	}
	if name != Cards[0] {
		m.scaleTo(shippedEvidence(name))
	}
	return m, nil
}

func shippedEvidence(card string) (e Evidence) {
	text, err := models.ReadFile("models/" + card + ".json")
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	if err != nil {
		panic(err)
	}
	return e
}

// scaleTo carries a model over to a card on which too few patterns were measured. Nothing shows that other data
// scales as those do, so the interval reaches as far as not scaling at all. How its cards differ is known
// from their own runs.
func (m *Model) scaleTo(e Evidence) {
	var predicted, measured []float64
	names := []string{baseline}
	for _, p := range e.Points {
		predicted, measured = append(predicted, m.fit.Estimate(p.Statistics).Value), append(measured, p.DiffPct)
		if !slices.Contains(names, p.Pattern) {
			names = append(names, p.Pattern)
		}
	}
	_, m.scale = stat.LinearRegression(predicted, measured, nil, true)
	_, own := onMeanCard(e.Points)
	m.scaleDoubt, m.cards = math.Abs(m.scale-1), own
	m.basis = fmt.Sprintf("Only %s were measured on the %s, on %s: the model is the %s's times %.2f, with wider intervals.",
		strings.Join(names, ", "), e.GPUName, own, m.gpuName, m.scale)
	m.gpuName = e.GPUName
}
