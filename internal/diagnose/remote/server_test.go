package remote

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newKey writes a key to id_ed25519 in a new directory.
func newKey(t *testing.T, passphrase string) (ed25519.PrivateKey, string) {
	t.Helper()
	_, key, _ := ed25519.GenerateKey(nil)
	block := must(ssh.MarshalPrivateKey(key, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))
	}
	path := filepath.Join(t.TempDir(), "id_ed25519")
	if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
		t.Fatal(err)
	}
	return key, path
}

// listen passes each connection on a loopback port to handle.
func listen(t *testing.T, handle func(net.Conn)) Node {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	return Node{Address: address.Addr(), Port: address.Port()}
}

// serve starts an SSH server that accepts only the user core with the given key.
func serve(t *testing.T, key ed25519.PrivateKey) Node {
	t.Helper()
	signer := must(ssh.NewSignerFromKey(key))
	config := &ssh.ServerConfig{PublicKeyCallback: func(who ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if who.User() != "core" || !bytes.Equal(offered.Marshal(), signer.PublicKey().Marshal()) {
			return nil, errors.New("no")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(signer)
	return listen(t, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			if channel, requests, err := offer.Accept(); err == nil {
				go handleSession(channel, requests)
			}
		}
	})
}

// handleSession prints the terminal size whenever it changes, and runs commands. The shell echoes its input up to a dot.
func handleSession(channel ssh.Channel, requests <-chan *ssh.Request) {
	for request := range requests {
		_ = request.Reply(true, nil)
		var size struct {
			Columns, Rows uint32
			Rest          []byte `ssh:"rest"`
		}
		var text struct {
			Text string
			Rest []byte `ssh:"rest"`
		}
		_ = ssh.Unmarshal(request.Payload, &text)
		switch request.Type {
		case "pty-req":
			request.Payload = text.Rest
			fallthrough
		case "window-change":
			_ = ssh.Unmarshal(request.Payload, &size)
			fmt.Fprintf(channel, "%dx%d\n", size.Columns, size.Rows)
		default:
			go runFakeCommand(channel, text.Text)
		}
	}
}

func runFakeCommand(channel ssh.Channel, command string) {
	var exit struct{ Status uint32 }
	fmt.Fprint(channel, "one\ntwo\n")
	switch command {
	case "":
		for key := []byte{0}; key[0] != '.'; {
			if _, err := io.ReadFull(channel, key); err != nil {
				break
			}
			_, _ = channel.Write(key)
		}
		exit.Status = 7
	case "flood":
		fmt.Fprint(channel, strings.Repeat("filler\n", 1<<16)+"end\n")
	case "fail":
		fmt.Fprintln(channel.Stderr(), "no such unit")
		exit.Status = 1
	case "hang":
		return
	case "vanish":
		_ = channel.Close()
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
	_ = channel.Close()
}
