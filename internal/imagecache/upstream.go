package imagecache

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/installconfig"
)

const (
	dialLimit  = 10 * time.Second
	stallLimit = 30 * time.Second
)

// upstream reaches the registries as a node would: by the install-config's mirrors, proxy, CAs and pull secret.
type upstream struct {
	pulling installconfig.Pulling
	// base is made at first use, since the system's CAs take memory.
	base func() *http.Transport

	mu      sync.Mutex
	clients map[string]*http.Client
}

func newUpstream(pulling installconfig.Pulling) *upstream {
	return &upstream{pulling: pulling, clients: map[string]*http.Client{}, base: sync.OnceValue(func() *http.Transport {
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
			DialContext: (&net.Dialer{Timeout: dialLimit}).DialContext, TLSHandshakeTimeout: dialLimit,
			TLSClientConfig: &tls.Config{RootCAs: roots}, DisableCompression: true,
			MaxIdleConnsPerHost: 8, IdleConnTimeout: stallLimit,
		}
	})}
}

func (u *upstream) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.clients) > 0 {
		u.base().CloseIdleConnections()
	}
}

// ask tries each place in turn. The error is errNotFound only if every one says so.
func (u *upstream) ask(ctx context.Context, method string, o object, offset int64) (*http.Response, error) {
	failure := errNotFound
	for _, place := range u.pulling.Places(o.repository) {
		response, err := u.askAt(ctx, method, place, o, offset)
		if err == nil {
			return response, nil
		}
		if err = harmless(err); !errors.Is(err, errNotFound) {
			failure = fmt.Errorf("%s: %w", place, err)
		}
	}
	return nil, failure
}

func (u *upstream) askAt(ctx context.Context, method, place string, o object, offset int64) (*http.Response, error) {
	repository, err := name.NewRepository(place)
	if err != nil {
		return nil, err
	}
	client, err := u.client(ctx, place, repository)
	if err != nil {
		return nil, err
	}
	address := "https://" + path.Join(repository.RegistryStr(), "v2", repository.RepositoryStr(), string(o.kind), o.reference)
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if o.kind == manifests {
		request.Header.Set("Accept", acceptedManifests)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := client.Do(request)
	if err != nil || response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, err
	}
	response.Body.Close()
	return nil, statusError(response.StatusCode)
}

// client has logged in to a repository, and renews its token by itself.
func (u *upstream) client(ctx context.Context, place string, repository name.Repository) (*http.Client, error) {
	u.mu.Lock()
	client := u.clients[place]
	u.mu.Unlock()
	if client != nil {
		return client, nil
	}
	inner, err := transport.NewWithContext(ctx, repository.Registry, u.login(place), transport.NewUserAgent(u.base(), "upikit"), []string{repository.Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.clients[place] = &http.Client{Transport: inner}
	return u.clients[place], nil
}

// login is the pull secret's most specific entry for a repository.
func (u *upstream) login(place string) authn.Authenticator {
	var secret struct {
		Auths map[string]struct{ Auth string }
	}
	_ = json.Unmarshal([]byte(u.pulling.PullSecret), &secret) // installconfig has checked it
	for scope := place; scope != "." && scope != "/"; scope = path.Dir(scope) {
		for _, key := range []string{scope, "https://" + scope} {
			decoded, _ := base64.StdEncoding.DecodeString(secret.Auths[key].Auth)
			if user, password, found := strings.Cut(strings.TrimSpace(string(decoded)), ":"); found {
				return &authn.Basic{Username: user, Password: password}
			}
		}
	}
	return authn.Anonymous
}

// harmless drops from an error the URL, which may be signed, and whatever the registry wrote, which may echo a login.
func harmless(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return statusError(refusal.StatusCode)
	}
	for {
		withURL, ok := errors.AsType[*url.Error](err)
		if !ok {
			break
		}
		err = withURL.Err
	}
	if strings.Contains(err.Error(), "bearer response") {
		return errors.New("the registry's answer to the login holds no token")
	}
	return err
}

func statusError(status int) error {
	switch status {
	case http.StatusNotFound:
		return errNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return errors.New("the registry refuses the pull secret, or wants one")
	case http.StatusRequestedRangeNotSatisfiable:
		return errDigest // more was kept than there is
	}
	return fmt.Errorf("the registry answers with status %d", status)
}
