// Package nvml reads a card's identity and sensors through NVIDIA's management library, and samples
// them in the background. It changes nothing on the card.
package nvml
