package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/flipwatt/flipwatt/experiments"
)

// A display shows the progress of one or more cards.
type display interface {
	observe(experiments.Progress)
	close()
}

// newDisplay returns live bars on a terminal, and plain lines anywhere else.
func newDisplay(w io.Writer) display {
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return &barDisplay{bars: mpb.New(mpb.WithOutput(w), mpb.WithWidth(20)), cards: map[int]*cardBar{}}
	}
	return newLogDisplay(w)
}

// following returns an observer for d that also updates *dir if the run directory is renamed.
func following(dir *string, d display) func(experiments.Progress) {
	var mu sync.Mutex
	return func(p experiments.Progress) {
		if p.MovedTo != "" {
			mu.Lock()
			*dir = p.MovedTo
			mu.Unlock()
		}
		d.observe(p)
	}
}

func writeMessages(w io.Writer, p experiments.Progress) {
	if p.Note != "" {
		fmt.Fprint(w, p.Note)
	}
	if p.Warning != "" {
		fmt.Fprintln(w, "warning:", p.Warning)
	}
}

func describeProgress(p experiments.Progress) string {
	parts := []string{fmt.Sprintf("card %d%s: %s", p.Card, simulatedLabel(p.Simulated), p.Phase)}
	switch {
	case p.TempC.Known && p.TargetC.Known:
		parts = append(parts, fmt.Sprintf("%.0f °C (target %.0f)", p.TempC.Value, p.TargetC.Value))
	case p.TempC.Known:
		parts = append(parts, fmt.Sprintf("%.0f °C", p.TempC.Value))
	}
	if p.PowerW.Known {
		parts = append(parts, fmt.Sprintf("%.0f W", p.PowerW.Value))
	}
	if p.EnergyJ.Known {
		parts = append(parts, fmt.Sprintf("%.0f J", p.EnergyJ.Value))
	}
	if p.JPerUnit.Known {
		parts = append(parts, fmt.Sprintf("%.4g J per unit", p.JPerUnit.Value))
	}
	if p.Left > 0 {
		parts = append(parts, fmt.Sprint(p.Left.Round(time.Second), " left"))
	}
	return strings.Join(parts, ", ")
}

// logDisplay writes a line when a card starts another kind of phase or first has a figure, and otherwise now and then.
type logDisplay struct {
	w     io.Writer
	start time.Time
	mu    sync.Mutex
	last  map[int]logged
}

type logged struct {
	kind                string
	at                  time.Time
	hadEnergy, hadUnits bool
}

func newLogDisplay(w io.Writer) display {
	return &logDisplay{w: w, start: time.Now(), last: map[int]logged{}}
}

func (d *logDisplay) observe(p experiments.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	writeMessages(d.w, p)
	// Every 5 s at first and every 5 minutes in the end, so that a day's log stays short.
	every := min(5*time.Minute, max(5*time.Second, time.Since(d.start)/20))
	kind, _, _ := strings.Cut(p.Phase, " ")
	last := d.last[p.Card]
	now := logged{kind, last.at, last.hadEnergy || p.EnergyJ.Known, last.hadUnits || p.JPerUnit.Known}
	if now != last || time.Since(last.at) > every {
		now.at = time.Now()
		d.last[p.Card] = now
		fmt.Fprintln(d.w, time.Now().Format(time.TimeOnly), describeProgress(p))
	}
}

func (d *logDisplay) close() {}

type barDisplay struct {
	bars  *mpb.Progress
	mu    sync.Mutex
	cards map[int]*cardBar
}

type cardBar struct {
	bar  *mpb.Bar
	text atomic.Value
}

func (d *barDisplay) observe(p experiments.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	writeMessages(d.bars, p)
	card := d.cards[p.Card]
	if card == nil {
		card = &cardBar{}
		card.text.Store("")
		card.bar = d.bars.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return card.text.Load().(string) })))
		d.cards[p.Card] = card
	}
	card.text.Store(describeProgress(p))
	card.bar.SetTotal(int64(max(1, p.Total)), false)
	card.bar.SetCurrent(int64(p.Done))
}

func (d *barDisplay) close() {
	for _, card := range d.cards {
		card.bar.Abort(true)
	}
	d.bars.Wait()
}
