package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

type ignitionConfig struct {
	Ignition struct {
		Version string `json:"version"`
		Config  struct {
			Merge []ignitionSource `json:"merge,omitempty"`
		} `json:"config"`
	} `json:"ignition"`
	Storage struct {
		Files []ignitionFile `json:"files"`
	} `json:"storage"`
}

type ignitionSource struct {
	Source      string `json:"source"`
	Compression string `json:"compression,omitempty"`
}

type ignitionFile struct {
	Path      string         `json:"path"`
	Mode      int            `json:"mode"`
	Overwrite bool           `json:"overwrite"`
	Contents  ignitionSource `json:"contents"`
}

func inline(data []byte) ignitionSource {
	return ignitionSource{Source: "data:;base64," + base64.StdEncoding.EncodeToString(data)}
}

// renderPool returns a role's Ignition config, which contains the files that its kubelet needs and its
// MachineConfigs.
func renderPool(c *cluster, pool role) ([]byte, error) {
	var config ignitionConfig
	config.Ignition.Version = "3.2.0"
	add := func(path string, data []byte) {
		config.Storage.Files = append(config.Storage.Files, ignitionFile{path, 0o600, true, inline(data)})
	}
	settings, err := json.Marshal(settingsFor(c, pool))
	if err != nil {
		return nil, err
	}
	add(nodeSettingsPath, settings)
	copies := poolFiles(c, pool)
	for _, path := range slices.Sorted(maps.Keys(copies)) {
		data, err := os.ReadFile(copies[path])
		if err != nil {
			return nil, err
		}
		add(path, data)
	}
	config.Ignition.Config.Merge, err = machineConfigs(c, pool)
	if err != nil {
		return nil, err
	}
	return json.Marshal(config)
}

// poolFiles maps paths on the node to their sources. Masters also get the files that the real operators would install
// later.
func poolFiles(c *cluster, pool role) map[string]string {
	files := map[string]string{
		bootstrapKubeconfig:              c.path("auth/kubeconfig-kubelet"),
		"/etc/kubernetes/kubelet-ca.crt": c.tls("kube-apiserver-complete-client-ca-bundle.crt"),
		tokenKeyPath:                     c.tls("ingress.key"),
	}
	if pool != master {
		return files
	}
	for _, pattern := range []string{
		releaseScript, "manifests/*", "openshift/*", "auth/*", "tls/ingress*", "tls/machine-config-server.*", "tls/service-account.*",
		"tls/kube-apiserver-*-server.*", "tls/kube-apiserver-complete-client-ca-bundle.crt",
		"tls/kube-apiserver-to-kubelet-client.*", "tls/kubelet-signer.*",
	} {
		sources, _ := filepath.Glob(c.path(pattern))
		for _, source := range sources {
			files[masterAssets+source[len(c.dir):]] = source
		}
	}
	return files
}

// machineConfigs returns a pool's MachineConfigs sorted by name, as the real operator sorts them. Ignition merges
// them.
func machineConfigs(c *cluster, pool role) ([]ignitionSource, error) {
	var sources []ignitionSource
	byName := func(a, b manifest) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) }
	for _, m := range slices.SortedFunc(slices.Values(c.manifests), byName) {
		if m.Kind != "MachineConfig" || m.Metadata.Labels["machineconfiguration.openshift.io/role"] != string(pool) {
			continue
		}
		var spec struct{ Config json.RawMessage }
		if err := json.Unmarshal(m.Spec, &spec); err != nil {
			return nil, fmt.Errorf("MachineConfig %s: %w", m.Metadata.Name, err)
		}
		if config := string(spec.Config); config != "" && config != "null" && config != "{}" {
			sources = append(sources, inline(spec.Config))
		}
	}
	return sources, nil
}
