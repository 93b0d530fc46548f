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

// A Request is the part of a manifest's campaign that the trials do not show.
type Request struct {
	Window, Precision string
	Rounds, Warmup    int
	Shared            bool
	Kernels           []struct{ Name, Path string }
	Commands          []struct {
		Name string
		Args []string
	}
}

// WindowS is unknown unless the campaign stated a length.
func (r Request) WindowS() results.Float {
	if window, err := time.ParseDuration(r.Window); err == nil && window > 0 {
		return results.Some(window.Seconds())
	}
	return results.Float{}
}

// ManifestOf returns a run's manifest and what it asked for. Both are empty if it has none.
func ManifestOf(run results.Run) (m results.Manifest, r Request) {
	m = *cmp.Or(run.Manifest, &m)
	_ = json.Unmarshal(m.Campaign, &r) // Other commands store other keys, or none.
	return m, r
}

// Sessions are those of a run's manifest, if it has one.
func Sessions(run results.Run) []results.Session {
	return cmp.Or(run.Manifest, &results.Manifest{}).Sessions
}

// A source is a file of trials, with what its manifest adds to the rows.
type source struct {
	results.Manifest
	windowS      results.Float
	precisionPct float64
	// commands has the hash of the arguments behind each measured command, and kernels that of each kernel's file.
	commands, kernels map[string]string
}

func newSource(run results.Run) source {
	m, request := ManifestOf(run)
	s := source{Manifest: m, windowS: request.WindowS(), commands: map[string]string{}, kernels: map[string]string{}}
	s.precisionPct, _ = strconv.ParseFloat(strings.TrimSuffix(request.Precision, "%"), 64) // 0 for none
	for _, c := range request.Commands {
		s.commands[c.Name] = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(c.Args, "\x00"))))
	}
	for _, k := range request.Kernels {
		s.kernels[k.Name] = s.fileHash("file:" + k.Path)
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
		Driver: cmp.Or(t.Driver, card.Driver), ECC: card.ECC, WindowS: s.windowS, KernelSHA256: s.kernels[t.Workload],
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
	if len(groups) > 0 {
		if found := lists.Filter(PatternsOf(groups), func(name string) bool { return strings.EqualFold(name, baseline) }); len(found) == 1 {
			return found[0]
		}
	}
	return baseline
}
