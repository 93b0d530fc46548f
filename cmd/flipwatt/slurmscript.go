package main

import (
	_ "embed"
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
		"Shards": j.shards, "OnNodes": j.onNodes(), "MaxRequeues": j.maxRequeues,
	})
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
