package foreign

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// oneCard among the values of --card vouches that nothing else tells rows apart.
	oneCard = "none"
	// mostCards keeps a column of row numbers from passing for cards.
	mostCards = 256
	// mostTurns is the most cards, or other sources of rows, that are looked for in a log that does not name them.
	mostTurns = 32
)

var (
	// cardKeys are the columns that may name a card, in order of preference.
	cardKeys = []string{
		"entity", "index", "gpu_index", "gpu", "gpu_id", "card", "device", "device_id", "uuid", "gpu_uuid", "pci_bus_id",
		"gpu_bus_id", "serial", "gpu_serial",
	}
	// Columns of numberKeys may number the cards, under other names than those.
	numberKeys = regexp.MustCompile(`(^|_)(dev|device|rank|id|idx|index|number)$`)
	// Columns of sourceKeys never change in the rows of one card, nor those of runKeys in the rows of one counter.
	sourceKeys = regexp.MustCompile(`^(host(name)?|node|instance|gpu_name|(field|metric|sensor|variable)(_id|_name)?)$`)
	runKeys    = regexp.MustCompile(`^(run|job|task|experiment|session)(_?(id|name))?$`)
)

// A card is one source of a log's rows.
type card struct {
	index, rows   int
	firstS, lastS float64
	sources       []string  // its first cell in each of cards.sources
	timesS        []float64 // of its first rows
	rhythm        rhythm
}

// cards tells a log's rows apart. Taken for one card, several would give their mean.
type cards struct {
	// by are the columns that name a card. Without any, turns cards take turns.
	by    []column
	turns int
	// guessed says that by is not the user's choice, and vouched that the user has ruled out any other.
	guessed, vouched bool
	sources          []column

	names  []string
	byName map[string]*card
	rows   int
}

func findCards(h head, l layout, spec string) (*cards, error) {
	c := &cards{turns: 1, byName: map[string]*card{}, guessed: spec == ""}
	unread := filter(cardQuantity.columns(h), func(c column) bool { return !l.reads(c.number) && c.firstCell(h) != "" })
	for word := range strings.SplitSeq(spec, ",") {
		if err := c.choose(h, l, strings.TrimSpace(word)); err != nil {
			return nil, err
		}
	}
	for _, key := range cardKeys {
		for _, candidate := range filter(unread, func(c column) bool { return c.key == key }) {
			if values := distinct(h.rows, candidate); l.format == formatOther && key == "index" && values == len(h.rows) {
				continue // it numbers the rows
			} else if c.guessed && c.by == nil {
				c.by = []column{candidate}
			} else {
				c.sources = append(c.sources, candidate)
			}
		}
	}
	if c.vouched {
		c.sources = nil
		return c, nil
	}
	c.sources = append(c.sources, filter(unread, func(c column) bool {
		return sourceKeys.MatchString(c.key) || l.format == formatSMI && c.key == "name" ||
			l.energy.number > 0 && runKeys.MatchString(c.key)
	})...)
	return c, c.checkLabels(h, l, unread)
}

// choose takes one word of --card.
func (c *cards) choose(h head, l layout, word string) error {
	if count, dealt := strings.CutPrefix(strings.ToLower(word), "turns:"); dealt {
		if c.turns, _ = strconv.Atoi(count); c.turns < 1 || c.turns > mostCards {
			return fmt.Errorf("--card %s: give the number of cards, from 1 to %d, as in --card turns:4", word, mostCards)
		}
	} else if strings.EqualFold(word, oneCard) {
		c.vouched = true
	} else if word != "" {
		by, err := cardQuantity.chosen(h, word)
		if c.by = append(c.by, by); err == nil && l.reads(by.number) {
			err = fmt.Errorf("--card %s: %v cannot hold both the card and something else; check the columns' numbers", word, by)
		}
		return err
	}
	return nil
}

func distinct(rows [][]string, c column) int {
	seen := map[string]bool{}
	for _, cells := range rows {
		seen[cells[c.number-1]] = true
	}
	return len(seen)
}

// name is the card of a row.
func (c *cards) name(cells []string, row int) (name string) {
	if len(c.by) == 1 && c.turns == 1 {
		return cells[c.by[0].number-1]
	}
	for _, by := range c.by {
		name += "/" + cells[by.number-1]
	}
	if c.turns > 1 {
		name += "/" + strconv.Itoa(row%c.turns)
	}
	return strings.TrimPrefix(name, "/")
}

// flag is --card with what tells the cards apart so far, and one word more.
func (c *cards) flag(more any) string {
	var words []string
	for _, by := range c.by {
		words = append(words, strconv.Itoa(by.number))
	}
	if c.turns > 1 {
		words = append(words, fmt.Sprint("turns:", c.turns))
	}
	return "--card " + strings.Join(append(words, fmt.Sprint(more)), ",")
}

func (c *cards) errSources(why string, source column) error {
	return fmt.Errorf("%v %s; give %s if it tells cards or other sources apart, or %s if it does not", source, why,
		c.flag(source.number), c.flag(oneCard))
}

