package bench

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// savedModel writes normal bf16 weights in those shapes, and returns their pattern.
func savedModel(t *testing.T, shapes map[string][]uint64) string {
	header, rng := map[string]any{}, rand.New(rand.NewPCG(1, 2))
	var data []byte
	for name, shape := range shapes {
		start, count := len(data), uint64(1)
		for _, length := range shape {
			count *= length
		}
		for range count {
			data = binary.LittleEndian.AppendUint16(data, uint16(tensor.BF16.Code(0.02*rng.NormFloat64())))
		}
		header[name] = map[string]any{"dtype": "BF16", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	text, path := got(json.Marshal(header)), filepath.Join(t.TempDir(), "m.safetensors")
	got(0, os.WriteFile(path, append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), data...), 0o600))
	got(0, os.WriteFile(filepath.Join(filepath.Dir(path), "config.json"), []byte(`{"text_config": {"num_experts_per_tok": 2}}`), 0o600))
	return "file:" + path
}

// opened calibrates a campaign of linear.
func opened(t *testing.T, dev gpu.Device, tokens, size, patterns string) *Bench {
	t.Helper()
	baseline, _, _ := strings.Cut(patterns, ",")
	c := got(campaign.Load("", map[string]string{
		"workloads": "linear@" + tokens, "sizes": size, "patterns": patterns, "baseline": baseline, "control": "false",
	}))
	b := got(Open(t.Context(), dev, got(plan.New(c, "")), func() error { return nil }))
	t.Cleanup(func() { got(0, b.Close()) })
	got(0, b.Calibrate())
	return b
}

// trial runs a slot, and returns the weights that it has multiplied for each token, and its wrong words.
func trial(b *Bench, cell int, slot plan.Slot) (weights float64, wrong int64) {
	got(b.Load(cell, slot))
	work := got(b.Run(For(time.Millisecond)))
	mismatches := got(b.Verify())
	if !mismatches.Known {
		panic("the trial is not verified")
	}
	return work.FLOPs / 2 / work.Units, mismatches.Value
}

// Under the tag gpu this is the first test of linear to run on a card. It takes a few seconds.
func TestLinearMultipliesEveryMatrixInEachType(t *testing.T) {
	dev := gputest.Open(t)
	if err := errors.Join(workload.Linear(1).Refusal(dev.Properties()), workload.LinearRefusal(dev.Properties(), tensor.FP8)); err != nil {
		t.Skip(err)
	}
	side, tokens := uint64(32), "3"
	if gputest.Real {
		side, tokens = 1024, "1//32//1000"
	}
	w := savedModel(t, map[string][]uint64{
		"embed_tokens.weight": {side, side}, "layers.0.norm.weight": {side}, "layers.0.up.weight": {3 * side, side},
		"layers.0.down.weight": {side, 3 * side}, "layers.1.experts.up": {2, side, side}, "lm_head.weight": {side - 5, side - 3},
	})
	b := opened(t, dev, tokens, "48KiB", fmt.Sprintf("%[1]s,%[1]s+cast:fp16,%[1]s+on:layers*+quant:fp8,%[1]s+quant:int8,random,normal:fp8", w))
	for cell, c := range b.plan.Cells {
		for _, slot := range b.plan.Slots {
			if weights, wrong := trial(b, cell, slot); math.Abs(weights/float64(9*side*side)-1) > 1e-9 || wrong != 0 {
				t.Errorf("%s on %s: %v weights for each token, and %d wrong words", c.Workload.Name, slot.Name, weights, wrong)
			}
		}
	}
}

func TestLinearLeavesIdleExpertsOut(t *testing.T) {
	const each, layers = 16 * 16, 4
	shapes := map[string][]uint64{}
	for layer := range layers {
		shapes[fmt.Sprintf("layers.%d.mlp.shared_experts.up", layer)] = []uint64{16, 16}
		shapes[fmt.Sprintf("layers.%d.moe.down", layer)] = []uint64{8, 16, 16}
		for expert := range 8 {
			shapes[fmt.Sprintf("layers.%d.mlp.experts.%d.up", layer, expert)] = []uint64{16, 16}
		}
	}
	w := savedModel(t, shapes)
	b := opened(t, gputest.Open(t), "1//2//63", "16B", w+",random")
	for cell, busy := range []float64{2, 3.5, 8} { // 8 × (1 − 0.75^tokens)
		for _, slot := range b.plan.Slots {
			weights, wrong := trial(b, cell, slot)
			if products := len(b.instance.Cycle().Steps); math.Abs(weights-layers*(1+2*2)*each) > 1e-6 || wrong != 0 ||
				float64(products) != layers*(1+2*busy) {
				t.Errorf("cell %d on %s: %v weights a token in %d products, and %d wrong words", cell, slot.Name, weights, products, wrong)
			}
		}
	}
	got(0, os.Remove(filepath.Join(filepath.Dir(w[len("file:"):]), "config.json")))
	if _, err := campaign.Load("", map[string]string{"workloads": "linear@1", "patterns": w}); !strings.Contains(fmt.Sprint(err), "num_experts_per_tok") {
		t.Errorf("without config.json: %v", err)
	}
}

