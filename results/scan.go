package results

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// ScanTrials calls fn for each row of a trials.csv, in file order, and returns fn's first error.
//
// The file may have been through a spreadsheet, pandas or R. It needs the columns run_id, trial,
// round, gpu_uuid, simulated, workload, pattern, bytes, reps, power_w, energy_j and flags; the fields
// of absent columns stay zero. Whatever cannot be read in exactly one way is a BadInput error that
// names file, line and cause.
//
// If the manifest beside the file says that the run is unfinished, a last line without a line break
// is a row still being written, or torn by a kill. It is left out, and Run.Warnings says so.
func ScanTrials(path string, fn func(Trial) error) error {
	required := each("run_id", "trial", "round", "gpu_uuid", "simulated", "workload", "pattern", "bytes", "reps",
		"power_w", "energy_j", "flags")
	return scanFile(path, required, fn)
}

// ScanSamples is ScanTrials for a samples.csv. It needs the columns call_start_s, call_end_s and
// one of energy_mj, power_instant_mw and power_avg_mw.
func ScanSamples(path string, fn func(Sample) error) error {
	return scanFile(path, sampleColumns, fn)
}

// HoldsSamples reports whether a file that is open is a samples.csv.
func HoldsSamples(f Source, path string) bool {
	_, err := sheet.Open(io.NewSectionReader(f, 0, math.MaxInt64), path, sheet.Schema{Required: each("call_start_s")}.FindHead)
	return err == nil || inUnfinishedRun(path) && isTornHeader(textAt(f, 0, sheet.HeadBytes), headerLine[Sample]())
}

// ScanSamplesIn is ScanSamples for a file that is open.
func ScanSamplesIn(f Source, path string, fn func(Sample) error) error {
	return scanSource(f, path, inUnfinishedRun(path), sampleColumns, fn)
}

var sampleColumns = append(each("call_start_s", "call_end_s"),
	[]string{"energy_mj", "power_instant_mw", "power_avg_mw"})

// ReadMetrics reads a metrics.csv by the rules of ScanTrials. Only run_id and gpu_uuid may be absent.
func ReadMetrics(path string) ([]Metric, error) {
	var metrics []Metric
	err := scanFile(path, each("simulated", "suite", "test", "params", "metric", "value", "unit"),
		func(m Metric) error {
			metrics = append(metrics, m)
			return nil
		})
	return metrics, err
}

// each requires every one of the columns.
func each(columns ...string) [][]string { return slices.Collect(slices.Chunk(columns, 1)) }

func scanFile[T any](path string, required [][]string, fn func(T) error) error {
	growing := inUnfinishedRun(path) // asked first, since a run that was complete then stays so
	return withFile(OpenInput, path, func(f Source) error { return scanSource(f, path, growing, required, fn) })
}

func scanSource[T any](f Source, name string, growing bool, required [][]string, fn func(T) error) error {
	if growing && isTornHeader(textAt(f, 0, sheet.HeadBytes), headerLine[T]()) {
		return nil
	}
	return scan(f, name, growing, required, fn)
}

func scan[T any](r io.Reader, name string, growing bool, required [][]string, fn func(T) error) error {
	var row T
	d, err := newDecoder(r, name, &row, required)
	if err != nil {
		return err
	}
	readsLast := slices.ContainsFunc(d.fields, func(f field) bool { return f.column == len(d.Names)-1 })
	for cells, err := range d.Rows {
		// flipwatt ends every row with a line break; some spreadsheets leave the last one off.
		switch cut := d.Unterminated() && !d.Resaved; {
		case cut && growing:
			return nil
		case cut && readsLast && err == nil:
			err = d.Errorf("the file ends without a line break, so its last cell may be cut short; " +
				"copy the file again, delete this line or, if it is whole, add the line break")
		}
		if err := d.decode(cells, err); err != nil {
			return err
		}
		if err := fn(row); err != nil {
			return err
		}
	}
	return nil
}

