package addons

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/plural"
	"github.com/upikit/upikit/report"
)

const (
	// nodeLabel is set on each of upikit's volumes. Its value is the node's name in the plan.
	nodeLabel = "upikit.io/node"

	volumesPath = "/api/v1/persistentvolumes"
	// A node has volumesPerNode volumes, or more if that is needed to keep spareVolumes of them free.
	volumesPerNode = 10
	spareVolumes   = 3
	// volumeSize only limits the size that a claim may request. The volumes share their node's disk.
	volumeSize = "100Gi"
)

func volumeName(node, number string) string { return "upikit-" + node + "-" + number }

// volumeObject returns the YAML of a PersistentVolume. number is a string, so that a lesson can pass a shell
// variable.
func volumeObject(node, hostname, number, size string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: PersistentVolume
metadata:
  name: %s
  labels: {%s, %s: %q}
spec:
  storageClassName: %s
  accessModes: [ReadWriteOnce]
  capacity: {storage: %s}
  persistentVolumeReclaimPolicy: Retain
  local: {path: %s/%s}
  nodeAffinity:
    required: {nodeSelectorTerms: [matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%q]}]]}
`, volumeName(node, number), managedLabel, nodeLabel, node, className, size, volumeRoot, number, hostname)
}

// volumeInventory lists upikit's volumes in the cluster, except those that are being deleted.
type volumeInventory struct {
	volumes []corev1.PersistentVolume
	// used counts, for each planned node, the directories that a volume uses or has ever used.
	used map[string]int
}

func (in Installer) listVolumes(ctx context.Context) (volumeInventory, error) {
	all, err := kube.List[corev1.PersistentVolume](ctx, in.Client, kube.Query{Path: volumesPath})
	record := in.State.Record()
	s := volumeInventory{used: map[string]int{}}
	maps.Copy(s.used, record.Generation.Addons.Directories)
	for _, volume := range all {
		node := volume.Labels[nodeLabel]
		number, err := strconv.Atoi(strings.TrimPrefix(volume.Name, volumeName(node, "")))
		if err != nil || node == "" || volume.Spec.StorageClassName != className {
			continue
		}
		s.used[node] = max(s.used[node], number+1)
		if volume.DeletionTimestamp == nil {
			s.volumes = append(s.volumes, volume)
		}
	}
	// Forget removed nodes: a node that is added again has a new disk.
	maps.DeleteFunc(s.used, func(node string, _ int) bool {
		_, planned := record.Plan.Node(node)
		return !planned
	})
	return s, err
}

// missing returns how many more volumes a node should have.
func (s volumeInventory) missing(node string) int {
	var live, free int
	for _, volume := range s.volumes {
		if volume.Labels[nodeLabel] == node && volume.Status.Phase != corev1.VolumeReleased && !forRegistry(volume) {
			live++
			if volume.Spec.ClaimRef == nil {
				free++
			}
		}
	}
	return max(volumesPerNode-live, spareVolumes-free)
}

func (in Installer) volumeChanges(s volumeInventory, nodes []report.Node) (changes []Change) {
	plan := in.State.Record().Plan
	// Record this before deleting any volume. After the deletion, only the record shows that a directory contains
	// data.
	if !maps.Equal(s.used, in.recorded().Directories) {
		changes = append(changes, Change{What: "record which volume directories are used", Internal: true, Apply: func(context.Context) error {
			return in.record(func(a *state.Addons) { a.Directories = s.used })
		}})
	}
	for _, volume := range s.volumes {
		path := volumesPath + "/" + volume.Name
		if _, planned := plan.Node(volume.Labels[nodeLabel]); !planned {
			object := "the volume " + volume.Name + ", because its node was removed"
			changes = append(changes, in.newDeleteChange("delete "+object, "deleted "+object, path))
		} else if volume.Status.Phase == corev1.VolumeReleased {
			object := "the released volume " + volume.Name + " (its data stays on the node)"
			changes = append(changes, in.newDeleteChange("delete "+object, "deleted "+object, path))
		}
	}
	for _, node := range nodes {
		first := s.used[node.Name]
		if count := min(s.missing(node.Name), directoriesPerNode-first); count > 0 {
			volumes := plural.Count(count, "volume") + " on " + node.Name
			changes = append(changes, Change{What: "create " + volumes, Done: "created " + volumes, Apply: func(ctx context.Context) error {
				return in.addVolumes(ctx, node, first, count, func(number string) string {
					return volumeObject(node.Name, node.Hostname, number, volumeSize)
				})
			}})
		}
	}
	return changes
}

// addVolumes creates count volumes on a node at the same time, because the API is slow during an install. After a
// failure, the next listing shows which directories are in use.
func (in Installer) addVolumes(ctx context.Context, node report.Node, first, count int, object func(number string) string) error {
	var creations errgroup.Group
	for i := range count {
		number := strconv.Itoa(first + i)
		creations.Go(func() error {
			return in.Client.ApplyObject(ctx, volumesPath+"/"+volumeName(node.Name, number), object(number))
		})
	}
	if err := creations.Wait(); err != nil {
		return err
	}
	return in.record(func(a *state.Addons) { a.Directories = state.With(a.Directories, node.Name, first+count) })
}

// exhaustedNodes returns the nodes that have no unused volume directory left.
func (in Installer) exhaustedNodes() (names []string) {
	for node, used := range in.recorded().Directories {
		if used >= directoriesPerNode {
			names = append(names, node)
		}
	}
	slices.Sort(names)
	return names
}
