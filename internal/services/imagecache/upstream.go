package imagecache

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/registry"
)

const (
	stallTimeout = 30 * time.Second
	// signatureTimeout is how long a node waits while the cache requests a signature from upstream.
	signatureTimeout = 10 * time.Second
)

// upstream is where the cache gets its content: the install-config's mirrors, and then the source.
type upstream struct {
	pulling installconfig.Pulling
	client  *registry.Client
}

func newUpstream(pulling installconfig.Pulling) *upstream {
	return &upstream{pulling: pulling, client: registry.New(pulling)}
}

// request tries each mirror and then the source. It returns registry.ErrNotFound only if all of them do.
func (u *upstream) request(ctx context.Context, method string, o object, offset int64) (*http.Response, error) {
	failure := registry.ErrNotFound
	for _, place := range u.pulling.Places(o.repository) {
		response, err := u.client.Do(ctx, registry.Request{Method: method, Repository: place, Kind: o.kind, Reference: o.reference, Offset: offset})
		if err == nil {
			return response, nil
		}
		if errors.Is(err, registry.ErrPastEnd) {
			err = errDigest // The partial file is larger than the object.
		}
		if !errors.Is(err, registry.ErrNotFound) {
			failure = fmt.Errorf("%s: %w", place, err)
		}
	}
	return nil, failure
}
