package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upikit/upikit/internal/kube"
)

// APIName is the only name in the server's certificate. It does not resolve in DNS.
const APIName = "api.okd.test"

type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	pem         []byte
}

// issue signs a certificate. If the authority has no key yet, the certificate is self-signed and becomes its CA
// certificate.
func (a *authority) issue(t testing.TB, template x509.Certificate) (certPEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	if a.key == nil {
		a.certificate = &template
		a.key = key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, a.certificate, key.Public(), a.key)
	must(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
}

func (s *Server) writePKI(t testing.TB) {
	t.Helper()
	s.ca.pem, _ = s.ca.issue(t, x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	cert, key := s.ca.issue(t, x509.Certificate{DNSNames: []string{APIName}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	for name, data := range map[string][]byte{"ca.crt": s.ca.pem, "api.crt": cert, "api.key": key} {
		must(t, os.WriteFile(s.path(name), data, 0o600))
	}
}

func (s *Server) credentials(t testing.TB, user string, groups []string) (certPEM, keyPEM []byte) {
	t.Helper()
	return s.ca.issue(t, x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: groups}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
}

// transport returns a transport that authenticates with a client certificate, unless user is empty.
func (s *Server) transport(t testing.TB, user string, groups ...string) *http.Transport {
	t.Helper()
	config := &tls.Config{ServerName: APIName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(s.ca.pem)
	if user != "" {
		pair, err := tls.X509KeyPair(s.credentials(t, user, groups))
		must(t, err)
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}
}

// Kubeconfig returns a kubeconfig like the installer's. Its server is APIName with the port of address.
func (s *Server) Kubeconfig(t testing.TB, address string) []byte {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	must(t, err)
	cert, key := s.credentials(t, "system:admin", []string{"system:masters"})
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"okd": {Server: fmt.Sprintf("https://%s:%s", APIName, port), CertificateAuthorityData: s.ca.pem}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {ClientCertificateData: cert, ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{"admin": {Cluster: "okd", AuthInfo: "admin"}},
		CurrentContext: "admin",
	})
	must(t, err)
	return data
}

// Connect returns an administrator's client for address: that of the server or of a Proxy.
func (s *Server) Connect(t testing.TB, address string) *kube.Client {
	t.Helper()
	client, err := kube.Connect(s.Kubeconfig(t, address), netip.MustParseAddrPort(address).Addr())
	must(t, err)
	return client
}
