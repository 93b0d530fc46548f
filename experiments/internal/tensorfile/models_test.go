package tensorfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func valuesOf(t *testing.T, x tensor.Tensor, first uint64) []float64 {
	values := make([]float64, x.Count-first)
	must(0, x.Values(t.Context())(values, first))
	return values
}

func TestQuantisedLayersAreTheirWeights(t *testing.T) {
	layers, want := all(must(Open("testdata/quantised.safetensors"))), must(Open("testdata/values.safetensors"))
	file := fixture("quantised.safetensors")
	if data := uint64(len(file) - 8 - int(file[0]) - 256*int(file[1])); len(layers) != 12 || layers.Bytes() != data ||
		layers.Original().Bytes != data {
		t.Fatalf("%q have %d of %d bytes", layers.Names(), layers.Bytes(), data)
	}
	for _, x := range layers {
		format, _, _ := strings.Cut(x.Name, ".")
		values := all(want, format)
		if x.Original.Elements != 8*64 || x.Type.Packed != (values == nil) {
			t.Errorf("%s has %d weights of %s", x.Name, x.Original.Elements, x.Type)
		}
		for _, first := range []uint64{0, 77} {
			if values != nil && (!slices.Equal(valuesOf(t, x, first), valuesOf(t, values[0], first)) || x.Columns() != 64) {
				t.Errorf("%s of shape %v has other values from %d on", x.Name, x.Shape, first)
			}
		}
	}
}

func TestWeightsOfAnUnknownPackingAreNotCounted(t *testing.T) {
	header := `{"l.weight":{"dtype":"U32","shape":[2,8],"data_offsets":[0,64]},` +
		`"l.scales":{"dtype":"F16","shape":[2,1],"data_offsets":[64,68]},"n":{"dtype":"F16","shape":[2],"data_offsets":[68,72]}}`
	list := all(must(Open(saved(t, "mlx.safetensors", safetensors(header, strings.Repeat("x", 72))))))
	if size := list.Original(); !list[0].Type.Packed || size != (tensor.Size{Bytes: 72}) {
		t.Errorf("%s, %+v", list[0].Type, size)
	}
}

