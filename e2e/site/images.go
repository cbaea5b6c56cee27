package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/upikit/upikit/e2e/installer/stamp"
	"github.com/upikit/upikit/e2e/site/registry"
)

// These are the registry's files. The rig trusts the certificate, which is self-signed.
const (
	registryDir    = "registry"
	registryCert   = "registry.crt"
	registryKey    = "registry.key"
	imageList      = "images.txt"
	layerSize      = 2 << 20
	smallLayerSize = 16 << 10
)

// packImages writes the registry's images and certificate, and returns the reference of each release image by tag.
// Only the default release has large layers and a list of its images, because only it is used to measure pulls.
func (p packer) packImages() (map[string]string, error) {
	host, _, _ := strings.Cut(stamp.Repository, "/")
	images := map[string]string{}
	for _, tag := range stamp.Tags() {
		size := smallLayerSize
		if tag == stamp.Tag {
			size = layerSize
		}
		release, err := registry.Build(p.path(registryDir), host, tag, size)
		if err == nil && tag == stamp.Tag {
			err = p.write(imageList, []byte(strings.Join(release.Images, "\n")+"\n"))
		}
		if err != nil {
			return nil, err
		}
		images[tag] = release.Images[0]
	}
	return images, p.packCertificate(host)
}

func (p packer) packCertificate(host string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "the rig's registry"}, DNSNames: []string{host}, PermittedDNSDomains: []string{host},
		NotBefore: time.Now().AddDate(-10, 0, 0), NotAfter: time.Now().AddDate(10, 0, 0), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(certErr, keyErr,
		os.WriteFile(p.path(registryCert), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o644),
		os.WriteFile(p.path(registryKey), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func registryServer(dir string) *http.Server {
	return &http.Server{
		Handler: &registry.Server{Dir: filepath.Join(dir, registryDir)}, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(filepath.Join(dir, registryCert), filepath.Join(dir, registryKey))
			return &pair, err
		}},
	}
}
