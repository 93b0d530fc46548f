//go:build !linux

package child

import (
	"context"
	"os"

	"github.com/flipwatt/flipwatt/results"
)

// Run needs Linux.
func Run(context.Context, Spec, <-chan os.Signal, func(), Watcher) (Outcome, error) {
	return Outcome{}, results.Unsupported.Errorf("measuring a program needs Linux; run it there, and analyse its " +
		"results here")
}
