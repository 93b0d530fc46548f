package driver_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/results"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's class ("" for none) and words.
func wantError(t *testing.T, err error, class results.Fault, words ...string) {
	t.Helper()
	var got results.Fault
	errors.As(err, &got)
	if err == nil || got != class {
		t.Fatalf("got %v of class %q, want an error of class %q", err, got, class)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

func alloc(t testing.TB, dev gpu.Device, space gpu.Space, size uint64) gpu.Buffer {
	t.Helper()
	b, err := dev.Alloc(space, size)
	must(t, err)
	t.Cleanup(func() { must(t, dev.Free(b)) })
	return b
}

func noise(size int, seed byte) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

func wantContents(t *testing.T, dev gpu.Device, b gpu.Buffer, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	must(t, dev.Read(got, b))
	if !bytes.Equal(got, want) {
		t.Errorf("a buffer in space %d holds the wrong bytes", b.Space)
	}
}

func copyWords(dst, src gpu.Buffer) gpu.Step {
	return gpu.Launch("copy", "copy_scalar", src.Words(), gpu.Model{}, dst, src, src.Words())
}

func TestProperties(t *testing.T) {
	dev := gputest.Open(t)
	p := dev.Properties()
	all, err := driver.List()
	must(t, err)
	if all[0] != p {
		t.Errorf("List says %+v, the open card %+v", all[0], p)
	}
	if !regexp.MustCompile(`^GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(p.UUID) {
		t.Errorf("UUID %q is not in NVML's spelling", p.UUID)
	}
	free, err := dev.FreeBytes()
	must(t, err)
	if p.Name == "" || p.Major == 0 || p.SMs == 0 || p.ThreadsPerSM == 0 || p.L2Bytes == 0 || p.PeakGBps() == 0 || free == 0 || free > p.TotalBytes {
		t.Errorf("implausible: %+v with %d bytes free", p, free)
	}
	_, err = driver.Open(len(all))
	wantError(t, err, results.BadInput, "there is no GPU")
}

func TestCopiesBetweenAllSpaces(t *testing.T) {
	dev := gputest.Open(t)
	spaces := []gpu.Space{gpu.OnDevice, gpu.Pinned, gpu.Pageable}
	for _, to := range spaces {
		for _, from := range spaces {
			data := noise(4100, byte(3*to+from))
			dst, src := alloc(t, dev, to, 4100), alloc(t, dev, from, 4100)
			must(t, dev.Write(src, data), gpu.Do(dev, gpu.Copy(dst, src)))
			wantContents(t, dev, dst, data)
		}
	}
}

// chain prepares a batch that moves data one buffer along in each pass: two whole passes bring it
// to c, and only three to d.
func chain(t *testing.T, dev gpu.Device, mode gpu.Mode) (batch gpu.Batch, c, d gpu.Buffer, data, blank []byte) {
	t.Helper()
	const size = 4000
	a, b := alloc(t, dev, gpu.OnDevice, size), alloc(t, dev, gpu.OnDevice, size)
	c, d = alloc(t, dev, gpu.OnDevice, size), alloc(t, dev, gpu.Pinned, size)
	data, blank = noise(size, byte(mode)), make([]byte, size)
	batch, err := dev.Prepare(mode, gpu.Copy(d, c), copyWords(c, b), gpu.Copy(b, a))
	must(t, err, dev.Write(a, data), dev.Write(b, blank), dev.Write(c, blank))
	return batch, c, d, data, blank
}

func TestEveryModeRunsEveryStepInOrder(t *testing.T) {
	dev := gputest.Open(t)
	for _, mode := range []gpu.Mode{gpu.Queued, gpu.Synced, gpu.Graphed} {
		batch, _, d, data, blank := chain(t, dev, mode)
		must(t, batch.Queue(2))
		wantContents(t, dev, d, blank)
		must(t, batch.Queue(1), batch.Close(), batch.Close())
		wantContents(t, dev, d, data)
		wantError(t, batch.Queue(1), "", "closed")
	}
}

func TestEventsTimeTheWorkBetweenThem(t *testing.T) {
	dev := gputest.Open(t)
	start, err := dev.NewEvent(false)
	must(t, err)
	end, err := dev.NewEvent(true)
	must(t, err)
	step := copyWords(alloc(t, dev, gpu.OnDevice, 1<<20), alloc(t, dev, gpu.OnDevice, 1<<20))
	before := dev.Clock().Now()
	must(t, start.Record(), gpu.Do(dev, step), end.Record(), end.Wait())
	onHost := dev.Clock().Now() - before
	onCard, err := end.Since(start)
	must(t, err, start.Close(), end.Close(), end.Close())
	if onCard <= 0 || onCard > 2*onHost {
		t.Errorf("the card took %v within the host's %v", onCard, onHost)
	}
}

func TestQueueBetweenRunsEachPassAndRecordsBothEvents(t *testing.T) {
	dev := gputest.Open(t)
	for _, mode := range []gpu.Mode{gpu.Queued, gpu.Synced, gpu.Graphed} {
		start, startErr := dev.NewEvent(false)
		end, endErr := dev.NewEvent(false)
		must(t, startErr, endErr)
		batch, c, d, data, blank := chain(t, dev, mode)
		must(t, batch.QueueBetween(start, end, 2), end.Wait())
		wantContents(t, dev, c, data)
		wantContents(t, dev, d, blank)
		onCard, err := end.Since(start)
		must(t, err, batch.Close())
		if onCard <= 0 {
			t.Errorf("mode %d: the events are %v apart", mode, onCard)
		}
		wantError(t, batch.QueueBetween(start, end, 1), "", "closed")
		must(t, start.Close(), end.Close())
	}
}

func TestTimedCallsDoNotAllocate(t *testing.T) {
	dev := gputest.Open(t)
	event, err := dev.NewEvent(false)
	must(t, err)
	batch, err := dev.Prepare(gpu.Queued, copyWords(alloc(t, dev, gpu.OnDevice, 16), alloc(t, dev, gpu.OnDevice, 16)))
	must(t, err)
	allocations := testing.AllocsPerRun(20, func() {
		b, allocErr := dev.Alloc(gpu.OnDevice, 256)
		err = errors.Join(err, allocErr, dev.Free(b), event.Record(), batch.Queue(1), event.Wait(), dev.Sync())
		_, sinceErr := event.Since(event)
		err = errors.Join(err, sinceErr)
	})
	must(t, err, event.Close(), batch.Close())
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	dev := gputest.Open(t)
	small, large := alloc(t, dev, gpu.OnDevice, 16), alloc(t, dev, gpu.Pageable, 32)
	_, err := dev.Alloc(gpu.OnDevice, dev.Properties().TotalBytes+1<<32)
	wantError(t, err, results.Unsupported, "out of memory", "GiB of GPU memory")
	wantError(t, dev.Write(small, make([]byte, 17)), "", "do not fit")
	wantError(t, dev.Read(make([]byte, 33), large), "", "do not fit")
	wantError(t, gpu.Do(dev, gpu.Copy(small, large)), "", "cannot copy 32 bytes")
	wantError(t, gpu.Do(dev, gpu.Launch("nothing", "x", 1, gpu.Model{})), "", "no built-in module")
	wantError(t, gpu.Do(dev, gpu.Launch("copy", "copy_scalar", 1, gpu.Model{}, small, small, 4)), "", "argument 3 is a int")
	_, err = dev.Prepare(gpu.Graphed, gpu.Copy(small, large.Slice(0, 16)))
	wantError(t, err, "", "pageable")
}

// storePTX writes its second argument to the address in its third, which needs padding before it.
const storePTX = `.version 6.0
.target sm_35
.address_size 64
.visible .entry store(.param .u64 unused, .param .u32 value, .param .u64 out)
{
	.reg .b32 %r;
	.reg .b64 %rd;
	ld.param.u32 %r, [value];
	ld.param.u64 %rd, [out];
	st.u32 [%rd], %r;
	ret;
}
`

func storeStep(out gpu.Buffer) gpu.Step {
	step := gpu.Launch("mine.ptx", "store", 1, gpu.Model{}, out, uint32(0x04030201), out)
	step.Image = []byte(storePTX)
	return step
}

func TestUsersKernelIsCheckedBeforeLaunch(t *testing.T) {
	dev := gputest.Open(t)
	out := alloc(t, dev, gpu.OnDevice, 16)
	for words, spoil := range map[string]func(*gpu.Step){
		"line ":                        func(s *gpu.Step) { s.Image = []byte(strings.Replace(storePTX, "ret;", "retire;", 1)) },
		"no such entry":                func(s *gpu.Step) { s.Entry = "stor" },
		"takes 3 arguments":            func(s *gpu.Step) { s.Args = s.Args[:2] },
		"but 4 are given":              func(s *gpu.Step) { s.Args = append(s.Args, int32(1)) },
		"argument 2 must have 4 bytes": func(s *gpu.Step) { s.Args[1] = 1.0 },
		"2048 threads":                 func(s *gpu.Step) { s.Block = [3]uint32{64, 32, 1} },
		"block's z is 65":              func(s *gpu.Step) { s.Block = [3]uint32{1, 1, 65} },
		"grid's y is 65536":            func(s *gpu.Step) { s.Grid[1] = 65536 },
		"grid's x is 0":                func(s *gpu.Step) { s.Grid[0] = 0 },
		"shared memory":                func(s *gpu.Step) { s.SharedBytes = 1 << 20 },
	} {
		step := storeStep(out)
		spoil(&step)
		_, err := dev.Prepare(gpu.Queued, step)
		wantError(t, err, results.BadInput, "mine.ptx", words)
	}

	step := storeStep(out)
	if dev.Properties().Major >= 7 {
		step.SharedBytes = 60 << 10 // above what a kernel gets without opting in
	}
	must(t, gpu.Do(dev, step))
	if gputest.Real {
		wantContents(t, dev, out, []byte{1, 2, 3, 4})
	}
}
