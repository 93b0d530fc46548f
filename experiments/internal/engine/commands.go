package engine

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/child"
	"github.com/flipwatt/flipwatt/results"
)

// mostWarmups is far more than caches need, and keeps a slip of the finger from running for days.
const mostWarmups = 1000

// A Command is a program to measure.
type Command struct {
	// Name goes into the pattern column. If it is empty, the program's own name does.
	Name string   `json:"name"`
	Args []string `json:"args"`
}

// A Comparison is a request to measure commands, and what the manifest stores of it.
type Comparison struct {
	Commands []Command `json:"commands"`
	// Baseline names the command that the others are compared with; empty means the first.
	Baseline string `json:"baseline"`
	// Control runs the baseline twice in each round, as an A/A check.
	Control bool `json:"control"`
	Rounds  int  `json:"rounds"`
	// Warmup is how often each command runs unmeasured first, to fill caches.
	Warmup int `json:"warmup"`
	// Temperature is auto, off or degrees Celsius.
	Temperature string `json:"temperature"`
	Seed        uint64 `json:"seed"`
	// Label names the condition under which they run.
	Label string `json:"label,omitempty"`
	// Shared makes the processes that are already on the cards part of what is measured. It needs Temperature off,
	// and without Commands it watches the cards until it is stopped.
	Shared bool `json:"shared,omitempty"`
	// MaxTime, if it is not 0, stops the measurement this long after the first command has started.
	MaxTime time.Duration `json:"-"`
	// ThresholdPct adds rounds until the differences from the baseline can be judged against it, or MaxTime is up.
	ThresholdPct results.Float `json:"threshold_pct,omitzero"`
}

// resolve checks the request and fills in its names. It returns what one round runs.
func (c *Comparison) resolve() (slots []Command, temp campaign.Temperature, err error) {
	for _, command := range c.Commands {
		if command, err = command.resolve(slots); err != nil {
			return nil, temp, err
		}
		slots = append(slots, command)
	}
	if c.Commands = slices.Clone(slots); c.watches() {
		if c.Rounds > 1 || c.Warmup > 0 || c.Control {
			return nil, temp, results.BadInput.Errorf("--rounds, --warmup and --control need a command; give one, " +
				"or leave them out to watch the cards")
		}
		slots, c.Rounds = []Command{{Name: watchName}}, 1
	} else if len(slots) == 0 {
		return nil, temp, results.BadInput.Errorf("no command to measure; write flipwatt measure -- PROGRAM ARGS…, " +
			"or --cmd NAME=COMMAND, or watch a running server with --shared")
	}
	if c.ThresholdPct.Known && len(slots) < 2 {
		return nil, temp, results.BadInput.Errorf("--threshold judges one command against another: " +
			"write --cmd old=… --cmd new=…, or judge two stored runs with flipwatt compare")
	}
	if c.Shared {
		c.Temperature = cmp.Or(c.Temperature, "off")
	}
	if c.Baseline == "" {
		c.Baseline = slots[0].Name
	}
	baseline := slices.IndexFunc(slots, func(s Command) bool { return s.Name == c.Baseline })
	if baseline < 0 {
		baseline = slices.IndexFunc(slots, func(s Command) bool { return strings.EqualFold(s.Name, c.Baseline) })
	}
	if baseline < 0 {
		return nil, temp, results.BadInput.Errorf("--baseline %s names no command; give a name such as %s", c.Baseline, slots[0].Name)
	}
	if c.Baseline = slots[baseline].Name; c.Control {
		slots = append(slots, Command{results.ControlPattern, slots[baseline].Args})
	}
	if most := campaign.MaxTrials / len(slots); c.Rounds < 1 || c.Rounds > most {
		return nil, temp, results.BadInput.Errorf("--rounds is %d: use a number from 1 to %d", c.Rounds, most)
	}
	if c.Warmup < 0 || c.Warmup > mostWarmups {
		return nil, temp, results.BadInput.Errorf("--warmup is %d: use a number from 0 to %d", c.Warmup, mostWarmups)
	}
	settings, err := campaign.Load("", map[string]string{"temperatures": c.Temperature, "label": c.Label})
	if err != nil {
		return nil, temp, err
	}
	if c.Label = settings.Label; len(settings.Temperatures) > 1 {
		return nil, temp, results.BadInput.Errorf("--temp %s: measure takes one temperature; run it once for each", c.Temperature)
	}
	if c.Shared && settings.Temperatures[0].Mode != campaign.TempOff {
		return nil, temp, results.BadInput.Errorf("--temp %s needs a heater, and --shared starts none; leave --temp out",
			c.Temperature)
	}
	return slots, settings.Temperatures[0], nil
}

// watchName is the pattern of the rows that have no command.
const watchName = "watch"

func (c Comparison) watches() bool { return c.Shared && len(c.Commands) == 0 }

func (c Command) resolve(earlier []Command) (Command, error) {
	if len(c.Args) == 0 {
		return c, results.BadInput.Errorf("command %s names no program", c.Name)
	}
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return c, results.BadInput.Errorf("cannot run the command: %w. After --, give a program and its arguments as separate words; for a shell line use --cmd NAME='…'", err)
	}
	if c.Name == "" {
		if c.Name = filepath.Base(c.Args[0]); child.CheckName(c.Name) != nil || c.Name == results.ControlPattern {
			c.Name = "command"
		}
	}
	switch err := child.CheckName(c.Name); {
	case err != nil:
		return c, results.BadInput.Errorf("--cmd: %w", err)
	case c.Name == results.ControlPattern:
		return c, results.BadInput.Errorf("--cmd: the name %s is kept for --control; choose another", c.Name)
	case slices.ContainsFunc(earlier, func(e Command) bool { return e.Name == c.Name }):
		return c, results.BadInput.Errorf("--cmd: two commands are named %s; give each its own name", c.Name)
	}
	return c, nil
}
