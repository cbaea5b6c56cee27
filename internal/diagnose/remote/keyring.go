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

// Keyring is where a person keeps keys of their own.
type Keyring struct {
	// Agent is a socket, and Dir a directory such as ~/.ssh. Either may be missing.
	Agent, Dir string
	// Ask gets the passphrase of a key that a node has agreed to take. Without it such keys are left out.
	Ask func(path string) ([]byte, error)
}

// Signers lists the agent's keys and then the usual files'. They work until release is called.
func (k Keyring) Signers() (signers []ssh.Signer, release func()) {
	release = func() {}
	if conn, err := net.Dial("unix", k.Agent); err == nil {
		release = func() { _ = conn.Close() }
		signers, _ = agent.NewClient(conn).Signers() // A broken agent leaves the files.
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
		// The older format encrypts the public half too.
		line, _ := os.ReadFile(path + ".pub")
		if public, _, _, _, _ = ssh.ParseAuthorizedKey(line); public == nil {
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

func (l encryptedKey) PublicKey() ssh.PublicKey { return l.public }

func (l encryptedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return l.SignWithAlgorithm(random, data, "")
}

// SignWithAlgorithm lets an RSA key sign with SHA-2, without which CoreOS refuses it.
func (l encryptedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	passphrase, err := l.ask(l.path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(l.data, passphrase)
	if err != nil {
		return nil, fmt.Errorf("unlock %s: %w", l.path, err)
	}
	if choosy, ok := signer.(ssh.AlgorithmSigner); ok {
		return choosy.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
