package thermal

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// leastSurvey lets the die shed the boost, and gives a few loads several turns.
	leastSurvey = 5 * time.Second
	// runInTime comes between the heat or rest and each trial at a chosen target. The card's voltage takes that long,
	// beyond a trial's own lead-in, to follow a step of hundreds of watts.
	runInTime = 120 * time.Millisecond
	// afterRunIn is the share of a push that outlasts it.
	afterRunIn = 2.0 / 3
	// surveyErrorC is how far one short trial on a thermometer of whole degrees may be off.
	surveyErrorC = 1.5
)

// survey runs each load with neither heat nor rest, chooses the target that most nearly suits them all, and
// gives each the push that takes it there. So even a load that runs once is held.
func (t *Thermostat) survey(loads int, trial func() (results.Float, error)) error {
	// aloneC is how warm each load would run if it followed itself.
	aloneC, powersW, beforeC := map[load]float64{}, map[load]float64{}, math.NaN()
	var order []load
	t.hold.frozen = true
	for start, n := t.Now(), 0; n <= loads || t.Now()-start < leastSurvey; n++ {
		meanC, err := trial()
		if err != nil {
			return err
		}
		if n == 0 {
			beforeC = meanC.Value
		}
		beforeC = (meanC.Value - memory*beforeC) / (1 - memory)
		if _, seen := aloneC[t.hold.last]; !seen {
			order = append(order, t.hold.last)
		}
		aloneC[t.hold.last], powersW[t.hold.last] = beforeC, t.hold.lastW
	}
	tempsC := slices.Sorted(maps.Values(aloneC))
	// Heat does more than rest, so the target lies a little under the warmest loads.
	warmestC := tempsC[len(tempsC)-1-len(tempsC)/20]
	targetC := math.Round(warmestC - min(3, max(1, (warmestC-tempsC[0])/3)))
	var meanC float64
	for _, tempC := range tempsC {
		meanC += tempC / float64(len(tempsC))
	}
	// Power is read far more finely, so it ranks the loads, unless one is clearly warmer or cooler than its rank.
	slices.SortStableFunc(order, func(a, b load) int { return cmp.Compare(powersW[a], powersW[b]) })
	for rank, key := range order {
		tempC := tempsC[rank] + beyond(aloneC[key]-tempsC[rank], surveyErrorC)
		t.hold.byLoadC[key] = (meanC - tempC) / afterRunIn
	}
	t.TargetC, t.hold.commonC = results.Some(targetC), t.hold.limit(targetC-meanC)
	t.hold.frozen, t.hold.surveyed = false, true
	return nil
}

// follow corrects the survey's pushes, and follows the heat sink. It is slow, since another spell before the same
// load changes its power by watts, and it ignores a trial that has had all the heat or rest there is.
func (e *efforts) follow(key load, effort, errorC float64) {
	const commonGain, loadGain, slackC = 0.1, 0.25, 0.5
	if math.Abs(effort) < e.most || effort*errorC < 0 {
		e.commonC = e.limit(e.commonC + commonGain*errorC)
		e.byLoadC[key] += loadGain * beyond(errorC, slackC)
	}
}

// beyond returns the part of an error that exceeds the slack.
func beyond(errorC, slackC float64) float64 {
	return math.Copysign(max(0, math.Abs(errorC)-slackC), errorC)
}