// A decoder fills one struct from each row of a file in turn. gocsv takes more than twice as long.
type decoder struct {
	*sheet.Reader
	fields []field // those that the file has a column for
}

func newDecoder(r io.Reader, name string, row any, required [][]string) (d decoder, err error) {
	fields, schema := fieldsOf(row), sheet.Schema{Required: required, IsNumeric: map[string]bool{}}
	for _, f := range fields {
		kind := reflect.TypeOf(f.target).Elem().Kind()
		schema.IsNumeric[f.name] = kind != reflect.String && kind != reflect.Bool && kind != reflect.Slice
	}
	if d.Reader, err = sheet.Open(r, name, schema.FindHead); err != nil {
		return d, BadInput.Errorf("%w", err)
	}
	for _, f := range fields {
		if f.column = d.Column(f.name); f.column >= 0 {
			d.fields = append(d.fields, f)
		}
	}
	return d, nil
}

// decode takes what Rows yields, and fills the struct or returns a BadInput error.
func (d decoder) decode(cells []string, err error) error {
	if err != nil {
		return BadInput.Errorf("%w", err)
	}
	for _, f := range d.fields {
		if err := f.set(cells[f.column], &d.Numbers); err != nil {
			return BadInput.Errorf("%w", d.Errorf("%s: %.40q %w", f.name, cells[f.column], err))
		}
	}
	return nil
}

// A field ties a column to the field of a row that has its name in a csv tag.
type field struct {
	name   string
	target any // points into the row
	column int
}

func fieldsOf(row any) (fields []field) {
	v := reflect.ValueOf(row).Elem()
	for _, f := range reflect.VisibleFields(v.Type()) {
		if name := f.Tag.Get("csv"); name != "" && name != "-" {
			fields = append(fields, field{name: name, target: v.FieldByIndex(f.Index).Addr().Interface()})
		}
	}
	return fields
}

// headerLine is the first line of a file of T as flipwatt writes it.
func headerLine[T any]() string {
	var line strings.Builder
	_ = writeRows(&line, []T{}, true) // fails only for a T without columns
	return line.String()
}

func (f field) set(cell string, numbers *sheet.Numbers) (err error) {
	known := !sheet.Missing(cell)
	switch target := f.target.(type) {
	case *Float:
		if *target = (Float{Known: known}); known {
			target.Value, err = numbers.Float(cell)
		}
	case *Int:
		if *target = (Int{Known: known}); known {
			target.Value, err = numbers.Int(cell)
		}
	case *string:
		if f.name == "temp_setting" { // pandas may write 55 as 55.0
			cell = strings.TrimSuffix(numbers.Pointed(cell), ".0")
		}
		return f.setText(target, cell, known)
	case *Flags:
		if *target = nil; known {
			*target = strings.FieldsFunc(strings.Clone(strings.ToLower(cell)), endsWord)
		}
	case *bool:
		*target, err = sheet.Bool(cell)
	case *float64:
		*target, err = numbers.Float(cell)
	case *int64:
		*target, err = numbers.Int(cell)
	case *int:
		var n int64
		n, err = numbers.Int(cell)
		*target = int(n)
	default:
		panic(fmt.Sprintf("results: no reader for a column of type %T", target))
	}
	return err
}

func (f field) setText(target *string, cell string, known bool) error {
	// Users choose the names of patterns and workloads, so there NA is a name like any other.
	switch named := f.name == "pattern" || f.name == "workload"; {
	case named && cell == "":
		return errors.New("is empty; restore the name, or delete the row")
	case !named && !known:
		cell = ""
	}
	// A cell shares memory with its whole line, which a caller who keeps the row should not pay for.
	if cell = Unescape(cell); cell != *target {
		*target = strings.Clone(cell)
	}
	return nil
}

// endsWord lets flags that people add by hand be set apart in any way.
func endsWord(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// Unescape takes off the apostrophe that WriteCSV puts before a formula.
func Unescape(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && isFormula(rest) {
		return rest
	}
	return cell
}
