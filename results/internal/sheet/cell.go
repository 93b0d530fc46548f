package sheet

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	plainNumber = regexp.MustCompile(`^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$`)
	// twoWays matches what may be a fraction or a whole number with a thousands separator.
	twoWays = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	// grouped matches a whole number with thousands separators, and captures the first.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.,' \x{a0}\x{202f}’])\d{3}(?:\D\d{3})*$`)

	errNotNumber = errors.New("is not a number; correct the cell, or delete the row if it is not data")
	errRounded   = errors.New("has been rounded by a spreadsheet; use the original file, or save the column with all its digits")
)

// Missing reports whether cell is empty, or how R, pandas or a spreadsheet writes an empty cell.
func Missing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL":
		return true
	}
	return false
}

// Bool reads true or false, also in the words of spreadsheets in other languages.
func Bool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "t", "1", "1.0", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
		return true, nil
	case "false", "f", "0", "0.0", "no", "n", "falsch", "faux", "falso", "onwaar":
		return false, nil
	}
	return false, errors.New("is neither true nor false; correct the cell, or delete the row if it is not data")
}

// Numbers reads the numbers of one file, which has one decimal mark throughout.
type Numbers struct {
	mark byte // '.', ',' or 0 while no number has shown it
}

// numbersOf takes the decimal mark from the first cell that can be read in only one way. Failing
// that, commas or spaces between cells imply points within them.
func numbersOf(cells []string, separator rune) Numbers {
	for _, cell := range cells {
		if number, _ := CutUnit(cell); markOf(number) != 0 {
			return Numbers{markOf(number)}
		}
	}
	if separator == ',' || separator == ' ' {
		return Numbers{'.'}
	}
	return Numbers{}
}

// markOf returns the decimal mark that cell proves, or 0.
func markOf(cell string) byte {
	i := strings.LastIndexAny(cell, ".,")
	if i < 0 || twoWays.MatchString(cell) {
		return 0
	}
	if plainNumber.MatchString(cell) || grouped.MatchString(cell[:i]) && strings.IndexByte(cell, cell[i]) == i {
		return cell[i]
	}
	return 0
}

// Float reads a finite number.
func (n *Numbers) Float(cell string) (float64, error) {
	text, err := n.normalise(cell, false)
	if err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errNotNumber
	}
	if strings.IndexByte(text, 'E') >= 0 && lostDigits(text, v) {
		return 0, errRounded
	}
	return v, nil
}

// Int reads a whole number, which may be written as 3.0 or, with all its digits, as 1.024E+03.
func (n *Numbers) Int(cell string) (int64, error) {
	if v, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return v, nil
	}
	text, err := n.normalise(cell, true)
	if err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(text, 64)
	// R writes exact round numbers as 1e+05; a spreadsheet's 1E+05 may be anything near it.
	fromR := strings.IndexByte(text, 'e') == 1
	switch {
	case err != nil:
		return 0, errNotNumber
	case v != math.Trunc(v):
		return 0, errors.New("is not a whole number")
	case math.Abs(v) >= 1<<53:
		return 0, errors.New("is too large")
	case !fromR && lostDigits(text, v):
		return 0, errRounded
	}
	return int64(v), nil
}

// lostDigits reports whether text, which reads as v, has fewer digits than v's whole part.
func lostDigits(text string, v float64) bool {
	mantissa, _, scientific := strings.Cut(strings.ToLower(text), "e")
	digits := len(strings.TrimLeft(strings.Replace(mantissa, ".", "", 1), "+-0"))
	return scientific && math.Abs(v) >= math.Pow10(digits)
}

// Pointed returns a cell of unknown type with a decimal point, if it is a number with the file's decimal comma.
func (n *Numbers) Pointed(cell string) string {
	if n.mark == ',' && plainNumber.MatchString(cell) {
		return strings.Replace(cell, ",", ".", 1)
	}
	return cell
}

// normalise returns cell in the characters of a Go decimal number.
func (n *Numbers) normalise(cell string, whole bool) (string, error) {
	if n.mark == 0 {
		n.mark = markOf(cell)
	}
	switch {
	case !madeOf(cell, n.mark):
		return n.ungroup(cell, whole)
	case n.mark == ',':
		return strings.Replace(cell, ",", ".", 1), nil
	default:
		return cell, nil
	}
}

// madeOf reports whether cell holds only digits, signs, an exponent and mark.
func madeOf(cell string, mark byte) bool {
	for i := range len(cell) {
		if c := cell[i]; c-'0' > 9 && c != mark && c != '-' && c != '+' && c|0x20 != 'e' {
			return false
		}
	}
	return true
}

// ungroup takes out thousands separators. Without a fraction after them, points and commas pass
// only in a column of whole numbers: 370.123.456 is what some spreadsheets make of 370.123456.
func (n *Numbers) ungroup(cell string, whole bool) (string, error) {
	integer, fraction, hasFraction := strings.Cut(cell, string(n.mark))
	m := grouped.FindStringSubmatch(integer)
	switch {
	case m == nil && plainNumber.MatchString(cell):
		return "", fmt.Errorf("does not have the decimal mark %q of the file's other numbers; use one mark throughout", n.mark)
	case m == nil:
		return "", errNotNumber
	}
	digits := strings.ReplaceAll(integer, m[1], "")
	switch {
	case !madeOf(digits+fraction, '-'):
		return "", errNotNumber
	case hasFraction:
		return digits + "." + fraction, nil
	case !strings.ContainsAny(m[1], ".,"), whole && (n.mark != 0 || !twoWays.MatchString(cell)):
		return digits, nil
	default:
		return "", errors.New("is ambiguous: it may hold a decimal mark or a thousands separator; " +
			"save the file with commas between cells, decimal points and no thousands separators")
	}
}

// CutUnit parts a cell such as "250.5 W" into its number and the letters after it.
func CutUnit(cell string) (number, unit string) {
	end := len(cell)
	for end > 0 && cell[end-1]-'0' > 9 && cell[end-1] != '.' {
		end--
	}
	return cell[:end], strings.TrimSpace(cell[end:])
}
