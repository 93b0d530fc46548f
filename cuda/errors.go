//go:build linux

package cuda

// #include "blas.h"
import "C"

import (
	"fmt"

	"github.com/flipwatt/flipwatt/results"
)

// The driver's codes that the package acts on.
const (
	codeInvalidValue = 1
	codeNoDevice     = 100
	codeInvalidImage = 200
	codeNoBinary     = 209
	codeInvalidPTX   = 218
	codeNotFound     = 500
)

const (
	lostAdvice = "the GPU was lost or its driver failed: check nvidia-smi, and the kernel log for Xid messages"
	mpsAdvice  = "have the MPS daemon restarted or, to go without it, set CUDA_MPS_PIPE_DIRECTORY to an empty folder"
	ownAdvice  = "if it is your own, run it under compute-sanitizer; otherwise test the card with 'flipwatt validate'"
	// leastDriver is the first to have every function that flipwatt calls without a fallback.
	leastDriver = "470"
)

// machineFaults explains the codes that mean that this machine cannot do the job.
var machineFaults = map[C.int]string{
	2:   "out of memory: choose a smaller size, or a card that other programs are not using",
	34:  "the libcuda.so.1 that was loaded is the toolkit's stub: take its stubs directory out of LD_LIBRARY_PATH",
	35:  "the NVIDIA driver is too old: have it updated to " + leastDriver + " or later",
	46:  "the card is in exclusive or prohibited compute mode and not free: choose another with --device",
	100: "no GPU is visible: check nvidia-smi and CUDA_VISIBLE_DEVICES, and that the job or container was given a GPU",
	101: "CUDA_VISIBLE_DEVICES names a card twice, or one that cannot be used: correct it",
	102: "the virtual GPU has no licence: have the administrator check nvidia-gridd and its licence server",
	221: "the driver's PTX compiler, libnvidia-ptxjitcompiler.so.1, is missing: have it installed, or mounted in the container",
	222: "the PTX is newer than the driver: compile it with an older toolkit or to a cubin, or have the driver updated",
	223: "the driver may not compile PTX, which flipwatt's kernels are: unset CUDA_DISABLE_PTX_JIT",
	304: "the system refused a call of the driver's: check that the job or container may open /dev/nvidia*",
	702: "the display's watchdog stopped a kernel: choose a smaller size, or a card that drives no display",
	800: "the operation is not permitted here: ask the administrator about the card's mode and the job's limits",
	801: "this card or driver does not support the operation: use another card, or have the driver updated",
	802: "the system is not ready: on a machine with NVSwitch, nvidia-fabricmanager must be running",
	803: "the CUDA library and the kernel's NVIDIA driver differ in version: reboot after a driver update, or take the other libcuda out of LD_LIBRARY_PATH",
	804: "the forward-compatibility libcuda does not support this card: take its compat directory out of LD_LIBRARY_PATH",
	805: "the MPS server cannot be reached: " + mpsAdvice,
	807: "the MPS server is not ready for clients: try again shortly, or " + mpsAdvice,
	808: "the MPS server has all the clients that it can take: wait for one to end, and ask for the card alone",
	809: "the MPS server has no connection left: lower CUDA_DEVICE_MAX_CONNECTIONS, or ask for the card alone",
}

// runFaults explains the codes that mean that the run broke.
var runFaults = map[C.int]string{
	201: "the card was used after Close, or from another goroutine than the one that opened it",
	214: "the card's memory has an uncorrectable ECC error: tell the machine's administrator",
	700: "a kernel accessed memory outside its buffers: if it is your own, check its grid and arguments against the size",
	701: "a kernel was launched with the wrong arguments, or with more threads in a block than its registers allow",
	709: lostAdvice,
	710: "an assertion failed in a kernel: " + ownAdvice,
	714: "a kernel overran its stack: " + ownAdvice,
	715: "a kernel met an illegal instruction: " + ownAdvice,
	716: "a kernel accessed a misaligned address: " + ownAdvice,
	717: "a kernel used an address of the wrong kind of memory: " + ownAdvice,
	718: "a kernel jumped out of its code: " + ownAdvice,
	719: "a kernel crashed, or " + lostAdvice,
	806: "a call to the MPS server failed: " + mpsAdvice,
	810: "the MPS server ended this client: run the command again, and ask for the card alone",
	999: lostAdvice + ". If nvidia-smi works, have the module nvidia_uvm reloaded, as is needed after a suspend, " +
		"and check that the job or container has /dev/nvidia-uvm",
}

// check turns the driver's code into an error that says what was being done, why it failed and what helps.
func check(code C.int, doing string) error {
	if code == 0 {
		return nil
	}
	if code >= C.FW_MISSING {
		symbol := C.GoString(C.fw_symbol_name(code - C.FW_MISSING))
		return results.Unsupported.Errorf("%s: the NVIDIA driver is too old to have %s: have it updated to %s or later",
			doing, symbol, leastDriver)
	}
	if code >= C.FW_BLAS {
		return blasError(code-C.FW_BLAS, doing)
	}
	if why, ok := machineFaults[code]; ok {
		return results.Unsupported.Errorf("%s: %s (%s)", doing, why, codeName(code))
	}
	if why, ok := runFaults[code]; ok {
		return fmt.Errorf("%s: %s (%s)", doing, why, codeName(code))
	}
	return fmt.Errorf("%s: %s; 'flipwatt doctor' tests the driver and the card", doing, codeName(code))
}

func codeName(code C.int) string {
	var name *C.char
	if C.fw_cuGetErrorName(code, &name) != 0 { //nolint:gocritic // it sees the pointer check that cgo generates
		return fmt.Sprintf("CUDA error %d", code)
	}
	return fmt.Sprintf("CUDA error %d, %s", code, C.GoString(name))
}
