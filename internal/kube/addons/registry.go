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

	registryOperator  = "image-registry"
	registryNamespace = "openshift-image-registry"
	registryClaim     = "upikit-registry"
	registryClaimPath = "/api/v1/namespaces/" + registryNamespace + "/persistentvolumeclaims/" + registryClaim
	registrySize      = "20Gi"
	// registrySpec has one replica and no rolling update, which the operator requires for a ReadWriteOnce claim.
	registrySpec = `{"managementState": "Managed", "replicas": 1, "rolloutStrategy": "Recreate", "storage": {"pvc": {"claim": "` + registryClaim + `"}}}`
)

// registryConfig is the registry operator's Config.
type registryConfig imageregistryv1.Config

// hasStorage reports whether any type of storage is configured. The storage's managementState field does not
// count.
func (c registryConfig) hasStorage() bool {
	storage := c.Spec.Storage
	storage.ManagementState = ""
	return storage != imageregistryv1.ImageRegistryConfigStorage{}
}

func (c registryConfig) onOwnClaim() bool {
	return c.Spec.Storage.PVC != nil && c.Spec.Storage.PVC.Claim == registryClaim
}

// isUsersOwn reports whether the user has taken over the registry, or has given it other storage.
func (c registryConfig) isUsersOwn() bool {
	return c.Spec.ManagementState == operatorv1.Unmanaged || (c.hasStorage() && !c.onOwnClaim())
}

// registry returns the registry operator's config, or nil if upikit should not set up the registry.
func (in Installer) registry(ctx context.Context, objects []Object) (*registryConfig, error) {
	if in.Wanted.NoRegistry || slices.ContainsFunc(objects, setsRegistryStorage) {
		return nil, nil
	}
	config, err := kube.Find[registryConfig](ctx, in.Client, RegistryPath)
	if config == nil || config.isUsersOwn() {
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
		changes = append(changes, Change{
			What:     "enable the image registry",
			Done:     "enabled the image registry",
			Operator: registryOperator,
			Apply: func(ctx context.Context) error {
				return kube.MergeSpec(ctx, in.Client, RegistryPath, config.ObjectMeta, json.RawMessage(registrySpec))
			},
		})
	}
	return changes, err
}

// warnIfIncomplete warns about anything that lab.yaml specifies and Apply could not set up.
func (in Installer) warnIfIncomplete(ctx context.Context, objects []Object) error {
	if nodes := in.exhaustedNodes(); len(nodes) > 0 {
		message := fmt.Sprintf("cannot create more volumes: all %d volume directories of %s have been used", directoriesPerNode, strings.Join(nodes, ", "))
		in.Warn(warning.StorageExhausted, message, "Add a node with `upikit node add`, or run `upikit rebuild` to delete the cluster and install it again.")
	}
	return kube.Retry(ctx, retryLimit, in.Progress, func() error {
		config, err := in.registry(ctx, objects)
		if config != nil && !config.hasStorage() {
			in.Warn(warning.RegistryOff, "the image registry was not enabled, because there is no default storage class",
				"Add a default storage class, or set `storage: true` or `registry: false` in lab.yaml.")
		}
		return err
	})
}
