package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments"
)

// torchProduct writes a matrix of normal values to a file, and prints the GFLOPS of PyTorch's product of two
// copies of it, timed as bench times a workload.
const torchProduct = `
import sys, torch
torch.cuda.set_device(int(sys.argv[1]))
a = torch.randn(8192, 8192, device="cuda").bfloat16()
a.view(torch.int16).cpu().numpy().tofile(sys.argv[2])
b, c = a.clone(), torch.empty_like(a)
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
for i in range(-20, 200):
    if i == 0: start.record()
    torch.matmul(a, b.T, out=c)
end.record()
end.synchronize()
print(200 * 2 * 8192**3 / start.elapsed_time(end) / 1e6)
`

// tensorTimesFP32 is the dense peak of a Hopper card's tensor cores on 16-bit floats, over that of its FP32 units.
const tensorTimesFP32 = 16

// benchRows gives each workload's row on the last of the patterns.
func (b *bench) benchRows(name string, args ...string) (map[string]experiments.BenchRow, error) {
	stdout, _, err := b.verb(name, "bench", append(args, "--warmup", "20", "-i", "200", "--format", "json")...)
	if err != nil {
		return nil, err
	}
	var list []experiments.BenchRow
	err = json.Unmarshal(stdout, &list)
	rows := map[string]experiments.BenchRow{}
	for _, row := range list {
		rows[row.Workload] = row
	}
	return rows, err
}

// rates holds each part, on all SMs and normal values, against the peaks of a Hopper card.
func (b *bench) rates() error {
	rows, err := b.benchRows("rates", "--patterns", "normal:own", "--workload",
		"read-l2,read-l1,read-shared,fma,fma-fp64,fma-fp16,imad,mma-fp16,mma-bf16,mma-int8,mma-fp8")
	if err != nil {
		return err
	}
	b.figure("read-l2, TB/s", rows["read-l2"].GBps.Float64()/1000, "≥ 7")
	b.figure("read-l1, TB/s", rows["read-l1"].GBps.Float64()/1000, "≥ 28")
	b.figure("read-shared, TB/s", rows["read-shared"].GBps.Float64()/1000, "≥ 28")
	fma := rows["fma"]
	fp32PerMHz := 100 * fma.GFLOPS.Float64() / fma.PeakGFLOPSPct.Float64() / fma.SMMHz.Float64()
	atClock := func(name string, timesFP32 float64, target string) {
		rate, mhz := rows[name].GFLOPS.Float64(), rows[name].SMMHz.Float64()
		b.figure(fmt.Sprintf("%s, %% of peak at its true clock (%.1f Top/s at %.0f MHz)", name, rate/1000, mhz),
			100*rate/(timesFP32*fp32PerMHz*mhz), target)
	}
	atClock("fma-fp64", 0.5, "≥ 85")
	atClock("fma-fp16", 2, "≥ 85")
	atClock("imad", 0.5, "")
	atClock("mma-fp16", tensorTimesFP32, "≥ 60")
	atClock("mma-bf16", tensorTimesFP32, "≥ 60")
	atClock("mma-int8", 2*tensorTimesFP32, "≥ 60")
	atClock("mma-fp8", 2*tensorTimesFP32, "")
	return nil
}

// gemm needs PyTorch, and its cuBLAS where the loader finds it.
func (b *bench) gemm() (err error) {
	matrix := b.dir("matrix.bin")
	stdout, _, err := b.command("pytorch-gemm", "python3", "-c", torchProduct, b.device, matrix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Remove(matrix)) }()
	torchGFLOPS, err := strconv.ParseFloat(strings.TrimSpace(string(stdout)), 64)
	if err != nil {
		return err
	}
	rows, err := b.benchRows("gemm", "--workload", "gemm-bf16", "--size", "128MiB", "--patterns", "file:"+matrix)
	if err == nil {
		b.ratio("gemm-bf16 against PyTorch's, TFLOPS",
			rows["gemm-bf16"].GFLOPS.Float64()/1000, torchGFLOPS/1000, "≥ 0.97")
	}
	return err
}
