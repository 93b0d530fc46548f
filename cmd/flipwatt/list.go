package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

type listEntry struct {
	Kind    string `csv:"kind" json:"kind"`
	Name    string `csv:"name" json:"name"`
	Summary string `csv:"summary" json:"summary"`
}

var listKinds = []string{"patterns", "workloads", "campaigns"}

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "list [patterns | workloads | campaigns [NAME]]",
		Short:     "List the patterns, workloads and built-in campaigns",
		Long:      "List what a campaign can use. With the name of a built-in campaign, print its file to start your own from.",
		Example:   "  flipwatt list\n  flipwatt list campaigns density > mine.yaml",
		Args:      cobra.MaximumNArgs(2),
		ValidArgs: listKinds,
	}
	out := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entries := listEntries()
		if len(args) > 0 {
			kind := strings.TrimSuffix(strings.ToLower(args[0]), "s")
			if !slices.Contains(listKinds, kind+"s") || (len(args) == 2 && kind != "campaign") {
				return results.BadInput.Errorf("cannot list %q: give patterns, workloads, campaigns, or campaigns and a name", strings.Join(args, " "))
			}
			entries = slices.DeleteFunc(entries, func(e listEntry) bool { return e.Kind != kind })
		}
		if len(args) == 2 {
			return printCampaign(cmd.OutOrStdout(), args[1])
		}
		return out.print(cmd.OutOrStdout(), entries, func(w io.Writer) {
			for i, e := range entries {
				if i == 0 || e.Kind != entries[i-1].Kind {
					fmt.Fprintf(w, "%s%ss:\n", strings.Repeat("\n", min(i, 1)), e.Kind)
				}
				fmt.Fprintf(w, "  %s\t%s\n", e.Name, e.Summary)
			}
		})
	}
	return cmd
}

func listEntries() (entries []listEntry) {
	for _, p := range experiments.Patterns() {
		entries = append(entries, listEntry{"pattern", p.Syntax, p.Summary})
	}
	for _, w := range experiments.Workloads() {
		entries = append(entries, listEntry{"workload", w.Name, w.Summary})
	}
	entries = append(entries, listEntry{"workload", "linear@TOKENS",
		"each weight matrix of a model times so many rows of activations, by cuBLAS: joules for each token"})
	for _, c := range experiments.BuiltinCampaigns() {
		entries = append(entries, listEntry{"campaign", c.Name, c.Summary})
	}
	return entries
}

func printCampaign(w io.Writer, name string) error {
	var names []string
	for _, c := range experiments.BuiltinCampaigns() {
		if strings.EqualFold(c.Name, name) {
			_, err := io.WriteString(w, c.YAML)
			return err
		}
		names = append(names, c.Name)
	}
	return results.BadInput.Errorf("there is no built-in campaign %q; use one of %s", name, strings.Join(names, ", "))
}
