package labconfig

import (
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
)

// Signatures adds to the keys and the stores with which a release is verified.
type Signatures struct {
	// Keys lists files of OpenPGP public keys. Their content is checked later.
	Keys []string
	// Stores lists URLs and directories.
	Stores []string
}

func readSignatures(v yamldoc.Value) Signatures {
	if v.Present() && !v.IsMap() {
		v.Errorf("Write `signatures: {keys: [release-key.asc]}`. To hide the warning about a missing signature, use `acceptWarnings`.", "signatures must be a map")
		return Signatures{}
	}
	fields := fieldsOf(v, "keys", "stores")
	var signatures Signatures
	for _, item := range fields.Get("keys").Items() {
		if path := pemFile(item); path != "" {
			signatures.Keys = append(signatures.Keys, path)
		}
	}
	for _, item := range fields.Get("stores").Items() {
		if location := signatureStore(item); location != "" {
			signatures.Stores = append(signatures.Stores, location)
		}
	}
	return signatures
}

func signatureStore(v yamldoc.Value) string {
	written, ok := v.Text()
	if !ok {
		return ""
	}
	path := strings.TrimPrefix(written, "file://")
	if strings.Contains(path, "://") {
		return webURL(v, written)
	}
	path, info, ok := v.Resolve(path)
	if ok && !info.IsDir() {
		v.Errorf("Specify the directory that contains the sha256=DIGEST directories.", "%s is not a directory", yamldoc.Quote(written))
		return ""
	}
	return path
}
