package main

import (
	"encoding/json"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments"
)

// torchCopy prints the GB/s of PyTorch's copy of 1 GiB of random bits, timed as bench times a workload.
const torchCopy = `
import sys, torch
torch.cuda.set_device(int(sys.argv[1]))
a = torch.randint(-2**31, 2**31, (2**28,), dtype=torch.int32, device="cuda")
b = torch.empty_like(a)
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
for i in range(-20, 200):
    if i == 0: start.record()
    b.copy_(a)
end.record()
end.synchronize()
print(200 * 2**31 / start.elapsed_time(end) / 1e6)
`

func (b *bench) bandwidth() error {
	stdout, _, err := b.verb("bench", "bench", "--workload", "copy,memcpy,copy-scalar,read,write,scale,add,fma", "--warmup", "20", "-i", "200", "--format", "json")
	if err != nil {
		return err
	}
	var list []experiments.BenchRow
	if err := json.Unmarshal(stdout, &list); err != nil {
		return err
	}
	rows := map[string]experiments.BenchRow{}
	for _, row := range list {
		rows[row.Workload] = row
	}
	copyGBps := rows["copy"].GBps.Float64()
	b.ratio("copy against the driver's, GB/s", copyGBps, rows["memcpy"].GBps.Float64(), "≥ 0.99")
	if torchGBps, err := b.torchGBps(); err == nil {
		b.ratio("copy against PyTorch's, GB/s", copyGBps, torchGBps, "")
	} else {
		log.Println("leaving out PyTorch:", err)
	}
	for _, name := range []string{"read", "write", "scale", "add"} {
		b.figure(fmt.Sprintf("%s, %% of peak bandwidth (%.0f GB/s)", name, rows[name].GBps.Float64()), rows[name].PeakGBpsPct.Float64(), "≥ 85")
	}
	b.figure(fmt.Sprintf("fma, %% of peak at its clock (%.0f GFLOPS)", rows["fma"].GFLOPS.Float64()), rows["fma"].PeakGFLOPSPct.Float64(), "≥ 85")
	return nil
}

func (b *bench) torchGBps() (float64, error) {
	stdout, _, err := b.command("pytorch", "python3", "-c", torchCopy, b.device)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(stdout)), 64)
}
