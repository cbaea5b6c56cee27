package addons

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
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

type registryConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ManagementState string
		Storage         map[string]json.RawMessage
	}
}

// hasStorage passes over the one key there that names no kind of storage.
func (c registryConfig) hasStorage() bool {
	for kind := range c.Spec.Storage {
		if kind != "managementState" {
			return true
		}
	}
	return false
}

func (c registryConfig) onOwnClaim() bool {
	var storage struct{ Claim string }
	return json.Unmarshal(c.Spec.Storage["pvc"], &storage) == nil && storage.Claim == registryClaim
}

// registry gives the config, or nil where the registry is not upikit's to set up.
func (in Installer) registry(ctx context.Context, objects []Object) (*registryConfig, error) {
	if in.Wanted.NoRegistry || slices.ContainsFunc(objects, setsRegistryStorage) {
		return nil, nil
	}
	config, err := kube.Find[registryConfig](ctx, in.Client, RegistryPath)
	if config == nil || config.Spec.ManagementState == "Unmanaged" || config.hasStorage() && !config.onOwnClaim() {
		return nil, err
	}
	return config, nil
}

func setsRegistryStorage(object Object) bool {
	var config registryConfig
	return strings.HasPrefix(object.APIVersion, "imageregistry.operator.openshift.io/") && json.Unmarshal(object.whole, &config) == nil && config.hasStorage()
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

func claimObject(local bool) string {
	object := fmt.Sprintf(`apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: %s
  namespace: %s
  labels: {%s}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: %s}}
`, registryClaim, registryNamespace, managed, registrySize)
	if local {
		object += "  storageClassName: " + className + "\n"
	}
	return object
}

// registryVolumeObject is reserved for the claim, which keeps the registry off nodes that come and go.
func registryVolumeObject(node report.Node, number int) string {
	return volumeObject(node.Name, node.Hostname, strconv.Itoa(number), registrySize) +
		"  claimRef: {namespace: " + registryNamespace + ", name: " + registryClaim + "}\n"
}

func forRegistry(volume corev1.PersistentVolume) bool {
	claim := volume.Spec.ClaimRef
	return claim != nil && claim.Namespace == registryNamespace && claim.Name == registryClaim
}

func (in Installer) claimChanges(ctx context.Context) (changes []Change, err error) {
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, in.Client, registryClaimPath)
	if err != nil {
		return nil, err
	}
	create := in.applying("claim "+registrySize+" for the image registry", registryClaimPath, claimObject(!in.Wanted.NoStorage))
	switch {
	case claim != nil && claim.DeletionTimestamp != nil:
		return []Change{{What: "replace the image registry's claim", do: func(context.Context) error { return kube.NotYet("a pod still uses the old one") }}}, nil
	case claim == nil && in.Wanted.NoStorage:
		return []Change{create}, nil
	case claim != nil && (in.Wanted.NoStorage || claim.Spec.StorageClassName == nil || *claim.Spec.StorageClassName != className):
		return nil, nil
	}
	if claim != nil && claim.Spec.VolumeName != "" {
		volume, err := kube.Find[corev1.PersistentVolume](ctx, in.Client, volumesPath+"/"+claim.Spec.VolumeName)
		if err == nil && strings.HasPrefix(claim.Spec.VolumeName, "upikit-") && (volume == nil || volume.DeletionTimestamp != nil) {
			changes = append(changes, in.discarding("delete the image registry's claim, whose volume is gone", registryClaimPath))
		}
		return changes, err
	}
	s, err := in.stock(ctx)
	if err != nil {
		return nil, err
	}
	// A volume that is bound to an earlier claim of this name will not be bound again.
	reserved := slices.ContainsFunc(s.volumes, func(v corev1.PersistentVolume) bool {
		return forRegistry(v) && (v.Spec.ClaimRef.UID == "" || claim != nil && v.Spec.ClaimRef.UID == claim.UID)
	})
	if node := holders(in.State.Record().Plan)[0]; !reserved && s.used[node.Name] < directories {
		number := s.used[node.Name]
		changes = append(changes, Change{What: "reserve a volume on " + node.Name + " for the image registry", do: func(ctx context.Context) error {
			return in.addVolume(ctx, node, number, registryVolumeObject(node, number))
		}})
	}
	if claim == nil {
		changes = append(changes, create)
	}
	return changes, nil
}

// warnOfGaps tells of what lab.yaml asks for and Apply could not give.
func (in Installer) warnOfGaps(ctx context.Context, objects []Object) error {
	if nodes := in.exhausted(); len(nodes) > 0 {
		in.Warn(fmt.Sprintf("all %d volume directories of %s have been given out", directories, strings.Join(nodes, ", ")), "Add a node, or rebuild the cluster.")
	}
	return kube.Insist(ctx, patience, in.Waiting, func() error {
		config, err := in.registry(ctx, objects)
		if config != nil && !config.hasStorage() {
			in.Warn("the image registry stays off, since there is no default storage class", "Add one, or write `storage: true` or `registry: false` in lab.yaml.")
		}
		return err
	})
}
