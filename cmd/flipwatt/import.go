package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

func newImportCommand() *cobra.Command {
	var out, size string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn the output of the original programs into a run directory",
		Long: `Turn the output of the original bit-flip program (seven numbers a row, with or without its
banner) or a PERF log into a run directory, so that old results can be analysed beside new ones.
Other lines in the file are passed over. A file holds one run.

The bit-flip program does not print its buffer size. Give it with --size to get bandwidth and
pJ/bit. That program's size argument counts 4-byte words, so 268435456 there is --size 1GiB.`,
		Example: `  flipwatt import bitflip.log --size 1GiB --out runs/old
  flipwatt import perf_workload.log --out runs/old-perf`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bufferBytes, err := importSize(size)
			if err != nil {
				return err
			}
			defer collectEarly()()
			im, err := foreign.ReadImport(args[0], bufferBytes)
			if err != nil {
				return err
			}
			dir := cmp.Or(out, results.DefaultDir())
			if err := im.Save(dir, experiments.Version()); err != nil {
				return err
			}
			describeImport(cmd, im, dir)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", outUsage)
	cmd.Flags().StringVar(&size, "size", "", "`size` of one of the bit-flip program's buffers, such as 1GiB")
	return cmd
}

func importSize(size string) (results.Int, error) {
	if size == "" {
		return results.Int{}, nil
	}
	n, err := experiments.ParseSize(size)
	if err == nil && n%4 != 0 {
		err = fmt.Errorf("%s is not the size of a buffer of 4-byte words", size)
	}
	if err != nil {
		return results.Int{}, results.BadInput.Errorf("--size: %w; write it like 1GiB", err)
	}
	return results.Some(n), nil
}

func describeImport(cmd *cobra.Command, im *foreign.Import, dir string) {
	if n := im.Trials; n > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "Imported %d trials into %s. Next: flipwatt analyze %[2]s\n", n, dir)
	}
	if n := len(im.Perf.Metrics); n > 0 {
		kind := "performance"
		if im.Perf.Simulated {
			kind = "simulated performance"
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Imported %d %s figures into %s. Next: flipwatt compare %[3]s OTHER\n", n, kind, dir)
	}
	printWarnings(cmd, im.Warnings)
}
