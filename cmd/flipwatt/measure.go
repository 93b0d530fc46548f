package main

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func newMeasureCommand() *cobra.Command {
	var c experiments.Comparison
	cmd := &cobra.Command{
		Use:   "measure [flags] {-- PROGRAM [ARG...] | --cmd NAME=COMMAND... | --shared}",
		Short: "Measure the energy of other programs, and compare them",
		Long: `Measure runs a program once a round, each time from the same temperature, and gives the card's
energy, energy above idle, time and peak power. Several commands take turns in a balanced order, and
are compared with paired intervals.

To leave out start-up, a program writes the lines "begin NAME" and "end NAME" to the file that
$FLIPWATT_PHASES names. Each such phase gets rows of its own, with its repeats summed. "end NAME COUNT"
also says how many tokens or other units it processed, and commands are then compared per unit.
A line that ends in @T carries its own time, in seconds of CLOCK_MONOTONIC.

Ctrl-C, another signal or --max-time stops the program, and its rows cover what ran. With --shared,
a server that is already running is part of what is measured: give its client's command, or none to
watch the cards until Ctrl-C.

With several cards the program sees them all. Each gets its rows, and so does their sum.

The program's output, signals, terminal and exit status pass through; any other input is empty. With
--format csv or json its output goes to stderr.`,
		Example: `  flipwatt measure -- python train.py --steps 100
  flipwatt measure --cmd fp32='python run.py' --cmd bf16='python run.py --bf16' --warmup 1
  flipwatt measure --cmd old=./old --cmd new=./new --threshold 2% --format markdown
  flipwatt measure --temp off --rounds 1 --max-time 10min -- python server.py
  flipwatt measure --shared -- python client.py
  flipwatt measure --device all --rounds 1 -- torchrun --nproc-per-node 8 train.py`,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program is the program's
	lines := flags.StringArray("cmd", nil, "a shell command to compare, as `NAME=COMMAND`; repeat it for each")
	flags.IntVar(&c.Rounds, "rounds", 6, "`number` of rounds, each running every command once")
	flags.IntVar(&c.Warmup, "warmup", 0, "`number` of unmeasured runs of each command, to fill caches")
	flags.StringVar(&c.Temperature, "temp", "auto",
		"`temperature` before each run: auto, degrees Celsius, or off, which makes no CUDA context")
	flags.StringVar(&c.Baseline, "baseline", "",
		"`name` of the command that the others are compared with (default: the first)")
	flags.BoolVar(&c.Control, "control", false, "run the baseline twice under two names, as an A/A check")
	flags.Uint64Var(&c.Seed, "seed", 1, "`number` that fixes the order")
	flags.StringVar(&c.Label, "label", "", labelUsage)
	flags.BoolVar(&c.Shared, "shared", false,
		"include the processes that are already on the card, such as a server, and start no heater")
	addDurationFlag(cmd, &c.MaxTime, "max-time", "stop this `time` after the first command has started, such as 10min")
	device, dir, end := addCardsFlag(cmd), addOutFlag(cmd), addConclusionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.Commands, err = parseCommands(*lines, args); err != nil {
			return err
		}
		if c.Shared && !flags.Changed("temp") {
			c.Temperature = "off"
		}
		if len(c.Commands) == 0 && !flags.Changed("rounds") {
			c.Rounds = 1
		}
		opts := experiments.MeasureOptions{
			Device: *device, Out: cmp.Or(*dir, results.DefaultDir()),
			Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Signals: catchForChild(),
		}
		if c.ThresholdPct = end.opts.ThresholdPct; *end.out != "table" {
			opts.Stdout = opts.Stderr
		}
		// Plain lines on a terminal too, since a live bar would be torn by the program's output.
		opts.Observe = following(&opts.Out, newLogDisplay(cmd.ErrOrStderr()))
		err = experiments.Measure(cmd.Context(), c, opts)
		err = end.print(opts.Out, err)
		if errors.Is(err, errNoEnergy) {
			return nil // the program succeeded, and the warnings say why it has no energy
		}
		return err
	}
	return cmd
}

func parseCommands(lines, args []string) (commands []experiments.Command, err error) {
	if len(args) > 0 && len(lines) > 0 {
		return nil, results.BadInput.Errorf("both --cmd and the program %s are given; use one form, and quote "+
			"each --cmd whole: --cmd NAME='PROGRAM ARGS'", args[0])
	}
	if len(args) > 0 {
		return []experiments.Command{{Args: args}}, nil
	}
	for _, line := range lines {
		name, script, _ := strings.Cut(line, "=")
		if name == "" || strings.TrimSpace(script) == "" {
			return nil, results.BadInput.Errorf("--cmd %s: write NAME=COMMAND, such as --cmd small='python run.py "+
				"--size 1'", shellQuote(line))
		}
		commands = append(commands, experiments.Command{Name: name, Args: []string{"sh", "-c", script}})
	}
	return commands, nil
}

// catchForChild catches the signals that a measured program should get. SIGINT is among them in a script's background
// too, where it starts out ignored, so that kill -INT stops a watch.
func catchForChild() <-chan os.Signal {
	caught := make(chan os.Signal, len(childSignals))
	signal.Notify(caught, childSignals...)
	refuseSuspend()
	return caught
}
