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
	errDigest   = errors.New("the content does not match its digest")
	errUnstored = errors.New("it cannot be stored")

	digestForm     = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	signatureForm  = regexp.MustCompile(`^sha256-[0-9a-f]{64}\.sig$`)
	repositoryForm = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)+$`)
)

// object is a blob or a manifest by its digest, or a signature's manifest by its tag.
type object struct {
	repository string
	kind       registry.Kind
	reference  string
}

func parseImage(image string) (object, error) {
	parsed := registry.ParseImage(image)
	if !repositoryForm.MatchString(parsed.Repository) || !digestForm.MatchString(parsed.Digest) {
		return object{}, fmt.Errorf("%.200q is not an image named by its digest, and mirrors serve no other", image)
	}
	return object{parsed.Repository, manifests, parsed.Digest}, nil
}

func (o object) String() string { return o.repository + "@" + o.reference }

// name is the object's file. The repositories of one namespace share layers, but a cluster
// cannot get another namespace's content, which may need a pull secret, by knowing its digest.
func (o object) name() string {
	namespace := sha256.Sum256([]byte(path.Dir(o.repository)))
	return fmt.Sprintf("%s-%x-%s", o.kind, namespace[:8], strings.TrimPrefix(o.reference, "sha256:"))
}

func (o object) signature() object {
	return object{o.repository, manifests, strings.Replace(o.reference, ":", "-", 1) + ".sig"}
}

// Path is where the cache serves a repository, beneath its own address.
func Path(repository string) string { return strings.ToLower(strings.ReplaceAll(repository, ":", "-")) }

type sum struct{ hash.Hash }

func newSum() sum { return sum{sha256.New()} }

func (s sum) matches(o object) bool { return o.reference == "sha256:"+hex.EncodeToString(s.Sum(nil)) }
