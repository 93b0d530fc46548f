package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments"
)

// These parts need PyTorch for llamaScript, and its cuBLAS in LD_LIBRARY_PATH.
const llamaScript = "docs/examples/llama.py"

// llama returns a folder in -tensors with weights in the shapes of Llama 3 8B, and makes it if it is missing. They
// repeat the values of a network there, or are made up if none is named.
func (b *bench) llama(network string, layers int) (folder string, err error) {
	name := fmt.Sprint(cmp.Or(network, "made-up"), "-", layers)
	folder = filepath.Join(b.tensors, name)
	args := []string{llamaScript, "save", folder, "--layers", fmt.Sprint(layers)}
	if network != "" {
		args = append(args, "--values", filepath.Join(b.tensors, network+".safetensors"))
	}
	if _, err = os.Stat(folder); err != nil {
		if _, _, err = b.command("save-"+name, "python3", args...); err != nil {
			err = fmt.Errorf("%w'make tensors' makes the networks in -tensors", err)
		}
	}
	return folder, err
}

func encoded(folder string, suffixes ...string) (patterns []string) {
	for _, suffix := range suffixes {
		patterns = append(patterns, "file:"+folder+suffix)
	}
	return patterns
}

// linear holds the workload against the same products in PyTorch, under 'flipwatt measure'.
func (b *bench) linear() error {
	folder, err := b.llama("", 32)
	if err != nil {
		return err
	}
	patterns := encoded(folder, "", "+quant:fp8")
	if _, _, err := b.verb("linear", "run", "--no-perf", "--temp", "off", "--rounds", "2", "--workload", "linear@32//4096",
		"--patterns", strings.Join(patterns, ",")); err != nil {
		return err
	}
	if _, _, err := b.verb("linear-pytorch", "measure", "--temp", "off", "--rounds", "1", "--",
		"python3", llamaScript, "loop", folder); err != nil {
		return err
	}
	perS := func(r analysis.Row) float64 { return r.PowerW.Float64() / r.JPerUnit.Float64() }
	for _, tokens := range []string{"32", "4096"} {
		ours, err := rowsOf(b.dir("linear"), "linear@"+tokens)
		for i, dtype := range []string{"bf16", "fp8"} {
			name := dtype + "-" + tokens
			var peers map[string]analysis.Row
			if err == nil {
				peers, err = rowsOf(b.dir("linear-pytorch"), "phase:"+name)
			}
			for _, peer := range peers {
				b.ratio(name+" against PyTorch, tokens/s", perS(ours[patterns[i]]), perS(peer), "≥ 0.95")
				b.ratio(name+" against PyTorch, J/token", ours[patterns[i]].JPerUnit.Float64(), peer.JPerUnit.Float64(), "0.95 to 1.05")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkpoint times the way from a 16 GB checkpoint to a measured table of four encodings.
func (b *bench) checkpoint() error {
	folder, err := b.llama("encoder", 32)
	if err != nil {
		return err
	}
	_, took, err := b.verb("checkpoint", "run", "--no-perf", "--workload", "linear@32",
		"--patterns", strings.Join(encoded(folder, "", "+round:4", "+quant:fp8", "+quant:int8"), ","))
	b.figure("16 GB to a measured table of four encodings, s", took.Seconds(), "≤ 180")
	return err
}

// checkpointSpeed does the same for predicted tables, on two cores. It needs no GPU, but GNU time.
func (b *bench) checkpointSpeed() error {
	folder, err := b.llama("", 32)
	for _, c := range [][]string{
		{"linear@32", "", "+round:4", "+quant:fp8", "+quant:int8"}, {"read", "", "+quant:int4", "+quant:mxfp4", "+quant:nvfp4"},
	} {
		var used usage
		if err == nil {
			used, err = b.timed("predict-"+c[0], append([]string{"taskset", "--cpu-list", "0,1", b.flipwatt, "predict",
				"--workload", c[0]}, encoded(folder, c[1:]...)...))
		}
		b.figure("16 GB to a predicted table for "+c[0]+", s", used.wallS, "≤ 60")
		b.figure("the same in processor seconds", used.userS+used.systemS, "")
		b.figure("its peak memory, MiB", used.peakKiB/1024, "≤ 512")
	}
	return err
}

// decode holds predicted savings against measured ones. Neither these weights nor the card may be behind the model.
func (b *bench) decode() error {
	var totalPct, worstPct, pairs float64
	for _, network := range []string{"encoder", "esrgan"} {
		folder, err := b.llama(network, 4)
		if err != nil {
			return err
		}
		patterns := encoded(folder, "", "+round:4", "+cast:fp16", "+prune:2of4", "+quant:fp8", "+quant:int8", "+on:*mlp*+quant:fp8")
		text, _, err := b.command("decode-predicted-"+network, b.flipwatt,
			append([]string{"predict", "--format=json", "--workload=linear@32"}, patterns...)...)
		var predicted []experiments.PredictionRow
		if err == nil {
			err = json.Unmarshal(text, &predicted)
		}
		if err != nil {
			return err
		}
		measured, err := b.runPatterns("decode-"+network, patterns, "--workload", "linear@32")
		if err != nil {
			return err
		}
		for _, p := range predicted {
			if p.Pattern != p.Baseline {
				savingPct := 100 * (1 - measured[p.Pattern].JPerUnit.Float64()/measured[p.Baseline].JPerUnit.Float64())
				b.ratio(filepath.Base(p.Pattern)+", predicted against measured saving, %", p.SavingPct.Float64(), savingPct,
					fmt.Sprintf("%.1f to %.1f", p.SavingLowPct.Float64(), p.SavingHighPct.Float64()))
				miss := math.Abs(p.SavingPct.Float64() - savingPct)
				totalPct, worstPct, pairs = totalPct+miss, max(worstPct, miss), pairs+1
			}
		}
	}
	b.figure("saving in decode, mean error, points", totalPct/pairs, "≤ 2")
	b.figure("saving in decode, worst error, points", worstPct, "≤ 4")
	return nil
}
