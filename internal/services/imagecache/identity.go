package imagecache

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// Identity contains the cache's certificate, the CA certificate and the cache's private key, in that order, in PEM
// format.
type Identity []byte

// NewIdentity creates a CA that is constrained to one IP address and no DNS names, issues the cache's certificate
// with it, and discards the CA's key.
func NewIdentity(address netip.Addr) (Identity, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return nil, err
	}
	from := time.Now().AddDate(0, 0, -1)
	until := time.Now().AddDate(10, 0, 0)
	// X.509 allows any name of a type that has no constraint, so constrain each type to a domain that cannot
	// exist.
	nothing := []string{"invalid"}
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "upikit image cache CA for " + address.String()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		PermittedIPRanges:   []*net.IPNet{{IP: address.AsSlice(), Mask: net.CIDRMask(address.BitLen(), address.BitLen())}},
		PermittedDNSDomains: nothing, PermittedEmailAddresses: nothing, PermittedURIDomains: nothing, PermittedDNSDomainsCritical: true,
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	if err == nil {
		ca, err = x509.ParseCertificate(caDER)
	}
	if err != nil {
		return nil, err
	}
	leafDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "upikit image cache"}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{address.AsSlice()},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(encode("CERTIFICATE", leafDER), encode("CERTIFICATE", caDER), encode("PRIVATE KEY", keyDER)), errors.Join(err, keyErr)
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// Certificate returns the server's TLS certificate.
func (i Identity) Certificate() (tls.Certificate, error) { return tls.X509KeyPair(i, i) }

// CA returns the CA certificate that the nodes must trust. It returns "" if the identity is invalid or is for
// another address.
func (i Identity) CA(address netip.Addr) string {
	pair, err := i.Certificate()
	if err != nil || len(pair.Certificate) != 2 || pair.Leaf.VerifyHostname(address.String()) != nil {
		return ""
	}
	return string(encode("CERTIFICATE", pair.Certificate[1]))
}
