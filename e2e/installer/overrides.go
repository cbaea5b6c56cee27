package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const overridesFile = "manifests/cvo-overrides.yaml"

// override tells the cluster-version operator not to manage one object.
type override struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Unmanaged bool   `json:"unmanaged"`
}

// listOverrides returns an override for the first object of each manifest. This is the only place where the installer
// parses added files, so it is their only validation.
func listOverrides(manifests files) ([]override, error) {
	var overrides []override
	seen := map[override]string{}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		if name == overridesFile || isMachineManifest(name) {
			continue
		}
		var object *struct {
			APIVersion, Kind string
			Metadata         struct{ Name, Namespace string }
		}
		if err := yaml.Unmarshal(manifests[name], &object); err != nil {
			return nil, fmt.Errorf("could not unmarshal %q: %w", name, err)
		}
		if object == nil {
			continue
		}
		if object.Kind == "" {
			return nil, fmt.Errorf("could not unmarshal %q: Object 'Kind' is missing", name)
		}
		group, _ := path.Split(object.APIVersion)
		o := override{strings.TrimSuffix(group, "/"), object.Kind, object.Metadata.Namespace, object.Metadata.Name, true}
		if first, ok := seen[o]; ok {
			return nil, fmt.Errorf("multiple manifests for group %s kind %s namespace %s name %s: %s, %s", o.Group, o.Kind, o.Namespace, o.Name, first, name)
		}
		seen[o] = name
		overrides = append(overrides, o)
	}
	return overrides, nil
}

func isMachineManifest(name string) bool {
	machineConfig, _ := path.Match("openshift/99_openshift-machineconfig_*.yaml", name)
	userData, _ := path.Match("openshift/99_openshift-cluster-api_*-user-data-secret.yaml", name)
	return machineConfig || userData
}

// addOverrides rewrites the ClusterVersion and adds the patch that undoes it.
func addOverrides(manifests files) error {
	overrides, err := listOverrides(manifests)
	if err != nil {
		return err
	}
	var version struct {
		APIVersion string                     `json:"apiVersion"`
		Kind       string                     `json:"kind"`
		Metadata   json.RawMessage            `json:"metadata"`
		Spec       map[string]json.RawMessage `json:"spec"`
	}
	if err := yaml.Unmarshal(manifests[overridesFile], &version); err != nil {
		return fmt.Errorf("could not unmarshal %q: %w", overridesFile, err)
	}
	if version.Spec == nil {
		version.Spec = map[string]json.RawMessage{}
	}
	var own []override
	if listed := version.Spec["overrides"]; listed != nil {
		if err := json.Unmarshal(listed, &own); err != nil {
			return fmt.Errorf("could not unmarshal %q: %w", overridesFile, err)
		}
	}
	version.Spec["overrides"] = mustJSON(slices.Concat(overrides, own))
	manifests[overridesFile] = []byte(yamlText(version) + "\n")
	manifests["original_cvo_overrides.patch"] = fmt.Appendf(nil, `{"spec":{"overrides":%s}}`, mustJSON(own))
	return nil
}
