package analysis

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

// The values of Options.Table.
const (
	tablePatterns = "patterns"
	tableCosts    = "costs"
	tableCards    = "cards"
)

// mostCardsShown is how many cards keep their own tables after the one across them.
const mostCardsShown = 3

func (s *Summary) checkTable() error {
	switch name := s.Options.Table; {
	case !slices.Contains([]string{"", tablePatterns, tableCosts, tableCards}, name):
		return results.BadInput.Errorf("--table %s: choose patterns, costs or cards", name)
	case name == tableCosts && len(s.Atlas) == 0:
		return results.BadInput.Errorf("--table costs: these results hold no atlas; make one with flipwatt run atlas")
	}
	return nil
}

// showsRates reports that the groups behind an atlas's costs are shown as well.
func (s *Summary) showsRates() bool { return s.Options.All || s.Options.Table == tablePatterns }

// manyCards reports that the results across cards stand for the cards' own.
func (s *Summary) manyCards() bool {
	return !s.Options.All &&
		slices.ContainsFunc(s.AcrossCards, func(g Group) bool { return g.Cards+g.FaultyCards > mostCardsShown })
}

func (s *Summary) shownGroups() (groups []Group) {
	switch {
	case s.Options.Table == tableCosts:
		return nil
	case s.Factor != "":
		return s.Levels
	case s.manyCards():
		groups = summary.Overview(s.Groups, s.AcrossCards, s.Cards)
	default:
		groups = slices.Concat(s.AcrossCards, s.Groups)
	}
	if s.showsRates() {
		return groups
	}
	return atlas.Without(s.Atlas, groups)
}

// costs are all those of the summary or, with a factor, those of its levels.
func (s *Summary) costs() []Cost {
	if s.Factor != "" {
		return s.AtlasLevels
	}
	return slices.Concat(s.Atlas, s.AtlasAcrossCards)
}

// sheets lays out the results: the health of the cards if it is news, the costs, the groups and the fits.
func (s *Summary) sheets() (sheets []table.Sheet) {
	if table.HealthIsNews(s.Cards) {
		sheets = append(sheets, table.OfHealth(s.Cards, s.Simulated, s.Options.All || s.Options.Table == tableCards))
	}
	switch {
	case s.Options.Table == tableCards:
		return append(sheets, table.OfCards(s.cardRows())...)
	case s.Options.Table == tablePatterns:
	case s.Factor != "":
		sheets = append(sheets, table.OfComparedCosts(s.AtlasLevels, s.Factor)...)
	case s.manyCards():
		sheets = append(sheets, table.OfCosts(atlas.Overview(s.Atlas, s.AtlasAcrossCards))...)
	default:
		sheets = append(sheets, table.OfCosts(slices.Concat(s.AtlasAcrossCards, s.Atlas))...)
	}
	sheets = slices.Concat(sheets, table.OfGroups(s.shownGroups(), s.Options.All), lists.Map(s.Fits, table.OfFit))
	if s.manyCards() && s.Factor == "" {
		sheets = append(sheets, table.Sheet{Title: "For each card's own results: flipwatt analyze --table cards, or --all"})
	}
	return sheets
}

func (s *Summary) cardRows() []summary.CardRow { return summary.CardRows(s.Cards, s.Groups) }

func write(w io.Writer, format table.Format, sheets ...[]table.Sheet) error {
	_, err := io.WriteString(w, format(slices.Concat(sheets...)))
	return err
}

// WriteTable prints the summary for a person, within 100 columns and without its warnings. Results across cards
// come first, and stand for the cards' own if there are many, unless Options.All is set.
func (s *Summary) WriteTable(w io.Writer) error {
	return write(w, table.Text, s.sheets(), s.Verdict.headline())
}

// WriteLaTeX writes the tables of WriteTable for the package booktabs, with their caveats in their captions.
func (s *Summary) WriteLaTeX(w io.Writer) error { return write(w, table.LaTeX, s.sheets()) }

// WriteMarkdown writes a comment for a pull request: the verdict, the tables of WriteTable and the warnings.
func (s *Summary) WriteMarkdown(w io.Writer) error {
	return write(w, table.Markdown, s.Verdict.sheet(), s.sheets(), warningSheet(lists.Map(s.Warnings, Warning.String)))
}

func warningSheet(warnings []string) []table.Sheet {
	if len(warnings) == 0 {
		return nil
	}
	return []table.Sheet{{Title: "Warnings", Notes: warnings}}
}

// WriteCSV writes the table that Options.Table names. By default that is Rows or, of an atlas and nothing else, its
// costs. If there are fits, each row also has its setup's model and its pattern's held-out error.
func (s *Summary) WriteCSV(w io.Writer) error {
	switch {
	case s.Options.Table == tableCards:
		return results.WriteCSV(w, s.cardRows())
	case s.Options.Table == tableCosts || len(s.Atlas) > 0 && len(s.shownGroups())+len(s.Fits) == 0:
		return results.WriteCSV(w, s.costs())
	}
	return table.WriteCSV(w, s.Rows(), s.Fits)
}

// WriteJSON writes the whole summary as one object. Its rows are those of the table cards, if that is chosen.
func (s *Summary) WriteJSON(w io.Writer) error {
	var rows any = s.Rows()
	if s.Options.Table == tableCards {
		rows = s.cardRows()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Simulated bool      `json:"simulated"`
		Rows      any       `json:"rows"`
		Warnings  []Warning `json:"warnings"`
		Fits      []Fit     `json:"fits,omitempty"`
		Atlas     []Cost    `json:"atlas,omitempty"`
		Cards     []Card    `json:"cards,omitempty"`
		Verdict   *Verdict  `json:"verdict,omitempty"`
	}{s.Simulated, rows, append([]Warning{}, s.Warnings...), s.Fits, s.costs(), s.Cards, s.Verdict})
}
