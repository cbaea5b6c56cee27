package ignition

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"
)

// runProgram never shares the terminal: given one, the installer would prompt and wait for ever.
func runProgram(ctx context.Context, path string, stdin []byte, args ...string) (stdout []byte, stderr string, err error) {
	for attempt := 1; ; attempt++ {
		var out, diagnostics bytes.Buffer
		cmd := exec.CommandContext(ctx, path, args...)
		// An orphan would go on writing into a directory that the next run has made anew.
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &diagnostics, 5*time.Second
		if stdin != nil {
			cmd.Stdin = bytes.NewReader(stdin)
		}
		err := cmd.Run()
		// A program that was just written is busy while another goroutine's fork holds its descriptor.
		if !errors.Is(err, syscall.ETXTBSY) || attempt == 20 {
			return out.Bytes(), diagnostics.String(), err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
