package pattern

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
)

const onlySuffix = "+only:"

func init() {
	registerSuffix(Family{onlySuffix + "GLOB", "the tensors of a file whose names match", "file:weights.npy+only:w*"},
		func(params string, into *recipe) error {
			into.only = append(into.only, glob(params))
			for _, alternative := range glob(params).alternatives() {
				if _, err := path.Match(alternative, ""); err != nil {
					return fmt.Errorf("%q is no glob: close each [ with ], or write it as [[]", params)
				}
			}
			return nil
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

func anyName(string) bool { return true }

// choose returns the tensors that match every glob: at least one.
func choose(contents *tensorfile.Contents, globs []glob) (tensor.List, error) {
	list := contents.Tensors(anyName)
	for i, g := range globs {
		chosen := contents.Tensors(func(name string) bool {
			return !slices.ContainsFunc(globs[:i+1], func(g glob) bool { return !g.matches(name) })
		})
		if len(chosen) == 0 {
			return nil, fmt.Errorf("%s%s matches nothing in %s. A glob must match a whole name, in its letter case, "+
				"as *mlp* does; 'flipwatt predict --per-tensor' lists the names",
				onlySuffix, g, describeTensors(list, len(list)))
		}
		list = chosen
	}
	return list, nil
}
