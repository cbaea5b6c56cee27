package addons

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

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
`, registryClaim, registryNamespace, managedLabel, registrySize)
	if local {
		object += "  storageClassName: " + className + "\n"
	}
	return object
}

// registryVolumeObject returns a volume that is reserved for the registry's claim. The reservation keeps the
// registry off nodes that are added and removed later.
func registryVolumeObject(node report.Node, number int) string {
	return volumeObject(node.Name, node.Hostname, strconv.Itoa(number), registrySize) +
		"  claimRef: {namespace: " + registryNamespace + ", name: " + registryClaim + "}\n"
}

func forRegistry(volume corev1.PersistentVolume) bool {
	claim := volume.Spec.ClaimRef
	return claim != nil && claim.Namespace == registryNamespace && claim.Name == registryClaim
}

// claimChanges returns the changes that give the image registry a claim with a usable volume.
func (in Installer) claimChanges(ctx context.Context) (changes []Change, err error) {
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, in.Client, registryClaimPath)
	if err != nil {
		return nil, err
	}
	const newClaim = "a " + registrySize + " volume claim for the image registry"
	create := in.newApplyChange("create "+newClaim, "created "+newClaim, registryClaimPath, claimObject(!in.Wanted.NoStorage))
	switch {
	case claim != nil && claim.DeletionTimestamp != nil:
		return []Change{{What: "replace the image registry's volume claim", Apply: func(context.Context) error {
			return kube.NotReadyError("a pod is still using the old claim")
		}}}, nil
	case claim == nil && in.Wanted.NoStorage:
		return []Change{create}, nil
	case claim != nil && (in.Wanted.NoStorage || claim.Spec.StorageClassName == nil || *claim.Spec.StorageClassName != className):
		return nil, nil
	}
	if claim != nil && claim.Spec.VolumeName != "" {
		volume, err := kube.Find[corev1.PersistentVolume](ctx, in.Client, volumesPath+"/"+claim.Spec.VolumeName)
		if err == nil && strings.HasPrefix(claim.Spec.VolumeName, "upikit-") && (volume == nil || volume.DeletionTimestamp != nil) {
			const oldClaim = "the image registry's volume claim, because its volume no longer exists"
			changes = append(changes, in.newDeleteChange("delete "+oldClaim, "deleted "+oldClaim, registryClaimPath))
		}
		return changes, err
	}
	s, err := in.listVolumes(ctx)
	if err != nil {
		return nil, err
	}
	// A volume that is bound to an earlier claim of this name will not be bound again.
	reserved := slices.ContainsFunc(s.volumes, func(v corev1.PersistentVolume) bool {
		return forRegistry(v) && (v.Spec.ClaimRef.UID == "" || (claim != nil && v.Spec.ClaimRef.UID == claim.UID))
	})
	if node := registryNode(in.State.Record().Plan); !reserved && s.used[node.Name] < directoriesPerNode {
		number := s.used[node.Name]
		volume := "a volume on " + node.Name + " for the image registry"
		changes = append(changes, Change{What: "reserve " + volume, Done: "reserved " + volume, Apply: func(ctx context.Context) error {
			return in.addVolumes(ctx, node, number, 1, func(string) string { return registryVolumeObject(node, number) })
		}})
	}
	if claim == nil {
		changes = append(changes, create)
	}
	return changes, nil
}

// earlyClaimChanges is like claimChanges, but can be called before the registry's operator has created its config. It
// returns nothing unless the cluster will have a registry on upikit's storage.
func (in Installer) earlyClaimChanges(ctx context.Context) ([]Change, error) {
	if in.Wanted.NoRegistry || in.Wanted.NoStorage {
		return nil, nil
	}
	// If the objects cannot be read, the registry's own part reports that.
	if objects, err := in.readObjects(ctx); err != nil || slices.ContainsFunc(objects, setsRegistryStorage) {
		return nil, nil //nolint:nilerr // See above.
	}
	// Only a cluster with the ImageRegistry capability has the namespace.
	namespace, err := kube.Find[corev1.Namespace](ctx, in.Client, "/api/v1/namespaces/"+registryNamespace)
	if namespace == nil {
		return nil, err
	}
	config, err := kube.Find[registryConfig](ctx, in.Client, RegistryPath)
	if err != nil || (config != nil && config.isUsersOwn()) {
		return nil, err
	}
	return in.claimChanges(ctx)
}
