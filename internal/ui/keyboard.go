package ui

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// leaveKey is Ctrl-], as in virsh and telnet.
const leaveKey = 0x1d

// Attach hands every key, Ctrl-C too, to session. Ctrl-] ends its context, which is no failure.
// The terminal is then put back as it was.
func Attach(ctx context.Context, terminal *os.File, session func(ctx context.Context, keys io.Reader) error) error {
	fd := int(terminal.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return fmt.Errorf("take over the terminal: %w", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	attached, leave := context.WithCancel(ctx)
	defer leave()
	if err := session(attached, &keyboard{from: terminal, leave: leave}); attached.Err() == nil {
		return err
	}
	return ctx.Err()
}

type keyboard struct {
	from  io.Reader
	leave func()
	left  bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	if !k.left {
		n, err := k.from.Read(p)
		var typed []byte
		if typed, _, k.left = bytes.Cut(p[:n], []byte{leaveKey}); !k.left || len(typed) > 0 {
			return len(typed), err
		}
	}
	k.leave()
	return 0, io.EOF
}

// Passphrase asks for a key's passphrase without showing it.
func Passphrase(ctx context.Context, terminal *os.File, out io.Writer, path string) ([]byte, error) {
	fd := int(terminal.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "Passphrase for %s: ", plain(path))
	defer fmt.Fprintln(out)
	typed := make(chan []byte, 1)
	go func() {
		passphrase, _ := term.ReadPassword(fd) // None is refused like a wrong one.
		typed <- passphrase
	}()
	select {
	case passphrase := <-typed:
		return passphrase, nil
	case <-ctx.Done():
		_ = term.Restore(fd, before)
		return nil, ctx.Err()
	}
}
