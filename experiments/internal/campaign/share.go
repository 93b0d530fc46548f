package campaign

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// ParseWorkload reads the name of one built-in workload.
func ParseWorkload(text string) (workload.Workload, error) {
	name, parameter, hasParameter := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	w, known := workload.Lookup(name)
	switch {
	case hasParameter || name == workload.LinearName:
		all, err := onShares(name, parameter)
		if err == nil && len(all) > 1 {
			err = fmt.Errorf("%s names %d workloads: give one", text, len(all))
		}
		return append(all, w)[0], err
	case !known:
		return w, fmt.Errorf("unknown workload %q: use copy, read or linear@TOKENS", text)
	}
	return w, nil
}

// onTokens expands what follows linear@, which may be a list or a range.
func onTokens(tokens string) (all []workload.Workload, err error) {
	bad := func(text string) error {
		return fmt.Errorf("linear needs a whole number of tokens from 1 to %d, and has %q: write linear@32 for decode, "+
			"linear@4096 for prefill, or linear@32//4096 for both", workload.MostTokens, text)
	}
	for member := range strings.SplitSeq(tokens, alternative) {
		more, err := expandChecked(strings.TrimSpace(member), func(text string) (*big.Rat, error) {
			if n, unit, ok := units.Quantity(text); ok && unit == "" {
				return n, nil
			}
			return nil, bad(text)
		}, func(n *big.Rat) (workload.Workload, error) {
			if !n.IsInt() || n.Sign() <= 0 || n.Cmp(big.NewRat(workload.MostTokens, 1)) > 0 {
				return workload.Workload{}, bad(units.Decimal(n))
			}
			return workload.Linear(n.Num().Uint64()), nil
		})
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// onShares expands NAME@SHARES, where the shares are percentages, lists or ranges: read-l2@20//50//80%. It also takes
// linear@TOKENS.
func onShares(name, shares string) ([]workload.Workload, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); name == workload.LinearName {
		return onTokens(shares)
	}
	if names := workload.Sharers(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("%q cannot run on a share of the SMs;%s those that can are %s",
			name, suggest(name, names), strings.Join(names, ", "))
	}
	var all []workload.Workload
	for member := range strings.SplitSeq(shares, alternative) {
		percentages, err := expandChecked(strings.TrimSpace(member), parseShare, checkShare)
		if err != nil {
			return nil, err
		}
		for _, sharePct := range percentages {
			all = append(all, workload.OnShare(name, sharePct))
		}
	}
	return all, nil
}

const shareHint = "write a whole percentage from 1 to 100, as in read-l2@40%, read-l2@20//50//80% or read-l2@20..80+30%"

func parseShare(text string) (*big.Rat, error) {
	if n, unit, ok := units.Quantity(text); ok && (unit == "" || unit == "%") {
		return n, nil
	}
	return nil, fmt.Errorf("%q is not a share: %s", text, shareHint)
}

func checkShare(n *big.Rat) (int, error) {
	if !n.IsInt() || n.Sign() <= 0 || n.Cmp(big.NewRat(100, 1)) > 0 {
		return 0, fmt.Errorf("%s is not a share: %s", units.Decimal(n), shareHint)
	}
	return int(n.Num().Int64()), nil
}
