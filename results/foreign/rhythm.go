package foreign

import (
	"math"
	"slices"
)

// rowsPerPoll is the usual size of the groups of rows that are much closer to each other than rows are on average.
func rowsPerPoll(timesS []float64) int {
	const togetherS = 0.05 // rows further apart than this must keep a strict rhythm
	meanGapS := (timesS[len(timesS)-1] - timesS[0]) / float64(len(timesS))
	for i, closeS := range []float64{min(togetherS, meanGapS/2), 0.9 * meanGapS} {
		polls := []int{1}
		for k := 1; k < len(timesS); k++ {
			if timesS[k]-timesS[k-1] > closeS {
				polls = append(polls, 0)
			}
			polls[len(polls)-1]++
		}
		whole := polls[:max(1, len(polls)-1)]
		slices.Sort(whole)
		strict := len(whole) >= 3 && whole[0] == whole[len(whole)-1]
		if usual := whole[len(whole)/2]; usual > 1 && usual <= mostTurns && (i == 0 || strict) {
			return usual
		}
	}
	return 1
}

// machineSizes are the numbers of cards that a rhythm looks for. Any more would take many a periodic load for cards.
var machineSizes = [...]int{1, 2, 3, 4, 5, 6, 7, 8, 16}

// A rhythm follows readings that may be those of several cards in turn. It takes in a whole log, since cards draw
// the same while they are idle.
type rhythm struct {
	n      int
	recent [16]float64
	// apart sums, for each of machineSizes, how far each reading is from the one so many rows before it.
	apart [len(machineSizes)]float64
}

func (r *rhythm) add(value float64) {
	for i, lag := range machineSizes {
		if r.n >= lag {
			r.apart[i] += math.Abs(value - r.recent[(r.n-lag)%len(r.recent)])
		}
	}
	r.recent[r.n%len(r.recent)], r.n = value, r.n+1
}

// period finds readings that are more like those some rows before them than like their neighbours. One card gives such
// only under a periodic load or, in a short log, by chance.
func (r *rhythm) period() int {
	const asGood = 1.2 // a multiple of the period fits as well as that itself
	factor := min(4, 1.25+8/math.Sqrt(float64(r.n)))
	period, toBeat := 1, r.apart[0]/float64(r.n-1)/factor
	for i, lag := range machineSizes {
		if mean := r.apart[i] / float64(r.n-lag); 4*lag <= r.n && mean < toBeat {
			period, toBeat = lag, mean/asGood
		}
	}
	return period
}
