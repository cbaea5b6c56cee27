package addons

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	imageregistryv1 "github.com/openshift/api/imageregistry/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/warning"
)

const (
	// RegistryPath is the registry operator's config. A cluster without the ImageRegistry capability has none.
	RegistryPath = "/apis/imageregistry.operator.openshift.io/v1/configs/cluster"

	registryNamespace = "openshift-image-registry"
	registryClaim     = "upikit-registry"
	registryClaimPath = "/api/v1/namespaces/" + registryNamespace + "/persistentvolumeclaims/" + registryClaim
	registrySize      = "20Gi"
	// registrySpec has one replica and no rolling update, as the operator demands of a ReadWriteOnce claim.
	registrySpec = `{"managementState": "Managed", "replicas": 1, "rolloutStrategy": "Recreate", "storage": {"pvc": {"claim": "` + registryClaim + `"}}}`
)

// registryConfig is the registry operator's Config.
type registryConfig imageregistryv1.Config

// hasStorage reports whether any kind of storage is chosen. The storage's managementState chooses none.
func (c registryConfig) hasStorage() bool {
	storage := c.Spec.Storage
	storage.ManagementState = ""
	return storage != imageregistryv1.ImageRegistryConfigStorage{}
}

func (c registryConfig) onOwnClaim() bool {
	return c.Spec.Storage.PVC != nil && c.Spec.Storage.PVC.Claim == registryClaim
}

// registry gives the config, or nil where the registry is not upikit's to set up.
func (in Installer) registry(ctx context.Context, objects []Object) (*registryConfig, error) {
	if in.Wanted.NoRegistry || slices.ContainsFunc(objects, setsRegistryStorage) {
		return nil, nil
	}
	config, err := kube.Find[registryConfig](ctx, in.Client, RegistryPath)
	if config == nil || config.Spec.ManagementState == operatorv1.Unmanaged || (config.hasStorage() && !config.onOwnClaim()) {
		return nil, err
	}
	return config, nil
}

func setsRegistryStorage(object Object) bool {
	var config registryConfig
	return strings.HasPrefix(object.APIVersion, "imageregistry.operator.openshift.io/") && json.Unmarshal(object.JSON, &config) == nil && config.hasStorage()
}

func (in Installer) registryChanges(ctx context.Context, objects []Object) ([]Change, error) {
	config, err := in.registry(ctx, objects)
	if config == nil {
		return nil, err
	}
	if in.Wanted.NoStorage {
		if _, otherDefault, err := in.classes(ctx); !otherDefault {
			return nil, err
		}
	}
	changes, err := in.claimChanges(ctx)
	if !config.hasStorage() {
		changes = append(changes, Change{What: "turn the image registry on", rolls: "image-registry", do: func(ctx context.Context) error {
			return kube.MergeSpec(ctx, in.Client, RegistryPath, config.ObjectMeta, json.RawMessage(registrySpec))
		}})
	}
	return changes, err
}

// warnOfGaps tells of what lab.yaml asks for and Apply could not give.
func (in Installer) warnOfGaps(ctx context.Context, objects []Object) error {
	if nodes := in.exhausted(); len(nodes) > 0 {
		in.Warn(warning.StorageExhausted, fmt.Sprintf("all %d volume directories of %s have been given out", directories, strings.Join(nodes, ", ")), "Add a node, or rebuild the cluster.")
	}
	return kube.Insist(ctx, patience, in.Waiting, func() error {
		config, err := in.registry(ctx, objects)
		if config != nil && !config.hasStorage() {
			in.Warn(warning.RegistryOff, "the image registry stays off, since there is no default storage class", "Add one, or write `storage: true` or `registry: false` in lab.yaml.")
		}
		return err
	})
}
