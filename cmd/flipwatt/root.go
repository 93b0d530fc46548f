package main

import (
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
)

// The groups of the help page.
const (
	groupEnergy      = "energy"
	groupPerformance = "performance"
	groupOffline     = "offline"
	groupSetup       = "setup"
)

type verb struct {
	group string
	build func() *cobra.Command
}

var verbs []verb

// register adds a verb to the command line. Each verb's file calls it from init.
func register(group string, build func() *cobra.Command) { verbs = append(verbs, verb{group, build}) }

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
	root.AddGroup(
		&cobra.Group{ID: groupEnergy, Title: "Measure energy:"},
		&cobra.Group{ID: groupPerformance, Title: "Measure performance:"},
		&cobra.Group{ID: groupOffline, Title: "Work with results (no GPU needed):"},
		&cobra.Group{ID: groupSetup, Title: "Prepare:"},
	)
	for _, v := range verbs {
		cmd := v.build()
		cmd.GroupID = v.group
		cmd.InitDefaultHelpFlag()
		readLikeCampaigns(cmd)
		run := cmd.RunE
		if v.group == groupPerformance {
			run = stoppable(run)
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			// Before anything else, so that a dry run or a script for later shows the mistake too.
			if device := cmd.Flags().Lookup("device"); device != nil {
				if err := experiments.CheckDevice(device.Value.String()); err != nil {
					return err
				}
			}
			return run(cmd, args)
		}
		root.AddCommand(cmd)
	}
	return root, started
}
