package steps

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/upikit/upikit/internal/state"
)

// ownKey is the public half of upikit's key for the nodes, as a line of authorized_keys.
func (w *World) ownKey() (string, error) {
	data, err := os.ReadFile(w.State.SSHKey())
	if err != nil {
		return "", err
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", w.State.SSHKey(), err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + " upikit", nil
}

func (w *World) ensureOwnKey() error {
	if _, err := w.ownKey(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Unlike Ed25519, ECDSA also works with `fips: true`.
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "upikit")
	if err != nil {
		return err
	}
	return state.WriteFile(w.State.SSHKey(), pem.EncodeToMemory(block), 0o600)
}
