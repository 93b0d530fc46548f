package results

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// documented returns the names in the first column of the table under a heading of docs/columns.md.
func documented(t *testing.T, heading string) []string {
	_, section, _ := strings.Cut(content(t, "../docs/columns.md"), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	var names []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(section, -1) {
		names = append(names, strings.Split(row[1], "`, `")...)
	}
	return names
}

func columnsOf[T any]() []string { return strings.Split(strings.TrimSpace(headerLine[T]()), ",") }

func jsonKeys(t reflect.Type, prefix string) []string {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			keys = append(append(keys, prefix+name), jsonKeys(f.Type, prefix+name+".")...)
		}
	}
	return keys
}

func TestColumnDictionaryMatchesTheCode(t *testing.T) {
	for heading, want := range map[string][]string{
		TrialsFile:   columnsOf[Trial](),
		SamplesFile:  columnsOf[Sample](),
		MetricsFile:  columnsOf[Metric](),
		MarksFile:    columnsOf[Mark](),
		ManifestFile: jsonKeys(reflect.TypeFor[Manifest](), ""),
	} {
		got := documented(t, heading)
		slices.Sort(got)
		slices.Sort(want)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("docs/columns.md, under %s, has\n%q\nbut the code has\n%q", heading, got, want)
		}
	}
}

func TestEveryFlagAndMethodIsDocumented(t *testing.T) {
	words := slices.Concat(documented(t, "Flags"), documented(t, "Energy methods"))
	constants := regexp.MustCompile(`(?:Flag|Method)\w+ += "(\w+)"`).FindAllStringSubmatch(content(t, "flags.go"), -1)
	if len(constants) == 0 {
		t.Fatal("found no constants in flags.go")
	}
	for _, m := range constants {
		if !slices.Contains(words, m[1]) {
			t.Errorf("docs/columns.md lacks %s", m[1])
		}
	}
}
