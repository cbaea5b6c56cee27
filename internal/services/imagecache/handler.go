package imagecache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/assets/registry"
)

var (
	pathPattern  = regexp.MustCompile(`^/v2/(.+)/(blobs|manifests)/([^/]+)$`)
	errUnhealthy = errors.New("blob downloads are failing")
)

// ServeHTTP implements the pull operations of the registry API.
func (c *Cache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		writeError(w, http.StatusMethodNotAllowed, "UNSUPPORTED", "the image cache is read-only")
		return
	}
	if r.URL.Path == "/v2/" {
		return
	}
	parts := pathPattern.FindStringSubmatch(r.URL.Path)
	repositories := c.current.Load().Repositories
	i := slices.IndexFunc(repositories, func(repository string) bool { return parts != nil && Path(repository) == parts[1] })
	if i < 0 {
		writeError(w, http.StatusNotFound, "NAME_UNKNOWN", "the image cache serves only the release's repositories")
		return
	}
	o := object{repositories[i], registry.Kind(parts[2]), parts[3]}
	err := registry.ErrNotFound
	notFoundCode := "MANIFEST_UNKNOWN"
	switch byDigest := digestPattern.MatchString(o.reference); {
	case o.kind == blobs:
		notFoundCode = "BLOB_UNKNOWN"
		if byDigest {
			err = c.serveBlob(w, r, o)
		}
	case byDigest:
		err = c.serveManifest(w, r, o)
	case signaturePattern.MatchString(o.reference):
		err = c.serveSignature(w, r, o)
	}
	if errors.Is(err, registry.ErrNotFound) {
		writeError(w, http.StatusNotFound, notFoundCode, strings.ToLower(strings.ReplaceAll(notFoundCode, "_", " ")))
	} else if err != nil {
		writeError(w, http.StatusServiceUnavailable, "UNAVAILABLE", "the image cache cannot fetch this content from the upstream registry; see the services' log")
	}
}

func (c *Cache) serveBlob(w http.ResponseWriter, r *http.Request, o object) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Docker-Content-Digest", o.reference)
	if r.Method == http.MethodHead && !c.store.has(o.name()) {
		size, err := c.upstream().size(r.Context(), o)
		if err == nil {
			w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		}
		return err
	}
	c.recheck(r, o)
	content, err := c.open(r.Context(), o)
	if err != nil {
		return err
	}
	defer content.Close()
	// Ignore multi-range requests: ServeContent would read them in a goroutine that outlives the call.
	if _, arriving := content.(*reader); arriving && strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (c *Cache) serveManifest(w http.ResponseWriter, r *http.Request, o object) error {
	if c.unhealthy() && !c.store.collectImageFiles(o, map[string]bool{}) {
		return errUnhealthy
	}
	m, err := c.manifest(r.Context(), o)
	if err == nil {
		m.serve(w, r)
	}
	return err
}

// serveSignature serves a signature's manifest. It reports any failure as "not found", because a client fails the
// pull on any other error, even if it does not require a signature.
func (c *Cache) serveSignature(w http.ResponseWriter, r *http.Request, o object) error {
	var m manifest
	raw, err := c.store.load(o.name())
	if err == nil {
		m, err = parseManifest(raw)
	} else {
		ctx, cancel := context.WithTimeout(r.Context(), signatureTimeout)
		defer cancel()
		m, err = c.fetchSignature(ctx, o)
	}
	if err != nil {
		return registry.ErrNotFound
	}
	m.serve(w, r)
	return nil
}

func (m manifest) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", m.MediaType)
	w.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256(m.raw)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(m.raw))
}

func writeError(w http.ResponseWriter, status int, code, message string) {
	w.Header().Del("Docker-Content-Digest")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"errors":[{"code":%q,"message":%q}]}`+"\n", code, message)
}
