package vm

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/upikit/upikit/report"
)

// newSSHKey returns a new key, both as a signer and as the content of a key file.
func newSSHKey(t *testing.T) (ssh.Signer, string) {
	_, key, err := ed25519.GenerateKey(nil)
	ok(t, err)
	return must(ssh.NewSignerFromKey(key))(t), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))(t)))
}

// serveSSH accepts one login on loopback. It runs an echo server only on the monolithic daemon's socket.
func serveSSH(t *testing.T, user ssh.PublicKey, hostKeys ...ssh.Signer) (address string, loggedOut <-chan struct{}) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(login ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if login.User() != "lab" || !bytes.Equal(key.Marshal(), user.Marshal()) {
			return nil, errors.New("refused")
		}
		return new(ssh.Permissions), nil
	}}
	for _, key := range hostKeys {
		config.AddHostKey(key)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for request := range channels {
			if !bytes.Contains(request.ExtraData(), []byte(monolithicSocket)) {
				_ = request.Reject(ssh.ConnectionFailed, "open failed")
			} else if channel, _, err := request.Accept(); err == nil {
				_, _ = io.Copy(channel, channel)
			}
		}
	}()
	return listener.Addr().String(), done
}

func TestSSHAcceptsAnyKnownHostKeyType(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	user, userKey := newSSHKey(t)
	stranger, strangerKey := newSSHKey(t)
	authority, _ := newSSHKey(t)
	ed25519Key, _ := newSSHKey(t)
	ecdsaKey := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)))(t)
	rsaKey := must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 2048))(t)))(t)
	certificate := &ssh.Certificate{Key: ed25519Key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	ok(t, certificate.SignCert(rand.Reader, authority))
	certified := must(ssh.NewCertSigner(certificate, ed25519Key))(t)

	for name, c := range map[string]struct {
		marker              string
		known               ssh.Signer
		key, query, refusal string
	}{
		"Ed25519":            {known: ed25519Key, key: userKey},
		"ECDSA":              {known: ecdsaKey, key: userKey},
		"RSA":                {known: rsaKey, key: userKey},
		"an authority":       {marker: "@cert-authority ", known: authority, key: userKey},
		"a changed key":      {known: stranger, key: userKey, refusal: "has changed"},
		"a new host":         {marker: "# ", known: ed25519Key, key: userKey, refusal: "is not in"},
		"the wrong user key": {known: ed25519Key, key: strangerKey, refusal: "accepts none"},
		"no such socket":     {known: ed25519Key, key: userKey, query: "&socket=/none", refusal: "not accessible"},
	} {
		t.Run(name, func(t *testing.T) {
			address, loggedOut := serveSSH(t, user.PublicKey(), ecdsaKey, rsaKey, ed25519Key, certified)
			knownHosts := tempFile(t, "\n"+c.marker+knownhosts.Line([]string{address}, c.known.PublicKey())+"\n")
			target := must(parseURI("qemu+ssh://lab@" + address + "/system?known_hosts=" + knownHosts + "&keyfile=" + tempFile(t, c.key) + c.query))(t)
			conn, err := target.dial(t.Context())
			if c.refusal != "" {
				wantError(t, err, report.KindHost, c.refusal)
			} else {
				ok(t, err)
				must(conn.Write([]byte("ping")))(t)
				equal(t, string(must(io.ReadAll(io.LimitReader(conn, 4)))(t)), "ping")
				ok(t, conn.Close())
			}
			select {
			case <-loggedOut:
			case <-time.After(30 * time.Second):
				t.Error("the SSH connection was not closed")
			}
		})
	}
}
