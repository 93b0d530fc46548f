package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

func runScript(t *testing.T, script string, stdout, stderr io.Writer, signals <-chan os.Signal) error {
	pipe, err := OpenPipe(false)
	if err != nil {
		return err
	}
	_, err = Run(t.Context(), Spec{
		Args: []string{"sh", "-c", script}, Stdout: stdout, Stderr: stderr, Pipe: pipe, Signals: signals,
		Started: func() {}, Watch: func(time.Duration, []results.Mark) error { return nil },
	})
	return errors.Join(err, pipe.Close())
}

type slowWriter struct{ text strings.Builder }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return w.text.Write(p)
}

func TestASlowWriterGetsAllTheOutput(t *testing.T) {
	var want strings.Builder
	for i := range 30_000 {
		fmt.Fprintln(&want, i+1)
	}
	var stdout, stderr, both slowWriter
	const script = "seq 30000; seq 30000 >&2"
	if err := errors.Join(runScript(t, script, &stdout, &stderr, nil), runScript(t, script, &both, &both, nil)); err != nil {
		t.Fatal(err)
	}
	if w := want.String(); stdout.text.String() != w || stderr.text.String() != w || both.text.String() != w+w {
		t.Errorf("%d, %d and %d bytes for %d a stream", stdout.text.Len(), stderr.text.Len(), both.text.Len(), len(w))
	}
}

// The escaped process writes until the pipe is closed under it.
func TestAnEscapedProcessDoesNotHoldUpTheEnd(t *testing.T) {
	var stdout slowWriter
	err := runScript(t, "env -i setsid yes & sleep 0.2; echo last", &stdout, nil, nil)
	if err != nil || !strings.Contains(stdout.text.String(), "last") {
		t.Errorf("%v after %d bytes", err, stdout.text.Len())
	}
}

func TestAFailingWriterIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close()
	if err := runScript(t, "seq 100000", writer, nil, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func TestClosedSignalsMeanNoMoreSignals(t *testing.T) {
	signals := make(chan os.Signal)
	close(signals)
	if err := runScript(t, "sleep 0.05", nil, nil, signals); err != nil {
		t.Error(err)
	}
}
