package tensorfile

import (
	"regexp"
	"strconv"
	"strings"
)

// literalToken matches a string, a comment, a word or number, or any other character but a space.
var literalToken = regexp.MustCompile(`[ub]?'(?:[^'\\]|\\.)*'|[ub]?"(?:[^"\\]|\\.)*"|#.*|\w+|[^\s\x00]`)

// parseLiteral reads the part of Python that .npy headers are written in. Dictionaries become map[string]any, tuples
// and lists []any, whole numbers uint64, True true, and False and None nil. Strings keep their escapes.
func parseLiteral(text string) (value any, ok bool) {
	var p literalParser
	for _, token := range literalToken.FindAllString(text, -1) {
		if token[0] != '#' {
			p = append(p, token)
		}
	}
	if value, ok = p.value(0); !ok || len(p) > 0 {
		return nil, false
	}
	return value, true
}

// A literalParser is the tokens that are left.
type literalParser []string

func (p *literalParser) take(token string) bool {
	if len(*p) == 0 || (*p)[0] != token {
		return false
	}
	*p = (*p)[1:]
	return true
}

func (p *literalParser) value(depth int) (any, bool) {
	switch {
	case len(*p) == 0 || depth > maxDepth:
		return nil, false
	case p.take("{"):
		return p.dictionary(depth + 1)
	case p.take("("):
		return p.list(")", depth+1)
	case p.take("["):
		return p.list("]", depth+1)
	case p.take("True"):
		return true, true
	case p.take("False") || p.take("None"):
		return nil, true
	}
	token := (*p)[0]
	p.take(token)
	if quoted := strings.TrimLeft(token, "ub"); len(quoted) >= 2 && (quoted[0] == '\'' || quoted[0] == '"') {
		return quoted[1 : len(quoted)-1], true
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(token, "L"), 0, 64) // Python 2 wrote long integers with an L
	return n, err == nil
}

// items calls item for each member up to the closing token.
func (p *literalParser) items(closing string, item func() bool) bool {
	for !p.take(closing) {
		if !item() {
			return false
		}
		if !p.take(",") {
			return p.take(closing)
		}
	}
	return true
}

func (p *literalParser) list(closing string, depth int) (any, bool) {
	var list []any
	ok := p.items(closing, func() bool {
		value, ok := p.value(depth)
		list = append(list, value)
		return ok
	})
	return list, ok
}

func (p *literalParser) dictionary(depth int) (any, bool) {
	dictionary := map[string]any{}
	return dictionary, p.items("}", func() (ok bool) {
		key, _ := p.value(depth)
		if name, isText := key.(string); isText && p.take(":") {
			dictionary[name], ok = p.value(depth)
		}
		return ok
	})
}
