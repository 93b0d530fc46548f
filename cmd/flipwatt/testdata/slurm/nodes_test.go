//go:build linux

package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// onNode stands in for flipwatt on the nodes. It turns the GPUs that Slurm gave it into simulated cards, of which one
// on n2 computes wrongly.
const onNode = `#!/bin/bash
cards=sim${CUDA_VISIBLE_DEVICES//,/:speed=4,sim}:speed=4
cards=${cards//sim/sim${SLURMD_NODENAME#n}}
[ "$SLURMD_NODENAME" != n2 ] || cards=$cards:corrupt=copy_vector
exec flipwatt "${@/#all/$cards}"
`

// TestNodes requires every card of every node, on nodes with four and with two, despite a time limit and a faulty card.
func TestNodes(t *testing.T) {
	if !isolate(t) {
		return
	}
	startSlurm(t)
	check(t, os.WriteFile("on-node", []byte(onNode), 0o755))
	submitTo := func(dir, rounds string, nodes ...string) task {
		script := output(t, "flipwatt", append([]string{"slurm", "--flipwatt", "./on-node", "--no-perf", "--rounds", rounds,
			"--window", "1s", "--partition", "all", "--time", "10min", "--out", dir}, nodes...)...)
		check(t, os.WriteFile("job.sbatch", []byte(script), 0o644))
		return task{id: output(t, "sbatch", "--parsable", "job.sbatch")}
	}
	t.Cleanup(func() { showLogs(t) })
	statuses := func(dir string) map[string]int {
		runs, _ := results.Find(dir)
		found := map[string]int{}
		for _, run := range runs {
			if run.Manifest != nil {
				found[run.Manifest.Status]++
			}
		}
		return found
	}

	job := submitTo(out, "60", "--nodes", "3")
	await(t, "every card", func() bool { s := statuses(out); return s[results.StatusRunning]+s[results.StatusFailed] == 10 })
	output(t, "scontrol", "update", "job="+job.id, "TimeLimit=1")
	await(t, "the requeue before the time limit", func() bool { return job.state(t) == "PENDING" })
	if got := statuses(out); got[results.StatusStopped] != 9 {
		t.Errorf("after the signal: %v", got)
	}
	job.release(t)
	awaitEmptyQueue(t)
	if got := statuses(out); got[results.StatusComplete] != 9 || got[results.StatusFailed] != 1 || job.state(t) != "FAILED" {
		t.Errorf("the job is %s, and its runs are %v", job.state(t), got)
	}
	if text := output(t, "flipwatt", "analyze", out); !strings.Contains(text, "10 cards") ||
		!strings.Contains(text, "simulated-23: failed") || !strings.Contains(text, "across 9 cards") {
		t.Error(text)
	}

	job = submitTo("listed", "2", "--nodelist", "n[1,3]")
	awaitEmptyQueue(t)
	if dirs, _ := filepath.Glob("listed/n[13]/gpu*"); len(dirs) != 6 || job.state(t) != "COMPLETED" {
		t.Errorf("the job is %s, and wrote %v", job.state(t), dirs)
	}
}
