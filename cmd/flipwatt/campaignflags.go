package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
)

// A campaignFlag overrides one key of a campaign file.
type campaignFlag struct {
	name, key, usage string
	// isList lets the flag be repeated.
	isList bool
}

var campaignFlags = []campaignFlag{
	{"workload", "workloads", "what the card does with the data: a `list` of names from 'flipwatt list'", true},
	{"patterns", "patterns", "the data: a `list` such as zeros,density:0..1+1/8,block:1..256x2,file:weights.npy", true},
	{"patterns-b", "patterns_b", "the second operand of a product: a `list` that is crossed with --patterns", true},
	{"size", "sizes", "of one buffer: a `list` such as 512MiB,1GB or 4MiB..1GiBx2", true},
	{"temp", "temperatures", "die temperature: a `list` of auto, held, off, or degrees Celsius to hold", true},
	{"protocol", "protocol", "`name`: steady, or gated to start each trial from one temperature", false},
	{"window", "window", "`time` that is measured of each trial, at least 400ms; auto is 0.5 s and short 0.2 s, and both 4.5 s at the power limit", false},
	{"rounds", "rounds", "`number` of rounds, each running every pattern once; the least number with --precision", false},
	{"precision", "precision", "add rounds until every 95% interval is within this `percentage`, such as 0.1%", false},
	{"max-time", "max_time", "stop after this `time`, such as 30min; the same command resumes", false},
	{"baseline", "baseline", "`pattern` that the others are compared with; added if it is not listed", false},
	{"seed", "seed", "`number` that fixes the data and the order", false},
	{"label", "label", labelUsage, false},
}

// campaignArgs are the campaign flags that a command was given: as settings, and as arguments for another command.
type campaignArgs struct {
	settings map[string]string
	given    []string
}

// addCampaignFlags defines the flags that override a campaign.
func addCampaignFlags(cmd *cobra.Command) *campaignArgs {
	a, flags := &campaignArgs{settings: map[string]string{}}, cmd.Flags()
	for _, f := range campaignFlags {
		flags.Func(f.name, f.usage+" (default "+campaignDefault(f.key)+")", func(text string) error {
			a.given = append(a.given, "--"+f.name, text)
			if earlier, repeated := a.settings[f.key]; repeated && f.isList {
				text = earlier + "," + text
			}
			a.settings[f.key] = text
			return nil
		})
	}
	addSwitch := func(name, key string, means bool, usage string) {
		flags.BoolFunc(name, usage, func(text string) error {
			on, err := experiments.ParseSwitch(text)
			a.given = append(a.given, strings.TrimSuffix(fmt.Sprint("--", name, "=", on), "=true"))
			a.settings[key] = strconv.FormatBool(on == means)
			return err
		})
	}
	addSwitch("control", "control", true, "run the baseline twice under two names, as an A/A check")
	addSwitch("no-perf", "perf", false, "leave out the performance suite")
	var names []string
	for _, builtin := range experiments.BuiltinCampaigns() {
		names = append(names, builtin.Name+"\t"+builtin.Summary)
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(names, cobra.ShellCompDirectiveDefault)
	return a
}

// load reads the campaign that a command's one argument names, or the default one, and applies the flags.
func (a *campaignArgs) load(args []string) (*experiments.Campaign, error) {
	return experiments.LoadCampaign(strings.Join(args, ""), a.settings)
}

// campaignDefault reads a key's line in the default campaign, the one place that holds defaults.
func campaignDefault(key string) string {
	line := regexp.MustCompile(`(?m)^` + key + `: *\[?([^\]#\n]*)`)
	for _, builtin := range experiments.BuiltinCampaigns() {
		if m := line.FindStringSubmatch(builtin.YAML); m != nil && builtin.Name == "default" {
			return strings.ReplaceAll(m[1], " ", "")
		}
	}
	return "none"
}