func TestLinearTakesTheFilesWeightsRowByRowAndPadsThem(t *testing.T) {
	dev := gputest.Open(t)
	b := opened(t, dev, "2", "16B", savedModel(t, map[string][]uint64{"w": {3, 20}}))
	for _, r := range b.residents {
		onCard, inFile := make([]byte, r.memory.Bytes), make([]byte, 2*3*20)
		got(0, errors.Join(dev.Read(onCard, r.memory), r.Tensors.Open(t.Context())(inFile, 0)))
		want := make([]byte, 2*16*32)
		for row := range 3 {
			copy(want[64*row:], inFile[40*row:][:40])
		}
		if string(onCard) != string(want) {
			t.Errorf("got %x", onCard)
		}
	}
}

func TestLinearFindsWrongProductsAndChangedWeights(t *testing.T) {
	if gputest.Real {
		t.Skip("only the fake can be told to be wrong")
	}
	dev, w := gputest.Open(t), savedModel(t, map[string][]uint64{"0.w": {16, 32}, "1.w": {16, 32}})
	b := opened(t, dev, "8", "16B", fmt.Sprintf("%[1]s,%[1]s+cast:fp16,%[1]s+quant:fp8,%[1]s+quant:int8", w))
	for _, slot := range b.plan.Slots {
		got(b.Load(0, slot))
		if got(b.Verify()).Value == 0 {
			t.Errorf("%s passes without any work", slot.Name)
		}
		got(0, dev.Write(b.residents[residentKey{slot.Name, 16}].memory, []byte{0x40, 0x40}))
		if got(b.Run(For(time.Millisecond))); got(b.Verify()).Value == 0 {
			t.Errorf("%s passes with a changed weight", slot.Name)
		}
	}
	t.Setenv("FAKE_CUBLAS_SCALE", "1.1")
	for _, slot := range b.plan.Slots {
		if _, wrong := trial(b, 0, slot); wrong == 0 {
			t.Errorf("%s passes with products that are 10%% off", slot.Name)
		}
	}
}

// cramped is a device with little free memory.
type cramped struct {
	gpu.Device
	free uint64
}

func (c cramped) FreeBytes() (uint64, error) { return c.free, nil }

func TestAModelTooLargeRunsAnEvenSampleOfLayersScaledUp(t *testing.T) {
	shapes := map[string][]uint64{"head": {512, 256}}
	for layer := range 8 {
		shapes[fmt.Sprintf("blk.%d.w", layer)] = []uint64{256, 256}
	}
	w := savedModel(t, shapes)
	const workspace, sampleBytes = 32 << 20, 2 * 3 * 256 * 256 // a quarter of the model, with some to spare
	b := opened(t, cramped{sim.New(sim.Options{}), (workspace + 2*sampleBytes) / 9 * 10}, "1", "16B", w+",zeros")
	for _, slot := range b.plan.Slots {
		if weights, wrong := trial(b, 0, slot); math.Abs(weights-10*256*256) > 1e-6 || wrong != 0 {
			t.Errorf("%s: %v weights for each token, and %d wrong words", slot.Name, weights, wrong)
		}
	}
	if doubts := fmt.Sprint(b.Misfits()); !strings.Contains(doubts, "sample of 2 of 8 layers") {
		t.Error(doubts)
	}
	if _, err := Open(t.Context(), cramped{sim.New(sim.Options{}), workspace}, b.plan, nil); !errors.Is(err, results.Unsupported) {
		t.Errorf("without room for one layer: %v", err)
	}
}

func TestEveryWorkloadTakesAnEvenSampleOfAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.bin")
	got(0, os.WriteFile(path, append(make([]byte, 3<<20), strings.Repeat("\xff", 1<<20)...), 0o600))
	c := got(campaign.Load("", map[string]string{
		"workloads": "copy,write,read-l1,imad", "sizes": "1MiB,6MiB,32MiB", "patterns": "file:" + path, "baseline": "file:" + path,
	}))
	b := got(Open(t.Context(), sim.New(sim.Options{}), got(plan.New(c, "")), func() error { return nil }))
	got(0, b.Calibrate())
	for cell, c := range b.plan.Cells {
		// The simulator holds too little of the largest size to count it.
		ones := got(b.Load(cell, b.plan.Slots[0])).OnesFraction
		if ones.Known && math.Abs(ones.Value-0.25) > 0.01 || !ones.Known && c.Size < 32<<20 {
			t.Errorf("%s at %d bytes takes in %v of ones", c.Workload.Name, c.Size, ones)
		}
	}
}

func TestBothOperandsOfAMixedKernelTakeAnEvenSample(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.bin")
	got(0, os.WriteFile(path, append(make([]byte, 3<<20), strings.Repeat("\xff", 1<<20)...), 0o600))
	c := got(campaign.Load("", map[string]string{"workloads": "read-l1+imad@10%", "sizes": "4MiB", "patterns": "file:" + path}))
	b := got(Open(t.Context(), sim.New(sim.Options{}), got(plan.New(c, "")), func() error { return nil }))
	got(0, b.Calibrate())
	for _, slot := range b.plan.Slots {
		_, wrong := trial(b, 0, slot)
		for _, operand := range b.instance.Used(b.filled) {
			ones, want := got(pattern.Count(b.dev, operand)).OnesFraction.Value, 0.0
			if strings.HasPrefix(slot.Name, "file:") {
				want = 0.25
			}
			if math.Abs(ones-want) > 0.01 || wrong != 0 {
				t.Errorf("%s: an operand of %d bytes has %v of ones, with %d wrong words", slot.Name, operand.Bytes, ones, wrong)
			}
		}
	}
}
