package figure

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxTiles is how many tiles fit in one figure.
const MaxTiles = 12

// Tiles is a grid of small plots, each on its own scale. The first one's legend is that of all.
type Tiles []Tile

// A Tile is a plot under a title and a note.
type Tile struct {
	Title, Note string
	Plot        *Plot
}

const (
	tileHeight     = vg.Length(100)
	leastTileWidth = vg.Length(110)
)

// layout calls place with the area of each tile's plot, relative to the grid's top left corner, and returns the height.
func (ts Tiles) layout(width vg.Length, place func(t Tile, title, note block, plot vg.Rectangle)) (down vg.Length) {
	columns := min(3, len(ts), int(width/leastTileWidth))
	room := width / vg.Length(columns)
	for line := range slices.Chunk(ts, columns) {
		var captions vg.Length
		for _, t := range line {
			captions = max(captions, wrap(titleStyle, t.Title, room-gap).height()+wrap(smallStyle, t.Note, room-gap).height())
		}
		down += captions + 4 + tileHeight + gap
		for i, t := range line {
			x := vg.Length(i) * room
			place(t, wrap(titleStyle, t.Title, room-gap), wrap(smallStyle, t.Note, room-gap),
				box(x, gap-down, x+room-2*gap, gap-down+tileHeight))
		}
	}
	return down
}

func (ts Tiles) height(width vg.Length) vg.Length {
	return ts[0].Plot.Legend.height(width) + ts.layout(width, func(Tile, block, block, vg.Rectangle) {})
}

func (ts Tiles) draw(c draw.Canvas) {
	c = ts[0].Plot.Legend.draw(c)
	ts.layout(c.Size().X, func(t Tile, title, note block, plot vg.Rectangle) {
		plot = plot.Add(vg.Point{X: c.Min.X, Y: c.Max.Y})
		title.draw(c, plot.Min.X, plot.Max.Y+4+note.height()+title.height(), draw.XLeft)
		note.draw(c, plot.Min.X, plot.Max.Y+4+note.height(), draw.XLeft)
		t.Plot.drawBare(draw.Canvas{Canvas: c.Canvas, Rectangle: plot})
	})
}
