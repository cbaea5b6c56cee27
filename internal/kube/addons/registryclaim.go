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