// checkLabels looks at the first card's first rows for a column that shows them to be of several sources.
func (c *cards) checkLabels(h head, l layout, unread []column) error {
	var rows [][]string
	for i, cells := range h.rows {
		if c.name(cells, i) == c.name(h.rows[0], 0) {
			rows = append(rows, cells)
		}
	}
	for _, label := range unread {
		values, changing, recurring := distinct(rows, label), 0, 0
		for i := values; i < len(rows); i++ {
			if cell := rows[i][label.number-1]; cell != rows[i-1][label.number-1] {
				if changing++; cell == rows[i-values][label.number-1] {
					recurring++
				}
			}
		}
		// Words that change from row to row are labels. Numbers are mostly readings, unless they count round from 0 or 1.
		first, looked := label.firstCell(h), len(rows)-values
		isText := !aReading.MatchString(first)
		counts := l.format == formatOther && (first == "0" || first == "1" || numberKeys.MatchString(label.key)) &&
			!strings.HasSuffix(label.key, "pct")
		if values <= mostTurns && looked >= values && (isText && 2*changing > looked || counts && 10*recurring >= 9*looked) {
			return c.errSources(fmt.Sprintf("takes %d values in turn", values), label)
		}
		if isText && values == len(rows) && values > 1 && l.energy.number > 0 && !aStamp.MatchString(first) {
			return fmt.Errorf("%v differs in every row, so each row may have its own energy, and not a running total; "+
				"sum such rows yourself, or give %s if %v is a running total", label, c.flag(oneCard), l.energy)
		}
	}
	return nil
}

// of returns the card of the next row, or nil if the row names none, as that of a lost card does.
func (c *cards) of(cells []string) (*card, error) {
	name := c.name(cells, c.rows)
	if c.rows++; slices.ContainsFunc(c.by, func(by column) bool { return noReading(cells[by.number-1]) }) {
		return nil, nil
	}
	this := c.byName[name]
	if this == nil {
		if len(c.names) == mostCards {
			return nil, fmt.Errorf("the log names more than %d cards; name the right column with --card, or give "+
				"--card %s", mostCards, oneCard)
		}
		name, this = strings.Clone(name), &card{index: len(c.names), sources: make([]string, len(c.sources))}
		c.names, c.byName[name] = append(c.names, name), this
	}
	for i, source := range c.sources {
		if cell := cells[source.number-1]; cell != this.sources[i] && !noReading(cell) {
			if this.sources[i] != "" {
				return nil, c.errSources(fmt.Sprintf("is %.50q here and %.50q in an earlier row of what seems the same "+
					"source", cell, this.sources[i]), source)
			}
			this.sources[i] = cell
		}
	}
	return this, nil
}

func (c *card) note(r *Reading) {
	const looked = 400
	if c.rows++; c.rows == 1 {
		c.firstS = r.AtS
	}
	if c.lastS = r.AtS; c.rows <= looked {
		c.timesS = append(c.timesS, r.AtS)
	}
	if value := cmp.Or(r.PowerW, r.AverageW, r.InstantW, r.EnergyJ); value.Known {
		c.rhythm.add(value.Value)
	}
}

// check refuses a log whose rows, now that all are read, do not look like those of the cards that were found.
func (c *cards) check(l layout) error {
	first := c.byName[c.names[0]]
	for _, other := range c.byName {
		if c.guessed && l.format == formatOther && (math.Abs(float64(other.rows-first.rows)) > 1+float64(first.rows)/10 ||
			other.firstS > first.lastS || other.lastS < first.firstS) {
			by := c.by[0]
			return fmt.Errorf("%v has %d values, which do not come in turn as cards would; give --card %d if it names "+
				"the cards, or --card %s if there is only one", by, len(c.names), by.number, oneCard)
		}
	}
	if l.format == formatSMI && l.time.number == 0 && c.by == nil && c.turns == 1 && !c.vouched {
		return fmt.Errorf("with neither index nor timestamp, nothing shows how many cards the rows are of; give "+
			"--card %s for one, or --card turns:N if N take turns", oneCard)
	}
	// Stamps in whole seconds put a named card's own polls together. Another program may write a row for each sensor.
	coarse := c.by != nil && l.format != formatOther &&
		!slices.ContainsFunc(first.timesS, func(atS float64) bool { return atS != math.Trunc(atS) })
	turns := 1
	if !coarse {
		turns = rowsPerPoll(first.timesS)
	}
	if turns == 1 && c.by == nil {
		turns = first.rhythm.period()
	}
	if turns == 1 || c.vouched {
		return nil
	}
	return fmt.Errorf("the rows come in groups of %d, as those of several cards would, and nothing tells them apart; "+
		"give --card COLUMN if a column does, --card turns:%d if that many cards take turns, or %s if they are of one card",
		turns, turns*c.turns, c.flag(oneCard))
}
