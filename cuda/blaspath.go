//go:build linux

package cuda

// #include <stdlib.h>
// #include "blas.h"
import "C"

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/flipwatt/flipwatt/results"
)

// A blasLibrary is a loaded cuBLAS. A part of its version that it does not tell is 0.
type blasLibrary struct {
	handle  unsafe.Pointer
	version [3]C.int
}

func (l blasLibrary) String() string {
	return fmt.Sprintf("%d.%d.%d", l.version[0], l.version[1], l.version[2])
}

// blasRange gives the versions that serve a card: the least as major and minor, and the greatest major.
func blasRange(card Properties) (least []C.int, most int) {
	// One of a later CUDA than the driver's does not start, and one before 11 has other compute types.
	least, most = []C.int{11, 0}, card.CUDAVersion/1000
	switch capability := 10*card.Major + card.Minor; {
	case capability < 50:
		most = min(most, 11)
	case capability < 75:
		most = min(most, 12)
	case capability >= 100:
		least = []C.int{12, 8}
	case capability >= 89:
		least = []C.int{11, 11}
	}
	return least, most
}

// blasNames are the files to try: folder by folder along the library path, and then wherever else the loader looks.
func blasNames(least, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), func(f string) bool { return f == "" })
		for _, folder := range append(folders, "") {
			for major := most; major >= least; major-- {
				name := fmt.Sprint("libcublas.so.", major)
				if folder != "" {
					name = folder + "/" + name
					if _, err := os.Stat(name); err != nil {
						continue
					}
				}
				if !yield(name) {
					return
				}
			}
		}
	}
}

// findBLAS returns the first cuBLAS that serves the card and that start accepts.
func findBLAS(card Properties, start func(blasLibrary) error) (blasLibrary, error) {
	least, most := blasRange(card)
	var reasons []string
	for name := range blasNames(int(least[0]), most) {
		l, err := loadBLAS(name)
		switch {
		case err != nil:
		case l.version[0] > 0 && slices.Compare(l.version[:], least) < 0:
			err = fmt.Errorf("%s is version %s", name, l)
		default:
			if err = start(l); err == nil {
				return l, nil
			}
		}
		reasons = append(reasons, err.Error())
	}
	if reasons == nil {
		return blasLibrary{}, results.Unsupported.Errorf("it needs cuBLAS %d.%d or later, and so a driver for CUDA %d",
			least[0], least[1], least[0])
	}
	return blasLibrary{}, results.Unsupported.Errorf("it needs a cuBLAS that serves this card and driver, from version "+
		"%d.%d to %d.x, and found none (%s): add the folder that holds libcublas.so.%d to LD_LIBRARY_PATH. It is lib64 in a "+
		"CUDA toolkit, and under site-packages/nvidia where PyTorch is installed", least[0], least[1], most, reasons[0], most)
}

func loadBLAS(name string) (l blasLibrary, err error) {
	path := C.CString(name)
	defer C.free(unsafe.Pointer(path))
	var version [3]C.int
	var reason [512]C.char
	if l.handle = C.fw_load_blas(path, &version[0], &reason[0], C.size_t(len(reason))); l.handle == nil {
		return l, errors.New(strings.TrimSpace(C.GoString(&reason[0])))
	}
	l.version = version
	return l, nil
}

func checkBLAS(card Properties) error {
	_, err := findBLAS(card, func(blasLibrary) error { return nil })
	return err
}
