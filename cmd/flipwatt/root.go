package main

import (
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
)

func init() { cobra.EnableCaseInsensitive = true }

// newRootCommand returns the command tree, and a flag that is set once a verb has accepted its
// arguments: any error before that is a usage error.
func newRootCommand() (root *cobra.Command, started *bool) {
	started = new(bool)
	root = &cobra.Command{
		Use:   "flipwatt",
		Short: "Measure how the data a GPU moves changes the energy it burns",
		Long: `Flipwatt measures how the data a GPU moves changes the energy it burns. Start with 'flipwatt run'
or, without a GPU, 'flipwatt run --device sim'.

Exit codes: 0 done and verified; 1 a verification failed, the run broke or --threshold is exceeded;
2 a bad flag, file or value; 3 this machine cannot do it; 4 the data cannot tell whether they are
within --threshold; 75 stopped early, and the same command resumes.`,
		Version:       experiments.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	readLikeCampaigns(root)
	root.SetFlagErrorFunc(explainFlag)
	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range verbs {
			cmd.GroupID, cmd.RunE = title, starting(started, cmd.RunE)
			cmd.InitDefaultHelpFlag()
			readLikeCampaigns(cmd)
			root.AddCommand(cmd)
		}
	}
	group("Measure energy:", newRunCommand(), newMeasureCommand())
	group("Measure performance:", newPerfCommand(), newDispatchCommand(), newValidateCommand(), newBenchCommand())
	group("Work with results (no GPU needed):", newAnalyzeCommand(), newCompareCommand(), newReportCommand(),
		newStatusCommand(), newImportCommand(), newIntegrateCommand(), newPredictCommand())
	group("Prepare:", newDoctorCommand(), newListCommand(), newSlurmCommand())
	return root, started
}

// starting sets the flag and checks --device before anything else, so that a dry run or a script for later shows the
// mistake too.
func starting(started *bool, run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		*started = true
		if device := cmd.Flags().Lookup("device"); device != nil {
			if err := experiments.CheckDevice(device.Value.String()); err != nil {
				return err
			}
		}
		return run(cmd, args)
	}
}
