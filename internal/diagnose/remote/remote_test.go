package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/sys/unix"
)

func newTestNode(t *testing.T) Node {
	t.Helper()
	key, path := newKey(t, "")
	node := serve(t, key)
	node.KeyFile = path
	return node
}

func TestOutput(t *testing.T) {
	node := newTestNode(t)
	for _, c := range []struct{ command, want, failure string }{
		{"true", "one\ntwo\n", ""},
		{"flood", "filler\nend\n", ""},
		{"fail", "one\ntwo\n", "status 1: no such unit"},
		{"vanish", "one\ntwo\n", "without exit status"},
	} {
		got, err := node.Output(t.Context(), c.command, 14)
		if string(got) != c.want || (err == nil) != (c.failure == "") || (err != nil && !strings.Contains(err.Error(), c.failure)) {
			t.Errorf("%s: %q, %v", c.command, got, err)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestNothingBlocksForever(t *testing.T) {
	node := newTestNode(t)
	ctx, cancel := context.WithCancel(t.Context())
	if err := node.Stream(ctx, "hang", writerFunc(func(p []byte) (int, error) {
		cancel()
		return len(p), nil
	})); !errors.Is(err, context.Canceled) {
		t.Errorf("a hanging command: %v", err)
	}
	if err := node.Stream(t.Context(), "hang", writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })); err == nil {
		t.Error("a failed write returned no error")
	}
	ctx, cancel = context.WithCancel(t.Context())
	silent := listen(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err := silent.Output(ctx, "true", 10); !errors.Is(err, context.Canceled) {
		t.Errorf("a silent server: %v", err)
	}
}

func TestWrongKeyIsRefused(t *testing.T) {
	node := newTestNode(t)
	_, node.KeyFile = newKey(t, "")
	if _, err := node.Output(t.Context(), "true", 10); !errors.Is(err, ErrRefused) {
		t.Error(err)
	}
}

func TestKeyring(t *testing.T) {
	key, locked := newKey(t, "open sesame")
	_, wrongKey := newKey(t, "other")
	keys := agent.NewKeyring()
	if err := keys.Add(agent.AddedKey{PrivateKey: key}); err != nil {
		t.Fatal(err)
	}
	socket := must(net.Listen("unix", filepath.Join(t.TempDir(), "agent")))
	defer socket.Close()
	go func() {
		if conn, err := socket.Accept(); err == nil {
			_ = agent.ServeAgent(keys, conn)
		}
	}()
	asked := 0
	ask := func(string) ([]byte, error) {
		asked++
		return []byte("open sesame"), nil
	}
	node := serve(t, key)
	for name, c := range map[string]struct {
		keyring Keyring
		asks    int
		want    error
	}{
		"the agent needs no passphrase": {Keyring{Agent: socket.Addr().String(), Dir: filepath.Dir(locked), Ask: ask}, 0, nil},
		"a locked key":                  {Keyring{Dir: filepath.Dir(locked), Ask: ask}, 1, nil},
		"no passphrase prompt":          {Keyring{Dir: filepath.Dir(locked)}, 0, ErrRefused},
		"a key that is not authorized":  {Keyring{Dir: filepath.Dir(wrongKey), Ask: ask}, 0, ErrRefused},
	} {
		var release func()
		asked = 0
		node.Signers, release = c.keyring.Signers()
		if _, err := node.Output(t.Context(), "true", 10); !errors.Is(err, c.want) || asked != c.asks {
			t.Errorf("%s: %v after %d prompts", name, err, asked)
		}
		release()
	}
}

func TestShellAttachesAndRestoresTheTerminal(t *testing.T) {
	keyboard := must(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))
	defer keyboard.Close()
	fd := int(keyboard.Fd())
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	terminal := must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(fd, unix.TIOCGPTN))), os.O_RDWR|syscall.O_NOCTTY, 0))
	defer terminal.Close()
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 30, Col: 100})
	before := *must(unix.IoctlGetTermios(fd, unix.TCGETS))

	screen, out := io.Pipe()
	node := newTestNode(t)
	ended := make(chan string)
	go func() {
		status, err := node.Run(t.Context(), Shell{In: terminal, Out: out, Err: io.Discard, Terminal: true})
		_ = out.Close()
		ended <- fmt.Sprint(status, err)
	}()
	lines := bufio.NewReader(screen)
	expect := func(want ...string) {
		t.Helper()
		for _, line := range want {
			if got, _ := lines.ReadString('\n'); got != line {
				t.Fatalf("the screen has %q, want %q", got, line)
			}
		}
	}
	expect("100x30\n", "one\n", "two\n")
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120})
	_ = syscall.Kill(os.Getpid(), syscall.SIGWINCH)
	expect("120x40\n")
	_, _ = keyboard.WriteString("\x03.")
	expect("\x03.")
	if got := <-ended; got != "7 <nil>" || *must(unix.IoctlGetTermios(fd, unix.TCGETS)) != before {
		t.Errorf("want exit status 7 and a restored terminal; the shell returned %s", got)
	}
}
