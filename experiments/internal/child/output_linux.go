package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"time"

	"golang.org/x/sys/unix"
)

// An output carries one of a program's streams to a writer that is not a file. Package exec would either wait for
// every process that holds the pipe, or cut off what a slow writer has not yet taken.
type output struct {
	reader, writer *os.File
	done           chan error
}

type outputs []*output

// connect gives cmd its two streams. One writer for both gets one pipe, and so the program's own order.
func (all *outputs) connect(cmd *exec.Cmd, stdout, stderr io.Writer) (err error) {
	if cmd.Stdout, err = all.add(stdout); err != nil {
		return err
	}
	if stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = all.add(stderr)
	return err
}

func (all *outputs) add(w io.Writer) (io.Writer, error) {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{reader, writer, make(chan error, 1)}
	go func() { o.done <- errors.Join(o.copyTo(w), reader.Close()) }()
	*all = append(*all, o)
	return writer, nil
}

// copyTo copies until the reader's deadline, and then just what the pipe still holds.
func (o *output) copyTo(w io.Writer) error {
	if _, err := io.Copy(w, o.reader); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	left, err := unix.IoctlGetInt(int(o.reader.Fd()), unix.TIOCINQ)
	if err = errors.Join(err, o.reader.SetReadDeadline(time.Time{})); err != nil {
		return err
	}
	_, err = io.CopyN(w, o.reader, int64(left))
	return err
}

// finish returns once the writers have all that the program wrote before it ended, or ctx ends.
func (all outputs) finish(ctx context.Context) (err error) {
	for _, o := range all {
		_, _ = o.reader.SetReadDeadline(time.Now()), o.writer.Close() // a closed reader has sent its error
	}
	for _, o := range all {
		select {
		case failure := <-o.done:
			if failure != nil {
				err = fmt.Errorf("cannot pass on the program's output: %w", failure)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
