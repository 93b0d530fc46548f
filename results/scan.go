package results

import (
	"errors"
	"fmt"
	"io"
	"os"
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
	required := each("run_id", "trial", "round", "gpu_uuid", "simulated", "workload", "pattern", "bytes", "reps", "power_w", "energy_j", "flags")
	return scanFile(path, required, fn)
}

// ScanSamples is ScanTrials for a samples.csv. It needs the columns call_start_s, call_end_s and
// one of energy_mj, power_instant_mw and power_avg_mw.
func ScanSamples(path string, fn func(Sample) error) error {
	required := append(each("call_start_s", "call_end_s"), []string{"energy_mj", "power_instant_mw", "power_avg_mw"})
	return scanFile(path, required, fn)
}

// ReadMetrics reads a metrics.csv by the rules of ScanTrials. Only run_id and gpu_uuid may be absent.
func ReadMetrics(path string) ([]Metric, error) {
	var metrics []Metric
	err := scanFile(path, each("simulated", "suite", "test", "params", "metric", "value", "unit"), func(m Metric) error {
		metrics = append(metrics, m)
		return nil
	})
	return metrics, err
}

// each requires every one of the columns.
func each(columns ...string) [][]string { return slices.Collect(slices.Chunk(columns, 1)) }

func scanFile[T any](path string, required [][]string, fn func(T) error) error {
	growing := inUnfinishedRun(path) // asked first, since a run that was complete then stays so
	f, err := os.Open(path)
	if err != nil {
		return BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	if growing && holdsTornHeader(f, headerLine[T]()) {
		return nil
	}
	return scan(f, path, growing, required, fn)
}

func scan[T any](r io.Reader, name string, growing bool, required [][]string, fn func(T) error) error {
	var row T
	fields := fieldsOf(&row)
	s, err := sheet.Open(r, name, schemaOf(fields, required))
	if err != nil {
		return BadInput.Errorf("%w", err)
	}
	fields = locate(fields, s)
	readsLast := slices.ContainsFunc(fields, func(f field) bool { return f.column == len(s.Header)-1 })
	for {
		cells, err := s.Next()
		// flipwatt ends every row with a line break; some spreadsheets leave the last one off.
		cut := s.Unterminated() && !s.Resaved
		switch {
		case errors.Is(err, io.EOF), cut && growing:
			return nil
		case err != nil:
			return BadInput.Errorf("%w", err)
		case cut && readsLast:
			return BadInput.Errorf("%w", s.Errorf("the file ends without a line break, so its last cell may be cut short; "+
				"copy the file again, delete this line or, if it is whole, add the line break"))
		}
		for _, f := range fields {
			if err := f.set(cells[f.column], &s.Numbers); err != nil {
				return badCell(s, f.name, cells[f.column], err)
			}
		}
		if err := fn(row); err != nil {
			return err
		}
	}
}

func badCell(s *sheet.Reader, column, cell string, cause error) error {
	return BadInput.Errorf("%w", s.Errorf("%s: %.40q %w", column, cell, cause))
}

// A field ties a column to the field of a row that has its name in a csv tag.
type field struct {
	name   string
	target any // points into the row
	column int
}

func fieldsOf(row any) []field {
	v := reflect.ValueOf(row).Elem()
	var fields []field
	for _, f := range reflect.VisibleFields(v.Type()) {
		if name := f.Tag.Get("csv"); name != "" && name != "-" {
			fields = append(fields, field{name: name, target: v.FieldByIndex(f.Index).Addr().Interface()})
		}
	}
	return fields
}

// headerLine is the first line of a file of T as flipwatt writes it.
func headerLine[T any]() string {
	var names []string
	for _, f := range fieldsOf(new(T)) {
		names = append(names, f.name)
	}
	return strings.Join(names, ",") + "\n"
}

func schemaOf(fields []field, required [][]string) sheet.Schema {
	schema := sheet.Schema{Required: required}
	for _, f := range fields {
		switch f.target.(type) {
		case *string, *bool, *Flags:
			schema.Other = append(schema.Other, f.name)
		default:
			schema.Numeric = append(schema.Numeric, f.name)
		}
	}
	return schema
}

// locate returns the fields that s has a column for.
func locate(fields []field, s *sheet.Reader) []field {
	for i := range fields {
		fields[i].column = s.Column(fields[i].name)
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.column < 0 })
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
	if cell = unescape(cell); cell != *target {
		*target = strings.Clone(cell)
	}
	return nil
}

// endsWord lets flags that people add by hand be set apart in any way.
func endsWord(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// unescape takes off the apostrophe that WriteCSV puts before a formula.
func unescape(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && isFormula(rest) {
		return rest
	}
	return cell
}
