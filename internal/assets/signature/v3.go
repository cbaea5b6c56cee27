package signature

import (
	"crypto"
	"crypto/rsa"
	"encoding/binary"
	"errors"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// v3Header is the fixed part of a version 3 signature packet (RFC 4880, section 5.2.2).
type v3Header struct {
	Version, HashedLength, Type uint8
	Created                     uint32
	KeyID                       uint64
	KeyAlgorithm, HashAlgorithm uint8
	HashPrefix, Bits            uint16
}

// v3Seal is a version 3 signature, which Red Hat makes and go-crypto does not read. Only RSA with SHA-2 is supported.
type v3Seal struct {
	created uint32
	hash    crypto.Hash
	value   []byte
}

func parseV3(data []byte) (seal, error) {
	var header v3Header
	size, err := binary.Decode(data, binary.BigEndian, &header)
	if err != nil || header.HashedLength != 5 || len(data)-size != (int(header.Bits)+7)/8 {
		return nil, errors.New("its signature packet cannot be read")
	}
	hash, known := map[uint8]crypto.Hash{8: crypto.SHA256, 9: crypto.SHA384, 10: crypto.SHA512}[header.HashAlgorithm]
	isRSA := packet.PublicKeyAlgorithm(header.KeyAlgorithm) == packet.PubKeyAlgoRSA
	if !known || !isRSA || packet.SignatureType(header.Type) != packet.SigTypeBinary {
		return nil, errors.New("it uses an algorithm that is not supported")
	}
	return v3Seal{created: header.Created, hash: hash, value: data[size:]}, nil
}

func (s v3Seal) verify(key openpgp.Key, content []byte) error {
	public, isRSA := key.PublicKey.PublicKey.(*rsa.PublicKey)
	if !isRSA || len(s.value) > public.Size() {
		return rsa.ErrVerification
	}
	hash := s.hash.New()
	hash.Write(content)
	hash.Write(binary.BigEndian.AppendUint32([]byte{byte(packet.SigTypeBinary)}, s.created))
	// OpenPGP stores the number without its leading zeros.
	padded := append(make([]byte, public.Size()-len(s.value)), s.value...)
	return rsa.VerifyPKCS1v15(public, s.hash, hash.Sum(nil), padded)
}

func (s v3Seal) validity() (created, expires time.Time) {
	return time.Unix(int64(s.created), 0), time.Time{}
}
