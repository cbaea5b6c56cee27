package signature

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// claim is the content of a signature, in the format that containers-signature(5) describes.
type claim struct {
	Critical struct {
		Type  string `json:"type"`
		Image struct {
			Digest string `json:"docker-manifest-digest"`
		} `json:"image"`
		Identity struct {
			Reference string `json:"docker-reference"`
		} `json:"identity"`
	} `json:"critical"`
	Optional struct {
		Creator   string `json:"creator"`
		Timestamp int64  `json:"timestamp"`
	} `json:"optional"`
}

// checkClaim checks that a signature's content names the digest. The reference is not compared, because a release is
// signed in one registry and published in another.
func checkClaim(content []byte, digest string) error {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	var c claim
	err := decoder.Decode(&c)
	switch {
	case err != nil || c.Critical.Type != "atomic container signature" || c.Critical.Identity.Reference == "":
		return errors.New("the signed content is not the signature of an image")
	case c.Critical.Image.Digest != digest:
		return errors.New("the signature is for a different image")
	}
	return nil
}

// digestOf returns the digest of an image reference, or "" if the reference has none.
func digestOf(image string) string {
	parts := regexp.MustCompile(`(?:^|@)(sha256:[0-9a-f]{64})$`).FindStringSubmatch(image)
	if parts == nil {
		return ""
	}
	return parts[1]
}

// Accepts reports whether a cluster with these keys would accept the signature for the image. A cluster does not check
// whether a key has expired.
func (k Keys) Accepts(image string, signature []byte) bool {
	digest := digestOf(image)
	_, authentic := k.check(digest, signature)
	return digest != "" && authentic
}

// check verifies one signature. authentic is true if the result is Good, or would be Good if the key had not expired.
func (k Keys) check(digest string, raw []byte) (_ Result, authentic bool) {
	signed, err := readMessage(raw)
	if errors.Is(err, errUnknownFormat) {
		return Result{Status: UnknownKey, Signature: raw, Detail: "the signature has a format that this version of upikit cannot read"}, false
	}
	if err != nil {
		return bad("the signature is damaged: %v", err), false
	}
	// A renewed key has the same id as the old copy of it, so there can be several.
	copies := openpgp.EntityList(k).KeysByIdUsage(signed.keyID, packet.KeyFlagSign)
	if len(copies) == 0 {
		if !bytes.Contains(signed.content, []byte(digest)) {
			return bad("the signature is for a different image"), false
		}
		id := fmt.Sprintf("%016X", signed.keyID)
		return Result{Status: UnknownKey, Fingerprint: id, Signature: raw, Detail: "it is signed with key " + id + ", which upikit does not know"}, false
	}
	fingerprint := fmt.Sprintf("%X", copies[0].Entity.PrimaryKey.Fingerprint)
	seal, err := signed.seal()
	if err != nil {
		return bad("the signature is damaged: %v", err), false
	}
	if slices.ContainsFunc(copies, isRevoked) {
		return bad("key %s has been revoked", fingerprint), false
	}
	if seal.verify(copies[0], signed.content) != nil {
		return bad("the signature does not match key %s", fingerprint), false
	}
	if err := checkClaim(signed.content, digest); err != nil {
		return bad("%v", err), false
	}
	created, expires := seal.validity()
	if !expires.IsZero() && time.Now().After(expires) {
		return bad("the signature expired on %s", expires.UTC().Format(time.DateOnly)), false
	}
	result := Result{Status: Good, Fingerprint: fingerprint, Signature: raw}
	if !slices.ContainsFunc(copies, func(key openpgp.Key) bool { return wasValidAt(key, created) }) {
		// The publisher may have renewed the key since upikit's copy was made, so this is not a bad signature.
		result.Status = UnknownKey
		result.Detail = fmt.Sprintf("it was signed on %s, when upikit's copy of key %s was not valid", created.UTC().Format(time.DateOnly), fingerprint)
	}
	return result, true
}

func bad(format string, args ...any) Result {
	return Result{Status: Bad, Detail: fmt.Sprintf(format, args...)}
}

func isRevoked(key openpgp.Key) bool {
	now := time.Now()
	return key.Entity.Revoked(now) || key.Revoked(now)
}

// wasValidAt reports whether a key, and its primary key if it is a subkey, could make signatures at the given time.
func wasValidAt(key openpgp.Key, at time.Time) bool {
	primary, _ := key.Entity.PrimarySelfSignature()
	return !key.Entity.PrimaryKey.KeyExpired(primary, at) && !key.PublicKey.KeyExpired(key.SelfSignature, at)
}
