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

// Start runs argv detached, and returns once its socket answers. If a process
// answers already, it starts none. A process that never answered is not left behind.
func (d Dir) Start(ctx context.Context, argv []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		report.Errorf(report.KindHost, "no answer within %s", startTimeout).WithRemedy("See %s.", d.LogPath()))
	defer cancel()
	// The holder of the lock may be on its way up or on its way out.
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
		return errors.New("start the services: no command")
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
	cmd.Stdout, cmd.Stderr = log, log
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
			return report.Errorf(report.KindHost, "the services ended as they started (%s): %s", cmd.ProcessState, bytes.TrimSpace(tail(log, earlier, 2048))).
				WithRemedy("Mend that and run the command again. The whole log is %s.", d.LogPath())
		case <-ctx.Done():
			_ = cmd.Process.Kill()
			<-exited
			return fmt.Errorf("start the services: %w", context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
