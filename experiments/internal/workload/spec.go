package workload

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// A KernelSpec declares a workload that launches a user's kernel.
type KernelSpec struct {
	Name string `json:"name"`
	// Path is a PTX or cubin file, and Entry the kernel's name in it.
	Path  string `json:"path"`
	Entry string `json:"entry"`
	// Grid and Block have one to three dimensions. Instead of Grid, BytesPerThread asks for as many
	// blocks as it takes to cover a buffer.
	Grid           []uint32 `json:"grid,omitempty"`
	BytesPerThread uint64   `json:"bytes_per_thread,omitempty"`
	Block          []uint32 `json:"block"`
	SharedBytes    uint32   `json:"shared_bytes,omitempty"`
	Args           []Arg    `json:"args"`
	// Bytes read plus written and floating-point operations per launch, as multiples of the size; 0 if unknown.
	Bytes float64 `json:"bytes,omitempty"`
	FLOPs float64 `json:"flops,omitempty"`
	// Check is empty or checkPattern.
	Check string `json:"check,omitempty"`
}

// checkPattern says that every out and inout buffer must equal the pattern after any number of launches.
const checkPattern = "pattern"

// An Arg is a kernel argument as a user writes it:
//
//	in, out, inout     a buffer of the size; in and inout hold the pattern, and in must stay unchanged
//	u32:7, f32:-1.5    a number of type u32, i32, u64, i64, f32 or f64
//	u64:size           the size in bytes, as any of those types
//	u32:size/4         the size in elements of 4 bytes
type Arg string

const (
	argIn    Arg = "in"
	argOut   Arg = "out"
	argInOut Arg = "inout"
)

func (a Arg) isBuffer() bool { return a == argIn || a == argOut || a == argInOut }

// Validate reports, as results.BadInput, an argument that is not written in one of the forms of Arg.
func (a Arg) Validate() error {
	if a.isBuffer() {
		return nil
	}
	_, err := a.scalar(0)
	return err
}

// scalar is the value of a number argument for buffers of the given size.
func (a Arg) scalar(size uint64) (any, error) {
	kind, text, _ := strings.Cut(strings.ReplaceAll(string(a), " ", ""), ":")
	parse, ok := scalarTypes[kind]
	if !ok {
		return nil, results.BadInput.Errorf("argument %q is not in, out, inout or TYPE:VALUE (such as u32:7, u64:size or "+
			"u32:size/4, with a TYPE of u32, i32, u64, i64, f32 or f64)", a)
	}
	if text == "size" {
		text = "size/1"
	}
	if divisor, ok := strings.CutPrefix(text, "size/"); ok {
		elementBytes, err := strconv.ParseUint(divisor, 10, 64)
		if err != nil || elementBytes == 0 {
			return nil, results.BadInput.Errorf("argument %q: size/N needs a positive whole number of bytes for N", a)
		}
		if size%elementBytes != 0 {
			return nil, results.BadInput.Errorf("argument %q: the size, %d bytes, is not a multiple of %d", a, size, elementBytes)
		}
		text = strconv.FormatUint(size/elementBytes, 10)
	}
	value, err := parse(text)
	if err != nil {
		return nil, results.BadInput.Errorf("argument %q: %q is not a number that fits %s", a, text, kind)
	}
	return value, nil
}

var scalarTypes = map[string]func(string) (any, error){
	"u32": func(s string) (any, error) { v, err := strconv.ParseUint(s, base(s), 32); return uint32(v), err },
	"i32": func(s string) (any, error) { v, err := strconv.ParseInt(s, base(s), 32); return int32(v), err },
	"u64": func(s string) (any, error) { return strconv.ParseUint(s, base(s), 64) },
	"i64": func(s string) (any, error) { return strconv.ParseInt(s, base(s), 64) },
	"f32": func(s string) (any, error) { v, err := strconv.ParseFloat(s, 32); return float32(v), err },
	"f64": func(s string) (any, error) { return strconv.ParseFloat(s, 64) },
}

// base lets strconv read 0x10 as hexadecimal without reading 010 as octal.
func base(number string) int {
	if strings.ContainsAny(number, "xX") {
		return 0
	}
	return 10
}

// validate checks all that depends on neither the file, the size nor the card.
func (s KernelSpec) validate() error {
	_, builtIn := Lookup(s.Name)
	written := slices.Contains(s.Args, argOut) || slices.Contains(s.Args, argInOut)
	for _, rule := range []struct {
		broken  bool
		problem string
	}{
		{s.Name == "", "it needs a name"},
		{builtIn, "a built-in workload has that name: choose another"},
		{s.Path == "", "it needs the path of a PTX or cubin file"},
		{s.Entry == "", "it needs an entry: the kernel's name in the file"},
		{!isShape(s.Block), "block must be one to three positive numbers"},
		{(len(s.Grid) == 0) == (s.BytesPerThread == 0), "give either grid or bytes_per_thread"},
		{len(s.Grid) > 0 && !isShape(s.Grid), "grid must be one to three positive numbers"},
		{!isAmount(s.Bytes) || !isAmount(s.FLOPs), "bytes and flops are multiples of the size, finite and not negative"},
		{!slices.Contains(s.Args, argIn) && !slices.Contains(s.Args, argInOut), "no argument is in or inout, so the patterns would never reach it"},
		{s.Check != "" && s.Check != checkPattern, fmt.Sprintf("check is %q: write %q or leave it out", s.Check, checkPattern)},
		{s.Check != "" && !written, "check needs an out or inout argument"},
	} {
		if rule.broken {
			return results.BadInput.Errorf("%s", rule.problem)
		}
	}
	for _, arg := range s.Args {
		if err := arg.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func isShape(dims []uint32) bool {
	return len(dims) >= 1 && len(dims) <= 3 && !slices.Contains(dims, 0)
}

func isAmount(x float64) bool { return x >= 0 && !math.IsInf(x, 0) }
