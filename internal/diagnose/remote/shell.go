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

// Shell is a session on a person's own streams.
type Shell struct {
	// Command is for the node's shell. With none, the shell itself runs.
	Command  string
	In       *os.File
	Out, Err io.Writer
	// Terminal gives the session a terminal on the node, which follows In where that is one.
	Terminal bool
}

// Run returns the command's exit status, or 128 and the number of the signal that ended it.
func (n Node) Run(ctx context.Context, shell Shell) (int, error) {
	session, hangUp, err := n.session(ctx)
	if err != nil {
		return 0, err
	}
	defer hangUp()
	if shell.Terminal {
		restore, err := attachTerminal(session, int(shell.In.Fd()))
		if err != nil {
			return 0, fmt.Errorf("get a terminal on %s: %w", n.Address, err)
		}
		defer restore()
	}
	session.Stdin, session.Stdout, session.Stderr = shell.In, disconnectOnError{shell.Out, hangUp}, shell.Err
	if shell.Command != "" {
		err = session.Run(shell.Command)
	} else if err = session.Shell(); err == nil {
		err = session.Wait()
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	if err != nil {
		return 0, fmt.Errorf("the session on %s broke off: %w", n.Address, cmp.Or(ctx.Err(), err))
	}
	return 0, nil
}

// attachTerminal passes every key and each change of size to the node, until restore is called.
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
