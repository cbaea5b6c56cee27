package registry

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
)

// loginFor chooses the pull secret's entry for a repository, as containers/image does on a node. It tries the most
// specific key first, and then other spellings of the registry's host.
func loginFor(pullSecret, repository string) authn.Authenticator {
	var secret struct {
		Auths map[string]struct{ Auth string }
	}
	_ = json.Unmarshal([]byte(pullSecret), &secret) // installconfig has checked it.

	var keys []string
	for scope := repository; scope != "." && scope != "/"; scope = path.Dir(scope) {
		keys = append(keys, scope)
	}
	host, _, _ := strings.Cut(repository, "/")
	for _, key := range slices.Sorted(maps.Keys(secret.Auths)) {
		if canonicalKey(key) == canonicalKey(host) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		decoded, _ := base64.StdEncoding.DecodeString(secret.Auths[key].Auth)
		user, password, found := strings.Cut(strings.TrimSpace(string(decoded)), ":")
		if found {
			return &authn.Basic{Username: user, Password: password}
		}
	}
	return authn.Anonymous
}

// canonicalKey reduces a URL, as `docker login` writes it, to its host. It maps all names of Docker Hub to docker.io.
func canonicalKey(key string) string {
	if _, address, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(address, "/")
	}
	if key == "index.docker.io" || key == "registry-1.docker.io" {
		return "docker.io"
	}
	return key
}
