// Package report turns stored results into a self-contained web page, figures for a paper, and a notebook.
// Every number in them comes from analysis.Analyze or straight from the stored files.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/results"
)

// Outputs says where each part of a report goes. A part with an empty path is not made.
type Outputs struct {
	// Page is the HTML file.
	Page string
	// Figures is the directory for each plot as SVG and PDF, with the CSV behind it.
	Figures string
	// FigureWidthPt is the width of those files, in points. If it is 0, they are 6.5 inches wide.
	FigureWidthPt float64
	// Notebook is the Jupyter notebook.
	Notebook string
}

// Write makes the report of a summary and returns the paths that it wrote. It writes nothing if that
// would replace anything but an earlier report's page or figure, or the same notebook. It removes the earlier
// figures that it does not draw again.
func Write(s *analysis.Summary, out Outputs) ([]string, error) {
	var files []file
	if out.Notebook != "" {
		nb, err := notebook(s, out.Notebook)
		if err != nil {
			return nil, err
		}
		files = append(files, nb)
	}
	if out.Page != "" || out.Figures != "" {
		drawn, err := pageAndFigures(s, out)
		if err != nil {
			return nil, err
		}
		files = append(files, drawn...)
	}
	var earlier []string
	if out.Figures != "" {
		earlier = earlierFigures(out.Figures)
	}
	return save(files, earlier)
}

// The least width of a figure holds its labels, and the greatest a poster.
const leastWidthPt, mostWidthPt = 3 * 72, 20 * 72

func pageAndFigures(s *analysis.Summary, out Outputs) ([]file, error) {
	width := cmp.Or(figure.Width(out.FigureWidthPt), figure.PageWidth)
	if !(width >= leastWidthPt && width <= mostWidthPt) {
		return nil, results.BadInput.Errorf("--figure-width is %.3gin: use 3in to 20in", width/72)
	}
	p, err := newPage(s)
	if err != nil {
		return nil, err
	}
	var files []file
	if out.Page != "" {
		var html bytes.Buffer
		if err := pageTemplate.Execute(&html, p); err != nil {
			return nil, err
		}
		files = append(files, file{out.Page, html.Bytes(), isEarlierPage})
	}
	if out.Figures == "" {
		return files, nil
	}
	if width != figure.PageWidth {
		p.layOut(s, width)
	}
	for _, sec := range p.Sections {
		for _, plot := range sec.Plots {
			exported, err := plot.export(out.Figures)
			if err != nil {
				return nil, fmt.Errorf("figure %s: %w", plot.Name, err)
			}
			files = append(files, exported...)
		}
	}
	if len(files) == 0 {
		return nil, results.BadInput.Errorf("these results hold nothing to plot: " +
			"use --out for a page with their tables")
	}
	return files, nil
}

// A plot is a figure with what goes around it.
type plot struct {
	figure.Figure
	// Name is the stem of its files. It never holds users' text.
	Name   string
	Number int
	// Heading says what was measured, and Caption what is drawn.
	Heading, Caption string
	// rows is the data behind it, for results.WriteCSV.
	rows any
}

func (p plot) export(dir string) ([]file, error) {
	svg, err := p.SVG()
	if err != nil {
		return nil, err
	}
	pdf, err := p.PDF()
	if err != nil {
		return nil, err
	}
	var csv bytes.Buffer
	if err := results.WriteCSV(&csv, p.rows); err != nil {
		return nil, err
	}
	as := func(ext string, data []byte) file {
		return file{filepath.Join(dir, p.Name+ext), data, figureKinds[ext]}
	}
	return []file{as(".svg", svg), as(".pdf", pdf), as(".csv", csv.Bytes())}, nil
}
