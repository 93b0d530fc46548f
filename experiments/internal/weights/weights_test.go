package weights

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func TestMatricesAndLayersAreKnownByTheNamesThatModelsUse(t *testing.T) {
	for name, want := range map[string]string{
		"model.layers.12.mlp.up_proj.weight": "model.layers.12", "model.layers.3.mlp.experts.7.w1.weight": "model.layers.3",
		"blk.0.attn_q.weight": "blk.0", "h.11.attn.c_attn.weight": "h.11", "0.weight": "0", "encoder/layer_2/dense/kernel": "encoder/layer_2",
		"lm_head.weight": "", "output.weight": "", "embed_out.weight": "", "fc1.weight": "", "time_embedding.linear_1.weight": "time_embedding.linear_1",
		"model.embed_tokens.weight": "-", "token_embd.weight": "-", "transformer.wte.weight": "-", "wpe.weight": "-", "shared.weight": "-",
		"bert.embeddings.word_embeddings.weight": "-", "tok_embeddings.weight": "-",
		"block.0.relative_attention_bias.weight": "-", "layers.0.mlp.experts.down_proj_bias": "-",
	} {
		got := "-"
		if isMatrix(tensor.Tensor{Name: name, Type: tensor.BF16, Shape: []uint64{4, 4}}) {
			got = Layer(name)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]bool{"blk.1.ffn_up_exps.weight": true, "layers.0.conv1d.weight": false} {
		if isMatrix(tensor.Tensor{Name: name, Type: tensor.BF16, Shape: []uint64{4, 4, 4}}) != want {
			t.Errorf("%s of three dimensions must give %v", name, want)
		}
	}
}

func TestASampleIsSpreadOverTheLayers(t *testing.T) {
	m := Model{Matrices: tensor.List{{Name: "head", Type: tensor.BF16, Shape: []uint64{100, 2}, Count: 200}}}
	for layer := range 10 {
		m.Matrices = append(m.Matrices, tensor.Tensor{Name: fmt.Sprint(layer, ".w"), Type: tensor.BF16, Shape: []uint64{2, 2}})
	}
	var got string
	for _, x := range m.Sample(0.3) {
		got += fmt.Sprint(x.Name, x.Shape)
	}
	if want := "head[30 2]1.w[2 2]5.w[2 2]8.w[2 2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLinearTakesTheModelAloneAndRefusesWhatItWouldDrop(t *testing.T) {
	matrix := func(name string, of *tensor.Type, shape ...uint64) tensor.Tensor {
		shape = append(shape, 4, 4)
		return tensor.Tensor{Name: name, Type: of, Shape: shape, Count: 16 * max(1, shape[0]*uint64(len(shape)-2))}
	}
	for want, other := range map[string]tensor.Tensor{
		"[model.0.weight] <nil>": matrix("optimizer.state.0.exp_avg", tensor.BF16),
		"weight] <nil>":          matrix("model_ema.0.weight", tensor.BF16),
		"packed weights":         matrix("model.1.packed", tensor.Uint8),
		"three dimensions":       matrix("model.1.attn/query/kernel", tensor.BF16, 4),
		"experts in one matrix":  matrix("model.1.ffn.experts.mlp.w1", tensor.BF16),
		"how many a token uses":  matrix("model.1.block_sparse_moe.input_linear.weight", tensor.BF16, 4),
	} {
		var m Model
		m.Tensors = tensor.List{matrix("model.0.weight", tensor.BF16), other}
		m.Original = m.Tensors
		err := m.keepMatrices()
		if got := fmt.Sprint(m.Matrices.Names(), err); !strings.Contains(got, want) || err == nil && len(m.Matrices) > 1 {
			t.Errorf("%s gives %s", other.Name, got)
		}
	}
}

func TestATokenOfTextPassesNoEncoderOfImages(t *testing.T) {
	const text, tower = "language_model.layers.0.mlp.up_proj.weight", "vision_tower.vision_model.encoder.layers.0.mlp.fc1.weight"
	for names, want := range map[string]string{
		text + " " + tower + " multi_modal_projector.linear_1.weight":                         text,
		"model.visual.blocks.3.attn.qkv.weight audio_tower.proj.weight mtp.fc.weight " + text: text,
		"model.embed_tokens.weight " + tower:                                                  tower,
		"revision_model.0.weight " + text:                                                     "revision_model.0.weight " + text,
	} {
		var m Model
		for name := range strings.FieldsSeq(names) {
			w := tensor.New(name, tensor.BF16, 32, nil)
			w.Shape = []uint64{4, 4}
			m.Tensors, m.Original = append(m.Tensors, w), append(m.Original, w)
		}
		if err := m.keepMatrices(); err != nil || strings.Join(m.Matrices.Names(), " ") != want {
			t.Errorf("%s: %v, %v", names, m.Matrices.Names(), err)
		}
	}
}
