package gpu

import "github.com/flipwatt/flipwatt/results"

// A Sensor polls one card's sensors in the background, on the clock it was opened with.
type Sensor interface {
	Card() results.Card
	// PowerLimitW reads the limit now, at less cost than Card.
	PowerLimitW() results.Float
	// Drain returns the polls made since the last call. It fails once the card is gone.
	Drain() ([]results.Sample, error)
	// FetchPowerSamples has the next Drain also return the driver's own power samples, if it takes any.
	FetchPowerSamples()
	// Quiet tells the sampler that a measurement is under way, or no longer.
	Quiet(on bool)
	// TempC reads the die temperature now.
	TempC() results.Int
	// Processes counts the processes that hold the card now, this one included. In a container
	// NVML reports the host's process ids, so only the count says whether there is another.
	Processes() results.Int
	// FailedPolls counts the reads that failed or returned 0.
	FailedPolls() int
	Close() error
}
