// Package registry reaches image registries as a node does: through the install-config's
// mirrors and proxy, and with its CAs and pull secret. The image cache and doctor share it.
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
)

const (
	dialLimit = 10 * time.Second
	idleLimit = 30 * time.Second

	manifestTypes = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)

// Kind is a kind of content. It is also the word for it in a registry's URLs.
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
	// Offset is the first byte that is wanted. A registry may ignore it.
	Offset int64
}

// Client is safe for concurrent use.
type Client struct {
	pulling installconfig.Pulling
	// base is made at first use, since the system's CAs take memory.
	base func() *http.Transport

	mu sync.Mutex
	// sessions has a client for each repository that has been logged in to.
	sessions map[string]*http.Client
}

// New returns a client. It ignores the proxy variables of the host, as the nodes do.
func New(pulling installconfig.Pulling) *Client {
	return &Client{
		pulling:  pulling,
		base:     sync.OnceValue(func() *http.Transport { return newTransport(pulling) }),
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
			// Every request passes here, redirects too. The library would try plain HTTP on a private address.
			if r.URL.Scheme != "https" {
				return nil, errors.New("a registry must use https")
			}
			return proxy(r.URL)
		},
		DialContext:         (&net.Dialer{Timeout: dialLimit}).DialContext,
		TLSHandshakeTimeout: dialLimit,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     idleLimit,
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

// Do sends a request to exactly the repository that it names, and logs in if the registry asks for that.
// Any status other than 200 or 206 is an error. The error is safe to show.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	// name.NewRepository would send a name with an unusual host, and that host's login, to Docker Hub.
	host, rest, _ := strings.Cut(r.Repository, "/")
	server, err := name.NewRegistry(host, name.StrictValidation)
	if err != nil || rest == "" {
		return nil, errors.New("it is not the name of a repository in a registry")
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

// session returns a client that has logged in to a repository, and that renews its token by itself.
// written is the repository's name as the install-config has it.
func (c *Client) session(ctx context.Context, written string, repository name.Repository) (*http.Client, error) {
	c.mu.Lock()
	session := c.sessions[written]
	c.mu.Unlock()
	if session != nil {
		return session, nil
	}
	login := loginFor(c.pulling.PullSecret, written)
	scopes := []string{repository.Scope(transport.PullScope)}
	loggedIn, err := transport.NewWithContext(ctx, repository.Registry, login, transport.NewUserAgent(c.base(), "upikit"), scopes)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[written] = &http.Client{Transport: loggedIn}
	return c.sessions[written], nil
}
