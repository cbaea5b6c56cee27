package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Keyring is where the user's own SSH keys are.
type Keyring struct {
	// Agent is the SSH agent's socket, and Dir is a directory such as ~/.ssh. Both are optional.
	Agent, Dir string
	// Ask prompts for the passphrase of a key that the node has accepted. If it is nil, encrypted keys are skipped.
	Ask func(path string) ([]byte, error)
}

// Signers returns the agent's keys, followed by the keys in the default key files. They work until release is called.
func (k Keyring) Signers() (signers []ssh.Signer, release func()) {
	release = func() {}
	if conn, err := net.Dial("unix", k.Agent); err == nil {
		release = func() { _ = conn.Close() }
		signers, _ = agent.NewClient(conn).Signers() // If the agent fails, the key files are still used.
	}
	if k.Dir == "" {
		return signers, release
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		signer := k.load(filepath.Join(k.Dir, name))
		if signer != nil && !slices.ContainsFunc(signers, func(other ssh.Signer) bool {
			return bytes.Equal(other.PublicKey().Marshal(), signer.PublicKey().Marshal())
		}) {
			signers = append(signers, signer)
		}
	}
	return signers, release
}

func (k Keyring) load(path string) ssh.Signer {
	data, _ := os.ReadFile(path)
	signer, err := ssh.ParsePrivateKey(data)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !isLocked || k.Ask == nil {
		return signer
	}
	public := locked.PublicKey
	if public == nil {
		// The older key format also encrypts the public key, so read it from the .pub file.
		line, _ := os.ReadFile(path + ".pub")
		public, _, _, _, _ = ssh.ParseAuthorizedKey(line)
		if public == nil {
			return nil
		}
	}
	return encryptedKey{path, data, public, k.Ask}
}

// encryptedKey asks for its passphrase only when it has to sign.
type encryptedKey struct {
	path   string
	data   []byte
	public ssh.PublicKey
	ask    func(path string) ([]byte, error)
}

func (k encryptedKey) PublicKey() ssh.PublicKey { return k.public }

func (k encryptedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

// SignWithAlgorithm lets an RSA key sign with SHA-2, which CoreOS requires.
func (k encryptedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	passphrase, err := k.ask(k.path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(k.data, passphrase)
	if err != nil {
		return nil, fmt.Errorf("decrypt the SSH key %s: %w", k.path, err)
	}
	if algorithmSigner, ok := signer.(ssh.AlgorithmSigner); ok {
		return algorithmSigner.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
