// Package signaturetest signs release images as OKD's release controller does, for tests and for the rig.
package signaturetest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// Signer has a private key that exists only in memory.
type Signer struct {
	Entity *openpgp.Entity
	// Config sets the time and the lifetime of the signatures.
	Config packet.Config
}

// NewSigner creates an RSA key that never expires. The key and its signatures are dated in the past, so that they are
// valid on a machine whose clock is wrong.
func NewSigner() (*Signer, error) {
	return NewSignerWith(packet.Config{Time: func() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }})
}

// NewSignerWith creates a key with the given algorithm, time and lifetime.
func NewSignerWith(config packet.Config) (*Signer, error) {
	entity, err := openpgp.NewEntity("upikit test key", "", "releases@rig.test", &config)
	return &Signer{Entity: entity, Config: config}, err
}

// PublicKey returns the public key in armored form.
func (s *Signer) PublicKey() []byte {
	// Writing to a buffer does not fail.
	var out bytes.Buffer
	armored, _ := armor.Encode(&out, openpgp.PublicKeyType, nil)
	_ = s.Entity.Serialize(armored)
	_ = armored.Close()
	return append(out.Bytes(), '\n')
}

// Sign returns the signature of an image reference that has a digest.
func (s *Signer) Sign(image string) ([]byte, error) {
	repository, digest, _ := strings.Cut(image, "@")
	const claim = `{"critical":{"type":"atomic container signature","image":{"docker-manifest-digest":%q},` +
		`"identity":{"docker-reference":%q}},"optional":{"creator":"upikit tests","timestamp":%d}}`
	return s.SignContent(fmt.Sprintf(claim, digest, repository, s.Config.Now().Unix()))
}

// SignContent returns a signed message with any content.
func (s *Signer) SignContent(content string) ([]byte, error) {
	var out bytes.Buffer
	plain, err := openpgp.Sign(&out, s.Entity, nil, &s.Config)
	if err != nil {
		return nil, err
	}
	_, err = plain.Write([]byte(content))
	err = errors.Join(err, plain.Close())
	return out.Bytes(), err
}

// Path returns the path of an image's signature within a store. The first signature has the number 1.
func Path(image string, number int) string {
	_, digest, _ := strings.Cut(image, "@")
	return fmt.Sprintf("%s/signature-%d", strings.Replace(digest, ":", "=", 1), number)
}
