package gather

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/vincent-petithory/dataurl"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/state"
)

// Redactor knows every secret of the cluster's that this user can read: those in the
// install-config as it is now, and those that the nodes were given. A running command
// adds the install-config that it loaded, which may be nil: a pipe cannot be read again.
func Redactor(cluster *state.Cluster, loaded ...*installconfig.Config) *secrets.Redactor {
	password, _ := cluster.AdminPassword()
	key, _ := os.ReadFile(cluster.SSHKey())
	known := append(cluster.Passwords(), string(password), string(key))
	path := cluster.Record().Sources.InstallConfig
	if _, err := readInput(path); err == nil {
		current, _ := installconfig.Inspect(path)
		loaded = append(slices.Clip(loaded), current)
	}
	for _, config := range loaded {
		if config != nil {
			known = append(known, config.Secrets()...)
		}
	}
	for _, name := range []string{"openshift-config-secret-pull-secret.yaml", "cluster-proxy-01-config.yaml"} {
		data, _ := os.ReadFile(filepath.Join(cluster.Current().Manifests(), "manifests", name))
		known = append(known, inManifest(data)...)
	}
	bootstrap, _ := os.ReadFile(cluster.Current().RoleConfig("bootstrap"))
	return secrets.New(append(known, inIgnition(bootstrap)...)...)
}

// inManifest finds the pull secret in a Secret, and the passwords in a Proxy.
func inManifest(data []byte) []string {
	var manifest struct {
		Data map[string][]byte
		Spec struct{ HTTPProxy, HTTPSProxy string }
	}
	_ = yaml.Unmarshal(data, &manifest) // Whatever could be read counts.
	secrets := secrets.PullSecret(string(manifest.Data[".dockerconfigjson"]))
	for _, proxy := range []string{manifest.Spec.HTTPProxy, manifest.Spec.HTTPSProxy} {
		if address, err := url.Parse(proxy); err == nil {
			password, _ := address.User.Password()
			secrets = append(secrets, password)
		}
	}
	return secrets
}

// inIgnition finds the pull secret in the bootstrap node's config.
func inIgnition(data []byte) []string {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	_ = json.Unmarshal(data, &config) // Whatever could be read counts.
	for _, file := range config.Storage.Files {
		if file.Path != "/root/.docker/config.json" {
			continue
		}
		if contents, err := dataurl.DecodeString(file.Contents.Source); err == nil {
			return secrets.PullSecret(string(contents.Data))
		}
	}
	return nil
}
