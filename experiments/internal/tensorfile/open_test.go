package tensorfile

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// folder holds files given as name and contents in turn.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		must(0, os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600))
	}
	return dir
}

func saved(t testing.TB, name, contents string) string {
	return filepath.Join(folder(t, name, contents), name)
}

// all gives the tensors of those names or, without any, every one.
func all(c *Contents, names ...string) tensor.List {
	list, _, err := c.Tensors(func(name string) bool { return names == nil || slices.Contains(names, name) })
	return must(list, err)
}

func read(t testing.TB, list ...tensor.Tensor) ([]byte, error) {
	data := make([]byte, tensor.List(list).Bytes())
	return data, tensor.List(list).Open(t.Context())(data, 0)
}

func npy(header, data string) string {
	return string(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))) + header + data
}

func array(descr, shape, data string) string {
	return npy("{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+", }\n", data)
}

func safetensors(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

func gguf(version uint32, fields ...any) string {
	header := binary.LittleEndian.AppendUint32([]byte(ggufMagic), version)
	for _, field := range fields {
		header = must(binary.Append(header, binary.LittleEndian, field))
	}
	return string(header)
}

// zipped is an archive of one member, whose header edit may falsify.
func zipped(name, data string, edit func(*zip.FileHeader)) string {
	var archive bytes.Buffer
	w, size := zip.NewWriter(&archive), uint64(len(data))
	header := &zip.FileHeader{Name: name, CompressedSize64: size, UncompressedSize64: size}
	if edit != nil {
		edit(header)
	}
	must(must(w.CreateRaw(header)).Write([]byte(data)))
	must(0, w.Close())
	return archive.String()
}

func refused(t *testing.T, path, want string) {
	t.Helper()
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s gave %v, want %q", path, err, want)
	}
}

// testdata/make.py wrote the files, and what their writers say is in them.
func TestFilesFromTheFormatsOwnWriters(t *testing.T) {
	want := map[string][]string{}
	for line := range strings.Lines(fixture("expected.txt")) {
		file, rest, _ := strings.Cut(line, "\t")
		want[file] = append(want[file], rest)
	}
	for file, want := range want {
		c, err := Open(filepath.Join("testdata", file))
		if err != nil {
			t.Error(err)
			continue
		}
		if _, _, err := c.Hash(t.Context(), nil); err != nil {
			t.Error(err)
		}
		var got []string
		for _, x := range all(c) {
			sum := sha256.Sum256(must(read(t, x)))
			got = append(got, fmt.Sprintf("%s\t%s\t%d\t%x\n", x.Name, x.Type, x.Original.Elements, sum[:8]))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s gave\n%v\nwant\n%v", file, got, want)
		}
	}
	if _, err := os.Stat("executed"); err == nil || len(want) < 18 {
		t.Errorf("a pickle was executed, or %d files are too few", len(want))
	}
}

func TestTiedWeightsAnswerToEitherName(t *testing.T) {
	list := all(must(Open("testdata/training.ckpt")), "model.tied")
	if len(list) != 1 || list[0].Count != 24 {
		t.Errorf("got %+v", list)
	}
}

func TestEverySpellingOfAnNPYHeader(t *testing.T) {
	for _, header := range []string{
		"{'descr': '<u2', 'fortran_order': False, 'shape': (2, 2)}",
		"{'shape':(4,),'fortran_order':True,'descr':'=u2'}   \n",
		`{"descr": "uint16", "fortran_order": False, "shape": (1, 2, 2,),}`,
		"{u'descr': u'<H', u'fortran_order': False, u'shape': (2L, 2L), }",
		"{ 'descr' : '<u2' , # of 'x'\n\t'fortran_order' : False , 'shape' : ( 0x4 , ) }",
	} {
		list := all(must(Open(saved(t, "a.NPY", npy(header, "abcdefgh and what follows")))))
		if got := must(read(t, list...)); string(got) != "abcdefgh" || list[0].Type != tensor.Uint16 {
			t.Errorf("%s gave %q of %s", header, got, list[0].Type)
		}
	}
}

