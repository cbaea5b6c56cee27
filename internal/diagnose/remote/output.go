package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
)

const stderrLimit = 1024

// Output runs a command and returns the whole lines among the last limit bytes that it
// printed. What arrived before a failure is returned with the error.
func (n Node) Output(ctx context.Context, command string, limit int) ([]byte, error) {
	out := tailBuffer{limit: limit}
	err := n.Stream(ctx, command, &out)
	return out.lines(), err
}

// Stream runs a command and copies its output. The error of one that fails ends with its
// own complaint, which is the node's text: redact it like the rest.
func (n Node) Stream(ctx context.Context, command string, out io.Writer) error {
	session, hangUp, err := n.session(ctx)
	if err != nil {
		return err
	}
	defer hangUp()
	complaint := tailBuffer{limit: stderrLimit}
	session.Stdout, session.Stderr = disconnectOnError{out, hangUp}, &complaint
	switch err := session.Run(command); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("run a command on %s: %w", n.Address, ctx.Err())
	default:
		return fmt.Errorf("run a command on %s: %w%s", n.Address, err, strings.TrimRight(": "+string(complaint.lines()), ": \n"))
	}
}

// disconnectOnError ends a command whose output can no longer be written, which would otherwise wait for ever.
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
	// One byte more than the limit shows whether the first line is whole.
	if t.data = append(t.data, p...); len(t.data) > 2*(t.limit+1) {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit-1:]...)
	}
	return len(p), nil
}

// lines drops a line that was cut, since half a secret is not recognised as one.
func (t *tailBuffer) lines() []byte {
	if len(t.data) <= t.limit {
		return t.data
	}
	_, whole, _ := bytes.Cut(t.data[len(t.data)-t.limit-1:], []byte("\n"))
	return whole
}
