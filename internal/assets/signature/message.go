package signature

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	// maxSize limits a signature's file, and also its content after decompression. The cluster has the same limit.
	maxSize      = 50 << 10
	signatureTag = 2
)

// errUnknownFormat is the error for a message in a version of OpenPGP that is newer than this program.
var errUnknownFormat = errors.New("unknown format")

// message is an OpenPGP signed message that has not been verified.
type message struct {
	keyID     uint64
	content   []byte
	signature *packet.OpaquePacket
}

// seal is the signature packet of a message, in one of its versions.
type seal interface {
	// verify checks that the key signed the content. It does not check whether anything has expired.
	verify(key openpgp.Key, content []byte) error
	// validity returns when the signature was made, and when it expires. A zero time means never.
	validity() (created, expires time.Time)
}

// readMessage splits a message into its three packets. It does not use openpgp.ReadMessage, which drops the version 3
// signatures that Red Hat makes.
func readMessage(raw []byte) (message, error) {
	var packets io.Reader = bytes.NewReader(raw)
	first, err := packet.Read(packets)
	if compressed, ok := first.(*packet.Compressed); ok && err == nil {
		packets = io.LimitReader(compressed.Body, maxSize)
		first, err = packet.Read(packets)
	}
	header, isSigned := first.(*packet.OnePassSignature)
	if _, unsupported := errors.AsType[pgperrors.UnsupportedError](err); unsupported && isSigned {
		return message{}, errUnknownFormat
	}
	if err != nil || !isSigned {
		return message{}, errors.New("it is not an OpenPGP signed message")
	}
	if !header.IsLast {
		return message{}, errUnknownFormat
	}
	second, err := packet.Read(packets)
	literal, hasContent := second.(*packet.LiteralData)
	if err != nil || !hasContent {
		return message{}, errors.New("it has no content")
	}
	content, err := io.ReadAll(literal.Body)
	if err != nil {
		return message{}, errors.New("its content is incomplete")
	}
	last, err := packet.NewOpaqueReader(packets).Next()
	if err != nil || last.Tag != signatureTag || len(last.Contents) == 0 {
		return message{}, errors.New("it does not end with a signature")
	}
	return message{keyID: header.KeyId, content: content, signature: last}, nil
}

func (m message) seal() (seal, error) {
	if m.signature.Contents[0] == 3 {
		return parseV3(m.signature.Contents)
	}
	parsed, err := m.signature.Parse()
	signature, ok := parsed.(*packet.Signature)
	if err != nil || !ok {
		return nil, errors.New("its signature packet cannot be read")
	}
	var serialized bytes.Buffer
	err = m.signature.Serialize(&serialized)
	return currentSeal{signature: signature, serialized: serialized.Bytes()}, err
}

// currentSeal is a signature of version 4 or later.
type currentSeal struct {
	signature  *packet.Signature
	serialized []byte
}

func (s currentSeal) verify(key openpgp.Key, content []byte) error {
	_, _, err := openpgp.VerifyDetachedSignature(openpgp.EntityList{key.Entity}, bytes.NewReader(content), bytes.NewReader(s.serialized), nil)
	// The library returns these errors only for a signature that is otherwise good.
	if errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrSignatureExpired) {
		return nil
	}
	return err
}

func (s currentSeal) validity() (created, expires time.Time) {
	created = s.signature.CreationTime
	if lifetime := s.signature.SigLifetimeSecs; lifetime != nil && *lifetime != 0 {
		expires = created.Add(time.Duration(*lifetime) * time.Second)
	}
	return created, expires
}
