package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/flipwatt/flipwatt/results"
)

//go:embed slurm.sh.tmpl
var slurmTemplate string

const (
	// signalLead is how long before its time limit a task is told to stop. Slurm may tell it up to a minute earlier.
	signalLead = time.Minute
	// taskOverhead is the part of a time limit that goes to that and to warming up.
	taskOverhead = signalLead + 3*time.Minute
)

func (j *slurmJob) writeScript(w io.Writer) error {
	options, err := j.sbatchOptions()
	if err != nil {
		return err
	}
	run := slices.Concat([]string{j.program, "run"}, j.runArgs, []string{"--device", j.device})
	// sbatch reads lines without regard to the shell's quotes, so no quoting makes a line break safe.
	for _, text := range slices.Concat(options, run, []string{j.dir, j.out}) {
		if strings.ContainsFunc(text, unicode.IsControl) {
			return results.BadInput.Errorf("%q holds a line break or another control character, which a batch script cannot carry: remove it", text)
		}
	}
	for i, option := range options {
		options[i] = sbatchQuote(option)
	}
	for i, word := range run {
		run[i] = shellQuote(word)
	}
	return template.Must(template.New("").Parse(slurmTemplate)).Execute(w, map[string]any{
		"Directives": options, "Dir": shellQuote(j.dir), "Run": strings.Join(run, " "), "Out": shellQuote(j.out),
		"Shards": j.shards, "MaxRequeues": j.maxRequeues,
	})
}

var longOption = regexp.MustCompile(`(?s)^--([a-z][a-z-]*)(=.+)?$`)

func (j *slurmJob) sbatchOptions() ([]string, error) {
	options := []string{fmt.Sprintf("--array=0-%d", j.shards-1)}
	for _, f := range sbatchFlags {
		if value := *j.options[f.name]; value != "" {
			options = append(options, "--"+f.name+"="+value)
		}
	}
	if j.limit > 0 {
		options = append(options, "--time="+j.limit.String())
	}
	options = append(options, "--requeue", "--open-mode=append", fmt.Sprintf("--signal=B:USR1@%.0f", signalLead.Seconds()))
	for _, option := range j.extra {
		m := longOption.FindStringSubmatch(option)
		switch {
		case m == nil:
			return nil, results.BadInput.Errorf("--sbatch %q: give one long option, such as --sbatch=--exclusive or --sbatch=--mail-type=END", option)
		case slices.Contains([]string{"array", "time", "signal", "no-requeue", "open-mode", "wrap"}, m[1]):
			return nil, results.BadInput.Errorf("--sbatch %q would break sharding or requeueing: use --shards, --time or --max-requeues", option)
		}
		options = append(options, option)
	}
	return options, nil
}

var plainWord = regexp.MustCompile(`^[\w%+,./:=@-]+$`)

// shellQuote makes text one word of a POSIX shell, with nothing in it expanded.
func shellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// sbatchQuote does the same for an option in an #SBATCH line, where a backslash escapes even inside quotes.
func sbatchQuote(option string) string {
	if plainWord.MatchString(option) {
		return option
	}
	name, value, _ := strings.Cut(option, "=")
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// timeLimit is the value of --time; 0 leaves the limit to the partition.
type timeLimit time.Duration

// slurmTime is Slurm's [D-]H:MM:SS. Its shorter forms are left out: 1:30 means 90 seconds, and 1-1:30 a day and 90 minutes.
var slurmTime = regexp.MustCompile(`^(?:(\d{1,3})-)?(\d{1,4}):(\d\d):(\d\d)$`)

func (t *timeLimit) Set(text string) error {
	text = strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(text))
	var days time.Duration
	if m := slurmTime.FindStringSubmatch(text); m != nil {
		days, _ = time.ParseDuration("0" + m[1] + "h")
		text = m[2] + "h" + m[3] + "m" + m[4] + "s"
	}
	limit, err := time.ParseDuration(text)
	if limit += 24 * days; err != nil || limit <= 0 {
		return errors.New("write it with units, as in 90min or 2h, or in full, as in 02:00:00 or 1-12:00:00")
	}
	*t = timeLimit(limit)
	return nil
}

func (t *timeLimit) Type() string { return "time" }

func (t *timeLimit) String() string {
	if *t == 0 {
		return ""
	}
	s := int(time.Duration(*t).Seconds())
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}
