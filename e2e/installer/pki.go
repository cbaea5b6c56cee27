package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

// pair is a PEM private key with its certificate, or with its public key if it has no certificate.
type pair struct {
	Public, Key []byte
}

// issue generates the password and the key pairs that a step needs, unless the state already has them.
func (s *state) issue(ignition bool) error {
	specs := manifestCerts(s.Config)
	if ignition {
		specs = append(allCerts(s.Config), certSpec{name: "service-account"}, certSpec{name: "bootstrap-ssh"})
	}
	specs = slices.DeleteFunc(specs, func(spec certSpec) bool { return s.Pairs[spec.name].Key != nil })

	var group errgroup.Group
	group.Go(s.choosePassword)
	keys := make([]*rsa.PrivateKey, len(specs))
	for i := range keys {
		group.Go(func() (err error) {
			keys[i], err = rsa.GenerateKey(rand.Reader, 2048)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, spec := range specs {
		public, err := s.publicPart(spec, keys[i])
		if err != nil {
			return fmt.Errorf("failed to generate %s: %w", spec.name, err)
		}
		s.Pairs[spec.name] = pair{public, encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(keys[i]))}
	}
	return nil
}

func (s *state) choosePassword() (err error) {
	if s.Password != "" {
		return nil
	}
	text := rand.Text()
	s.Password = text[:5] + "-" + text[5:10] + "-" + text[10:15] + "-" + text[15:20]
	s.PasswordHash, err = bcrypt.GenerateFromPassword([]byte(s.Password), bcrypt.DefaultCost)
	return err
}

func (s *state) publicPart(spec certSpec, key *rsa.PrivateKey) ([]byte, error) {
	switch spec.name {
	case "service-account":
		der, err := x509.MarshalPKIXPublicKey(key.Public())
		return encodePEM("RSA PUBLIC KEY", der), err
	case "bootstrap-ssh":
		public, err := ssh.NewPublicKey(key.Public())
		if err != nil {
			return nil, err
		}
		return ssh.MarshalAuthorizedKey(public), nil
	default:
		return s.certify(spec, key)
	}
}

// certify creates a certificate for the key. It does not backdate the certificate, so a guest whose clock is behind
// rejects it.
func (s *state) certify(spec certSpec, key *rsa.PrivateKey) ([]byte, error) {
	now := time.Now()
	template := &x509.Certificate{
		Subject: spec.subject, NotBefore: now, NotAfter: now.Add(spec.life),
		DNSNames: spec.hosts, IPAddresses: spec.ips,
		KeyUsage: x509.KeyUsageKeyEncipherment | x509.KeyUsageDigitalSignature, ExtKeyUsage: spec.usage,
		BasicConstraintsValid: true, IsCA: spec.signer == "",
	}
	if spec.name == "machine-config-server" {
		template.KeyUsage = 0 // The real certificate has no key usage.
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if template.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	} else {
		var err error
		signer, err = tls.X509KeyPair(s.Pairs[spec.signer].Public, s.Pairs[spec.signer].Key)
		if err != nil {
			return nil, err
		}
		template.NotBefore = signer.Leaf.NotBefore
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	cert := encodePEM("CERTIFICATE", der)
	if spec.chained {
		cert = append(cert, s.Pairs[spec.signer].Public...)
	}
	return cert, err
}

func (s *state) bundle(name string) []byte {
	var certs []byte
	for _, ca := range bundles()[name] {
		certs = append(certs, s.Pairs[ca].Public...)
	}
	return certs
}

// tlsFiles returns the contents of /opt/openshift/tls.
func (s *state) tlsFiles() files {
	account := s.Pairs["service-account"]
	tree := files{"root-ca.crt": s.Pairs["root-ca"].Public, "service-account.pub": account.Public, "service-account.key": account.Key}
	for _, spec := range allCerts(s.Config) {
		if !spec.hidden {
			tree[spec.name+".crt"] = s.Pairs[spec.name].Public
			tree[spec.name+".key"] = s.Pairs[spec.name].Key
		}
	}
	for name := range bundles() {
		tree[name+"-ca-bundle.crt"] = s.bundle(name)
	}
	return tree
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
