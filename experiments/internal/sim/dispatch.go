package sim

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

// Fork returns the card itself: it runs one thing at a time, which is one of the orders that
// several streams allow.
func (c *Card) Fork() (gpu.Device, error) { return c, c.lost() }
