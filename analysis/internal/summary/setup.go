package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// A Setup is what the trials of a group have in common.
type Setup struct {
	GPUUUID     string      `csv:"gpu_uuid" json:"gpu_uuid"`
	GPUName     string      `csv:"gpu_name" json:"gpu_name"`
	Simulated   bool        `csv:"simulated" json:"simulated"`
	Workload    string      `csv:"workload" json:"workload"`
	Bytes       results.Int `csv:"bytes" json:"bytes"`
	TempSetting string      `csv:"temp_setting" json:"temp_setting"`
	// Conditions are repeated in Row and Fit, so that their columns come after the older ones.
	Conditions Conditions `csv:"-" json:"-"`
	// named has a bit for each of the conditions that set the group apart from others.
	named uint
	// perUnit, job and jobCards are set by PerUnit, InJob and OnCards.
	perUnit       bool
	job, jobCards string
}

// Conditions are the circumstances of a trial, beyond what it ran. What was not recorded is empty.
type Conditions struct {
	Protocol    string        `csv:"protocol" json:"protocol"`
	Label       string        `csv:"label" json:"label"`
	PowerLimitW results.Float `csv:"power_limit_w" json:"power_limit_w"`
	Driver      string        `csv:"driver" json:"driver"`
	ECC         string        `csv:"ecc" json:"ecc"`
	WindowS     results.Float `csv:"window_s" json:"window_s"`
	// KernelSHA256 is the hash of the file behind a user's own workload.
	KernelSHA256 string `csv:"kernel_sha256" json:"kernel_sha256"`
}

// A Facet is one thing in which setups can differ.
type Facet struct {
	// Column is its name in CSV, and Value its cell.
	Column string
	Value  func(Setup) string
	// format puts a value into words, and unknown the lack of one.
	format, unknown string
}

// Words gives the facet's value for a person, as in "limit 450 W".
func (f Facet) Words(s Setup) string {
	if f.Value(s) == "" {
		return f.unknown
	}
	return fmt.Sprintf(f.format, f.Value(s))
}

// The facets of the model of card, and of the temperature setting.
var (
	ModelFacet = Facet{"gpu_name", func(s Setup) string { return s.GPUName }, "%s", "an unknown model of card"}
	TempFacet  = Facet{"temp_setting", func(s Setup) string { return s.TempSetting }, "temp %s", "temp unknown"}
)

// WorkFacets say what ran, and on which model of card.
var WorkFacets = []Facet{
	ModelFacet,
	{Column: "workload", Value: func(s Setup) string { return s.Workload }},
	{Column: "units", Value: func(s Setup) string { return fmt.Sprint(s.perUnit) }},
	{Column: "bytes", Value: func(s Setup) string { return s.Bytes.String() }},
}

// ConditionFacets has a facet for each field of Conditions.
var ConditionFacets = []Facet{
	{"label", func(s Setup) string { return s.Conditions.Label }, "label %s", "no label"},
	{"power_limit_w", func(s Setup) string { return s.Conditions.PowerLimitW.String() }, "limit %s W", "limit unknown"},
	{"driver", func(s Setup) string { return s.Conditions.Driver }, "driver %s", "driver unknown"},
	{"ecc", func(s Setup) string { return s.Conditions.ECC }, "ECC %s", "ECC unknown"},
	{"protocol", func(s Setup) string { return s.Conditions.Protocol }, "%s protocol", "protocol unknown"},
	{"window_s", func(s Setup) string { return s.Conditions.WindowS.String() }, "window %s s", "no stated window"},
	{"kernel_sha256", func(s Setup) string { return s.Conditions.KernelSHA256 }, "kernel #%.8s", "kernel unknown"},
}

// Distinguish makes each setup name the conditions in which it differs from others with the same model of
// card and the same work. Setups that are otherwise alike stay equal.
func Distinguish(setups []*Setup) {
	for _, alike := range lists.Partition(setups,
		func(s *Setup) [2]string { return [2]string{s.GPUName, s.Workload} }) {
		var named uint
		for i, f := range ConditionFacets {
			if slices.ContainsFunc(alike, func(s *Setup) bool { return f.Value(*s) != f.Value(*alike[0]) }) {
				named |= 1 << i
			}
		}
		for _, s := range alike {
			s.named = named
		}
	}
}

// Distinction lists the conditions that set a setup apart, and its label if it has one.
func Distinction(s Setup) string {
	var words []string
	for i, f := range ConditionFacets {
		if s.named&(1<<i) != 0 || f.Column == "label" && s.Conditions.Label != "" {
			words = append(words, f.Words(s))
		}
	}
	return strings.Join(words, ", ")
}

// Without is what the levels of a factor have in common with s. It names the given conditions and no others.
func Without(s Setup, factor string, named []Facet) Setup {
	switch factor {
	case "gpu_name":
		s.GPUName = "All models"
	case "workload":
		s.Workload = "all workloads"
	}
	s.named = 0
	for i, f := range ConditionFacets {
		if slices.ContainsFunc(named, func(n Facet) bool { return n.Column == f.Column }) {
			s.named |= 1 << i
		}
	}
	if s.named&1 == 0 { // A label is named whenever there is one.
		s.Conditions.Label = ""
	}
	return s
}

// ForFit is what the setups of one fit have in common: power depends little on temperature and window.
func ForFit(s Setup) Setup {
	s.TempSetting, s.Conditions.WindowS = "", results.Float{}
	s.named &^= 1 << slices.IndexFunc(ConditionFacets, func(f Facet) bool { return f.Column == "window_s" })
	return s
}

// IsCommand tells a user's program, whose total energy and time matter, from a workload that fills a window.
func IsCommand(s Setup) bool {
	return s.Workload == results.CommandWorkload || strings.HasPrefix(s.Workload, results.PhasePrefix)
}

// UnitName is what the setup's column units counts.
func UnitName(s Setup) string {
	if strings.HasPrefix(s.Workload, "linear@") {
		return "token"
	}
	return "unit"
}

// String names the setup for a person, as in "NVIDIA H100 (GPU-1a2b3c4d), copy, 1.0 GiB, temp auto".
func (s Setup) String() string {
	parts := []string{s.card(), s.Workload}
	if IsPart(s) {
		parts[0] += ", one of several"
	}
	if s.perUnit {
		parts = append(parts, "per "+UnitName(s))
	}
	if s.Bytes.Known && s.Bytes.Value > 0 {
		parts = append(parts, humanize.IBytes(uint64(s.Bytes.Value)))
	}
	if s.TempSetting != "" {
		parts = append(parts, "temp "+s.TempSetting)
	}
	if words := Distinction(s); words != "" {
		parts = append(parts, words)
	}
	if s.Simulated {
		parts[0] = "SIMULATED " + parts[0]
	}
	return strings.Join(parts, ", ")
}

// ShortID cuts a card's UUID to its first group of digits.
func ShortID(uuid string) string {
	if len(uuid) == len("GPU-")+36 {
		return uuid[:len("GPU-")+8]
	}
	return uuid
}

func (s Setup) card() string {
	id := ShortID(s.GPUUUID)
	switch {
	case s.GPUName == "" && id == "":
		return "unknown card"
	case s.GPUName == "":
		return id
	case id == "" || id == AllCards:
		return s.GPUName
	}
	return fmt.Sprintf("%s (%s)", s.GPUName, id)
}
