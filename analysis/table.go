package analysis

import (
	"fmt"
	"io"
	"slices"
)

// WriteTable prints the summary for a person, without its warnings.
func (s *Summary) WriteTable(w io.Writer) error {
	for _, g := range slices.Concat(s.Groups, s.AcrossCards) {
		fmt.Fprintln(w, g.Title())
		for _, r := range g.Rows {
			if _, err := fmt.Fprintf(w, "  %-20s %7.1f W  %+.2f ± %.2f%%\n", r.Pattern, r.PowerW.Value, r.DiffPct.Float64(), r.halfWidthPct()); err != nil {
				return err
			}
		}
	}
	return nil
}
