package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// bootstrapAssets is where the installer's bootstrap.ign puts the cluster's keys and manifests.
	bootstrapAssets = "/opt/openshift"
	// masterAssets is a master's copy of them.
	masterAssets = "/etc/kubernetes/static-pod-resources"

	adminKubeconfig    = "auth/kubeconfig"
	loopbackKubeconfig = "auth/kubeconfig-loopback"
	// releaseScript is the installer's script that names the release image. The masters get a copy.
	releaseScript = "release-image-download.sh"
)

// cluster is the cluster's configuration, read from the installer's files.
type cluster struct {
	dir                string
	manifests          []manifest
	domain, version    string
	releaseImage       string
	serviceNetwork     string
	masters            int
	mastersSchedulable bool
	inPlace            bool
	capabilities       capabilities
	// bootstrapAddress is set only on the bootstrap node.
	bootstrapAddress string
}

// manifest is one document: the fields that identify it, and all of it as JSON.
type manifest struct {
	APIVersion, Kind string
	Metadata         metadata
	Spec             json.RawMessage
	whole            []byte
}

type installConfig struct {
	BaseDomain       string
	Metadata         metadata
	ControlPlane     struct{ Replicas int }
	Networking       struct{ ServiceNetwork []string }
	BootstrapInPlace *struct{}
}

func loadCluster(dir string) (*cluster, error) {
	c := &cluster{dir: dir}
	for _, sub := range []string{"manifests", "openshift"} {
		paths, _ := filepath.Glob(c.path(sub + "/*"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			manifests, err := parseManifests(data)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			c.manifests = append(c.manifests, manifests...)
		}
	}
	var config installConfig
	if err := yaml.Unmarshal([]byte(c.configMap("cluster-config-v1")["install-config"]), &config); err != nil {
		return nil, fmt.Errorf("the install-config in cluster-config-v1: %w", err)
	}
	if config.ControlPlane.Replicas == 0 || len(config.Networking.ServiceNetwork) == 0 {
		return nil, errors.New("the manifest cluster-config-v1 is missing, or its install-config has no controlPlane.replicas or networking.serviceNetwork")
	}
	c.domain = config.Metadata.Name + "." + strings.TrimSuffix(config.BaseDomain, ".")
	c.masters = config.ControlPlane.Replicas
	c.serviceNetwork = config.Networking.ServiceNetwork[0]
	c.version = cmp.Or(c.configMap("openshift-install-manifests")["version"], "0.0.1-snapshot")
	script, err := os.ReadFile(c.path(releaseScript))
	if err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(string(script), "\nRELEASE_IMAGE=")
	image, _, _ := strings.Cut(rest, "\n")
	c.releaseImage = strings.Trim(image, `"`)
	var scheduler struct{ MastersSchedulable bool }
	if err := json.Unmarshal(c.find("Scheduler", "cluster").Spec, &scheduler); err != nil {
		return nil, fmt.Errorf("the Scheduler manifest: %w", err)
	}
	c.mastersSchedulable = scheduler.MastersSchedulable
	c.inPlace = config.BootstrapInPlace != nil && c.masters == 1
	var clusterVersion struct{ Capabilities capabilitySpec }
	if err := json.Unmarshal(c.find("ClusterVersion", "version").Spec, &clusterVersion); err != nil {
		return nil, fmt.Errorf("the ClusterVersion manifest: %w", err)
	}
	c.capabilities = clusterVersion.Capabilities.resolve()
	return c, nil
}

func parseManifests(data []byte) ([]manifest, error) {
	var manifests []manifest
	for _, document := range regexp.MustCompile(`(?m)^---[ \t\r]*$`).Split(string(data), -1) {
		whole, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			return nil, err
		}
		m := manifest{whole: whole}
		if err := json.Unmarshal(whole, &m); err != nil {
			return nil, err
		}
		if m.Kind != "" {
			manifests = append(manifests, m)
		}
	}
	return manifests, nil
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) tls(name string) string { return c.path("tls/" + name) }

// routerCount returns the number of routers, which is one if there is a single master.
func (c *cluster) routerCount() int { return min(c.masters, 2) }

// topology returns the control plane's topology, as the installer names it.
func (c *cluster) topology() string {
	if c.masters == 1 {
		return singleReplica
	}
	return "HighlyAvailable"
}

func (c *cluster) find(kind, name string) manifest {
	for _, m := range c.manifests {
		if m.Kind == kind && m.Metadata.Name == name {
			return m
		}
	}
	return manifest{}
}

// configMap returns the data of a ConfigMap manifest, or nil if there is none with that name.
func (c *cluster) configMap(name string) map[string]string {
	var o object
	_ = json.Unmarshal(c.find("ConfigMap", name).whole, &o)
	return o.Data
}
