// Package stop turns the end of a context into a results.Stopped error, whichever step notices it.
package stop

import (
	"context"
	"errors"

	"github.com/flipwatt/flipwatt/results"
)

// Reason is nil until the context is done.
func Reason(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return results.Stopped.Errorf("stopped (%w)", context.Cause(ctx))
}

// Explain replaces the context's own error with its Reason, and returns any other as it is.
func Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, results.Stopped) {
		return Reason(ctx)
	}
	return err
}
