package sim

import (
	"math"
	"time"
)

// The sizes and times are those of H100s.
const (
	// Tensor cores on tensorShare of the SMs put the card into a state of their own, which it leaves in afterTensor.
	// Another load meanwhile runs at a higher clock and voltage.
	tensorShare      = 0.45
	tensorMHz        = 1860
	afterTensor      = 350 * time.Millisecond
	afterTensorMHz   = 2100
	afterTensorPower = 1.1
	// On a card with levels, every other spell of theirs leaves the clock at raisedMHz, and a load draws raisedW more.
	raisedMHz, raisedW = 1995, 3.5
	// After stepAfter in that state the card draws stepW more, for good.
	stepAfter = time.Second
	stepW     = 3

	// After a step into its limit, power swings about it by a share that decays to a ripple.
	swingShare, rippleShare   = 0.15, 0.02
	swingPeriodS, swingDecayS = 0.9, 2.5
	// A lighter load starts the swing again if it lasts for limiterMemory.
	limiterMemory = 100 * time.Millisecond
	// The governor decides anew every governorStep.
	governorStep = 25 * time.Millisecond
)

// A governor sets the card's clock and voltage. It works on the end of the queue, so its times may lie ahead of the host's.
type governor struct {
	tensorUntil, tensorTime    time.Duration
	levels, raised             bool
	steppedAt                  time.Duration // 0 before the step
	limitedSince, limitedUntil time.Duration
	// lostCycles is how many fewer the SMs have counted than at smClockMHz.
	lostCycles float64
}

// govern returns the next piece of a load that starts at a time and would take d at full speed, and how much of d it does.
func (g *governor) govern(l load, at, d time.Duration, limitW float64) (piece work, done time.Duration) {
	mhz, speed := float64(smClockMHz), 1.0
	switch {
	case l.tensor:
		if mhz = tensorMHz; g.tensorUntil == 0 || at > g.tensorUntil+afterTensor {
			g.raised = g.levels && !g.raised
		}
	case g.tensorUntil > 0 && at < g.tensorUntil+afterTensor:
		mhz, l.extraW, d = afterTensorMHz, (idleW+l.extraW)*afterTensorPower-idleW, min(d, governorStep)
	case g.raised:
		mhz, l.extraW = raisedMHz, l.extraW+raisedW
	}
	if idleW+l.extraW > limitW {
		if g.limitedUntil == 0 || at > g.limitedUntil+limiterMemory {
			g.limitedSince = at
		}
		s := (at - g.limitedSince).Seconds()
		swing := (rippleShare + swingShare*math.Exp(-s/swingDecayS)) * math.Sin(2*math.Pi*s/swingPeriodS)
		l.capW, d = min(idleW+l.extraW, limitW*(1+swing)), min(d, governorStep)
		speed = (l.capW - idleW) / l.extraW
	}
	took := time.Duration(float64(d) / speed)
	if g.lostCycles += (smClockMHz - speed*mhz) * 1e6 * took.Seconds(); l.capW > 0 {
		g.limitedUntil = at + took
	}
	if l.tensor {
		if g.tensorUntil, g.tensorTime = at+took, g.tensorTime+took; g.tensorTime >= stepAfter && g.steppedAt == 0 {
			g.steppedAt = g.tensorUntil
		}
	}
	return work{at + took, l}, d
}
