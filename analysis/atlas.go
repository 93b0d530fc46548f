package analysis

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
)

// A Cost is the energy of one more bit or operation in one part of a card, in the columns of docs/atlas.md.
// See [atlas.Cost].
type Cost = atlas.Cost

// setAtlasApart moves the groups behind the costs to the end of d, and returns d without them. Checks on differences
// between patterns do not bear on the costs, which have their own.
func setAtlasApart(d *dataset.Dataset, costs []Cost) *dataset.Dataset {
	rest, covered := *d, func(g *dataset.Group) bool { return atlas.Covers(costs, g.Setup) }
	rest.Groups = slices.DeleteFunc(slices.Clone(d.Groups), covered)
	behind := slices.DeleteFunc(d.Groups, func(g *dataset.Group) bool { return !covered(g) })
	d.Groups = slices.Concat(rest.Groups, behind)
	return &rest
}
