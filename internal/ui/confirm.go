package ui

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// Confirm asks a question and reports whether the answer is "y" or "yes".
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	answer, _ := readAnswer(ctx, in, out, question+" [y/N]")
	return answer == "y" || answer == "yes"
}

// Ask asks a question and returns the first letter of the answer. It returns false after an interrupt or at the end of the input.
func Ask(ctx context.Context, in io.Reader, out io.Writer, question string) (string, bool) {
	answer, ok := readAnswer(ctx, in, out, question)
	return answer[:min(1, len(answer))], ok
}

// readAnswer prints the question and reads one line. It reads a byte at a time, so that
// any further input is left for the next question.
func readAnswer(ctx context.Context, in io.Reader, out io.Writer, question string) (string, bool) {
	fmt.Fprint(out, escape(question)+" ")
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
