package dataset

import (
	"cmp"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// noteCard counts a row, which is left out if there is a reason.
func (l *loader) noteCard(t *results.Trial, reason string) {
	card := l.Cards[t.GPUUUID]
	if card == nil {
		card = &Card{Name: t.GPUName, Host: t.Host}
		l.Cards[t.GPUUUID] = card
	}
	card.Rows++
	if reason == results.FlagMismatch {
		card.Mismatched++
	}
	if t.Flags.Has(results.FlagSensorFault) {
		card.SensorFaults++
	}
}

// noteWork records that a trial ran, and is usable unless there is a reason.
func (l *loader) noteWork(t *results.Trial, reason string) {
	if reason != results.FlagAbandoned {
		work := Work{t.Workload, t.Operands(), t.Bytes, reason == results.FlagTooShort}
		l.work[work] = l.work[work] || reason == ""
	}
}

func (l *loader) unmeasured() (all []Work) {
	for work, measured := range l.work {
		_, ranLongEnough := l.work[Work{work.Workload, work.Pattern, work.Bytes, false}]
		if !measured && work.TooShort != ranLongEnough {
			all = append(all, work)
		}
	}
	slices.SortFunc(all, func(a, b Work) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Bytes.Value, b.Bytes.Value),
			cmp.Compare(a.Pattern, b.Pattern))
	})
	return all
}
