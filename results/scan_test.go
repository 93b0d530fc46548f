package results

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	cleanHeader = "run_id,trial,round,gpu_uuid,simulated,workload,pattern,bytes,reps," +
		"flags,temp_setting,energy_j,power_w\n"
	cleanRows = "r1,0,0,GPU-1,true,copy,zeros,1073741824,100000,,55,1.234,370.25\n" +
		"r1,1,0,GPU-1,true,copy,'-x,1073741824,100000,throttled|abandoned,55,,511.5\n"
	cleanTrials = cleanHeader + cleanRows
)

func tempFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func readTrials(path string) (trials []Trial, err error) {
	err = ScanTrials(path, func(row Trial) error {
		trials = append(trials, row)
		return nil
	})
	return trials, err
}

func wantBadInput(t testing.TB, err error, words string) {
	t.Helper()
	if !errors.Is(err, BadInput) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want bad input with %q", err, words)
	}
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTrials) }

func TestTrialsAsPeopleSaveThem(t *testing.T) {
	first := Trial{
		RunID: "r1", GPUUUID: "GPU-1", Simulated: true, Workload: "copy", Pattern: "zeros", Bytes: Some[int64](1 << 30),
		Reps: 100000, TempSetting: "55", EnergyJ: Some(1.234), PowerW: Some(370.25),
	}
	second := first
	second.Trial, second.Pattern, second.Flags, second.EnergyJ, second.PowerW = 1, "-x", Flags{FlagThrottled,
		FlagAbandoned}, Float{}, Some(511.5)
	utf16, err := unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM).NewEncoder().String(edited(",", "\t", "\n", "\r\n"))
	check(t, err)
	lines := slices.Collect(strings.Lines(cleanTrials))

	for name, text := range map[string]string{
		"clean": cleanTrials,
		"Excel": "\ufeff" + edited("\n", "\r\n", "true", "TRUE") + ",,,,,,,,,,,,\r\n\r\n",
		"German Excel": "sep=;\r\n" + edited(",", ";", ".", ",", "\n", "\r\n", "true", "WAHR", "1073741824",
			"1.073.741.824"),
		"Excel Unicode text":    utf16,
		"Excel for Mac":         edited("\n", "\r"),
		"Google Sheets":         strings.TrimSuffix(edited("\n", "\r\n"), "\r\n"),
		"quoted decimal commas": edited("1.234", `"1,234"`, "370.25", `"370,25"`, "511.5", `"511,5"`),
		"pandas": "," + edited("\nr1,0", "\n0,r1,0", "\nr1,1", "\n1,r1,1", "true", "True", "824",
			"824.0", ",55,", ",55.0,"),
		"R": edited("run_id", `"","run_id"`, "r1", `"1","r1"`, ",,", ",NA,", "100000", "1e+05",
			"true", "TRUE"),
		"titles":       "My runs, 2026\n\n# second try\n" + cleanTrials,
		"header typed": edited("run_id", "Run ID", "power_w", " POWER_W "),
		"extra column": strings.TrimSuffix(edited("power_w\n", "power_w,note\n", "\n", ",ok\n"), "\n"),
		"reordered": edited("energy_j,power_w", "power_w,energy_j", "1.234,370.25", "370.25,1.234",
			",,511.5", ",511.5,"),
		"joined":      lines[0] + lines[1] + lines[0] + lines[2],
		"flags typed": edited("throttled|abandoned", "Throttled; abandoned."),
	} {
		got, err := readTrials(tempFile(t, "t.csv", text))
		if want := []Trial{first, second}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v\nwant %v", name, got, err, want)
		}
	}
}

func TestDamagedTrialsNameLineAndCause(t *testing.T) {
	for want, text := range map[string]string{
		"t.csv:1: the file is empty":                           "\n",
		"t.csv:1: no header row":                               cleanRows,
		"t.csv:2: the header lacks the column flags":           "title\n" + edited("flags", "notes"),
		"t.csv:1: the column power_w appears twice":            edited("temp_setting", "Power_W"),
		"t.csv:3: there are rows of data above":                cleanRows + cleanHeader,
		`t.csv:2: bytes: "1.07E+09" has been rounded`:          edited("1073741824", "1.07E+09"),
		`t.csv:2: energy_j: "1,234" is ambiguous`:              edited("1.234", `"1,234"`),
		`t.csv:2: energy_j: "1.234" is ambiguous`:              edited(",", ";", "370.25", "370", "511.5", "511"),
		`t.csv:3: power_w: "511,5" does not have the decimal`:  edited("511.5", `"511,5"`),
		`t.csv:4: round: "" is not a number`:                   edited("r1,1,0", "\nr1,1,"),
		`t.csv:2: simulated: "" is neither`:                    edited("true", ""),
		`t.csv:2: pattern: "" is empty`:                        edited("zeros", ""),
		"t.csv:2: the header has 13 cells but this row has 14": edited("370.25", "370,25"),
		"t.csv:3: the header has 13 cells but this row has 12": strings.TrimSuffix(cleanTrials, ",511.5\n"),
		"t.csv:3: the file ends without a line break":          strings.TrimSuffix(cleanTrials, "1.5\n"),
		"t.csv:2: extraneous or missing":                       edited("zeros", `"zeros`),
		"t.csv:2: a row is longer than 1 MiB":                  cleanHeader + `"` + strings.Repeat(cleanRows, 10000),
	} {
		_, err := readTrials(tempFile(t, "t.csv", text))
		wantBadInput(t, err, want)
	}
}

