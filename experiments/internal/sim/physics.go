package sim

import (
	"cmp"
	"math"
	"math/bits"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// The constants are fitted by eye to recordings of an H100 80GB HBM3.
const (
	smClockMHz  = 1980
	memClockMHz = 2619
	l2Bytes     = 50 << 20

	dramBytesPerS     = 3.02e12
	l2BytesPerS       = 5.5e12
	pinnedBytesPerS   = 50e9
	pageableBytesPerS = 8e9
	flopsPerS         = 62e12
	scalarEfficiency  = 0.8 // of a kernel that moves one word a thread

	launchInterval = 2500 * time.Nanosecond
	graphInterval  = 900 * time.Nanosecond
	syncLatency    = 4 * time.Microsecond
	allocLatency   = 45 * time.Microsecond

	idleW        = 120
	streamW      = 250 // zeros at full bandwidth
	computeW     = 480 // random operands at full rate
	leakagePerC  = 0.002
	nominalTempC = 49

	ambientC    = 33.9
	dieCPerW    = 0.0140
	inSMsCPerW  = 0.0140
	sinkCPerW   = 0.0205
	dieLagS     = 0.25
	sinkLagS    = 10
	readLagS    = 0.07
	soakCPerW   = 0.018
	soakLagS    = 60
	longestStep = 50 * time.Millisecond
)

// A load is what the card draws above idle. The zero value is an idle card.
type load struct {
	extraW   float64
	activity float64 // of its data
	// capW is what the whole card draws if its power limit holds the load back, and otherwise 0.
	capW float64
	// A load inside the SMs warms the die more than one that is partly the memory's.
	inSMs, tensor bool
}

// body is the card's thermal state: a die that follows the power at once on a heat sink that lags.
type body struct {
	dieC, sinkC, soakC float64 // rises over the ambient temperature
	readDieC           float64 // dieC as the thermometer shows it, which lags
	powerW             float64
	energyJ            float64
	throttled          bool
}

func newBody() body {
	return body{dieC: idleW * dieCPerW, readDieC: idleW * dieCPerW, sinkC: idleW * sinkCPerW, powerW: idleW}
}

func (b *body) tempC() float64 { return ambientC + b.dieC + b.sinkC + b.soakC }

func (b *body) run(l load, d time.Duration, opts *Options) {
	b.powerW = cmp.Or(l.capW, min(opts.PowerLimitW, (idleW+l.extraW)*(1+leakagePerC*(b.tempC()-nominalTempC))))
	b.throttled = l.capW > 0
	b.energyJ += b.powerW * d.Seconds()
	dieC := b.powerW * dieCPerW
	if l.inSMs {
		dieC += (b.powerW - idleW) * inSMsCPerW
	}
	b.dieC += (dieC - b.dieC) * -math.Expm1(-d.Seconds()/dieLagS)
	b.readDieC += (b.dieC - b.readDieC) * -math.Expm1(-d.Seconds()/readLagS)
	b.sinkC += (b.powerW*sinkCPerW - b.sinkC) * -math.Expm1(-d.Seconds()/sinkLagS)
	if opts.Soaks {
		b.soakC += ((b.powerW-idleW)*soakCPerW - b.soakC) * -math.Expm1(-d.Seconds()/soakLagS)
	}
}

// cost returns the seconds that one launch of a step takes, its energy above idle, and the activity of its data.
func (c *Card) cost(step gpu.Step, mode gpu.Mode) (seconds, extraJ, activity float64) {
	if usesParts(step) {
		activity = dataActivity(c.memory.Words(step.Model.Data))
		if second := step.Model.Second; second.Bytes > 0 {
			activity = (activity + dataActivity(c.memory.Words(second))) / 2
		}
		seconds, extraJ = partsCost(step, activity)
		return seconds, extraJ, activity
	}
	model, rate, share := step.Model, dramBytesPerS, 1.0
	threads := float64(step.Grid[0]) * float64(step.Block[0])
	switch space := max(step.Dst.Space, step.Src.Space); {
	case space == gpu.Pinned:
		model, rate = gpu.Model{Bytes: float64(step.Src.Bytes), Data: step.Src}, pinnedBytesPerS
	case space == gpu.Pageable:
		model, rate = gpu.Model{Bytes: float64(step.Src.Bytes), Data: step.Src}, pageableBytesPerS
	case step.Entry == "":
		model = gpu.Model{Bytes: 2 * float64(step.Src.Bytes), Data: step.Src}
	case model.Bytes <= 8*threads:
		rate *= scalarEfficiency
	}
	if rate > pinnedBytesPerS && model.Bytes <= l2Bytes/2 {
		rate, share = l2BytesPerS, 0.3
	}
	interval := launchInterval
	if mode == gpu.Graphed {
		interval = graphInterval
	}
	seconds = max(model.Bytes/rate, model.FLOPs/flopsPerS, interval.Seconds())
	if mode == gpu.Synced {
		seconds += syncLatency.Seconds()
	}
	activity = dataActivity(c.memory.Words(model.Data))
	extraJ = share*model.Bytes/dramBytesPerS*(streamW+140*activity) +
		model.FLOPs/flopsPerS*computeW*(0.4+0.6*activity) + 10*interval.Seconds()
	return seconds, extraJ, activity
}

// dataActivity is 0 for zeros and about 1 for random data. Ones cost a little, toggles between
// 32-byte sectors more, and toggles between words most, unless bus inversion hides them.
func dataActivity(words []uint32) float64 {
	const sectorWords, runs, runWords = 8, 64, 32
	if len(words) <= sectorWords {
		return 0
	}
	// It looks at runs that are spread over the data. An odd number of runs between them keeps clear of its periods.
	gap := max(0, ((len(words)-sectorWords)/runs/runWords-1)&^1) * runWords
	var ones, sector, word, looked int
	for i := sectorWords; i < len(words); i++ {
		ones += bits.OnesCount32(words[i])
		sector += bits.OnesCount32(words[i] ^ words[i-sectorWords])
		toggled := bits.OnesCount32(words[i] ^ words[i-1])
		word += min(toggled, 32-toggled)
		if looked++; looked%runWords == 0 {
			i += gap
		}
	}
	return float64(8*ones+55*sector+254*word) / 140 / float64(32*looked)
}
