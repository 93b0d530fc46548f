package campaign

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// kernelKeys are those of a kernel's declaration, which they store in spec.
func kernelKeys(spec *workload.KernelSpec) []key {
	return []key{
		{name: "name", set: scalarInto(&spec.Name, parseKernelName)},
		{name: "path", aliases: []string{"file"}, set: scalarInto(&spec.Path, verbatim)},
		{name: "entry", set: scalarInto(&spec.Entry, verbatim)},
		{name: "grid", set: sequenceInto(&spec.Grid, parseUint32)},
		{name: "bytes_per_thread", set: scalarInto(&spec.BytesPerThread, units.Whole)},
		{name: "block", set: sequenceInto(&spec.Block, parseUint32)},
		{name: "shared_bytes", set: scalarInto(&spec.SharedBytes, parseSharedBytes)},
		{name: "args", aliases: []string{"arguments"}, set: sequenceInto(&spec.Args, parseArg)},
		{name: "bytes", set: scalarInto(&spec.Bytes, parseMultiple)},
		{name: "flops", set: scalarInto(&spec.FLOPs, parseMultiple)},
		{name: "check", set: scalarInto(&spec.Check, func(text string) (string, error) { return units.Tidy(text), nil })},
	}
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
			located.Path = filepath.Join(v.dir, spec.Path)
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
	keys := kernelKeys(&spec)
	s, err := keyed(v.mapping, keys)
	for name, field := range s {
		field.name += ": " + name
		s[name] = field
	}
	err = cmp.Or(err, s.apply(keys))
	return spec, err
}

func verbatim(text string) (string, error) { return text, nil }

func parseArg(text string) (workload.Arg, error) {
	arg := workload.Arg(strings.ReplaceAll(units.Tidy(text), " ", ""))
	return arg, arg.Validate()
}

// sequenceInto is scalarInto for one value of each item, repeats included.
func sequenceInto[T any](dst *[]T, parse func(string) (T, error)) func(value) error {
	return func(v value) error {
		items, err := v.items()
		*dst = make([]T, len(items))
		for i, item := range items {
			err = cmp.Or(err, scalarInto(&(*dst)[i], parse)(item))
		}
		return err
	}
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
