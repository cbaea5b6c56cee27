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
	pathForm = regexp.MustCompile(`^/v2/(.+)/(blobs|manifests)/([^/]+)$`)
	errSick  = errors.New("blobs are failing")
)

// ServeHTTP answers the pulling half of the registry protocol.
func (c *Cache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, "UNSUPPORTED", "the image cache is read-only")
		return
	}
	if r.URL.Path == "/v2/" {
		return
	}
	parts, repositories := pathForm.FindStringSubmatch(r.URL.Path), c.current.Load().Repositories
	i := slices.IndexFunc(repositories, func(repository string) bool { return parts != nil && Path(repository) == parts[1] })
	if i < 0 {
		refuse(w, http.StatusNotFound, "NAME_UNKNOWN", "the image cache has only the release's repositories")
		return
	}
	o := object{repositories[i], registry.Kind(parts[2]), parts[3]}
	err, unknown := registry.ErrNotFound, "MANIFEST_UNKNOWN"
	switch byDigest := digestForm.MatchString(o.reference); {
	case o.kind == blobs:
		if unknown = "BLOB_UNKNOWN"; byDigest {
			err = c.serveBlob(w, r, o)
		}
	case byDigest:
		err = c.serveManifest(w, r, o)
	case signatureForm.MatchString(o.reference):
		err = c.serveSignature(w, r, o)
	}
	if errors.Is(err, registry.ErrNotFound) {
		refuse(w, http.StatusNotFound, unknown, strings.ToLower(strings.ReplaceAll(unknown, "_", " ")))
	} else if err != nil {
		refuse(w, http.StatusServiceUnavailable, "UNAVAILABLE", "the image cache cannot get it from upstream; its log says why")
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
	// ServeContent would read several ranges in a goroutine that outlives it.
	if _, arriving := content.(*reader); arriving && strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (c *Cache) serveManifest(w http.ResponseWriter, r *http.Request, o object) error {
	if c.sick() && !c.store.parts(o, map[string]bool{}) {
		return errSick
	}
	m, err := c.manifest(r.Context(), o)
	if err == nil {
		m.serve(w, r)
	}
	return err
}

// serveSignature calls any failure "not found": a client takes another answer for a failed pull, even where it needs no signature.
func (c *Cache) serveSignature(w http.ResponseWriter, r *http.Request, o object) error {
	var m manifest
	raw, err := c.store.load(o.name())
	if err == nil {
		m, err = parseManifest(raw)
	} else {
		ctx, cancel := context.WithTimeout(r.Context(), signatureLimit)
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

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Del("Docker-Content-Digest")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"errors":[{"code":%q,"message":%q}]}`+"\n", code, message)
}
