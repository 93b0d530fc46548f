package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func newSlurmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm [CAMPAIGN]",
		Short: "Print a Slurm script that runs a campaign in shards, or on every card of some nodes",
		Long: `Check a campaign and print an sbatch script for it. Each task of the array runs
one shard on one GPU and writes to OUT/shard-N; 'flipwatt analyze OUT' merges them.

With --nodes or --nodelist it is one job instead, in which every node runs the whole
campaign on all of its cards and writes to OUT/NODE. 'flipwatt analyze OUT' then names
the cards that failed or stand out.

A task that is pre-empted or nears its time limit is requeued and resumes. One
that is cancelled or fails is not. Submitting the script again finishes what is
left. This command needs neither Slurm nor a GPU, and submits nothing.`,
		Example: `  flipwatt slurm density --shards 4 --out runs/density --time 30min > density.sbatch
  flipwatt slurm sweep.yaml --shards 8 --partition gpu --gres gpu:h100:1 --sbatch=--exclusive | sbatch
  flipwatt slurm --nodes 16 --no-perf --out runs/fleet | sbatch`,
		Args: cobra.MaximumNArgs(1),
	}
	overrides := addCampaignFlags(cmd)
	job := addSlurmFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		campaign, err := overrides.load(args)
		if err != nil {
			return err
		}
		if err := job.complete(args, overrides.given); err != nil {
			return err
		}
		if err := job.check(campaign); err != nil {
			return err
		}
		if err := job.writeScript(cmd.OutOrStdout()); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Submit the script with sbatch, then follow it with: flipwatt status %s\n", shellQuote(job.out))
		return nil
	}
	return cmd
}

// mostTasks is more than any cluster has nodes.
const mostTasks = 100_000

// A slurmJob is what a script is made from.
type slurmJob struct {
	// dir is where the tasks run, so that relative paths mean there what they meant here.
	dir, program, device, out string
	// runArgs are the campaign and its flags.
	runArgs             []string
	shards, maxRequeues int
	// nodes and nodeList are set where each node runs the whole campaign.
	nodes    int
	nodeList string
	// limit is 0 to leave the time limit to the partition.
	limit time.Duration
	// options holds the values of sbatchFlags, and extra the options that have no flag of their own.
	options map[string]*string
	extra   []string
	// given reports whether a flag was on the command line.
	given func(name string) bool
}

func addSlurmFlags(cmd *cobra.Command) *slurmJob {
	job, flags := &slurmJob{options: map[string]*string{}, given: cmd.Flags().Changed}, cmd.Flags()
	flags.IntVar(&job.shards, "shards", 1, "`number` of array tasks that share the rounds")
	flags.IntVar(&job.nodes, "nodes", 0, "`number` of nodes that each run the whole campaign on all of their cards")
	flags.StringVar(&job.nodeList, "nodelist", "", "the same on the nodes in this `list`, such as gpu[01-16]")
	flags.StringVar(&job.out, "out", "", "`folder` for the shards' results, which every node can reach (default runs/<UTC time>)")
	flags.StringVar(&job.device, "device", "0", "`card` of each task among those that Slurm gives it, or all, or sim")
	flags.StringVar(&job.program, "flipwatt", "", "`path` of flipwatt on the nodes (default this program)")
	flags.Func("time", "`time` limit of each task, such as 2h, 3d or 02:00:00 (default the partition's)", job.setLimit)
	flags.IntVar(&job.maxRequeues, "max-requeues", 50, "`number` of restarts after which a task no longer requeues itself")
	flags.StringArrayVar(&job.extra, "sbatch", nil, "any other sbatch `option`, such as --sbatch=--mail-type=END; may be repeated")
	for _, f := range sbatchFlags {
		job.options[f.name] = flags.String(f.name, f.value, f.usage)
	}
	return job
}

func (j *slurmJob) onNodes() bool { return j.given("nodes") || j.given("nodelist") }

// complete fills in what depends on where, when and how the command was given.
func (j *slurmJob) complete(args, campaignFlags []string) (err error) {
	if j.dir, err = os.Getwd(); err != nil {
		return err
	}
	if j.program == "" {
		if j.program, err = os.Executable(); err != nil {
			return err
		}
	}
	j.out = filepath.Clean(cmp.Or(j.out, results.DefaultDir()))
	if strings.HasPrefix(strings.ToLower(j.device), "sim") && !j.given("gres") {
		*j.options["gres"] = ""
	}
	if j.onNodes() {
		for name, value := range map[string]string{"cpus-per-task": "", "output": "flipwatt-%j.log"} {
			if !j.given(name) {
				*j.options[name] = value
			}
		}
		if !j.given("device") {
			j.device = "all"
		}
	}
	for _, name := range args {
		if info, err := os.Stat(name); err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(name, "/dev/std")) {
			return results.BadInput.Errorf("%s can be read only here and now, but every task reads the campaign: save it as a file", name)
		}
		if strings.HasPrefix(name, "-") {
			name = "./" + name
		}
		j.runArgs = append(j.runArgs, name)
	}
	j.runArgs = append(j.runArgs, campaignFlags...)
	return nil
}

// check refuses now what would otherwise fail after hours in the queue.
func (j *slurmJob) check(campaign *experiments.Campaign) error {
	const mostRequeues = 1_000_000
	plan, err := campaign.Plan("")
	if err != nil {
		return err
	}
	cell := plan.Cells[0]
	round := time.Duration(cell.WindowS*float64(time.Second)) * time.Duration(cell.Patterns)
	info, statErr := os.Stat(j.out)
	switch {
	case j.onNodes() && j.given("shards"):
		return results.BadInput.Errorf("--shards splits a campaign, and --nodes repeats all of it on every card: give one of the two")
	case j.shards < 1 || j.shards > mostTasks:
		return results.BadInput.Errorf("--shards is %d: use a number from 1 to %d", j.shards, mostTasks)
	case j.given("nodes") && (j.nodes < 1 || j.nodes > mostTasks):
		return results.BadInput.Errorf("--nodes is %d: use a number from 1 to %d", j.nodes, mostTasks)
	case j.given("nodelist") && j.nodeList == "":
		return results.BadInput.Errorf("--nodelist is empty: name some nodes, such as gpu[01-16]")
	case j.maxRequeues < 0 || j.maxRequeues > mostRequeues:
		return results.BadInput.Errorf("--max-requeues is %d: use a number from 0 to %d", j.maxRequeues, mostRequeues)
	case j.limit > 0 && j.limit < round+taskOverhead:
		return results.BadInput.Errorf("--time %v is too short: a task resumes only at the start of a round, which takes %v or more, and needs %v to warm up and to stop", j.limit, round, taskOverhead)
	case statErr == nil && !info.IsDir():
		return results.BadInput.Errorf("--out %s is a file: name a folder", j.out)
	}
	if _, err := campaign.Plan(fmt.Sprint("0/", j.shards)); err != nil {
		return fmt.Errorf("--shards: %w", err)
	}
	return nil
}
