package campaign

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

const shareHint = "write a whole percentage from 1 to 100, as in read-l2@40%, read-l2@20//50//80% or read-l2@20..80+30%"

// ParseWorkload reads the name of one built-in workload.
func ParseWorkload(text string) (workload.Workload, error) {
	all, err := expandWorkload(strings.TrimSpace(text), workload.All())
	if len(all) != 1 {
		return workload.Workload{}, cmp.Or(err, fmt.Errorf("%s names %d workloads: give one", text, len(all)))
	}
	return all[0], nil
}

// expandWorkload reads one of the known names, linear@TOKENS or NAME@SHARE. What follows the @ may be a list or a range.
func expandWorkload(text string, known []workload.Workload) ([]workload.Workload, error) {
	name, numbers, hasNumbers := strings.Cut(text, "@")
	name, names := strings.ToLower(strings.TrimSpace(name)), workloadNames(known)
	switch i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, text) }); {
	case name == workload.LinearName:
		return expandWhole(numbers, "", workload.MostTokens, workload.Linear, func(bad string) error {
			return fmt.Errorf("linear needs a whole number of tokens from 1 to %d, and has %q: write linear@32 for decode, "+
				"linear@4096 for prefill, or linear@32//4096 for both", workload.MostTokens, bad)
		})
	case hasNumbers && !slices.Contains(workload.Sharers(), name):
		return nil, fmt.Errorf("%q cannot run on a share of the SMs;%s those that can are %s",
			name, units.Suggest(name, append(workload.Sharers(), workload.LinearName)), strings.Join(workload.Sharers(), ", "))
	case hasNumbers:
		return expandWhole(numbers, "%", 100, func(pct uint64) workload.Workload { return workload.OnShare(name, int(pct)) },
			func(bad string) error { return fmt.Errorf("%q is not a share: %s", bad, shareHint) })
	case i >= 0:
		return known[i : i+1], nil
	case startsAsNumber.MatchString(text):
		return nil, fmt.Errorf("%q is not a workload, and a comma always starts a new one: %s", text, shareHint)
	}
	names = append(names, workload.LinearName)
	return nil, fmt.Errorf("unknown workload %q;%s the workloads are %s", text, units.Suggest(text, names), strings.Join(names, ", "))
}

// expandWhole makes a workload of each number in a list of numbers and ranges. They run from 1 to most, and may have the unit.
func expandWhole(list, unit string, most uint64, of func(uint64) workload.Workload, refusal func(string) error) (all []workload.Workload, _ error) {
	for member := range strings.SplitSeq(list, alternative) {
		numbers, err := expandNumbers(strings.TrimSpace(member), func(text string) (*big.Rat, error) {
			if n, written, ok := units.Quantity(text); ok && (written == "" || written == unit) {
				return n, nil
			}
			return nil, refusal(text)
		})
		if err != nil {
			return nil, err
		}
		for _, n := range numbers {
			whole, ok := units.Uint64(n)
			if !ok || whole < 1 || whole > most {
				return nil, refusal(units.Decimal(n))
			}
			all = append(all, of(whole))
		}
	}
	return all, nil
}
