package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/results"
)

// format is the value of --format.
type format string

// formatFlag sets a format to one of those that a command has.
type formatFlag struct {
	*format
	names []string
}

// addFormatFlag offers table, csv, json and any others that are named.
func addFormatFlag(cmd *cobra.Command, others ...string) *format {
	f := formatFlag{new(format("table")), append([]string{"table", "csv", "json"}, others...)}
	cmd.Flags().Var(f, "format", "output format: "+english.WordSeries(f.names, "or"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(f.names, cobra.ShellCompDirectiveNoFileComp)))
	return f.format
}

func (f formatFlag) String() string { return string(*f.format) }
func (f formatFlag) Type() string   { return "name" }

func (f formatFlag) Set(value string) error {
	name := strings.ToLower(strings.TrimSpace(value))
	if !slices.Contains(f.names, name) {
		return fmt.Errorf("%q is not a format: use %s", value, english.WordSeries(f.names, "or"))
	}
	*f.format = format(name)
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
		aligned := tabwriter.NewWriter(printable{w}, 0, 0, 2, ' ', 0)
		table(aligned)
		return aligned.Flush()
	}
}

func printWarnings[T any](cmd *cobra.Command, warnings []T) {
	for _, warning := range warnings {
		fmt.Fprintln(printable{cmd.ErrOrStderr()}, "warning:", warning)
	}
}

// printable keeps the escape codes in users' names from reaching a terminal.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := p.Writer.Write(bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, text))
	return len(text), err
}
