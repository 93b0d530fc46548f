package campaign

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

var kernelKeys = []key{
	{name: "name"},
	{name: "path", aliases: []string{"file"}},
	{name: "entry"},
	{name: "grid"},
	{name: "bytes_per_thread"},
	{name: "block"},
	{name: "shared_bytes"},
	{name: "args", aliases: []string{"arguments"}},
	{name: "bytes"},
	{name: "flops"},
	{name: "check"},
}

// parseKernels reads a list of declarations, or a lone one.
func parseKernels(v value) ([]workload.Workload, error) {
	declarations := v.list
	if v.list == nil && (v.mapping != nil || v.text != "") {
		declarations = []value{v}
	}
	if len(declarations) > maxKernels {
		return nil, v.errorf("more than the limit of %d kernels: split the campaign", maxKernels)
	}
	var kernels []workload.Workload
	for _, d := range declarations {
		spec, err := parseKernel(d)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(kernels, func(k workload.Workload) bool { return strings.EqualFold(k.Name, spec.Name) }) {
			return nil, d.errorf("two kernels are named %s: rename one", spec.Name)
		}
		located := spec
		if spec.Path != "" && !filepath.IsAbs(spec.Path) {
			located.Path = filepath.Join(d.dir, spec.Path)
		}
		w, err := workload.Custom(located)
		if err != nil {
			return nil, d.wrap(err)
		}
		// The manifest gets the path as it was written, so that a run resumes after its project has moved.
		w.Spec, w.Input.Path = &spec, spec.Path
		kernels = append(kernels, w)
	}
	return kernels, nil
}

func parseKernel(v value) (spec workload.KernelSpec, err error) {
	if v.mapping == nil {
		return spec, v.errorf("each kernel is a list item with the keys name, path, entry, block, grid or bytes_per_thread, and args")
	}
	s, err := keyed(v.mapping, kernelKeys)
	if err != nil {
		return spec, err
	}
	for _, k := range kernelKeys {
		if field, given := s[k.name]; given {
			field.name += ": " + k.name
			err = errors.Join(err, setKernelField(&spec, k.name, field))
		}
	}
	return spec, err
}

func setKernelField(spec *workload.KernelSpec, name string, v value) error {
	switch name {
	case "name":
		return parseScalar(&spec.Name, v, parseKernelName)
	case "path":
		return parseScalar(&spec.Path, v, verbatim)
	case "entry":
		return parseScalar(&spec.Entry, v, verbatim)
	case "grid":
		return parseSequence(&spec.Grid, v, parseUint32)
	case "bytes_per_thread":
		return parseScalar(&spec.BytesPerThread, v, units.Whole)
	case "block":
		return parseSequence(&spec.Block, v, parseUint32)
	case "shared_bytes":
		return parseScalar(&spec.SharedBytes, v, parseSharedBytes)
	case "args":
		return parseSequence(&spec.Args, v, func(text string) (workload.Arg, error) {
			arg := workload.Arg(strings.ReplaceAll(units.Tidy(text), " ", ""))
			return arg, arg.Validate()
		})
	case "bytes":
		return parseScalar(&spec.Bytes, v, parseMultiple)
	case "flops":
		return parseScalar(&spec.FLOPs, v, parseMultiple)
	default:
		return parseScalar(&spec.Check, v, func(text string) (string, error) { return units.Tidy(text), nil })
	}
}

func verbatim(text string) (string, error) { return text, nil }

// parseSequence stores one value for each item of v, repeats included.
func parseSequence[T any](dst *[]T, v value, parse func(string) (T, error)) error {
	items, err := v.items()
	if err != nil {
		return err
	}
	*dst = make([]T, len(items))
	for i, item := range items {
		if err := parseScalar(&(*dst)[i], item, parse); err != nil {
			return err
		}
	}
	return nil
}

var kernelName = regexp.MustCompile(`^\pL[\pL\d_.-]{0,63}$`)

// parseKernelName keeps names to what --workload can list and a CSV cell holds as text.
func parseKernelName(text string) (string, error) {
	if !kernelName.MatchString(text) {
		return "", fmt.Errorf("%q must be a letter and up to 63 more letters, digits, dots, hyphens or underscores", text)
	}
	if _, taken := workload.Lookup(strings.ToLower(text)); taken {
		return "", fmt.Errorf("%s is a built-in workload: choose another name", text)
	}
	return text, nil
}

func parseUint32(text string) (uint32, error) {
	n, err := units.Whole(text)
	if err != nil || n > math.MaxUint32 {
		return 0, units.NotA("a whole number below 2^32", text, "256")
	}
	return uint32(n), nil
}

func parseSharedBytes(text string) (uint32, error) {
	if n, err := parseUint32(text); err == nil {
		return n, nil
	}
	bytes, err := units.Bytes(text)
	if err != nil {
		return 0, err
	}
	return parseUint32(units.Decimal(bytes))
}

func parseMultiple(text string) (float64, error) {
	n, unit, ok := units.Quantity(text)
	if !ok || unit != "" {
		return 0, units.NotA("a multiple of the size", text, "2 or 0.5")
	}
	multiple, _ := n.Float64()
	return multiple, nil
}
