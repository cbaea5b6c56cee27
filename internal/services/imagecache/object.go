package imagecache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"path"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/assets/registry"
)

const (
	blobs     = registry.Blobs
	manifests = registry.Manifests
)

var (
	errDigest    = errors.New("the content does not match its digest")
	errNotStored = errors.New("cannot store the content in the cache")

	digestPattern     = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	signaturePattern  = regexp.MustCompile(`^sha256-[0-9a-f]{64}\.sig$`)
	repositoryPattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)+$`)
)

// object identifies a blob or a manifest by its digest, or a signature's manifest by its tag.
type object struct {
	repository string
	kind       registry.Kind
	reference  string
}

func parseImage(image string) (object, error) {
	parsed := registry.ParseImage(image)
	if !repositoryPattern.MatchString(parsed.Repository) || !digestPattern.MatchString(parsed.Digest) {
		return object{}, fmt.Errorf("%.200q is not an image reference with a digest; mirrors serve images only by digest", image)
	}
	return object{parsed.Repository, manifests, parsed.Digest}, nil
}

func (o object) String() string { return o.repository + "@" + o.reference }

// name returns the object's file name, which includes a hash of its registry namespace. Repositories in one
// namespace share layers. A cluster that knows a digest still cannot get content from another namespace, which may
// require a pull secret.
func (o object) name() string {
	namespace := sha256.Sum256([]byte(path.Dir(o.repository)))
	return fmt.Sprintf("%s-%x-%s", o.kind, namespace[:8], strings.TrimPrefix(o.reference, "sha256:"))
}

func (o object) signature() object {
	return object{o.repository, manifests, strings.Replace(o.reference, ":", "-", 1) + ".sig"}
}

// Path returns the path under which the cache serves a repository.
func Path(repository string) string { return strings.ToLower(strings.ReplaceAll(repository, ":", "-")) }

type sum struct{ hash.Hash }

func newSum() sum { return sum{sha256.New()} }

func (s sum) matches(o object) bool { return o.reference == "sha256:"+hex.EncodeToString(s.Sum(nil)) }
