package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/results"
)

// format is the value of --format.
type format string

var formats = []string{"table", "csv", "json"}

func addFormatFlag(cmd *cobra.Command) *format {
	f := format("table")
	cmd.Flags().Var(&f, "format", "output format: table, csv or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return &f
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "name" }

func (f *format) Set(value string) error {
	name := strings.ToLower(strings.TrimSpace(value))
	if !slices.Contains(formats, name) {
		return fmt.Errorf("%q is not a format: use one of %s", value, strings.Join(formats, ", "))
	}
	*f = format(name)
	return nil
}

// print writes rows, a slice of structs with csv and json tags. For a person it calls table instead,
// with a writer that aligns tab-separated cells.
func (f *format) print(w io.Writer, rows any, table func(w io.Writer)) error {
	switch *f {
	case "csv":
		return results.WriteCSV(w, rows)
	case "json":
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(rows)
	default:
		aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		table(aligned)
		return aligned.Flush()
	}
}

func printWarnings[T any](cmd *cobra.Command, warnings []T) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
}
