package campaign

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxLabelRunes = 200

// setLabel takes an empty value for no label.
func (c *Campaign) setLabel(v value) error {
	if v.text == "" && v.list == nil && v.mapping == nil {
		return nil
	}
	return scalarInto(&c.Label, ParseLabel)(v)
}

// ParseLabel takes any one line of text that can be read back, since every output escapes it.
func ParseLabel(text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("a label is one line of UTF-8 text, without control characters: " +
			"write, for example, ecc-off")
	case slices.Contains([]string{"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"}, text):
		return "", fmt.Errorf("in a CSV file %s stands for an empty cell: choose another label", text)
	case utf8.RuneCountInString(text) > maxLabelRunes:
		return "", fmt.Errorf("a label has at most %d characters: shorten it", maxLabelRunes)
	}
	return text, nil
}
