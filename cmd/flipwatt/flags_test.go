package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func eachFlag(visit func(verb *cobra.Command, f *pflag.Flag)) {
	root, _ := newRootCommand()
	for _, verb := range root.Commands() {
		verb.Flags().VisitAll(func(f *pflag.Flag) { visit(verb, f) })
	}
}

func TestEveryFlagTakesOrdinarySpellings(t *testing.T) {
	numbers := map[string]string{"010": "10", "1e3": "1000", "0X1F": "31", "0b11": "3", "+7": "7", "1_000": "1000"}
	spellings := map[string]map[string]string{
		"int": numbers, "uint64": numbers,
		"bool": {"YES": "true", "off": "false", "T": "true", "0": "false"},
		"name": {"CSV": "csv"},
	}
	eachFlag(func(verb *cobra.Command, f *pflag.Flag) {
		for _, name := range []string{strings.ReplaceAll(f.Name, "-", "_"), strings.ReplaceAll(f.Name, "_", "-")} {
			if verb.Flags().Lookup(strings.ToUpper(name)) != f {
				t.Errorf("%s does not know --%s", verb.Name(), strings.ToUpper(name))
			}
		}
		for text, want := range spellings[f.Value.Type()] {
			if err := f.Value.Set(text); err != nil || f.Value.String() != want {
				t.Errorf("%s --%s %q is %s, want %s: %v", verb.Name(), f.Name, text, f.Value, want, err)
			}
		}
	})
}

// freeText are the flags that any of the bad values below may be right for: names, paths, and words for Slurm.
var freeText = strings.Fields(`out figures notebook flipwatt code_object job-name partition account qos constraint
	gres output nodelist`)

// TestEveryFlagRefusesAlike gives each flag of each command values that are wrong for it. The command must exit
// with 2 and name the flag, in words of its own.
func TestEveryFlagRefusesAlike(t *testing.T) {
	t.Chdir(t.TempDir())
	flipwatt := func(ctx context.Context, args ...string) (int, string) {
		var said strings.Builder
		return execute(ctx, &said, &said, args), said.String()
	}
	if code, said := flipwatt(t.Context(), "RUN", "--device", "SIM", "--rounds", "2", "--out", "r"); code != 0 {
		t.Fatal(said)
	}
	if err := os.WriteFile("log.csv", []byte("time_s,power_w\n0,100\n1,100\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	operands := map[string][]string{
		"analyze": {"r"}, "report": {"r"}, "status": {"r"}, "compare": {"r", "r"}, "import": {"r/perf.log"},
		"measure": {"--", "true"}, "predict": {"zeros"}, "integrate": {"log.csv"},
	}
	// A command that took the value would then stop at once.
	stopped, stop := context.WithCancel(t.Context())
	stop()
	raw := regexp.MustCompile(`strconv|Parse[A-Z]|invalid (syntax|argument)|out of range|%!`)
	eachFlag(func(verb *cobra.Command, f *pflag.Flag) {
		bad := []string{"twelve?", "1,5", "NaN", "-7", "99999999999999999999999", "4000000000000000000"}
		switch {
		case slices.Contains(freeText, f.Name):
			return
		case f.Name == "seed" || f.Name == "threshold":
			bad = bad[:4] // any size will do
		case f.Name == "n-warm" || f.Name == "n-thru":
			bad = slices.Delete(bad, 3, 4) // as in perf_workload, a count below 1 is taken as 1
		case f.Name == "label":
			bad = []string{"two\nlines", strings.Repeat("long", 100)}
		case f.Name == "device":
			bad = []string{"cuda:0", "-1", "sim:seed=x", "sim:memory=x", "sim:tick=x", "sim:speed=x"}
			if verb.Name() != "slurm" { // its campaign's own kernels are known only to the tasks
				bad = append(bad, "sim:corrupt=x")
			}
		}
		for _, value := range bad {
			args := []string{verb.Name()}
			if verb.Flags().Lookup("device") != nil {
				args = append(args, "--device=sim", "--out=unused")
				if verb.Flags().Lookup("out") == nil {
					args = args[:2]
				}
			}
			args = slices.Concat(args, []string{"--" + f.Name + "=" + value}, operands[verb.Name()])
			if code, said := flipwatt(stopped, args...); code != 2 || !strings.Contains(said, "--"+f.Name) ||
				raw.MatchString(said) {
				t.Errorf("%v: exit code %d: %.200s", args, code, said)
			}
		}
	})
}
