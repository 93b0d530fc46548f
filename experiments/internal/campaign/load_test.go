package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/flipwatt/flipwatt/results"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(t *testing.T, text string, overrides map[string]string) (*Campaign, error) {
	t.Helper()
	return Load(writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), text), overrides)
}

func mustLoad(t *testing.T, text string, overrides map[string]string) *Campaign {
	t.Helper()
	c, err := loadText(t, text, overrides)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return c
}

// resolved is the value of a key in c, with spaces between the members of a list.
func resolved(c *Campaign, key string) string {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(must(c.MarshalJSON()), &fields); err != nil {
		return err.Error()
	}
	return strings.NewReplacer(`","`, " ", `"`, "", "[", "", "]", "").Replace(string(fields[key]))
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, results.BadInput) {
		t.Errorf("got %v, want bad input with %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func TestValuesReadAlikeInFilesAndFlags(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"workloads", "Copy-Scalar, copy,copy", "copy-scalar copy"},
		{"patterns", "random", "zeros random"},
		{"patterns", "ones, ZEROS,ones,", "ones zeros"},
		{"patterns", "density:0.1..0.4+0.1", "zeros density:0.1 density:0.2 density:0.3 density:0.4"},
		{"patterns", "density:1/4..3/4+1/4,density:50%", "zeros density:0.25 density:0.5 density:0.75"},
		{"patterns", "density:10%..35%+10%", "zeros density:0.1 density:0.2 density:0.3"},
		{"patterns", "block:1..8 x2", "zeros block:1 block:2 block:4 block:8"},
		{"patterns", "block:010..020+010", "zeros block:10 block:20"},
		{"patterns", "block:1..3+2//64+invert", "zeros block:1+invert block:3+invert block:64+invert"},
		{"patterns", "density//sparse:1/4//1/2", "zeros density:0.25 density:0.5 sparse:0.25 sparse:0.5"},
		{"sizes", "512MiB, 1 GB, 1.5gib, 4096, 16 bytes, 1024 MiB", "512MiB 1GB 1536MiB 4KiB 16B 1GiB"},
		{"sizes", "1\u00a0GiB", "1GiB"},
		{"sizes", "256MiB..1GiB x2, 1GiB..2GiB+512MiB", "256MiB 512MiB 1GiB 1536MiB 2GiB"},
		{"temperatures", "off", "off"},
		{"temperatures", "Auto, 50, 51C, 52 °C, 053", "auto 50C 51C 52C 53C"},
		{"temperatures", "44..52+4", "44C 48C 52C"},
		{"window", "1.5s", "1.5s"},
		{"window", "400 ms", "400ms"},
		{"window", "2 min", "2m0s"},
		{"window", "3 Seconds", "3s"},
		{"max_time", "1 h 30 min", "1h30m0s"},
		{"max_time", "2d", "48h0m0s"},
		{"max_time", "0", ""},
		{"rounds", "010", "10"},
		{"rounds", "0x10", "16"},
		{"rounds", "3.0", "3"},
		{"rounds", "1e3", "1000"},
		{"precision", "0.1 %", "0.1%"},
		{"precision", "off", ""},
		{"baseline", "Density:1/2", "density:0.5"},
		{"control", "Yes", "true"},
		{"perf", "off", "false"},
		{"seed", "18446744073709551615", "18446744073709551615"},
	} {
		fromFile := mustLoad(t, c.key+": "+c.text, nil)
		fromFlag := mustLoad(t, c.key+": overridden", map[string]string{c.key: c.text})
		if file, flag := resolved(fromFile, c.key), resolved(fromFlag, c.key); file != c.want || flag != c.want {
			t.Errorf("%s: %s gives %q in a file and %q in a flag, want %q", c.key, c.text, file, flag, c.want)
		}
	}
}

