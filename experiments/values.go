package experiments

import (
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/units"
)

// ParseWhole reads a whole number as a campaign does, such as 1000, 1e3 or 0x3e8. A leading zero never means octal.
func ParseWhole(text string) (uint64, error) { return units.Whole(text) }

// ParseSize reads a number of bytes as a campaign does, such as 512MiB or 1.5 GB.
func ParseSize(text string) (int64, error) { return units.Size(text) }

// ParseDuration reads a length of time as a campaign does, such as 1.5s, 3d or 1 h 30 min.
func ParseDuration(text string) (time.Duration, error) { return units.Duration(text) }

// ParseSwitch reads true or false as a campaign does, which includes on, off, yes and no.
func ParseSwitch(text string) (bool, error) { return units.Switch(text) }

// CheckDevice returns a results.BadInput if a value of --device is wrong on any machine. It needs no driver.
func CheckDevice(device string) error { return machine.Check(device) }
