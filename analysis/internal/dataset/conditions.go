package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A source is a file of trials, with what its manifest adds to the rows. Without a manifest that is nothing.
type source struct {
	results.Manifest
	windowS      results.Float
	precisionPct float64
	// commands has the hash of the arguments behind each name of a measured command.
	commands map[string]string
}

func newSource(m *results.Manifest) source {
	if m == nil {
		return source{}
	}
	var campaign struct {
		Window, Precision string
		Commands          []struct {
			Name string
			Args []string
		}
	}
	_ = json.Unmarshal(m.Campaign, &campaign) // Other commands store other keys, or none.
	s := source{Manifest: *m, commands: map[string]string{}}
	if window, err := time.ParseDuration(campaign.Window); err == nil && window > 0 {
		s.windowS = results.Some(window.Seconds())
	}
	s.precisionPct, _ = strconv.ParseFloat(strings.TrimSuffix(campaign.Precision, "%"), 64) // 0 for none
	for _, c := range campaign.Commands {
		s.commands[c.Name] = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(c.Args, "\x00"))))
	}
	return s
}

// setup takes from the manifest the conditions that the row lacks, as all rows of format version 1 do.
func (s *source) setup(t *results.Trial) summary.Setup {
	var card results.Card
	if t.Session >= 0 && t.Session < len(s.Sessions) {
		card = s.Sessions[t.Session].Card
	}
	c := summary.Conditions{
		Protocol: Protocol(t), Label: t.Label, PowerLimitW: cmp.Or(t.PowerLimitW, card.PowerLimitW),
		Driver: cmp.Or(t.Driver, card.Driver), ECC: card.ECC, WindowS: s.windowS,
	}
	for _, in := range s.Inputs {
		if name, ok := strings.CutPrefix(in.Use, "workload "); ok && name == t.Workload {
			c.KernelSHA256 = in.SHA256
		}
	}
	return summary.Setup{GPUUUID: t.GPUUUID, GPUName: t.GPUName, Simulated: t.Simulated,
		Workload: t.Workload, Bytes: t.Bytes, TempSetting: t.TempSetting, Conditions: c}
}

// Protocol is the protocol that a trial ran under.
func Protocol(t *results.Trial) string {
	return cmp.Or(strings.ToLower(t.Protocol), results.ProtocolGated)
}

// content is the hash of the bytes or the command behind a trial's pattern, or empty if its name says all.
func (s *source) content(t *results.Trial) string {
	first, second := cmp.Or(t.DataSHA256, s.commands[t.Pattern], s.fileHash(t.Pattern)), s.fileHash(t.PatternB)
	if first == "" || second == "" || second == first {
		return cmp.Or(first, second)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(first+second)))
}

// fileHash is that of the file that a pattern names, if it names one.
func (s *source) fileHash(pattern string) (hash string) {
	path, isFile := strings.CutPrefix(pattern, "file:")
	longest := 0
	for _, in := range s.Inputs {
		if isFile && len(in.Path) > longest && strings.HasPrefix(path, in.Path) {
			hash, longest = in.SHA256, len(in.Path)
		}
	}
	return hash
}

// A nameInRun is a pattern's name in one run.
type nameInRun struct {
	run  int
	name string
}

// A nameUse is a name in one run, under a setup whose card and temperature are left out.
type nameUse struct {
	nameInRun
	setup summary.Setup
}

// distinctNames gives new names where one stands for different contents under one setup, on whichever cards.
func distinctNames(contents map[nameUse]string) map[nameInRun]string {
	renamed := map[nameInRun]string{}
	for _, uses := range lists.Partition(slices.Collect(maps.Keys(contents)), func(u nameUse) nameUse {
		u.run = 0
		return u
	}) {
		if slices.ContainsFunc(uses, func(u nameUse) bool { return contents[u] != contents[uses[0]] }) {
			for _, u := range uses {
				renamed[u.nameInRun] = fmt.Sprintf("%s#%.8s", u.name, contents[u])
			}
		}
	}
	return renamed
}

// spelling returns the baseline as the rows spell it, if they have it in one other letter case only.
func spelling(groups []*Group, baseline string) string {
	found := map[string]bool{}
	for _, g := range groups {
		for name := range g.Patterns {
			if strings.EqualFold(name, baseline) {
				found[name] = true
			}
		}
	}
	if len(found) != 1 {
		return baseline
	}
	return slices.Collect(maps.Keys(found))[0]
}
