package ui

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// detachKey is Ctrl-], as in virsh and telnet.
const detachKey = 0x1d

// Attach passes all keyboard input, including Ctrl-C, to session, and restores the terminal afterwards.
// Ctrl-] cancels the session's context, which is not an error.
func Attach(ctx context.Context, terminal *os.File, session func(ctx context.Context, keys io.Reader) error) error {
	fd := int(terminal.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return fmt.Errorf("cannot put the terminal in raw mode: %w", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	attached, detach := context.WithCancel(ctx)
	defer detach()
	if err := session(attached, &keyboard{from: terminal, detach: detach}); attached.Err() == nil {
		return err
	}
	return ctx.Err()
}

// keyboard passes input through until the user presses the detach key.
type keyboard struct {
	from     io.Reader
	detach   func()
	detached bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	if !k.detached {
		n, err := k.from.Read(p)
		typed, _, found := bytes.Cut(p[:n], []byte{detachKey})
		k.detached = found
		if !found || len(typed) > 0 {
			return len(typed), err
		}
	}
	k.detach()
	return 0, io.EOF
}

// Passphrase asks for a key's passphrase without showing it.
func Passphrase(ctx context.Context, terminal *os.File, out io.Writer, path string) ([]byte, error) {
	fd := int(terminal.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "Passphrase for %s: ", escape(path))
	defer fmt.Fprintln(out)
	typed := make(chan []byte, 1)
	go func() {
		passphrase, _ := term.ReadPassword(fd) // After an error the passphrase is empty, and is rejected like a wrong one.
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