func TestFormatsAreKnownByTheirContents(t *testing.T) {
	for name, want := range map[string]string{
		"version1.npy": ".npy", "stored.npz": ".npz", "types.safetensors": "safetensors", "types.gguf": "GGUF",
		"alone.pt": "PyTorch checkpoint", "make.py": Plain,
	} {
		for _, as := range []string{"blob", "a.bin", "config.json"} {
			if got := must(Open(saved(t, as,
				strings.ReplaceAll(fixture(name), "weight_map", "")))).Format; got != want {
				t.Errorf("%s under the name %s is %s", name, as, got)
			}
		}
	}
}

func TestSafetensorsWithAnIndentedHeaderAreKnownByTheirContents(t *testing.T) {
	header := "{\n " + `"w": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}}`
	if got := must(Open(saved(t, "a.bin", safetensors(header, "xy")))).Format; got != "safetensors" {
		t.Error(got)
	}
}

func TestBadFilesAreExplainedAndStillOpenAsPlainBytes(t *testing.T) {
	const lfs = "version https://git-lfs.github.com/spec/v1\noid sha256:5a\nsize 498627950\n"
	const two = `{"w":{"dtype":"BF16","shape":[40],"data_offsets":[20,100]},` +
		`"b":{"dtype":"F32","shape":[5],"data_offsets":[0,20]}}`
	data := strings.Repeat("x", 100)
	good, none, one := array("'<f4'", "(25,)", data), uint64(0), uint64(1)
	for _, c := range []struct{ name, contents, want string }{
		{"pytorch_model.bin", lfs, "Git LFS pointer"},
		{"a.bin", byteOrderMark + lfs, "Git LFS pointer"},
		{"a.bin", strings.Replace(lfs, "git-lfs", "hawser", 1), "Git LFS pointer"},
		{"a.bin", "\x80\x04\x95\x02\x00\x00\x00\x00\x00\x00\x00N.", "a pickle"},
		{"blob", `{ "metadata": {}, "weight_map": {"w": "gone.safetensors"}}`, "gone.safetensors"},
		{"a.safetensors", lfs, "git lfs pull"},
		{"a.index.json", lfs, "git lfs pull"},
		{"a.gguf", "/annex/objects/SHA256E-s1--5a\n", "git annex get"},
		{"a.bin", "\n<!DOCTYPE html><title>401</title>", "web page"},
		{"a.npy.gz", "\x1f\x8b\x08\x00", "gzip archive"},
		{"a.tar", strings.Repeat("\x00", 257) + "ustar", "tar archive"},
		{"a.h5", "\x89HDF\r\n\x1a\n", "HDF5"},
		{"a.pkl", "\x80\x04N.", "a pickle"},
		{"a.bin", fixture("legacy.pt")[:len(fixture("legacy.pt"))-1], "cut short"},
		{"__0_0.distcp", strings.Repeat(fixture("alone.pt"), 2), "several archives"},
		{"__0_0.distcp", fixture("module.pth") + fixture("alone.pt"), "dcp_to_torch"},
		{"a.pt", data, "cut short or damaged"},
		{"a.pt", zipped("a/data.pkl", "\x80\x02(R.", nil), "pickle is damaged"},
		{"a.pt", zipped("a/data.pkl", "\x80\x02\x8e\x00\x00\x00\x00\x00\x01\x00\x00", nil), "cut short"},
		{"a.pt", zipped("a/data.pkl", "]"+strings.Repeat("\x85", 999)+".", nil), "nests deeper"},
		{"a.pt", zipped("a/data.pkl", "]q\x00h\x00a.", nil), "no tensor"}, // a list that holds itself
		{"a.pt", strings.ReplaceAll(fixture("alone.pt"), "data/0", "data/9"), `lacks its member "data/0"`},
		{"a.zip", zipped("notes.txt", data, nil), "neither .npy arrays nor"},
		{"a.npz", zipped("a.npy", good, func(h *zip.FileHeader) { h.Flags = 1 }), "encrypted"},
		{"a.npz", zipped("a.npy", good, func(h *zip.FileHeader) { h.Method = 14 }), "compression method 14"},
		{"a.npz", zipped("a.npy", good, func(h *zip.FileHeader) { h.Method, h.UncompressedSize64 = 8, 65<<30 }),
			"64 GiB"},
		{"a.npz", zipped("a.npy", good[:len(good)-1], nil), "cut short"},
		{"a.npy", "1,2,3,4,5,6,7\n", "not one that numpy.save writes"},
		{"a.npy", npyMagic + "\x04\x00\x00\x00", "format version 4"},
		{"a.npy", npyMagic + "\x02\x00\xff\xff\xff\xff", "limit of 1 MiB"},
		{"a.npy", array("'<f4'", "(0, 3)", ""), "empty arrays"},
		{"a.npy", array("'<f4'", "(-1,)", data), "not one that numpy.save writes"},
		{"a.npy", array("'<f4'", "(4294967296, 4294967296)", data), "impossible shape"},
		{"a.npy", array("[('x', '|O')]", "(2,)", data), "dtype object"},
		{"a.npy", array("'<i3'", "(2,)", data), "save plain numbers"},
		{"a.npy", fixture("objects.npy"), "holds pickles"},
		{"a.safetensors", data, "limit of 64 MiB"},
		{"a.safetensors", safetensors("{}", ""), "empty arrays"},
		{"a.safetensors", safetensors(strings.Replace(two, "[0,20]", "[4,24]", 1), data), "gap at byte 0"},
		{"a.safetensors", safetensors(strings.Replace(two, "[40]", "[41]", 1), data), "wrong for 41 elements"},
		{"a.gguf", gguf(1), "format version 1"},
		{"a.gguf", gguf(3 << 24), "big-endian"},
		{"a.gguf", gguf(3, uint64(maxTensors+1), none), "limit of 500000 tensors"},
		{"a.gguf", gguf(3, none, one, uint64(1<<40)), "limit of 64 MiB"},
		{"a.gguf", gguf(3, one, none, one, byte('w'), uint32(0), uint32(99), none), "GGML type 99"},
		{"a.index.json", `{"weight_map": {"a": "../a.safetensors"}}`, "outside its folder"},
		{"a.index.json", `{"weight_map": {"a": "a.safe`, "checkpoint's index"},
		{"a.index.json", `{}`, "no weight_map"},
	} {
		path := saved(t, c.name, c.contents)
		refused(t, path, c.want)
		if got := must(read(t, all(must(OpenPlain(path)))...)); string(got) != c.contents {
			t.Errorf("%s as plain bytes is %q", c.name, got)
		}
	}
	refused(t, saved(t, "a.bin", ""), "is empty")
	refused(t, os.DevNull, "not a regular file")
	link := filepath.Join(t.TempDir(), "a.bin")
	must(0, os.Symlink("blobs/5a", link))
	refused(t, link, "a link to blobs/5a")
}

