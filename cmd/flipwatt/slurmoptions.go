package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

// sbatchFlags become the sbatch options of the same name, unless they are empty.
var sbatchFlags = []struct{ name, value, usage string }{
	{"job-name", "flipwatt", "`name` of the job"},
	{"partition", "", "Slurm partition `name`"},
	{"account", "", "Slurm account `name`"},
	{"qos", "", "Slurm quality of service `name`"},
	{"constraint", "", "`features` that the nodes must have"},
	{"gres", "gpu:1", "generic `resources` of each task; none by default on the simulator"},
	{"cpus-per-task", "2", "`number` of CPUs of each task: one feeds the card and one reads its sensors"},
	{"mem", "", "host memory `size` of each task, such as 8GiB or Slurm's 8G"},
	{"output", "flipwatt-%A_%a.log", "each task's log: a Slurm file name `pattern` in a folder that exists"},
}

// rivals are, for a flag, sbatch's other ways to ask for the same thing. sbatch refuses two of them together.
var rivals = map[string][]string{
	"gres":          {"gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"},
	"cpus-per-task": {"cpus-per-gpu"},
	"mem":           {"mem-per-cpu", "mem-per-gpu"},
}

var longOption = regexp.MustCompile(`(?s)^--([a-z][a-z-]*)(=.+)?$`)

func (j *slurmJob) sbatchOptions() ([]string, error) {
	extra, err := j.extraByName()
	if err != nil {
		return nil, err
	}
	options := j.layout()
	for _, f := range sbatchFlags {
		value, err := sbatchValue(f.name, *j.options[f.name])
		if err != nil {
			return nil, results.BadInput.Errorf("--%s: %w", f.name, err)
		}
		switch rival := rivalOf(f.name, value, extra); {
		case value == "" || extra[f.name] != "" || (rival != "" && !j.given(f.name)):
			// What the user asks for with --sbatch takes the place of a default.
		case rival != "":
			return nil, results.BadInput.Errorf("--%s: sbatch refuses it beside %s; give one of the two", f.name, rival)
		default:
			options = append(options, "--"+f.name+"="+value)
		}
	}
	if extra["gpus-per-task"] != "" && extra["ntasks"]+extra["ntasks-per-node"]+extra["gpus"] == "" && !j.onNodes() {
		options = append(options, "--ntasks=1") // sbatch takes --gpus-per-task only with a number of tasks
	}
	if s := int(j.limit.Seconds()); j.limit > 0 {
		options = append(options, fmt.Sprintf("--time=%02d:%02d:%02d", s/3600, s/60%60, s%60))
	}
	signal := fmt.Sprintf("--signal=B:USR1@%.0f", signalLead.Seconds())
	return slices.Concat(options, []string{"--requeue", "--open-mode=append", signal}, j.extra), nil
}

// layout asks for an array with a task for each shard, or for whole nodes. Slurm gives a job that has a node to itself
// all of its cards, and with --no-kill lets it outlive a node that fails.
func (j *slurmJob) layout() []string {
	if !j.onNodes() {
		return []string{fmt.Sprintf("--array=0-%d", j.shards-1)}
	}
	options := []string{"--ntasks-per-node=1", "--exclusive", "--no-kill"}
	if j.nodes > 0 {
		options = append(options, fmt.Sprint("--nodes=", j.nodes))
	}
	if j.nodeList != "" {
		options = append(options, "--nodelist="+j.nodeList)
	}
	return options
}

// extraByName checks the values of --sbatch, and files each under its option's name.
func (j *slurmJob) extraByName() (map[string]string, error) {
	byName := map[string]string{}
	for _, option := range j.extra {
		m := longOption.FindStringSubmatch(option)
		switch {
		case m == nil:
			return nil, results.BadInput.Errorf(
				"--sbatch %q: give one long option, such as --sbatch=--exclusive or --sbatch=--mail-type=END", option)
		case slices.Contains([]string{"array", "time", "signal", "no-requeue", "open-mode", "wrap"}, m[1]):
			return nil, results.BadInput.Errorf(
				"--sbatch %q would break sharding or requeueing: use --shards, --time or --max-requeues", option)
		case j.onNodes() && slices.Contains([]string{"nodes", "nodelist", "ntasks", "ntasks-per-node"}, m[1]):
			return nil, results.BadInput.Errorf("--sbatch %q would break one task to a node: use --nodes or --nodelist", option)
		}
		byName[m[1]] = option
	}
	return byName, nil
}

// rivalOf returns the option among extra that asks for the same thing as a flag, if there is one.
func rivalOf(name, value string, extra map[string]string) string {
	if name == "gres" && !strings.Contains(value, "gpu") {
		return ""
	}
	for _, rival := range rivals[name] {
		if extra[rival] != "" {
			return extra[rival]
		}
	}
	resource := map[string]string{"gres": "gres/gpu", "cpus-per-task": "cpu="}[name]
	if perTask := extra["tres-per-task"]; resource != "" && strings.Contains(perTask, resource) {
		return perTask
	}
	return ""
}

// slurmSize is a size in Slurm's own spelling, whose letters are powers of 1024 and whose bare numbers are MiB.
var slurmSize = regexp.MustCompile(`^\d{1,12}[KMGTkmgt]?$`)

// sbatchValue checks the flags that are quantities, and spells them for sbatch.
func sbatchValue(name, text string) (string, error) {
	const mib, mostCPUs = 1 << 20, 65533
	switch {
	case text == "":
	case name == "mem" && !slurmSize.MatchString(text):
		bytes, err := experiments.ParseSize(text)
		if bytes > 1<<50 {
			err = fmt.Errorf("%s is more than the limit of 1PiB", text)
		}
		return fmt.Sprint((bytes-1)/mib+1, "M"), err
	case name == "cpus-per-task":
		n, err := experiments.ParseWhole(text)
		if err != nil || n < 1 || n > mostCPUs {
			return "", fmt.Errorf("%q is not a whole number from 1 to %d", text, mostCPUs)
		}
		return strconv.FormatUint(n, 10), nil
	}
	return text, nil
}

// slurmTime is Slurm's D-H[:MM[:SS]] and H:MM:SS. Its M and M:SS are left out, since 1:30 would be 90 seconds.
var slurmTime = regexp.MustCompile(`^(?:(\d{1,3})-(\d{1,4})(?::(\d\d)(?::(\d\d))?)?|(\d{1,4}):(\d\d):(\d\d))$`)

func (j *slurmJob) setLimit(text string) (err error) {
	if m := slurmTime.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		text = fmt.Sprintf("0%sd 0%sh 0%smin 0%ss", m[1], m[2]+m[5], m[3]+m[6], m[4]+m[7])
	}
	if j.limit, err = parseLimit(text); err != nil {
		return fmt.Errorf("%w; Slurm's 02:00:00 and 1-12:00:00 work too", err)
	}
	return nil
}
