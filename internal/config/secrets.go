package config

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"

	"github.com/vincent-petithory/dataurl"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/state"
)

// RecordedRedactor is Redactor for a command that has not loaded the install-config.
func RecordedRedactor(cluster *state.Cluster) *secrets.Redactor {
	return Redactor(cluster, RecordedInstall(cluster))
}

// RecordedInstall reads the install-config that the record names. It is nil if that cannot be done.
func RecordedInstall(cluster *state.Cluster) *installconfig.Config {
	path, _ := cluster.Readable(cluster.Record().Sources)
	if !isRegular(path) {
		return nil
	}
	install, _ := installconfig.Inspect(path)
	return install
}

// Redactor knows every secret of the cluster's that this user can read: those in the
// install-config, which may be nil, and those that the nodes were given.
func Redactor(cluster *state.Cluster, install *installconfig.Config) *secrets.Redactor {
	password, _ := cluster.AdminPassword()
	key, _ := os.ReadFile(cluster.SSHKey())
	known := append(cluster.Passwords(), string(password), string(key))
	if install != nil {
		known = append(known, install.Secrets()...)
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
