package campaign

import (
	"cmp"
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The YAML parser's time grows with the square of these. No campaign within the other limits comes near them.
const (
	maxDepth  = 16
	maxKeys   = 3000
	maxTokens = 20_000
)

// parseYAML returns the one document in text.
func parseYAML(text string, file origin) (value, error) {
	// The lexer miscounts lines that end in CRLF, and text copied from a web page has no-break spaces.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(text)
	file.line = 1
	tokens := lexer.Tokenize(text)
	if err := checkTokens(tokens, file); err != nil {
		return value{}, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return value{}, syntaxError(err, text, file)
	}
	for _, doc := range parsed.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return convert(doc.Body, file)
		}
	}
	return value{}, file.errorf("the file is empty; `flipwatt list campaigns default` prints a campaign to start from")
}

func (o origin) at(t *token.Token) origin {
	if t != nil && t.Position != nil {
		o.line = t.Position.Line
	}
	return o
}

// checkTokens refuses, before parsing, what a campaign never needs and could make a small file costly.
func checkTokens(tokens token.Tokens, file origin) error {
	depth, keys, ended := 0, 0, false
	for i, t := range tokens {
		switch t.Type {
		case token.AnchorType, token.AliasType, token.TagType:
			return file.at(t).errorf("YAML anchors, aliases and tags (& * !) are not supported: write the value out, in quotes if it starts with one of these signs")
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.MappingValueType:
			keys++
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = keys > 0
			continue
		case token.CommentType:
			continue
		}
		switch {
		case ended:
			return file.at(t).errorf("a second YAML document starts here: a file holds one campaign, so remove the --- above it")
		case depth > maxDepth:
			return file.at(t).errorf("lists are nested more than %d deep", maxDepth)
		case keys > maxKeys || i > maxTokens:
			return file.at(t).errorf("more keys and values than a campaign can hold: each list has a limit of %d values", maxValues)
		}
	}
	return nil
}

func syntaxError(err error, text string, file origin) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) {
		return file.errorf("not valid YAML: %w", err)
	}
	at := file.at(syntax.GetToken())
	for i, line := range strings.Split(text, "\n") {
		if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, "\t") && strings.TrimSpace(rest) != "" {
			at.line = i + 1
			return at.errorf("YAML does not allow a tab as indentation: use spaces")
		}
	}
	return at.errorf("not valid YAML: %s; each setting is a line such as `rounds: 10`, with one colon that a space follows (density:0.5 has none), and comments start with #", syntax.GetMessage())
}

// convert keeps the text and line of each node. Values are named after the key that they stand under.
func convert(node ast.Node, parent origin) (value, error) {
	v := value{origin: parent.at(node.GetToken())}
	switch n := node.(type) {
	case *ast.MappingNode:
		v.mapping = []entry{}
		for _, pair := range n.Values {
			e := entry{key: strings.TrimSpace(pair.Key.GetToken().Value), at: parent.at(pair.Key.GetToken())}
			under := e.at
			under.name = cmp.Or(under.name, e.key)
			var err error
			if e.value, err = convert(pair.Value, under); err != nil {
				return value{}, err
			}
			v.mapping = append(v.mapping, e)
		}
	case *ast.SequenceNode:
		v.list = []value{}
		for _, member := range n.Values {
			item, err := convert(member, v.origin)
			if err != nil {
				return value{}, err
			}
			v.list = append(v.list, item)
		}
	case *ast.NullNode:
		v.origin = parent
	case *ast.LiteralNode:
		v.text = strings.TrimSpace(n.Value.Value)
	case ast.ScalarNode:
		v.text = strings.TrimSpace(n.GetToken().Value)
	default:
		return value{}, v.errorf("YAML's %s is not supported: write a value, a list or `key: value` lines", node.Type())
	}
	return v, nil
}
