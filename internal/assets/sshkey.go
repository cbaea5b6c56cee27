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

// PublicSSHKey returns the public key of upikit's SSH key for the nodes, as a line of authorized_keys.
func PublicSSHKey(paths state.Paths) (string, error) {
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

// EnsureSSHKey creates upikit's SSH key if it does not exist.
func EnsureSSHKey(paths state.Paths) error {
	if _, err := PublicSSHKey(paths); !errors.Is(err, fs.ErrNotExist) {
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
