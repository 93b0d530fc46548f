package pattern

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

const onlySuffix, onSuffix = "+only:", "+on:"

var errOnAlone = errors.New("+on chooses tensors for the transforms after it, and none follows: " +
	"write it as in +on:*mlp*+quant:fp8, or use +only to drop the other tensors")

func init() {
	registerSuffix(Family{onlySuffix + "GLOB", "the tensors of a file whose names match", "file:weights.npy+only:w*"},
		func(params string, into *recipe) error {
			into.only = append(into.only, glob(params))
			return glob(params).check()
		})
	registerSuffix(Family{
		onSuffix + "GLOB", "the transforms after it change only these tensors", "file:weights.npy+on:w*+round:4",
	}, func(params string, into *recipe) error {
		if into.unusedOn != "" {
			return errOnAlone
		}
		into.on, into.unusedOn = glob(params), onSuffix+params
		return into.on.check()
	})
}

// A glob matches whole names with *, ? and [...], as a shell does. It may list alternatives with |.
type glob string

// A slash is an ordinary character in a tensor's name, so path.Match must not see one.
var globForMatch = strings.NewReplacer("/", "\x00", "[!", "[^")

func (g glob) alternatives() []string { return strings.Split(globForMatch.Replace(string(g)), "|") }

func (g glob) matches(name string) bool {
	return slices.ContainsFunc(g.alternatives(), func(alternative string) bool {
		matched, _ := path.Match(alternative, strings.ReplaceAll(name, "/", "\x00"))
		return matched
	})
}

func (g glob) check() error {
	for _, alternative := range g.alternatives() {
		if _, err := path.Match(alternative, ""); err != nil {
			return fmt.Errorf("%q is no glob: close each [ with ], or write it as [[]", g)
		}
	}
	return nil
}

func (g glob) unmatched(suffix string, among []string) error {
	return fmt.Errorf("%s%s matches nothing in %s. A glob must match a whole name, in its letter case, "+
		"as *mlp* does; 'flipwatt predict --per-tensor' lists the names", suffix, g, describeTensors(among, len(among)))
}

// choose takes the tensors that match every glob: at least one.
func (f *file) choose(globs []glob) (err error) {
	matchesAll := func(name string) bool {
		return !slices.ContainsFunc(globs, func(g glob) bool { return !g.matches(name) })
	}
	if f.list, f.merged, err = f.contents.Tensors(matchesAll); err != nil || f.list != nil {
		return err
	}
	_, spelled, _ := strings.Cut(f.options, onlySuffix)
	return glob(spelled).unmatched(onlySuffix, f.contents.Names())
}
