// Package nvml reads a card's identity and sensors through NVIDIA's management library, and samples
// them in the background. It changes nothing on the card.
package nvml

import "github.com/flipwatt/flipwatt/results"

// BusIndex returns a card's number in nvidia-smi, which is also CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID.
// It is unknown where the two could differ: if a card of the machine cannot be opened, or is in MIG slices.
func BusIndex(uuid string) results.Int { return busIndex(uuid) }
