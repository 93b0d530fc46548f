package summary

import (
	"cmp"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// The values of Card.Status.
const (
	CardOK         = "ok"
	CardUnfinished = "unfinished" // its run was stopped, or is still going
	CardSensor     = "sensor"     // a sensor was set aside, or failed in some trials
	CardFailed     = "failed"     // it computed wrongly, or its run broke
	CardLost       = "lost"
)

// A Card is the health of one card among several.
type Card struct {
	UUID   string `json:"gpu_uuid"`
	Name   string `json:"gpu_name"`
	Host   string `json:"host"`
	Status string `json:"status"`
	// Reason explains any status but CardOK.
	Reason   string    `json:"reason"`
	Outliers []Outlier `json:"outliers"`
	// Tested is set if the card was sound, and enough others ran its work to tell whether it stands out.
	Tested bool `json:"tested"`
	// Faulty cards stay out of the results across cards.
	Faulty bool `json:"faulty"`
}

// Faulty returns the UUIDs of the faulty cards, and of those among them that did more than stand out.
func Faulty(cards []Card) (faulty, broken map[string]bool) {
	faulty, broken = map[string]bool{}, map[string]bool{}
	for _, c := range cards {
		faulty[c.UUID], broken[c.UUID] = c.Faulty, c.Faulty && !c.Tested
	}
	return faulty, broken
}

// An Outlier is a figure in which a card stands out from the others of its model.
type Outlier struct {
	// Figure is power, speed, temperature or clock.
	Figure   string `json:"figure"`
	Workload string `json:"workload"`
	Pattern  string `json:"pattern"`
	// Difference is from the mean of the cards that do not stand out, in Unit.
	Difference float64 `json:"difference"`
	Unit       string  `json:"unit"`
}

// A CardRow is a Row with the health of its card. A card without a usable trial has one without a pattern.
type CardRow struct {
	Row
	Host   string `csv:"host" json:"host"`
	Status string `csv:"status" json:"status"`
	// Outlier names the figures of this row that stand out, with "|" between them.
	Outlier string `csv:"outlier" json:"outlier"`
	Reason  string `csv:"reason" json:"reason"`
}

// CardRows has the rows of the cards' own groups, card by card.
func CardRows(cards []Card, groups []Group) []CardRow {
	own := map[string][]Row{}
	for _, g := range groups {
		own[g.GPUUUID] = append(own[g.GPUUUID], g.Rows...)
	}
	all := []CardRow{}
	for _, c := range cards {
		rows := own[c.UUID]
		if rows == nil {
			rows = []Row{{Setup: Setup{GPUUUID: c.UUID, GPUName: c.Name, Simulated: len(groups) > 0 && groups[0].Simulated}}}
		}
		for _, r := range rows {
			var figures []string
			for _, o := range c.Outliers {
				if o.Workload == r.Workload && o.Pattern == r.Pattern {
					figures = append(figures, o.Figure)
				}
			}
			all = append(all, CardRow{r, c.Host, c.Status, strings.Join(lists.Distinct(figures), "|"), c.Reason})
		}
	}
	return all
}

// String names the card as an administrator finds it.
func (c Card) String() string { return cmp.Or(c.Host, "unknown host") + " " + c.UUID }
