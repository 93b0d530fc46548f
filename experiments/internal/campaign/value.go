package campaign

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// An origin is where a value was written: a line of a file, or a flag.
type origin struct {
	file string
	line int
	// name is the key or the flag, as the user knows it.
	name string
	// dir is the folder that relative paths start from; empty for the working directory.
	dir string
}

func (o origin) errorf(format string, args ...any) error {
	where := ""
	if o.file != "" {
		where = fmt.Sprintf("%s:%d: ", o.file, o.line)
	}
	if o.name != "" {
		where += o.name + ": "
	}
	return results.BadInput.Errorf("%s%w", where, fmt.Errorf(format, args...))
}

// wrap gives err, unless it is nil, its place.
func (o origin) wrap(err error) error {
	if err == nil {
		return nil
	}
	return o.errorf("%w", err)
}

// A value is text as the user typed it, or a list or mapping of values. YAML's own types are never
// used, so that off, 010 and 1:30 mean in a file what they mean in a flag.
type value struct {
	origin
	text    string
	list    []value // not nil for a list
	mapping []entry // not nil for a mapping
}

type entry struct {
	key string
	// at is the line of the key, which a nested value does not share.
	at    origin
	value value
}

// scalar returns the text of a value that must not be a list, a mapping or empty. A list of one will do.
func (v value) scalar() (string, error) {
	switch {
	case len(v.list) == 1:
		return v.list[0].scalar()
	case v.list != nil:
		return "", v.errorf("takes one value, not a list of %d", len(v.list))
	case len(v.mapping) > 0:
		e := v.mapping[0]
		return "", e.at.errorf("YAML reads a colon and a space as a mapping: write %s:%s with no space or, if %[1]s is a key, indent it like the others", e.key, e.value.text)
	case v.text == "":
		return "", v.errorf("has no value: give one or leave it out")
	}
	return v.text, nil
}

// items returns the members of a list, of comma-separated text, or a lone value: at least one, each with text.
func (v value) items() ([]value, error) {
	if v.list == nil {
		if _, err := v.scalar(); err != nil {
			return nil, err
		}
	}
	items := v.split()
	for _, member := range v.list {
		more, err := member.memberItems()
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	if len(items) == 0 {
		return nil, v.errorf("is an empty list: give at least one value or leave it out")
	}
	return items, nil
}

// memberItems is items for a member of a list, which may be a path with commas in it, or a pattern
// that YAML took for a mapping because a space follows its colon.
func (v value) memberItems() ([]value, error) {
	switch {
	case namesFile(v.text):
		return []value{v}, nil
	case len(v.mapping) != 1:
		return v.items()
	}
	e := v.mapping[0]
	if e.value.text != "" {
		return value{origin: e.at, text: e.key + ":" + e.value.text}.memberItems()
	}
	items, err := e.value.items()
	for i := range items {
		items[i].text = e.key + ":" + items[i].text
	}
	return items, err
}

func (v value) split() (items []value) {
	for part := range strings.SplitSeq(v.text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			items = append(items, value{origin: v.origin, text: part})
		}
	}
	return items
}

// namesFile reports that a pattern holds a path, in which commas and dots are ordinary characters.
func namesFile(spec string) bool { return strings.Contains(strings.ToLower(spec), "file:") }

// scalarInto returns a key's set that stores in dst what parse makes of the text.
func scalarInto[T any](dst *T, parse func(string) (T, error)) func(value) error {
	return func(v value) error {
		text, err := v.scalar()
		if err != nil {
			return err
		}
		*dst, err = parse(text)
		return v.wrap(err)
	}
}

// listInto is scalarInto for a list, each of whose items may expand to several values.
func listInto[T comparable](dst *[]T, expand func(string) ([]T, error)) func(value) error {
	return func(v value) (err error) {
		*dst, err = expandItems(v, expand, func(x T) T { return x })
		return err
	}
}

// expandItems returns the values that the items of v expand to. Of those with one identity, as where ranges meet,
// it keeps the first.
func expandItems[T any, K comparable](v value, expand func(string) ([]T, error), identity func(T) K) ([]T, error) {
	items, err := v.items()
	var all []T
	for _, item := range items {
		more, err := expand(item.text)
		if err != nil {
			return nil, item.wrap(err)
		}
		if all = append(all, more...); len(all) > maxValues {
			return nil, item.wrap(errTooMany)
		}
	}
	seen := map[K]bool{}
	return slices.DeleteFunc(all, func(x T) bool {
		repeated := seen[identity(x)]
		seen[identity(x)] = true
		return repeated
	}), err
}
