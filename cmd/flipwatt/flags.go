package main

import "github.com/spf13/cobra"

func addCardFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("device", "0", "`card` to use: a CUDA ordinal, a UUID or sim")
}

func addCardsFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("device", "0", "`cards` to use: a CUDA ordinal, a UUID, a list of these, all, or sim")
}

const labelUsage = "your `name` for the condition, such as ecc-off"

const outUsage = "`folder` for the results (default runs/<UTC time>)"

func addOutFlag(cmd *cobra.Command) *string { return cmd.Flags().String("out", "", outUsage) }
