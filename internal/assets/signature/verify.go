package signature

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

const (
	// maxSignatures is how many signatures of one image are read from a store. The cluster reads as many.
	maxSignatures = 9
	storeTimeout  = 10 * time.Second
)

// Cache keeps good signatures for a host that is offline later.
type Cache interface {
	// Signature returns the signature that was saved for a digest, or nil.
	Signature(digest string) []byte
	SaveSignature(ctx context.Context, digest string, signature []byte) error
}

// Verifier verifies release images.
type Verifier struct {
	Keys Keys
	// Stores lists http or https URLs, and absolute paths of directories.
	Stores []string
	// Cache may be nil.
	Cache Cache

	timeout time.Duration // zero for the default
}

// Verify looks for a good signature of an image, first in the cache and then in each store. It waits at most ten
// seconds for a store. If the context ends, the status is Unreachable.
func (v Verifier) Verify(ctx context.Context, image string) Result {
	digest := digestOf(image)
	if digest == "" {
		return Result{Status: Missing, Detail: "the release image has no digest, and only a digest can be signed"}
	}
	if v.Cache != nil {
		// The cache is not trusted: the keys may have changed since the signature was saved.
		if cached, _ := v.Keys.check(digest, v.Cache.Signature(digest)); cached.Status == Good {
			return cached
		}
	}
	best := Result{Status: Missing}
	var searched []string
	for _, location := range v.Stores {
		found := Result{Status: Unreachable}
		store, err := openStore(location)
		if err != nil {
			found.Detail = err.Error()
		} else {
			searched = append(searched, store.String())
			found = v.search(ctx, store, digest)
		}
		if found.outranks(best) {
			best = found
		}
		if best.Status == Good {
			break
		}
	}
	if best.Status == Missing {
		best.Detail = "there is no signature in " + cmp.Or(strings.Join(searched, " or "), "any store")
	}
	if best.Status == Good && v.Cache != nil {
		_ = v.Cache.SaveSignature(ctx, digest, best.Signature) // Without the copy, the next run reads the store again.
	}
	return best
}

// search checks the signatures in one store, until one is good or there are no more.
func (v Verifier) search(ctx context.Context, store store, digest string) Result {
	timeout := cmp.Or(v.timeout, storeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no response within %s", timeout))
	defer cancel()
	best := Result{Status: Missing}
	for number := 1; number <= maxSignatures && best.Status != Good; number++ {
		raw, err := store.read(ctx, fileName(digest, number))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return best
		case err != nil && best.Status == Missing:
			return Result{Status: Unreachable, Detail: fmt.Sprintf("cannot read the signature store %s: %v", store, err)}
		case err != nil:
			return best
		case len(raw) == 0:
			continue
		}
		found, _ := v.Keys.check(digest, raw)
		if found.Status == Bad {
			found.Detail += fmt.Sprintf(" (%s/%s)", strings.TrimSuffix(store.String(), "/"), fileName(digest, number))
		}
		if found.outranks(best) {
			best = found
		}
	}
	return best
}
