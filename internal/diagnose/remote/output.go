package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
)

const stderrLimit = 1024

// Output runs a command and returns the complete lines in the last limit bytes of its output.
// If the command fails, Output returns the output so far together with the error.
func (n Node) Output(ctx context.Context, command string, limit int) ([]byte, error) {
	out := tailBuffer{limit: limit}
	err := n.Stream(ctx, command, &out)
	return out.lines(), err
}

// Stream runs a command and copies its output to out. If the command fails, the error ends
// with its stderr. That text comes from the node, so the caller must redact it like the output.
func (n Node) Stream(ctx context.Context, command string, out io.Writer) error {
	session, disconnect, err := n.session(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	stderr := tailBuffer{limit: stderrLimit}
	session.Stdout = disconnectOnError{out, disconnect}
	session.Stderr = &stderr
	switch err := session.Run(command); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("run a command on %s: %w", n.Address, ctx.Err())
	default:
		return fmt.Errorf("run a command on %s: %w%s", n.Address, err, strings.TrimRight(": "+string(stderr.lines()), ": \n"))
	}
}

// disconnectOnError closes the connection when a write fails. Otherwise the command would block forever.
type disconnectOnError struct {
	io.Writer
	disconnect func()
}

func (h disconnectOnError) Write(p []byte) (int, error) {
	n, err := h.Writer.Write(p)
	if err != nil {
		h.disconnect()
	}
	return n, err
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	limit int
	data  []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	// Keep one byte more than the limit, to tell whether the first line is complete.
	t.data = append(t.data, p...)
	if len(t.data) > 2*(t.limit+1) {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit-1:]...)
	}
	return len(p), nil
}

// lines returns the buffered lines. It drops a truncated first line, because the redactor cannot recognize part of a secret.
func (t *tailBuffer) lines() []byte {
	if len(t.data) <= t.limit {
		return t.data
	}
	_, whole, _ := bytes.Cut(t.data[len(t.data)-t.limit-1:], []byte("\n"))
	return whole
}
