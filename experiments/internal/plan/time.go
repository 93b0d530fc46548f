package plan

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// dither is the range over which an automatic window varies. It spans most of two periods of the card's
// voltage regulation, so that trials meet that in every phase. Spells of heat and rest see to that too, and a
// shorter trial remembers more of them.
func dither(temp campaign.Temperature) time.Duration {
	if temp.Holds() {
		return 50 * time.Millisecond
	}
	return 180 * time.Millisecond
}

// What an H100 needs, for estimates.
const (
	usualLeastWindow = 250 * time.Millisecond
	startTime        = 3 * time.Second // the driver, the performance suite and the sensors' test
	calibrateTime    = 200 * time.Millisecond
	idleTime         = 600 * time.Millisecond
	gateTime         = 200 * time.Millisecond
	refillTime       = 15 * time.Millisecond
)

// WindowOf is the length of a round's trials, on a card that can measure none shorter than least.
// Stepping by the golden ratio spreads any number of consecutive rounds evenly over the range.
func (p *Plan) WindowOf(temp campaign.Temperature, round int, least time.Duration) time.Duration {
	if p.Window != campaign.AutoWindow {
		return p.Window
	}
	_, share := math.Modf(float64(uint64(round)+p.Seed%1000) * math.Phi)
	return least + time.Duration(share*float64(dither(temp)))
}

// MeanWindow is the mean length of a trial on an H100.
func (p *Plan) MeanWindow(temp campaign.Temperature) time.Duration {
	if p.Window != campaign.AutoWindow {
		return p.Window
	}
	return usualLeastWindow + dither(temp)/2
}

// TrialTime estimates the time from the start of one trial to the start of the next.
func (p *Plan) TrialTime(temp campaign.Temperature) time.Duration {
	if p.Protocol == results.ProtocolGated {
		return p.Window + gateTime
	}
	spell, _ := thermal.HoldTime(temp, p.MeanWindow(temp))
	return spell + p.MeanWindow(temp) + refillTime
}

// TrialsTime estimates the trials at one temperature.
func (p *Plan) TrialsTime(temp campaign.Temperature) time.Duration {
	return time.Duration(p.Trials()/len(p.Temperatures)) * p.TrialTime(temp)
}

// Time estimates the whole plan on a warm card, and on one that takes all the warming and holding that is
// allowed. The gate can wait before every trial, so under that protocol there is no useful most.
func (p *Plan) Time() (usual, most time.Duration) {
	gated := p.Protocol == results.ProtocolGated
	usual = startTime + time.Duration(len(p.Cells))*calibrateTime
	most = usual
	survey := time.Duration(len(p.Cells)*len(p.Slots)) * (usualLeastWindow + refillTime)
	for _, temp := range p.Temperatures {
		trials, rest := p.TrialsTime(temp), idleTime+min(p.MeanWindow(temp), 3*time.Second)
		warmUp, longestWarmUp := thermal.WarmUpTime(temp, trials, survey, gated)
		usual, most = usual+warmUp+rest+trials, most+longestWarmUp+rest+trials
		spell, longestSpell := thermal.HoldTime(temp, p.MeanWindow(temp))
		most += time.Duration(p.Trials()/len(p.Temperatures)) * (longestSpell - spell)
	}
	if gated {
		return usual, 0
	}
	return usual, most
}
