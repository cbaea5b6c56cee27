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

// Identity is the cache's certificate, then its CA's, then its key, in PEM.
type Identity []byte

// NewIdentity makes a CA that can vouch for one address and no name, has it do so, and forgets the CA's key.
func NewIdentity(address netip.Addr) (Identity, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return nil, err
	}
	from, until := time.Now().AddDate(0, 0, -1), time.Now().AddDate(10, 0, 0)
	// A kind of name that has no constraint is allowed, so each is held to a domain that cannot exist.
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

// Certificate is what the server presents.
func (i Identity) Certificate() (tls.Certificate, error) { return tls.X509KeyPair(i, i) }

// CA is what the nodes must trust. It is "" unless the identity is sound, and is that address's.
func (i Identity) CA(address netip.Addr) string {
	pair, err := i.Certificate()
	if err != nil || len(pair.Certificate) != 2 || pair.Leaf.VerifyHostname(address.String()) != nil {
		return ""
	}
	return string(encode("CERTIFICATE", pair.Certificate[1]))
}
