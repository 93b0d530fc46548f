package pattern

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
	"github.com/flipwatt/flipwatt/results"
)

const rawSuffix = "+raw"

func init() {
	register(Family{
		"file:PATH",
		"your data: .npy, .npz, safetensors, GGUF, PyTorch, a checkpoint's index or folder, or plain bytes",
		"file:weights.npy",
	}, parseFile)
	registerSuffix(Family{rawSuffix, "take a file's bytes as they are, whatever its format", "file:weights.npy+raw"},
		func(_ string, into *recipe) error {
			into.raw = true
			return nil
		})
}

// A file is a source that a user's file, or folder, holds.
type file struct {
	path string // as the user wrote it
	// options spells the suffixes that chose the list from the contents.
	options  string
	contents *tensorfile.Contents
	list     tensor.List
	// merged counts the chosen tensors whose data another one in the list has.
	merged          int
	expertsPerToken func() uint64
}

func parseFile(path string, r *recipe) (source, error) {
	location, err := locate(path, r.dir)
	if err != nil {
		return nil, err
	}
	f, open := file{path: path}, tensorfile.Open
	if r.raw {
		f.options, open = rawSuffix, tensorfile.OpenPlain
	}
	if f.contents, err = open(location); err != nil {
		return nil, err
	}
	f.expertsPerToken = sync.OnceValue(f.contents.ExpertsPerToken)
	for _, g := range r.only {
		f.options += onlySuffix + string(g)
	}
	err = f.choose(r.only)
	return f, err
}

// locate makes a path absolute. It expands ~/ because shells do not in the middle of a word.
func locate(path, dir string) (string, error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}

func (f file) Name() string                    { return "file:" + f.path + f.options }
func (f file) tensors(_, _ uint64) tensor.List { return f.list }
func (f file) isPlain() bool                   { return f.contents.Format == tensorfile.Plain }

// input describes the pattern of that name, which starts with this file, in buffers that it is fitted to.
func (f file) input(ctx context.Context, name string, d Data, fits []fit, hashing tensorfile.Progress) (results.Input, error) {
	use := []string{d.Summary}
	if now := describeTypes(d.Tensors); now != describeTypes(f.list) {
		use[0] += ", made into " + now
	}
	if d.Holds {
		use[0] += ", each reordered on its own"
	}
	for _, fit := range fits {
		use = append(use, fit.String())
	}
	if suffixes := strings.TrimPrefix(name, "file:"+f.path); suffixes != "" {
		use[0] = "with " + suffixes + ", " + use[0]
	}
	bytes, sum, err := f.contents.Hash(ctx, hashing)
	return results.Input{Path: f.path, Bytes: int64(bytes), SHA256: sum, Use: strings.Join(use, "; ")}, err
}

// summary says which tensors were chosen.
func (f file) summary() string {
	text := humanize.IBytes(f.list.Bytes()) + " of " + tensorfile.Plain
	if !f.isPlain() {
		text = fmt.Sprintf("%s in %s, from %s", describeTypes(f.list),
			describeTensors(f.list.Names(), len(f.contents.Names())-f.merged), f.contents.Format)
	}
	if files := f.contents.Files(); files > 1 {
		text += fmt.Sprintf(" in %d files", files)
	}
	omissions := slices.Clone(f.contents.Omissions)
	if f.merged > 0 {
		omissions = append(omissions, fmt.Sprintf("the data that %d more share with these counts once", f.merged))
	}
	if omissions != nil {
		text += " (" + strings.Join(omissions, ", and ") + ")"
	}
	return text
}

func describeTypes(list tensor.List) string {
	return humanize.IBytes(list.Bytes()) + " of " + abridge(typeNames(list))
}

// typeNames has the type with the largest share first.
func typeNames(list tensor.List) []string {
	bytesOf := map[string]uint64{}
	for _, t := range list {
		name := t.Type.Name
		if t.Scales != nil {
			name += " with scales"
		}
		bytesOf[name] += t.Bytes
	}
	names := slices.Sorted(maps.Keys(bytesOf))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(bytesOf[b], bytesOf[a]) })
	for i, name := range names {
		quoted := strconv.Quote(name) // a file may call a type anything
		names[i] = quoted[1 : len(quoted)-1]
	}
	return names
}

// describeTensors names some of the tensors of a larger set.
func describeTensors(all []string, of int) string {
	names := make([]string, len(all))
	for i, name := range all {
		names[i] = strconv.Quote(name)
	}
	switch {
	case of == 1:
		return "the tensor " + names[0]
	case len(names) >= of:
		return fmt.Sprintf("all %d tensors (%s)", of, abridge(names))
	}
	return fmt.Sprintf("%d of %d tensors (%s)", len(names), of, abridge(names))
}

func abridge(names []string) string {
	if len(names) > 4 {
		names = []string{names[0], names[1], "…", names[len(names)-1]}
	}
	return strings.Join(names, ", ")
}
