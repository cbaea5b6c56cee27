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

// oldLinkSuffix ends the name of a link beside a Dir. A unit that an earlier upikit wrote reaches the
// image cache's store through that link, so it stays for as long as the cache is on.
const oldLinkSuffix = "-images"

// Cache is the part of the image cache's config that anyone may see.
type Cache struct {
	// Dir is the cache directory, and Limit the most that its images may take, in bytes.
	Dir   string `json:"dir"`
	Limit int64  `json:"limit"`
	// Release is the release image.
	Release      string   `json:"release"`
	Repositories []string `json:"repositories"`
}

// CacheSecrets is the rest. It is no part of Config, which the process reports. Its format goes with the config's.
type CacheSecrets struct {
	Identity []byte                `json:"identity"`
	Pulling  installconfig.Pulling `json:"pulling"`
}

// WriteCache stores the secrets, which a running process takes up on Reload.
func (d Dir) WriteCache(secrets CacheSecrets) error {
	data, err := json.Marshal(secrets)
	if err != nil {
		return err
	}
	return d.share(cacheSecretsName, data)
}

// HoldsCache says whether these secrets are the stored ones.
func (d Dir) HoldsCache(secrets CacheSecrets) bool {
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
	// A parser's error could quote a secret.
	if err == nil && json.Unmarshal(data, &secrets) != nil {
		err = errors.New(cacheSecretsName + " is damaged")
	}
	return secrets, err
}
