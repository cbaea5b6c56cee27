package ui

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// Confirm asks a question. Only "y" and "yes" agree.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	answer, _ := readAnswer(ctx, in, out, question+" [y/N]")
	return answer == "y" || answer == "yes"
}

// Ask gives the first letter of the answer, or false at an interrupt or the end of the input.
func Ask(ctx context.Context, in io.Reader, out io.Writer, question string) (string, bool) {
	answer, ok := readAnswer(ctx, in, out, question)
	return answer[:min(1, len(answer))], ok
}

// readAnswer takes a byte at a time, so that what was typed ahead is left for the next question.
func readAnswer(ctx context.Context, in io.Reader, out io.Writer, question string) (string, bool) {
	fmt.Fprint(out, plain(question)+" ")
	lines := make(chan []byte, 1)
	go func() {
		defer close(lines)
		var line []byte
		for b := make([]byte, 1); ; line = append(line, b[0]) {
			if _, err := io.ReadFull(in, b); err != nil && len(line) == 0 {
				return
			} else if err != nil || b[0] == '\n' {
				lines <- line
				return
			}
		}
	}()
	select {
	case line, ok := <-lines:
		return strings.ToLower(strings.TrimSpace(string(line))), ok
	case <-ctx.Done():
		fmt.Fprintln(out)
		return "", false
	}
}
