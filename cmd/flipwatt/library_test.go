package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

const module = "github.com/flipwatt/flipwatt"

var promise = flag.Bool("promise", false, "rewrite testdata/promised.txt")

func goOutput(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &messages)
	}
	return string(out)
}

func TestLibraryFromAnotherModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	repo, absErr := filepath.Abs("../..")
	example, readErr := os.ReadFile("../../docs/examples/library.go")
	if err := errors.Join(absErr, readErr, os.WriteFile(filepath.Join(dir, "library.go"), example, 0o666)); err != nil {
		t.Fatal(err)
	}
	goOutput(t, dir, "mod", "init", "example.com/user")
	goOutput(t, dir, "work", "init", ".", repo)
	out := goOutput(t, dir, "run", "-ldflags=-extldflags=-Wl,-z,lazy", "library.go", "sim", "runs/gray")
	if strings.Count(out, "gray: ") != 4 || !strings.Contains(out, "SIMULATED") {
		t.Error(out)
	}
}

// testdata/promised.txt lists every flag and exported name, so that none goes and none is added by accident.
// One that the manual shows may go only with an upgrade step in the changelog.
func TestPromisedNamesRemain(t *testing.T) {
	t.Parallel()
	const path = "testdata/promised.txt"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	now := exportedNames(t)
	root, _ := newRootCommand()
	for _, verb := range root.Commands() {
		verb.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Name != "help" {
				now[strings.TrimSuffix(fmt.Sprintf("flipwatt %s --%s -%s", verb.Name(), f.Name, f.Shorthand),
					" -")] = true
			}
		})
		now["flipwatt "+verb.Name()] = true
	}
	if *promise {
		if err := os.WriteFile(path, []byte(strings.Join(slices.Sorted(maps.Keys(now)), "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range promised {
		if !now[line] {
			t.Errorf("gone or changed: %s", line)
		}
		delete(now, line)
	}
	if len(now) > 0 {
		t.Errorf("new; make these internal, or run this test with -promise: %q", slices.Sorted(maps.Keys(now)))
	}
}

func exportedNames(t *testing.T) map[string]bool {
	exports := map[string]string{}
	for line := range strings.Lines(goOutput(t, "../..", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./cmd/flipwatt")) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	names := map[string]bool{}
	for path := range exports {
		if !strings.HasPrefix(path, module) || strings.Contains(path, "/internal/") || strings.Contains(path, "/cmd/") {
			continue
		}
		p, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				describeObject(names, p.Name()+"."+name, object)
			}
		}
	}
	return names
}

// publicName spells the types that analysis exports under aliases as its users do.
func publicName(p *types.Package) string {
	if strings.HasPrefix(p.Path(), module+"/analysis/internal/") {
		return "analysis"
	}
	return p.Name()
}

func describeObject(names map[string]bool, name string, object types.Object) {
	spell := func(t types.Type) string { return types.TypeString(t, publicName) }
	if _, isType := object.(*types.TypeName); !isType {
		names[name+" "+spell(object.Type())] = true
		return
	}
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	names[name+" type "+cmp.Or(map[bool]string{true: "struct"}[isStruct], spell(object.Type().Underlying()))] = true
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			describeObject(names, name+"."+method.Obj().Name(), method.Obj())
		}
	}
	if isStruct {
		describeFields(names, name, fields)
	}
}

func describeFields(names map[string]bool, name string, fields *types.Struct) {
	for field := range fields.Fields() {
		if field.Exported() {
			describeObject(names, name+"."+field.Name(), field)
		}
		if embedded, isStruct := field.Type().Underlying().(*types.Struct); isStruct && field.Embedded() {
			describeFields(names, name, embedded)
		}
	}
}
