package installconfig

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/internal/warning"
)

const pasteBundle = "Write `additionalTrustBundle: |`, and paste each certificate below it, indented, from its BEGIN line to its END line."

// readTrustBundle quotes nothing of the value in a finding, because a private key may have been pasted with it.
func (r reader) readTrustBundle(v yamldoc.Value) {
	text, ok := v.Verbatim()
	if !ok {
		return
	}
	if strings.Contains(text, "PRIVATE KEY") {
		v.Errorf("Remove the key, and keep only the certificates.", "the bundle contains a private key, which must not leave your computer")
		return
	}
	begun := strings.Count(text, "-----BEGIN ")
	if begun == 0 {
		cause := "the bundle contains no PEM certificate"
		if placeholder.In(text) {
			cause += ": " + placeholder.Message(strings.TrimSpace(text))
		}
		v.Errorf(pasteBundle, "%s", cause)
		return
	}

	// This finds a certificate even if YAML has folded its lines into one.
	blocks := regexp.MustCompile(`-----BEGIN [A-Z0-9 ]+-----([^-]*)-----END [A-Z0-9 ]+-----`).FindAllStringSubmatch(text, -1)
	if len(blocks) != begun {
		v.Errorf(pasteBundle, "a certificate in the bundle is cut off or damaged")
		return
	}
	var clean []byte
	for i, block := range blocks {
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[1]), ""))
		if err == nil {
			_, err = x509.ParseCertificate(der)
		}
		if err != nil {
			v.Errorf(pasteBundle, "PEM block %d of %d is not a valid certificate", i+1, len(blocks))
			return
		}
		clean = append(clean, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	if !installerReadsAll(text, len(blocks)) {
		v.Warnf(warning.RepairedInput, pasteBundle, "the certificates are rewritten as plain PEM, because the installer would not read them as they are laid out")
		r.fields["additionalTrustBundle"] = string(clean)
	}
}

// installerReadsAll reports whether a strict PEM reader finds that many blocks, with nothing after the last.
func installerReadsAll(bundle string, blocks int) bool {
	rest := []byte(bundle)
	for range blocks {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			return false
		}
	}
	return len(rest) == 0
}