// Wherever a file is cut, what is read is whole rows, and the rest is a warning or an error.
func TestTornRowIsNeverReadOrPassedOverInSilence(t *testing.T) {
	dir := writeRun(t, 2)
	path := filepath.Join(dir, TrialsFile)
	whole, all := content(t, path), trialsIn(t, dir)
	alone := filepath.Join(dir, "copy.csv")
	for _, size := range cuts(whole) {
		text := whole[:size]
		rows := max(0, strings.Count(text, "\n")-1)
		torn := size > len(headerLine[Trial]()) && !strings.HasSuffix(text, "\n")
		check(t, errors.Join(os.WriteFile(path, []byte(text), 0o666), os.WriteFile(alone, []byte(text), 0o666)))

		if got := trialsIn(t, dir); len(got) != rows || rows > 0 && !reflect.DeepEqual(got, all[:rows]) {
			t.Fatalf("cut at %d: got %v", size, got)
		}
		runs, err := Find(dir)
		check(t, err)
		if (len(runs[0].Warnings) > 0) != torn {
			t.Fatalf("cut at %d: warnings %q", size, runs[0].Warnings)
		}
		if _, err := readTrials(alone); torn && !errors.Is(err, BadInput) {
			t.Fatalf("cut at %d without a manifest: error %v", size, err)
		}
	}
}

func TestSamplesNeedOneSensor(t *testing.T) {
	var got []Sample
	keep := func(s Sample) error {
		got = append(got, s)
		return nil
	}
	check(t, ScanSamples(tempFile(t, "s.csv", "call_start_s,call_end_s,power_avg_mw\n0.25,0.5,\n1,2,3\n"), keep))
	if want := []Sample{{CallStartS: 0.25, CallEndS: 0.5},
		{CallStartS: 1, CallEndS: 2, PowerAvgMW: Some[int64](3)}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantBadInput(t, ScanSamples(tempFile(t, "s.csv", "call_start_s,call_end_s,temp_c\n"), keep),
		"energy_mj or power_instant_mw or power_avg_mw")
}

func wantNilOrBadInput(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		wantBadInput(t, err, "fuzz")
	}
}

// FuzzTrials requires that whatever is accepted can be written and read again.
func FuzzTrials(f *testing.F) {
	f.Add(cleanTrials)
	f.Add("\ufefftitle\r\n" + edited(",", ";", ".", ",", "\n", "\r\n"))
	read := func(text string) (rows []Trial, err error) {
		err = scan(strings.NewReader(text), "fuzz", false, each("run_id", "workload", "pattern"),
			func(row Trial) error {
				rows = append(rows, row)
				return nil
			})
		return rows, err
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := read(text)
		wantNilOrBadInput(t, err)
		saved := new(bytes.Buffer)
		check(t, writeRows(saved, rows, true))
		again, err := read(saved.String())
		check(t, err)
		if !slices.EqualFunc(rows, again,
			func(a, b Trial) bool { return a.Bytes == b.Bytes && a.PowerW.String() == b.PowerW.String() }) {
			t.Fatalf("read %v, then %v", rows, again)
		}
	})
}

// BenchmarkScanTrials reads 100,000 rows that have 12 digits in every column of fractions.
func BenchmarkScanTrials(b *testing.B) {
	row := sampleTrial(0)
	for _, f := range fieldsOf(&row) {
		if v, ok := f.target.(*Float); ok {
			*v = Some(1000.0 / 3)
		}
	}
	var line bytes.Buffer
	check(b, writeRows(&line, []Trial{row}, false))
	path := tempFile(b, "t.csv", headerLine[Trial]()+strings.Repeat(line.String(), 100_000))
	b.SetBytes(int64(line.Len()) * 100_000)
	for b.Loop() {
		check(b, ScanTrials(path, func(Trial) error { return nil }))
	}
}
