package assets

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

// OwnKey is the public half of upikit's key for the nodes, as a line of authorized_keys.
func OwnKey(paths state.Paths) (string, error) {
	data, err := os.ReadFile(paths.SSHKey())
	if err != nil {
		return "", err
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", paths.SSHKey(), err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + " upikit", nil
}

// EnsureOwnKey makes that key if there is none.
func EnsureOwnKey(paths state.Paths) error {
	if _, err := OwnKey(paths); !errors.Is(err, fs.ErrNotExist) {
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
	return state.WriteFile(paths.SSHKey(), pem.EncodeToMemory(block), 0o600)
}
