package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// server gives a PyTorch server's joules for each token in three ways, over the same minute of requests: started by
// measure and stopped by Ctrl-C, watched with --shared, and integrated from nvidia-smi dmon.
func (b *bench) server() error {
	// The children must not inherit an ignored Ctrl-C, as they would in a script's background.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	defer signal.Reset(os.Interrupt)
	var served requests
	log, logErr, err := logged([]string{"dmon", "-o", "DT", "-s", "p"}, func() error {
		script := filepath.Join(filepath.Dir(b.steps), "server.py")
		return b.during("served", "Listening on ", func(url string) error {
			return b.during("watched", "Marks can be written to ", func(pipe string) error { return served.send(url, pipe) },
				"--shared")
		}, "--temp", "off", "--rounds", "1", "--", "python3", script)
	})
	if err = cmp.Or(os.WriteFile(b.dir("dmon.log"), log, 0o666), err); err != nil {
		return err
	}
	var rows [2]results.Trial
	for i, name := range []string{"served", "watched"} {
		trials, err := b.trials(name)
		last := len(trials) - 1
		if err != nil || last < 1 || trials[last].Units.Value != served.tokens {
			return errors.Join(fmt.Errorf("%s has no row for all %g tokens", name, served.tokens), err)
		}
		rows[i] = trials[last]
	}
	started := rows[0].JPerUnit.Float64()
	b.figure("server's requests", rows[0].Repeats.Float64(), "")
	b.figure("server's power, W", rows[0].PowerW.Float64(), "")
	b.ratio("watched with --shared against started by measure, J a token", rows[1].JPerUnit.Float64(), started, "0.98 to 1.02")
	if logErr != nil {
		return fmt.Errorf("nvidia-smi: %w", logErr)
	}
	index, _, err := b.command("index", "nvidia-smi", "--id="+rows[0].GPUUUID, "--query-gpu=index", "--format=csv,noheader")
	if err != nil {
		return err
	}
	energyJ, err := b.integrated("integrate-dmon", strings.TrimSpace(string(index)), served.start, served.end, b.dir("dmon.log"))
	b.ratio("integrated from dmon against started by measure, J a token", energyJ/served.tokens, started, "0.98 to 1.02")
	return err
}

// during starts flipwatt measure, gives work the rest of its first line that starts with a prefix, and then presses Ctrl-C.
func (b *bench) during(name, prefix string, work func(rest string) error, args ...string) error {
	cmd := exec.Command(b.flipwatt, slices.Concat([]string{"measure", "--device", b.device, "--out", b.dir(name)}, args)...)
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return err
	}
	var said strings.Builder
	err = fmt.Errorf("%s has ended early; see %s.log", name, b.dir(name))
	for lines, pending := bufio.NewScanner(output), true; lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if rest, found := strings.CutPrefix(lines.Text(), prefix); found && pending {
			err, pending = cmp.Or(work(rest), cmd.Process.Signal(os.Interrupt)), false
		}
	}
	_ = cmd.Wait() // its rows show how it went
	return cmp.Or(err, os.WriteFile(b.dir(name+".log"), []byte(said.String()), 0o666))
}

// requests are a minute of them, one straight after another.
type requests struct {
	start, end time.Time
	tokens     float64
}

// send marks each request in a pipe, as a client would.
func (r *requests) send(url, pipe string) error {
	marks, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: time.Minute}
	for r.start = time.Now(); err == nil && r.end.Sub(r.start) < time.Minute; r.end = time.Now() {
		fmt.Fprintln(marks, "begin request")
		var response *http.Response
		if response, err = client.Get(url); err == nil {
			body, readErr := io.ReadAll(response.Body)
			var tokens float64
			_, err = fmt.Sscan(string(body), &tokens)
			r.tokens, err = r.tokens+tokens, cmp.Or(readErr, response.Body.Close(), err)
			fmt.Fprintln(marks, "end request", tokens)
		}
	}
	time.Sleep(2 * time.Second) // for dmon to show the card at rest
	return cmp.Or(err, marks.Close())
}
