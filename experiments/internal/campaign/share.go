package campaign

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// onShares expands NAME@SHARES, where the shares are percentages, lists or ranges: read-l2@20//50//80%.
func onShares(name, shares string) ([]workload.Workload, error) {
	name = strings.ToLower(strings.TrimSpace(name))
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
