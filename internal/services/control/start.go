package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/upikit/upikit/report"
)

const (
	startTimeout = time.Minute
	pollInterval = 10 * time.Millisecond
)

// Start runs argv as a detached process, and waits until its socket responds. It does nothing if a process is
// already responding. If the new process never responds, Start kills it.
func (d Dir) Start(ctx context.Context, argv []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		report.Errorf(report.KindHost, "no response within %s", startTimeout).WithRemedy("Check the log at %s.", d.LogPath()))
	defer cancel()
	// The process that has the lock may be starting or shutting down.
	for d.Running() {
		if _, err := d.Observe(ctx); err == nil {
			return nil
		}
		if pause(ctx, pollInterval) != nil {
			return fmt.Errorf("wait for the running services: %w", context.Cause(ctx))
		}
	}
	if err := d.create(); err != nil {
		return err
	}
	return d.launch(ctx, argv)
}

func (d Dir) launch(ctx context.Context, argv []string) error {
	if len(argv) == 0 {
		return errors.New("start the services: no command was specified")
	}
	log, err := d.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	earlier, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return report.Errorf(report.KindHost, "start the services: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for {
		if _, err := d.Observe(ctx); err == nil {
			return nil
		}
		select {
		case <-exited:
			return report.Errorf(report.KindHost, "the services exited during startup (%s): %s", cmd.ProcessState, bytes.TrimSpace(tail(log, earlier, 2048))).
				WithRemedy("Fix the error and run the command again. The full log is at %s.", d.LogPath())
		case <-ctx.Done():
			_ = cmd.Process.Kill()
			<-exited
			return fmt.Errorf("start the services: %w", context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