func TestFilesCutAnywhereAreRefused(t *testing.T) {
	for _, name := range []string{"version2.npy", "compressed.npz", "types.safetensors", "types.gguf", "alone.pt", "legacy.pt"} {
		whole := fixture(name)
		path := saved(t, name, whole)
		for length := len(strings.TrimRight(whole, "\x00")) - 1; length >= 0; length -= 1 + length/100 {
			must(0, os.Truncate(path, int64(length)))
			refused(t, path, name)
		}
	}
}

func TestDamagedArrayInAnArchiveIsFoundByHashing(t *testing.T) {
	long := array("'|u1'", "(9,)", "123456789")
	c := must(Open(saved(t, "a.npz", zipped("a.npy", long, func(h *zip.FileHeader) { h.CRC32 = 1 }))))
	if _, _, err := c.Hash(t.Context(), nil); !errors.Is(err, results.BadInput) ||
		!strings.Contains(err.Error(), "damaged") {
		t.Error(err)
	}
}

func TestFolders(t *testing.T) {
	const first, second = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"
	const index = "model.safetensors.index.json"
	a, b, listing := fixture("sharded/"+first), fixture("sharded/"+second), fixture("sharded/"+index)
	for _, files := range [][]string{
		{first, a, second, b, "optimizer.pt", fixture("alone.pt"), "._" + first, "x", "config.json", "{}"},
		{first, a, second, b, index, "\uFEFF" + listing, "consolidated.safetensors", a},
		{"a.safetensors", a, "b.safetensors", b},
		{"a.pt", fixture("sharded-torch/pytorch_model-00001-of-00002.bin"), "b.pt", b, "adapter_model.safetensors", a},
		{first, a, second, b, "consolidated.safetensors", fixture("types.safetensors"), "model.fp16.safetensors", a},
		{"a.safetensors", a, "b.safetensors", b, "optimizer.safetensors", fixture("types.safetensors"), "a_ema.safetensors", a},
	} {
		if list := all(must(Open(folder(t, files...)))); len(list) != 2 || list[0].Name != "a" || list[1].Name != "b" {
			t.Errorf("%s and the rest gave %+v", files[0], list)
		}
	}
	refused(t, folder(t, first, a), "lacks the shard "+second)
	refused(t, folder(t, first, a, index, listing), "there is no file")
	refused(t, folder(t, first, a, second, a, index, listing), `lists tensor "b"`)
	refused(t, folder(t, first, a, second, "version https://git-lfs", index, listing), "Git LFS")
	refused(t, folder(t, "small.safetensors", a, "large.safetensors", a), "more than one model")
	refused(t, folder(t, "training_args.bin", "x"), "name the file itself")
}

