package ignition

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"
)

// runProgram runs a program and returns its output. It never connects the terminal, because the installer would then
// prompt for input and wait forever.
func runProgram(ctx context.Context, path string, stdin []byte, args ...string) (stdout []byte, stderr string, err error) {
	for attempt := 1; ; attempt++ {
		var out, diagnostics bytes.Buffer
		cmd := exec.CommandContext(ctx, path, args...)
		// Kill the program if upikit dies. Otherwise it would keep writing to a directory that the next run has created again.
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		cmd.Stdout = &out
		cmd.Stderr = &diagnostics
		cmd.WaitDelay = 5 * time.Second
		if stdin != nil {
			cmd.Stdin = bytes.NewReader(stdin)
		}
		err := cmd.Run()
		// Retry on ETXTBSY. A program that was just written is busy while a fork from another goroutine still has it open.
		if !errors.Is(err, syscall.ETXTBSY) || attempt == 20 {
			return out.Bytes(), diagnostics.String(), err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
