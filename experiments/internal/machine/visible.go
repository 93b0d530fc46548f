package machine

import (
	"os"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/nvml"
)

const visibleVariable = "CUDA_VISIBLE_DEVICES"

// OnlyVisible returns the environment in which a program sees these cards alone and in this order, so that it cannot
// work on one card while another is measured. They are named by numbers where that is safe, because some programs,
// such as vLLM, cannot read a UUID.
func OnlyVisible(cards []Card) []string {
	inherited, limited := os.LookupEnv(visibleVariable)
	if cards[0].Properties.Simulated || (cards[0].Among < 2 && !strings.HasPrefix(inherited, "GPU-")) {
		return nil
	}
	var onBus, names []string
	for _, c := range cards {
		if index := nvml.BusIndex(c.Properties.UUID); index.Known {
			onBus = append(onBus, index.String())
		}
		// The program inherits CUDA_DEVICE_ORDER, so a number means to it what it means to this process.
		name := strconv.Itoa(c.Properties.Ordinal)
		if listed := strings.Split(inherited, ","); limited && c.Properties.Ordinal < len(listed) {
			name = strings.TrimSpace(listed[c.Properties.Ordinal])
		} else if limited {
			name = c.Properties.UUID
		}
		names = append(names, name)
	}
	// CUDA and NVML agree on numbers in this order, and so does a program that sets the order for itself.
	if len(onBus) == len(cards) {
		return []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", visibleVariable + "=" + strings.Join(onBus, ",")}
	}
	return []string{visibleVariable + "=" + strings.Join(names, ",")}
}
