package plan

import (
	"fmt"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// A Ledger knows which rounds of a plan are finished. It learns that from the rows alone, so it is
// the same whether they were just measured or read back from a directory.
type Ledger struct {
	plan       *Plan
	blocks     map[blockKey]*block
	round      []results.Trial // the rows so far of the round under way
	unfinished map[roundKey]bool
	gates      map[string]*analysis.Gate // by temperature setting

	// NextTrial is the number for the next row, and Finished the number of rows in finished rounds.
	NextTrial, Finished int
}

// A block is the rounds of one cell at one temperature.
type blockKey struct {
	setting, workload string
	bytes             int64
}

type block struct {
	nextRound int
	stoppers  map[string]*stopper // by card and protocol, since each has intervals of its own
}

type roundKey struct {
	blockKey
	round, session int
}

func keyOf(t results.Trial) roundKey {
	return roundKey{blockKey{t.TempSetting, t.Workload, t.Bytes.Value}, t.Round, t.Session}
}

// NewLedger returns the ledger of a plan that has not started.
func NewLedger(p *Plan) *Ledger {
	return &Ledger{plan: p, blocks: map[blockKey]*block{}, unfinished: map[roundKey]bool{}, gates: map[string]*analysis.Gate{}}
}

func (l *Ledger) block(key blockKey) *block {
	if l.blocks[key] == nil {
		l.blocks[key] = &block{l.plan.FirstRound, map[string]*stopper{}}
	}
	return l.blocks[key]
}

// Add takes the next row. A round is finished when one session has measured all of it without a mismatch.
func (l *Ledger) Add(t results.Trial) {
	l.NextTrial = max(l.NextTrial, t.Trial+1)
	if t.Flags.Has(results.FlagAbandoned) {
		return
	}
	key := keyOf(t)
	if len(l.round) > 0 && keyOf(l.round[0]) != key {
		l.round = nil
	}
	l.unfinished[key] = true
	if !t.Flags.Has(results.FlagMismatch) {
		l.round = append(l.round, t)
	}
	if len(l.round) < len(l.plan.Slots) {
		return
	}
	b := l.block(key.blockKey)
	b.nextRound = t.Round + 1
	if l.plan.PrecisionPct > 0 {
		key := t.GPUUUID + " " + t.Protocol
		if b.stoppers[key] == nil {
			b.stoppers[key] = &stopper{betweenRuns: l.plan.BetweenRuns, diffs: map[string]*analysis.Difference{}}
		}
		b.stoppers[key].add(l.round, l.plan.Baseline, l.plan.PrecisionPct)
	}
	l.addToGate(t)
	delete(l.unfinished, key)
	l.Finished, l.round = l.Finished+len(l.round), nil
}

// gate decides whether the threshold needs more rounds at a temperature. A shard sees too few of them to add any.
func (l *Ledger) gate(setting string) *analysis.Gate {
	if l.gates[setting] == nil {
		g := &analysis.Gate{Rounds: l.plan.EndRound, TimeLimit: l.plan.MaxTime > 0}
		if l.plan.Shard == "" {
			g.Options = analysis.Options{ThresholdPct: l.plan.ThresholdPct, BetweenRuns: l.plan.BetweenRuns}
		}
		l.gates[setting] = g
	}
	return l.gates[setting]
}

// addToGate passes on the round that a row has finished. For the gate, a round ends when every cell has run it.
func (l *Ledger) addToGate(last results.Trial) {
	gate := l.gate(last.TempSetting)
	gate.Add(l.round...)
	for _, c := range l.plan.Cells {
		if l.block(blockKey{last.TempSetting, c.Workload.Name, int64(c.Size)}).nextRound <= last.Round {
			return
		}
	}
	gate.EndRound()
}

// Unfinished reports whether a row that Add has seen belongs to a round that was not finished.
func (l *Ledger) Unfinished(t results.Trial) bool {
	return l.unfinished[keyOf(t)]
}

// Next returns the cell and round to run next at a temperature: of the cells that need more, the one
// furthest behind. The cell is negative when there is none.
func (l *Ledger) Next(temp campaign.Temperature) (cell, round int, err error) {
	cell = -1
	for i, c := range l.plan.Cells {
		b := l.block(blockKey{Setting(temp), c.Workload.Name, int64(c.Size)})
		more, err := l.needsMore(b)
		if err != nil {
			return -1, 0, err
		}
		more = more || b.nextRound >= l.plan.EndRound && l.NextTrial < campaign.MaxTrials && l.gate(Setting(temp)).NeedsMore()
		// Cells that are compared, as an atlas's rates are, go up and down in turn, so that drift favours none.
		backwards := (c.Workload.SharePct > 0 || l.plan.ThresholdPct.Known) && b.nextRound == round && round%2 == 1
		if more && (cell < 0 || b.nextRound < round || backwards) {
			cell, round = i, b.nextRound
		}
	}
	return cell, round, nil
}

func (l *Ledger) needsMore(b *block) (bool, error) {
	if b.nextRound < l.plan.EndRound || l.plan.PrecisionPct == 0 {
		return b.nextRound < l.plan.EndRound, nil
	}
	outOfReach := l.NextTrial >= campaign.MaxTrials
	for _, s := range b.stoppers {
		if s.done {
			return false, nil
		}
		outOfReach = outOfReach || s.lacksEnergy
	}
	if outOfReach {
		return false, fmt.Errorf("a precision of %g%% is out of reach after %d rounds; see what 'flipwatt analyze' says of the rows so far",
			l.plan.PrecisionPct, b.nextRound)
	}
	return true, nil
}

// Complete reports whether nothing is left to run.
func (l *Ledger) Complete() bool {
	for _, temp := range l.plan.Temperatures {
		if cell, _, err := l.Next(temp); cell >= 0 || err != nil {
			return false
		}
	}
	return true
}
