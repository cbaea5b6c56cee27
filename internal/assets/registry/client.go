// Package registry connects to image registries in the same way as a node: through the install-config's mirrors and
// proxy, and with its CAs and pull secret. The image cache and doctor both use it.
package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/ratelimit"
)

const (
	dialTimeout = 10 * time.Second
	idleTimeout = 30 * time.Second

	manifestTypes = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)

// Kind is a kind of content. Its value is the path element that a registry's URLs use for it.
type Kind string

// The kinds of content.
const (
	Blobs     Kind = "blobs"
	Manifests Kind = "manifests"
)

// Request asks one repository for a blob or a manifest.
type Request struct {
	// Method is GET or HEAD.
	Method string
	// Repository begins with the registry's host.
	Repository string
	Kind       Kind
	// Reference is a digest or a tag.
	Reference string
	// Offset is the first byte to return. A registry may ignore it.
	Offset int64
}

// Client sends requests to registries. It is safe for concurrent use.
type Client struct {
	pulling installconfig.Pulling
	// base is created on first use, because loading the system's CAs uses memory.
	base func() *http.Transport
	// sleep waits before a retry. Tests replace it.
	sleep func(context.Context, time.Duration) error

	mu sync.Mutex
	// sessions has a client for each repository that has been logged in to.
	sessions map[string]*http.Client
}

// New returns a client. It ignores the proxy variables of the host, as the nodes do.
func New(pulling installconfig.Pulling) *Client {
	return &Client{
		pulling:  pulling,
		base:     sync.OnceValue(func() *http.Transport { return newTransport(pulling) }),
		sleep:    ratelimit.Sleep,
		sessions: map[string]*http.Client{},
	}
}

func newTransport(pulling installconfig.Pulling) *http.Transport {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(pulling.TrustBundle))
	proxy := (&httpproxy.Config{HTTPSProxy: pulling.HTTPSProxy, NoProxy: pulling.NoProxy}).ProxyFunc()
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			// Every request passes through here, including redirects. Without this check, the library would try plain HTTP on a
			// private address.
			if r.URL.Scheme != "https" {
				return nil, errors.New("a registry must use https")
			}
			return proxy(r.URL)
		},
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     idleTimeout,
	}
}

// Close closes the idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.sessions) > 0 {
		c.base().CloseIdleConnections()
	}
}

// doOnce is one attempt of Do.
func (c *Client) doOnce(ctx context.Context, r Request) (*http.Response, error) {
	// name.NewRepository would send a name with an unusual host, and that host's login, to Docker Hub.
	host, rest, _ := strings.Cut(r.Repository, "/")
	server, err := name.NewRegistry(host, name.StrictValidation)
	if err != nil || rest == "" {
		return nil, errors.New("invalid repository name: expected REGISTRY/REPOSITORY")
	}
	repository := server.Repo(rest)
	session, err := c.session(ctx, r.Repository, repository)
	if err != nil {
		return nil, WithoutSecrets(err)
	}
	address := "https://" + path.Join(server.RegistryStr(), "v2", repository.RepositoryStr(), string(r.Kind), r.Reference)
	request, err := http.NewRequestWithContext(ctx, r.Method, address, nil)
	if err != nil {
		return nil, WithoutSecrets(err)
	}
	if r.Kind == Manifests {
		request.Header.Set("Accept", manifestTypes)
	}
	if r.Offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.Offset))
	}
	response, err := session.Do(request)
	if err != nil {
		return nil, WithoutSecrets(err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response, nil
}

// session returns a client that is logged in to a repository and renews its token automatically. configuredName is the
// repository's name as written in the install-config.
func (c *Client) session(ctx context.Context, configuredName string, repository name.Repository) (*http.Client, error) {
	c.mu.Lock()
	session := c.sessions[configuredName]
	c.mu.Unlock()
	if session != nil {
		return session, nil
	}
	login := loginFor(c.pulling.PullSecret, configuredName)
	scopes := []string{repository.Scope(transport.PullScope)}
	base := transport.NewUserAgent(rateLimitTransport{c.base()}, "upikit")
	loggedIn, err := transport.NewWithContext(ctx, repository.Registry, login, base, scopes)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[configuredName] = &http.Client{Transport: loggedIn}
	return c.sessions[configuredName], nil
}
