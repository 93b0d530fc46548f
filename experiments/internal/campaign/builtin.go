package campaign

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// defaultName is the built-in campaign that also holds the default of every key.
const defaultName = "default"

// defaultsFile is the origin of the values that the user left out.
const defaultsFile = "the defaults"

// builtinPrefix and its name are the origin of a built-in campaign's values.
const builtinPrefix = "built-in campaign "

// A Builtin is a campaign that runs by name.
type Builtin struct {
	Name string `csv:"name" json:"name"`
	// Summary is the comment on the first line of YAML.
	Summary string `csv:"summary" json:"summary"`
	// YAML is the commented campaign file, to start one's own from.
	YAML string `csv:"-" json:"yaml"`
}

// Builtins returns the built-in campaigns in order of name.
func Builtins() []Builtin {
	var all []Builtin
	for _, file := range must(builtinFiles.ReadDir("builtin")) {
		text := string(must(fs.ReadFile(builtinFiles, "builtin/"+file.Name())))
		first, _, _ := strings.Cut(text, "\n")
		all = append(all, Builtin{strings.TrimSuffix(file.Name(), ".yaml"), strings.Trim(first, "# .\r"), text})
	}
	return all
}

func lookupBuiltin(name string) (Builtin, bool) {
	for _, b := range Builtins() {
		if strings.EqualFold(b.Name, name) {
			return b, true
		}
	}
	return Builtin{}, false
}

func defaultSettings() settings {
	b, _ := lookupBuiltin(defaultName)
	return must(parseFile(b.YAML, origin{file: defaultsFile}))
}

// must is for the embedded files, which the tests load.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
