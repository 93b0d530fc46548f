//go:build linux

package slurm

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

const (
	shards   = 4
	patterns = 3
	// Slurm looks at time limits every 30 s, so a shard must last longer: at this speed, about a minute.
	rounds = 60 * shards
	device = "sim:speed=4"
	// oddName and out must reach Slurm and flipwatt as they are.
	oddName = `it's "a" $(job) #1 \ x`
	out     = "runs/it's $HOME"
)

// TestArray gives each task of an array another fate, and requires one whole data set at the end.
func TestArray(t *testing.T) {
	if !isolate(t) {
		return
	}
	startSlurm(t)
	check(t, os.WriteFile("c.yaml", []byte("patterns: [zeros, ones, random]\nsizes: 1GiB\nwindow: 1s\n"), 0o644))
	script := output(t, "flipwatt", "slurm", "c.yaml", "--rounds", fmt.Sprint(rounds), "--no-perf", "--shards", fmt.Sprint(shards),
		"--out", out, "--device", device, "--gres", "gpu:1", "--time", "10min", "--job-name", oddName)
	check(t, os.WriteFile("job.sbatch", []byte(script), 0o644))
	t.Cleanup(func() { showLogs(t) })

	tasks := submit(t)
	await(t, "a round from every task", func() bool {
		return !slices.ContainsFunc(tasks, func(k task) bool { return k.rows() <= patterns })
	})
	if name := tasks[0].field(t, "%j"); name != oddName {
		t.Errorf("Slurm read the job's name as %s, want %s", name, oddName)
	}
	preempted := preemptOne(t, tasks)
	others := slices.DeleteFunc(slices.Clone(tasks), func(k task) bool { return k == preempted })
	// The last task is the one whose job id is also the array's, if it is left.
	undisturbed, cancelled, limited := others[0], others[1], others[2]

	output(t, "scontrol", "update", "job="+limited.id, "TimeLimit=1")
	output(t, "scancel", cancelled.id)
	preempted.release(t)
	await(t, "the requeue before the time limit", func() bool { return limited.state(t) == "PENDING" })
	limited.release(t)
	if state := cancelled.state(t); state != "CANCELLED" {
		t.Fatalf("the cancelled task is %s", state)
	}
	submit(t, fmt.Sprint("--array=", cancelled.shard))
	awaitEmptyQueue(t)

	for k, sessions := range map[task]int{undisturbed: 1, preempted: 2, cancelled: 2, limited: 2} {
		m, err := results.ReadManifest(k.dir())
		if err != nil || m.Status != results.StatusComplete || len(m.Sessions) != sessions {
			t.Errorf("shard %d is %s after %d sessions, want complete after %d (%v)", k.shard, m.Status, len(m.Sessions), sessions, err)
		}
	}
	checkMerged(t)

	// Submitting a finished campaign changes nothing, and a task that fails stays failed.
	check(t, os.WriteFile(filepath.Join(tasks[0].dir(), results.ManifestFile), []byte("damaged"), 0o644))
	rowsBefore := tasks[1].rows()
	again := submit(t, "--array=0-1")
	awaitEmptyQueue(t)
	if failed, done := again[0].state(t), again[1].state(t); failed != "FAILED" || done != "COMPLETED" || tasks[1].rows() != rowsBefore {
		t.Errorf("a damaged shard is %s; a finished one is %s and went from %d rows to %d", failed, done, rowsBefore, tasks[1].rows())
	}
}

type task struct {
	id    string
	shard int
}

func submit(t *testing.T, options ...string) (tasks []task) {
	job := output(t, "sbatch", append(options, "--parsable", "job.sbatch")...)
	for shard := range shards {
		tasks = append(tasks, task{fmt.Sprint(job, "_", shard), shard})
	}
	return tasks
}

func (k task) dir() string { return filepath.Join(out, fmt.Sprint("shard-", k.shard)) }

func (k task) rows() int {
	text, _ := os.ReadFile(filepath.Join(k.dir(), results.TrialsFile))
	return strings.Count(string(text), "\n") - 1
}

func (k task) field(t *testing.T, format string) string {
	return output(t, "squeue", "--noheader", "--states=all", "--job="+k.id, "--format="+format)
}

func (k task) state(t *testing.T) string { return k.field(t, "%T") }

// release lets a requeued task start soon, not in two minutes, and with its full time. Slurm kills a task that
// starts again within the second in which it was stopped.
func (k task) release(t *testing.T) {
	output(t, "scontrol", "update", "job="+k.id, "TimeLimit=10", "StartTime=now+3")
}

// preemptOne asks for a GPU with a higher priority while the tasks hold them all.
func preemptOne(t *testing.T, tasks []task) task {
	output(t, "sbatch", "--partition=high", "--gres=gpu:1", "--output=/dev/null", "--wrap=true")
	victim := -1
	await(t, "a pre-emption", func() bool {
		victim = slices.IndexFunc(tasks, func(k task) bool { return k.state(t) == "PENDING" })
		return victim >= 0
	})
	return tasks[victim]
}

func awaitEmptyQueue(t *testing.T) {
	await(t, "an empty queue", func() bool { return output(t, "squeue", "--noheader") == "" })
}

// checkMerged requires every pattern of every round exactly once, in the rows and in their analysis.
func checkMerged(t *testing.T) {
	runs, err := results.Find(out)
	check(t, err)
	type cell struct {
		round   int
		pattern string
	}
	counts := map[cell]int{}
	for _, run := range runs {
		check(t, results.ScanTrials(run.TrialsPath, func(trial results.Trial) error {
			if !trial.Flags.Has(results.FlagAbandoned) {
				counts[cell{trial.Round, trial.Pattern}]++
			}
			return nil
		}))
	}
	for c, n := range counts {
		if n != 1 {
			t.Errorf("round %d counts %s %d times", c.round, c.pattern, n)
		}
	}
	if len(counts) != rounds*patterns {
		t.Errorf("%d different trials, want %d", len(counts), rounds*patterns)
	}
	table, err := csv.NewReader(strings.NewReader(output(t, "flipwatt", "analyze", out, "--format", "csv"))).ReadAll()
	check(t, err)
	n := slices.Index(table[0], "n")
	if len(table) != 1+patterns || slices.ContainsFunc(table[1:], func(row []string) bool { return row[n] != fmt.Sprint(rounds) }) {
		t.Errorf("analyze must count %d rounds of each pattern: %v", rounds, table)
	}
}

func showLogs(t *testing.T) {
	logs, _ := filepath.Glob("flipwatt-*.log")
	for _, name := range logs {
		if text, _ := os.ReadFile(name); t.Failed() {
			t.Logf("the end of %s:\n%s", name, text[max(0, len(text)-1000):])
		}
	}
}
