package control

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"

	"github.com/upikit/upikit/installconfig"
)

const cacheSecretsName = "cache-secrets.json"

// oldLinkSuffix is the suffix of a symlink next to a Dir. Units written by older versions of upikit reach the
// image cache's store through that link, so it is kept for as long as the cache is enabled.
const oldLinkSuffix = "-images"

// Cache is the part of the image cache's config that is not secret.
type Cache struct {
	// Dir is the cache directory, and Limit is the maximum size of its images in bytes.
	Dir   string `json:"dir"`
	Limit int64  `json:"limit"`
	// Release is the release image.
	Release      string   `json:"release"`
	Repositories []string `json:"repositories"`
}

// CacheSecrets is the secret part of the image cache's config. It is separate from Config, because the process
// reports its Config to clients. The config's version number also covers this format.
type CacheSecrets struct {
	Identity []byte                `json:"identity"`
	Pulling  installconfig.Pulling `json:"pulling"`
}

// WriteCache stores the secrets. A running process reads them on Reload.
func (d Dir) WriteCache(secrets CacheSecrets) error {
	data, err := json.Marshal(secrets)
	if err != nil {
		return err
	}
	return d.writeShared(cacheSecretsName, data)
}

// HasCacheSecrets reports whether the stored secrets are equal to the given ones.
func (d Dir) HasCacheSecrets(secrets CacheSecrets) bool {
	stored, err := decodeSecrets(os.ReadFile(d.path(sharedName, cacheSecretsName)))
	return err == nil && reflect.DeepEqual(stored, secrets)
}

// RemoveCache undoes WriteCache.
func (d Dir) RemoveCache() error {
	for _, path := range []string{d.path(sharedName, cacheSecretsName), d.path() + oldLinkSuffix} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CacheSecrets reads the stored secrets.
func (e *Endpoint) CacheSecrets() (CacheSecrets, error) {
	return decodeSecrets(e.shared.ReadFile(cacheSecretsName))
}

func decodeSecrets(data []byte, err error) (secrets CacheSecrets, _ error) {
	// Do not return the parser's error, which could quote a secret.
	if err == nil && json.Unmarshal(data, &secrets) != nil {
		err = errors.New(cacheSecretsName + " is corrupt")
	}
	return secrets, err
}