func TestWrapperSubclassesGiveTheirData(t *testing.T) {
	var got []string
	for _, x := range all(must(Open("testdata/wrapped.pt"))) {
		got = append(got, fmt.Sprint(x.Name, " ", x.Type, " ", x.Original))
	}
	if want := []string{"int8 int8 {128 160}", "int4 packed words {128 96}"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestShapesAreThoseStored(t *testing.T) {
	for _, c := range []struct{ file, name, want string }{
		{"training.ckpt", "model.base", "[4 6] false"}, {"training.ckpt", "model.turned", "[2 3] true"},
		{"training.ckpt", "model.right", "[4 4] false"}, {"training.ckpt", "model.repeated", "[] false"},
		{"stored.npz", "in/fortran", "[3 2] true"}, {"types.gguf", "Q4_K", "[2 256] false"},
		{"legacy.pt", "0.weight", "[2 3] false"},
	} {
		x := all(must(Open("testdata/"+c.file)), c.name)[0]
		if got := fmt.Sprint(x.Shape, x.Transposed); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
	turned := tensor.InMemory(tensor.Uint8, []byte("adbecf"))
	turned.Shape, turned.Transposed = []uint64{3, 2}, true
	if got := must(read(t, turned.RowByRow())); string(got) != "abcdef" {
		t.Errorf("row by row it is %s", got)
	}
}

func TestAFolderIsItsModelAloneAndSaysWhatItLeavesOut(t *testing.T) {
	a, b := fixture("sharded/model-00001-of-00002.safetensors"), fixture("sharded/model-00002-of-00002.safetensors")
	dir := folder(t, "model_index.json", "{}", "whole.safetensors", a)
	for path, contents := range map[string]string{
		"unet/diffusion_pytorch_model.safetensors": a, "unet/diffusion_pytorch_model.fp16.safetensors": a,
		"vae/diffusion_pytorch_model.safetensors": a, "text/model.safetensors": b, "scheduler/config.json": "{}",
	} {
		path = filepath.Join(dir, path)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(contents), 0o600))
	}
	c := must(Open(dir))
	if got := fmt.Sprint(all(c).Names(), c.Omissions); got != `[text.b unet.a vae.a] [without "diffusion_pytorch_model.fp16.safetensors"]` {
		t.Error(got)
	}
	c = must(Open(folder(t, "last.ckpt", fixture("training.ckpt"))))
	if got := fmt.Sprint(all(c).Names(), c.Omissions); strings.Contains(got, "optimizer") || !strings.Contains(got, "training state") {
		t.Error(got)
	}
}

func TestTheFirstSplitOfGGUFStandsForTheModel(t *testing.T) {
	none, one := uint64(0), uint64(1)
	const q8x1 = uint32(9)
	second := gguf(3, one, none, one, byte('w'), uint32(1), uint64(32), q8x1, none)
	second += strings.Repeat("x", 64-len(second)+40)
	dir := folder(t, "m-00001-of-00002.gguf", gguf(3, none, none), "m-00002-of-00002.gguf", second)
	first := filepath.Join(dir, "m-00001-of-00002.gguf")
	if got := all(must(Open(first))).Original(); got != (tensor.Size{Elements: 32, Bytes: 40}) {
		t.Error(got)
	}
	must(0, os.Remove(filepath.Join(dir, "m-00002-of-00002.gguf")))
	refused(t, first, "m-00002-of-00002.gguf")
}

func TestAnArrayOfObjectsMattersOnlyIfChosen(t *testing.T) {
	c := must(Open(saved(t, "a.npz", zipped("meta.npy", fixture("objects.npy"), nil))))
	if _, _, err := c.Tensors(func(string) bool { return true }); err == nil || !strings.Contains(err.Error(), "+only") {
		t.Error(err)
	}
	if _, _, err := c.Tensors(func(name string) bool { return name == "w" }); err != nil {
		t.Error(err)
	}
}

// packed is a safetensors file of tensors that are given as a name, a type, its bytes and a shape, and hold zeros.
func packed(t *testing.T, tensors ...string) tensor.List {
	var fields []string
	var end int
	for _, text := range tensors {
		var name, dtype string
		var width, rows, columns int
		must(fmt.Sscan(text, &name, &dtype, &width, &rows, &columns))
		start := end
		end += width * rows * columns
		fields = append(fields, fmt.Sprintf(`%q:{"dtype":%q,"shape":[%d,%d],"data_offsets":[%d,%d]}`, name, dtype, rows, columns, start, end))
	}
	return all(must(Open(saved(t, "m.safetensors", safetensors("{"+strings.Join(fields, ",")+"}", string(make([]byte, end)))))))
}

func TestOtherPackingsAreNotTakenForWeights(t *testing.T) {
	for _, layer := range [][]string{
		{"l.W_q U8 1 8 32", "l.scale F16 2 8 1", "l.zero F16 2 8 1"},
		{"l.q_weight I32 4 8 8", "l.q_scale I32 4 1 1"},
		{"l.codes I8 1 8 8", "l.codebooks F16 2 256 8", "l.scales F16 2 8 1"},
		{"l.B I32 4 4 16", "l.s F16 2 1 8"},
		{"l.weight._data._data U8 1 8 32", "l.weight._scale F16 2 8 1", "l.weight._shift F16 2 8 1"},
		{"l.weight BF16 2 128 1", "l.weight.absmax F32 4 8 1"},
	} {
		if list := packed(t, layer...); len(list) != 1 || !list[0].Type.Packed {
			t.Errorf("%q gives %q, the first of %s", layer, list.Names(), list[0].Type)
		}
	}
	if list := packed(t, "experts.up F8_E4M3 1 8 8", "experts.up_scale F32 4 8 1"); len(list) != 1 || list[0].Scale == nil {
		t.Errorf("scaled experts give %q", list.Names())
	}
}

func TestBlocksOf128MayEndInAShortOne(t *testing.T) {
	for _, c := range [][3]uint64{{192, 2, 128}, {576, 5, 128}, {960, 8, 128}, {4096, 32, 128}, {7, 7, 1}, {100, 1, 100}, {1200, 3, 400}} {
		if side := blockSide(c[0], c[1]); side != c[2] {
			t.Errorf("%d in %d blocks gives a side of %d", c[0], c[1], side)
		}
	}
}

func TestACheckpointSaysWhichArraysItCannotGiveAndKeepsScalesApart(t *testing.T) {
	c := must(Open("testdata/unread.pt"))
	if said := fmt.Sprint(c.Omissions); !strings.Contains(said, "meta device") || !strings.Contains(said, "NumPy arrays") {
		t.Error(said)
	}
	if list := all(c); len(list) != 1 || len(list[0].Scales) != 2 || list.Original() != (tensor.Size{Elements: 8, Bytes: 8 + 2*16}) {
		t.Errorf("%q with %+v", list.Names(), list.Original())
	}
}

func TestGGUFSaysHowManyExpertsATokenUses(t *testing.T) {
	const key = "llama.expert_used_count"
	none, one := uint64(0), uint64(1)
	file := gguf(3, one, one, uint64(len(key)), []byte(key), uint32(ggufUint32), uint32(6), one, byte('w'), uint32(1), uint64(8), uint32(0), none)
	if n := must(Open(saved(t, "m.gguf", file+string(make([]byte, 64))))).ExpertsPerToken(); n != 6 {
		t.Errorf("got %d", n)
	}
}

func TestATensorQuantisedAsAWholeKeepsItsScale(t *testing.T) {
	c := must(Open("testdata/composite.pt"))
	dense, scaled, shifted := all(c, "dense")[0], all(c, "scaled")[0], all(c, "shifted")[0]
	for _, first := range []uint64{0, 7} {
		if got, want := valuesOf(t, scaled, first), valuesOf(t, dense, first); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	want := tensor.Size{Elements: 24, Bytes: 24 + 8 + 8}
	if scaled.Original != want || scaled.Scales == nil || shifted.Original != want || !shifted.Type.Packed {
		t.Errorf("%+v, and with a zero point %+v of %s", scaled.Original, shifted.Original, shifted.Type)
	}
	_, _, err := must(Open("testdata/overlapping.pt")).Tensors(func(string) bool { return true })
	if err == nil || !strings.Contains(err.Error(), "+only") {
		t.Errorf("views that overlap give %v", err)
	}
}

func TestASparseTensorIsItsLogicalWeights(t *testing.T) {
	c := must(Open("testdata/composite.pt"))
	for name, bytes := range map[string]uint64{"coo": 2*6*8 + 6*4, "csr": (5+6)*8 + 6*4, "bsr": (3+6)*8 + 24*4} {
		list := all(c, name)
		if len(list) != 1 || !list[0].Type.Packed || list.Original() != (tensor.Size{Elements: 24, Bytes: bytes}) ||
			uint64(len(must(read(t, list...)))) != bytes {
			t.Errorf("%s gives %q with %+v", name, list.Names(), list.Original())
		}
	}
	list, merged, err := c.Tensors(func(name string) bool { return name == "coo" || name == "tied" })
	if len(list) != 1 || merged != 1 || err != nil || c.Omissions != nil {
		t.Errorf("tied weights give %q, %d merged, %v and %q", list.Names(), merged, err, c.Omissions)
	}
}