func TestBadValuesNameTheirPlaceAndFix(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"workloads", "copi", "did you mean copy?"},
		{"workloads", "", "has no value"},
		{"patterns", ",", ""},
		{"patterns", "randm", "did you mean random?"},
		{"patterns", "density:0,5", "decimals take a point"},
		{"patterns", "block:1/8", "block:1//8//64"},
		{"patterns", "density:0..1", "FROM..TO+STEP"},
		{"patterns", "density:0..1/0.125", "FROM..TO+STEP"},
		{"patterns", "density:1..0+1/8", "runs backwards"},
		{"patterns", "density:0..1+0", "never advances"},
		{"patterns", "density:0..1x2", "never advances"},
		{"patterns", "density:0..50%+10", "larger than the range"},
		{"patterns", "block:1..8x1.5", "whole number of at least 2"},
		{"patterns", "density:0..1+1e-99", "limit of 1000"},
		{"patterns", "toggle:0..1+0.01:4..400+4", "limit of 1000"},
		{"patterns", "block:1..600+1,block:601..1200+1", "limit of 1000"},
		{"sizes", "0", "from 16 B to 1TiB"},
		{"sizes", "99EiB", "from 16 B to 1TiB"},
		{"sizes", "-1GiB", "not a size"},
		{"sizes", "512", "512MiB or 512B"},
		{"sizes", "1,5 GB", "decimals take a point"},
		{"sizes", "16,000 MB", "thousands no separator"},
		{"sizes", "1G", "1GiB for powers of 1024 or 1GB"},
		{"sizes", "1kB", "not a multiple of 16: write 1008B"},
		{"sizes", "0.1GiB", "107374182.4 bytes is not a multiple of 16"},
		{"sizes", "1MiB..1GiB", "has no step"},
		{"temperatures", "120F", "degrees Celsius"},
		{"temperatures", "50.5", "whole number of degrees"},
		{"temperatures", "50,5", "from 10 to 100"},
		{"window", "1", "needs a unit, such as 1s"},
		{"window", "1,5s", "decimals take a point"},
		{"window", "399ms", "the minimum is 400ms"},
		{"window", "0", "the minimum is 400ms"},
		{"window", "2h", "limit of an hour"},
		{"max_time", "1:30", "1h30m"},
		{"max_time", "1h30", "1h30m"},
		{"max_time", "-1s", "not a length of time"},
		{"max_time", "99999999999999999999h", "limit of a year"},
		{"rounds", "0", "from 1 to"},
		{"rounds", "2.5", "whole number"},
		{"rounds", "1.000", "whole number"},
		{"rounds", "333334", "1000002 trials, more than the limit of 1000000"},
		{"precision", "0.1", "write 0.1% or 10%"},
		{"precision", "0%", "write off"},
		{"precision", ".nan", "not a percentage"},
		{"baseline", "zeros,ones", "one pattern"},
		{"control", "maybe", "neither true nor false"},
		{"seed", "-1", "whole number"},
		{"seed", "18446744073709551616", "whole number"},
	} {
		_, err := loadText(t, "# comment\n\n"+c.key+": "+c.text+"\n", nil)
		wantRefusal(t, err, "c.yaml:3: ", c.want)
		_, err = Load("", map[string]string{c.key: c.text})
		wantRefusal(t, err, must(findKey(campaignKeys, c.key, origin{})).flag+": ", c.want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "patterns: [zeros, density:0.25, density:0.5]\nsizes: [1GiB]\nmax_time: 1h\n"
	want := must(mustLoad(t, clean, nil).MarshalJSON())
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"Latin-1 comment": "# 50 \xb0C\n" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"upper case":      strings.ToUpper(clean),
		"markers":         "%YAML 1.2\n---\n" + clean + "...\n",
		"tabs as spaces":  strings.ReplaceAll(clean, ": ", ":\t"),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"flag spellings":  "pattern: zeros, density:0.25//0.5\nsize: 1GiB\nmax-time: '1h'",
		"spaced colon":    "patterns:\n- zeros\n- density: 0.25\n- \"density: 0.5\"\nmax time: [1h]",
		"nested list":     "patterns:\n  - zeros\n  - density: [0.25, 0.5]\nmax_time: 1h",
		"folded text":     "patterns: >\n  zeros, density:0.25,\n  density:0.5\nmax_time: 1h",
		"JSON":            string(want),
	} {
		if got := must(mustLoad(t, text, nil).MarshalJSON()); string(got) != string(want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "empty"},
		{"# nothing\n", 1, "empty"},
		{"rounds:4", 1, "space after the colon"},
		{"- zeros", 1, "expected settings"},
		{"My sweep\nrounds: 4", 1, "comments start with #"},
		{"seed: 1\nronuds: 4", 2, "did you mean rounds?"},
		{"seed: 1\r\n# c\r\n\r\ntmep: 4\r\n", 4, "did you mean temperatures?"},
		{"device: 0", 1, "--device"},
		{"seed: 1\nrounds: 2\nseed: 2", 3, "already set on line 1"},
		{"size: 1GiB\nSizes: 2GiB", 2, "already set on line 1"},
		{"patterns:\n\t- zeros", 2, "tab"},
		{"patterns:\n  - zeros\n  - nothing", 3, `"nothing"`},
		{"patterns:\nrounds: 4", 1, "has no value"},
		{"patterns: []", 1, "empty list"},
		{"seed: 1\npatterns: density: 0.5", 2, "density:0.5"},
		{"patterns:\n  density: 0.5", 2, "write density:0.5 with no space"},
		{"patterns: [zeros, ones", 1, "not valid YAML"},
		{"rounds: [1, 2]", 1, "one value"},
		{"seed: 1\n---\nseed: 2", 3, "second YAML document"},
		{"a: &a [x, x]\nb: &b [*a, *a]\npatterns: [*b, *b]", 1, "aliases"},
		{"seed: " + strings.Repeat("[", 100_000), 1, "nested"},
		{"seed:\n" + strings.Repeat("- ", 50_000), 2, "limit of 1000"},
		{strings.Repeat("a:\n", 80_000), maxKeys + 1, "limit of 1000"},
		{"seed: 1\n---\n---\nseed: 2", 4, "second YAML document"},
		{"patterns: zeros\nprecision: 1%", 2, "no difference"},
	} {
		_, err := loadText(t, c.text, nil)
		wantRefusal(t, err, fmt.Sprintf("c.yaml:%d: ", c.line), c.want)
	}
	_, err := loadText(t, strings.Repeat("#\n", maxFileBytes), nil)
	wantRefusal(t, err, "at most 256 KiB")
	_, err = loadText(t, "window: 1\nrounds: 0", nil)
	wantRefusal(t, err, "c.yaml:1: window", "c.yaml:2: rounds")
}

