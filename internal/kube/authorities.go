package kube

import (
	"crypto/x509"
	"encoding/pem"
)

// CACertificates returns only the CA certificates of a PEM bundle. A browser imports only the first certificate of a
// file, and the ingress bundle begins with the routers' own certificate. If the bundle has no CA, all of its
// certificates are returned.
func CACertificates(bundle []byte) []byte {
	var authorities, others []byte
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue
		}
		encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
		if certificate.IsCA {
			authorities = append(authorities, encoded...)
		} else {
			others = append(others, encoded...)
		}
	}
	if len(authorities) == 0 {
		return others
	}
	return authorities
}
