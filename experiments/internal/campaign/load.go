package campaign

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/results"
)

// Load resolves a campaign file, a built-in campaign or a stored run; "" is the default campaign. overrides
// holds the text of flags by the key that they replace. Every error is a results.BadInput that names
// the file and line, or the flag.
func Load(nameOrPath string, overrides map[string]string) (*Campaign, error) {
	if nameOrPath == "" {
		return build("{}", origin{}, overrides)
	}
	if isStoredRun(nameOrPath) {
		return repeat(nameOrPath, overrides)
	}
	text, file, err := read(nameOrPath)
	if err != nil {
		return nil, err
	}
	return build(text, file, overrides)
}

// build lays a file over the defaults, and the overrides over both.
func build(text string, file origin, overrides map[string]string) (*Campaign, error) {
	written, err := parseFile(text, file)
	if err != nil {
		return nil, err
	}
	return layer(written, overrides)
}

func layer(written settings, overrides map[string]string) (*Campaign, error) {
	s := defaultSettings()
	maps.Copy(s, written)
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		k, err := findKey(campaignKeys, name, origin{})
		if err != nil {
			return nil, err
		}
		s[k.name] = value{origin: origin{name: k.flag}, text: strings.TrimSpace(overrides[name])}
	}
	return resolve(s)
}

// read lets a file win over a built-in campaign of the same name, but not a folder: `run density --out density` makes one.
func read(nameOrPath string) (text string, file origin, err error) {
	info, err := os.Stat(nameOrPath)
	if b, ok := lookupBuiltin(nameOrPath); ok && (err != nil || info.IsDir()) {
		return b.YAML, origin{file: builtinPrefix + b.Name}, nil
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = notFound(nameOrPath)
	case err == nil:
		text, err = readText(nameOrPath)
	}
	if err != nil {
		return "", origin{}, results.BadInput.Errorf("%s: %w", nameOrPath, err)
	}
	return text, origin{file: nameOrPath, dir: filepath.Dir(nameOrPath)}, nil
}

func notFound(nameOrPath string) error {
	var names []string
	for _, b := range Builtins() {
		names = append(names, b.Name)
	}
	hint := units.Suggest(strings.TrimSuffix(nameOrPath, filepath.Ext(nameOrPath)), names)
	return errors.New("no such file or built-in campaign;" + hint + " the built-in ones are " + strings.Join(names, ", "))
}

func readText(path string) (string, error) {
	f, err := results.OpenInput(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", errors.New("a campaign file holds at most 256 KiB; use ranges such as density:0..1+1/8 for long lists, and file:PATH for data")
	}
	return string(text), err
}

func parseFile(text string, file origin) (settings, error) {
	doc, err := parseYAML(text, file)
	if err != nil {
		return nil, err
	}
	if doc.mapping == nil {
		return nil, doc.errorf("expected settings such as `rounds: 10`, one on a line, with a space after the colon")
	}
	return keyed(doc.mapping, campaignKeys)
}
