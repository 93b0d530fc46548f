package main

import (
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

// addCampaignFlags defines the flags that override a campaign. load reads the campaign that args
// name, or the default one, and applies the flags that were given.
func addCampaignFlags(cmd *cobra.Command) (load func(args []string) (*experiments.Campaign, error)) {
	flags := cmd.Flags()
	given := map[string]*[]string{}
	var names []string
	for _, builtin := range experiments.BuiltinCampaigns() {
		names = append(names, builtin.Name+"\t"+builtin.Summary)
	}
	for _, f := range campaignFlags {
		given[f.name] = flags.StringArray(f.name, nil, f.usage+" (default "+campaignDefault(f.key)+")")
	}
	control := flags.Bool("control", false, "run the baseline twice under two names, as an A/A check")
	noPerf := flags.Bool("no-perf", false, "leave out the performance suite")
	cmd.ValidArgsFunction = cobra.FixedCompletions(names, cobra.ShellCompDirectiveDefault)

	return func(args []string) (*experiments.Campaign, error) {
		settings := map[string]string{}
		for _, f := range campaignFlags {
			if texts := *given[f.name]; len(texts) > 0 {
				if !f.isList {
					texts = texts[len(texts)-1:]
				}
				settings[f.key] = strings.Join(texts, ",")
			}
		}
		if flags.Changed("control") {
			settings["control"] = strconv.FormatBool(*control)
		}
		if flags.Changed("no-perf") {
			settings["perf"] = strconv.FormatBool(!*noPerf)
		}
		if len(args) == 0 {
			return experiments.LoadCampaign("", settings)
		}
		return experiments.LoadCampaign(args[0], settings)
	}
}

// givenCampaignFlags returns the campaign flags that cmd was given, as arguments for another command.
func givenCampaignFlags(cmd *cobra.Command) (args []string) {
	flags := cmd.Flags()
	for _, f := range campaignFlags {
		for _, text := range flags.Lookup(f.name).Value.(interface{ GetSlice() []string }).GetSlice() {
			args = append(args, "--"+f.name, text)
		}
	}
	for _, name := range []string{"control", "no-perf"} {
		switch on, _ := flags.GetBool(name); {
		case on:
			args = append(args, "--"+name)
		case flags.Changed(name):
			args = append(args, "--"+name+"=false")
		}
	}
	return args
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
