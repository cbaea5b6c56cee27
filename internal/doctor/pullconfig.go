package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/installconfig"
)

// pullConfig is what an install-config says about pulling images.
type pullConfig struct {
	Proxy struct {
		HTTPS   string `yaml:"httpsProxy"`
		NoProxy string `yaml:"noProxy"`
	} `yaml:"proxy"`
	Trust          string   `yaml:"additionalTrustBundle"`
	DigestSources  []mirror `yaml:"imageDigestSources"`
	ContentSources []mirror `yaml:"imageContentSources"`

	secret struct {
		Auths map[string]struct {
			Auth string `json:"auth"`
		} `json:"auths"`
	}
}

type mirror struct {
	Source  string   `yaml:"source"`
	Mirrors []string `yaml:"mirrors"`
}

func readPullConfig(install *installconfig.Config) (pullConfig, error) {
	var config pullConfig
	data, err := install.ForInstaller(installconfig.Overrides{})
	if err != nil {
		return config, err
	}
	// A parser's error could quote a secret.
	if yaml.Unmarshal(data, &config) != nil || json.Unmarshal([]byte(install.PullSecret()), &config.secret) != nil {
		return config, errors.New("the install-config's mirrors cannot be read")
	}
	return config, nil
}

// places lists where a node would look for an image, in order. Mirrors serve only images named by digest.
func (c pullConfig) places(image string) []string {
	var nearest mirror
	for _, m := range slices.Concat(c.DigestSources, c.ContentSources) {
		covers := strings.HasPrefix(image, m.Source+"/") || strings.HasPrefix(image, m.Source+"@")
		switch {
		case !covers || !strings.Contains(image, "@"):
		case len(m.Source) > len(nearest.Source):
			nearest = m
		case m.Source == nearest.Source:
			nearest.Mirrors = slices.Concat(nearest.Mirrors, m.Mirrors)
		}
	}
	var places []string
	for _, to := range nearest.Mirrors {
		places = append(places, to+strings.TrimPrefix(image, nearest.Source))
	}
	return append(places, image)
}

// auth is the pull secret's most specific login for an image.
func (c pullConfig) auth(image string) string {
	host, _, _ := strings.Cut(image, "/")
	_, repository, _ := splitImage(image)
	for scope := path.Join(host, repository); scope != "." && scope != "/"; scope = path.Dir(scope) {
		for _, key := range []string{scope, "https://" + scope} {
			if entry, found := c.secret.Auths[key]; found {
				return entry.Auth
			}
		}
	}
	return ""
}

func (c pullConfig) client(proxy *httpproxy.Config) *http.Client {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(c.Trust))
	choose := proxy.ProxyFunc()
	return &http.Client{
		Transport: &http.Transport{
			Proxy:           func(r *http.Request) (*url.URL, error) { return choose(r.URL) },
			TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if next.URL.Scheme != "https" || len(earlier) > 5 {
				return errors.New("the registry redirects away from https, or without end")
			}
			return nil
		},
	}
}
