package tensorfile

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	// literalToken matches what Python writes otherwise than JSON: a string, a comment, a word or number, a bracket.
	literalToken  = regexp.MustCompile(`[ub]?'(?:[^'\\]|\\.)*'|[ub]?"(?:[^"\\]|\\.)*"|#.*|\w+|[()\x00]`)
	literalWords  = map[string]string{"(": "[", ")": "]", "True": "true", "False": "false", "None": "null", "\x00": ""}
	trailingComma = regexp.MustCompile(`,\s*([\]}])`)
)

// parseLiteral reads the dictionary of an .npy header as the JSON that it nearly is. Numbers become json.Number, and
// strings keep their escapes.
func parseLiteral(text string) (header map[string]any, err error) {
	text = literalToken.ReplaceAllStringFunc(text, func(token string) string {
		if word, known := literalWords[token]; known || token[0] == '#' {
			return word
		}
		if quoted := strings.TrimLeft(token, "ub"); strings.HasPrefix(quoted, "'") || strings.HasPrefix(quoted, `"`) {
			inJSON, _ := json.Marshal(quoted[1 : len(quoted)-1]) // a string cannot fail
			return string(inJSON)
		}
		if n, err := strconv.ParseUint(strings.TrimSuffix(token, "L"), 0, 64); err == nil { // Python 2 ends long ones in L
			return strconv.FormatUint(n, 10)
		}
		return token
	})
	decoder := json.NewDecoder(strings.NewReader(trailingComma.ReplaceAllString(text, "$1")))
	decoder.UseNumber()
	if decoder.Decode(&header) != nil || decoder.More() {
		return nil, errNPYHeader
	}
	return header, nil
}
