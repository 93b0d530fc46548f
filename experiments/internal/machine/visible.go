package machine

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/nvml"
)

const visibleVariable = "CUDA_VISIBLE_DEVICES"

// OnlyVisible returns the environment in which a program sees this card alone, so that it cannot work on one card
// while another is measured. The card is named by a number where that is safe, because some programs, such as
// vLLM, cannot read a UUID.
func (c Card) OnlyVisible() []string {
	inherited, limited := os.LookupEnv(visibleVariable)
	if c.Properties.Simulated || (c.Among < 2 && !strings.HasPrefix(inherited, "GPU-")) {
		return nil
	}
	// CUDA and NVML agree on numbers in this order, and so does a program that sets the order for itself.
	if index := nvml.BusIndex(c.Properties.UUID); index.Known {
		return []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", fmt.Sprint(visibleVariable, "=", index.Value)}
	}
	// The program inherits CUDA_DEVICE_ORDER, so a number means to it what it means to this process.
	name := strconv.Itoa(c.Properties.Ordinal)
	if listed := strings.Split(inherited, ","); limited && c.Properties.Ordinal < len(listed) {
		name = strings.TrimSpace(listed[c.Properties.Ordinal])
	} else if limited {
		name = c.Properties.UUID
	}
	return []string{visibleVariable + "=" + name}
}