func TestBuiltins(t *testing.T) {
	for _, b := range Builtins() {
		byName, err := Load(b.Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		if d := mustLoad(t, b.YAML, nil).Differences(must(byName.MarshalJSON())); d != nil || b.Summary == "" {
			t.Errorf("%s (%q) differs when printed and loaded: %v", b.Name, b.Summary, d)
		}
	}
	for _, c := range []struct{ name, key, want string }{
		{"", "patterns", "zeros ones random"},
		{"", "workloads", "copy"},
		{"classic", "workloads", "copy-scalar"},
		{"classic", "window", "10s"},
		{"classic", "rounds", "10"},
		{"block-period", "patterns", "zeros block:1 block:2 block:4 block:8 block:16 block:32 block:64 block:128 block:256"},
		{"Cache", "sizes", "4MiB 8MiB 16MiB 32MiB 64MiB 256MiB 1GiB"},
	} {
		if got := resolved(must(Load(c.name, nil)), c.key); got != c.want {
			t.Errorf("%s of %q: got %s, want %s", c.key, c.name, got, c.want)
		}
	}
}

func TestNamesAndPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "cache", "rounds: 7")
	writeFile(t, "classic/trials.csv", "")
	writeFile(t, "out/trials.csv", "")
	if got := must(Load("cache", nil)).Rounds; got != 7 {
		t.Errorf("a file must win over a built-in: got %d rounds", got)
	}
	if got := resolved(must(Load("classic", nil)), "window"); got != "10s" {
		t.Errorf("a built-in must win over a folder: got a window of %s", got)
	}
	for name, want := range map[string]string{"densty": "did you mean density?", "toggle.yaml": "did you mean toggle?", "out": "--out"} {
		_, err := Load(name, nil)
		wantRefusal(t, err, name+": ", want)
	}
}

// FuzzFile requires every text to be refused as bad input, or to load to a campaign that survives being stored.
func FuzzFile(f *testing.F) {
	for _, b := range Builtins() {
		f.Add(b.YAML)
	}
	f.Add("{size: 1.5GB..3GB+0.5GB, temp: [off, 50 °C], max_time: 1h 1/3 s, precision: 1/3%, pattern: [density: 0..1+1/3], seed: 0xff}")
	f.Add("kernels:\n- {name: k, path: k.ptx, entry: e, block: [1, 2], grid: 3, args: [in, f32:1], bytes: 1/2}")
	load := func(text string) (*Campaign, error) { return build(text, origin{file: "c.yaml"}, nil) }
	f.Fuzz(func(t *testing.T, text string) {
		if namesFile(text) || strings.Contains(text, "/dev") {
			t.Skip("would read files outside the test")
		}
		c, err := load(text)
		if err != nil {
			wantRefusal(t, err, "c.yaml:")
			return
		}
		storedJSON := must(c.MarshalJSON())
		again, err := load(string(storedJSON))
		if err != nil {
			t.Fatalf("%s: %v", storedJSON, err)
		}
		if d := again.Differences(storedJSON); d != nil {
			t.Errorf("%s changes when loaded: %v", storedJSON, d)
		}
	})
}