func TestHashOfShardsIsThatOfTheirListing(t *testing.T) {
	var listing string
	for _, name := range []string{"m-00001-of-00002.gguf", "m-00002-of-00002.gguf"} {
		listing += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(fixture("split/"+name))), name)
	}
	_, got, err := must(Open("testdata/split")).Hash(t.Context(), nil)
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(listing))); got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

// fuzz checks that whatever opens can be read whole or is found damaged, and is no larger than its file allows.
func fuzz(f *testing.F, name string, wrap func(string) string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, contents string) {
		contents = wrap(contents)
		must(0, os.WriteFile(path, []byte(contents), 0o600))
		c, err := Open(path)
		if err != nil {
			return
		}
		list, _, _ := c.Tensors(func(string) bool { return true })
		for _, x := range list {
			packed := strings.HasPrefix(contents, "PK")
			if x.Bytes > uint64(len(contents)) && !packed {
				t.Fatalf("%q has %d bytes in a file of %d", x.Name, x.Bytes, len(contents))
			}
			if x.Bytes < 1<<20 {
				if _, err := read(t, x); err != nil && !packed {
					t.Fatal(err)
				}
			}
		}
	})
}

func FuzzNPY(f *testing.F) {
	fuzz(f, "a.npy", strings.Clone, fixture("version3.npy"), array("[('a', '>i2', (2,)), ('', '|V1')]", "()", "12345"))
}

func FuzzZip(f *testing.F) {
	fuzz(f, "a.npz", strings.Clone, zipped("a.npy", fixture("version1.npy"), nil), fixture("deflated.pt"))
}

func FuzzSafetensors(f *testing.F) {
	fuzz(f, "a.safetensors", strings.Clone, fixture("types.safetensors"))
}

func FuzzLegacy(f *testing.F) { fuzz(f, "a.bin", strings.Clone, fixture("legacy.pt")) }

func FuzzQuantised(f *testing.F) { fuzz(f, "a.bin", strings.Clone, fixture("quantised.safetensors")) }

func FuzzGGUF(f *testing.F) { fuzz(f, "a.gguf", strings.Clone, fixture("split/m-00001-of-00002.gguf")) }

// FuzzPickle keeps the archive sound, or hardly any input would get past its checksums.
func FuzzPickle(f *testing.F) {
	var seeds []string
	for _, name := range []string{"training.ckpt", "protocol5.bin", "module.pth", "composite.pt"} {
		members := must(zipMembers(must(statFile("testdata/" + name))))
		c := torchArchive{members: map[string]member{"data.pkl": members[slices.IndexFunc(members, isTorchPickle)]}}
		seeds = append(seeds, string(must(c.read("data.pkl"))))
	}
	fuzz(f, "a.pt", func(pickle string) string {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		must(must(w.CreateHeader(&zip.FileHeader{Name: "a/data.pkl"})).Write([]byte(pickle)))
		for key := range 16 {
			must(must(w.CreateHeader(&zip.FileHeader{Name: fmt.Sprint("a/data/", key)})).Write(make([]byte, 128)))
		}
		must(0, w.Close())
		return archive.String()
	}, seeds...)
}
