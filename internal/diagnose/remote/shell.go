package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
)

// Shell is a session that is connected to the user's standard streams.
type Shell struct {
	// Command is run by the node's shell. If it is empty, an interactive shell is started.
	Command  string
	In       *os.File
	Out, Err io.Writer
	// Terminal allocates a terminal on the node. If In is a terminal, the remote one follows its size.
	Terminal bool
}

// Run runs the session and returns the command's exit status, or 128 plus the number of the signal that ended it.
func (n Node) Run(ctx context.Context, shell Shell) (int, error) {
	session, disconnect, err := n.session(ctx)
	if err != nil {
		return 0, err
	}
	defer disconnect()
	if shell.Terminal {
		restore, err := attachTerminal(session, int(shell.In.Fd()))
		if err != nil {
			return 0, fmt.Errorf("allocate a terminal on %s: %w", n.Address, err)
		}
		defer restore()
	}
	session.Stdin = shell.In
	session.Stdout = disconnectOnError{shell.Out, disconnect}
	session.Stderr = shell.Err
	if shell.Command != "" {
		err = session.Run(shell.Command)
	} else {
		err = session.Shell()
		if err == nil {
			err = session.Wait()
		}
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	if err != nil {
		return 0, fmt.Errorf("the SSH session on %s ended unexpectedly: %w", n.Address, cmp.Or(ctx.Err(), err))
	}
	return 0, nil
}

// attachTerminal forwards every keystroke and window resize to the node, until restore is called.
func attachTerminal(session *ssh.Session, fd int) (restore func(), err error) {
	width, height, _ := term.GetSize(fd)
	err = session.RequestPty(cmp.Or(os.Getenv("TERM"), "vt100"), cmp.Or(height, 24), cmp.Or(width, 80), nil)
	if err != nil || !term.IsTerminal(fd) {
		return func() {}, err
	}
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			if width, height, err := term.GetSize(fd); err == nil {
				_ = session.WindowChange(height, width)
			}
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
		_ = term.Restore(fd, before)
	}, nil
}
