package workload

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

func init() {
	for _, host := range []struct {
		space        gpu.Space
		suffix, kind string
	}{{gpu.Pinned, "", "pinned"}, {gpu.Pageable, "-pageable", "ordinary"}} {
		register(define(Workload{
			Name: "upload" + host.suffix, Summary: "copy from " + host.kind + " host memory to the card; each byte counts once",
			DeviceBytes: times(1), HostBytes: times(1),
		}, func(in *instance) error { return buildUpload(in, host.space) }))
		register(define(Workload{
			Name: "download" + host.suffix, Summary: "copy from the card to " + host.kind + " host memory; each byte counts once",
			DeviceBytes: times(2), HostBytes: times(1),
		}, func(in *instance) error { return buildDownload(in, host.space) }))
	}
}

// transfer counts the bytes that cross the bus, as other tools do: the card only reads them, or only writes them.
func transfer(dst, src gpu.Buffer) Cycle {
	return Cycle{Steps: []gpu.Step{gpu.Copy(dst, src)}, Bytes: float64(src.Bytes)}
}

func buildUpload(in *instance, space gpu.Space) error {
	host, card := in.loaded(space, in.size), in.poisoned()
	in.expectPattern(card)
	in.cycle = transfer(card, host)
	return nil
}

// buildDownload poisons and checks the host's buffer by way of a second one on the card.
func buildDownload(in *instance, space gpu.Space) error {
	card, host, staging := in.input(in.size), in.alloc(space, in.size), in.poisoned()
	in.onLoad(func(gpu.Buffer) gpu.Step { return gpu.Copy(host, staging) })
	in.onVerify(func(gpu.Buffer) gpu.Step { return gpu.Copy(staging, host) })
	in.onVerify(func(pattern gpu.Buffer) gpu.Step { return compare(in.wrong, staging, pattern) })
	in.outputs = []output{{buffer: host, define: identity}}
	in.cycle = transfer(host, card)
	return nil
}
