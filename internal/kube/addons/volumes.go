package addons

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

const (
	// nodeLabel is on each of upikit's volumes, with its node's name in the plan.
	nodeLabel = "upikit.io/node"

	volumesPath = "/api/v1/persistentvolumes"
	// A node has volumesPerNode, or more where fewer than spareVolumes of them would be free.
	volumesPerNode, spareVolumes = 10, 3
	// volumeSize only bounds what a claim may ask for. The volumes share their node's disk.
	volumeSize = "100Gi"
)

func volumeName(node, number string) string { return "upikit-" + node + "-" + number }

// volumeObject takes its number as text, so that a lesson can put a shell's variable there.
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
`, volumeName(node, number), managed, nodeLabel, node, className, size, volumeRoot, number, hostname)
}

// stock is upikit's volumes in the cluster, but for those that are being deleted.
type stock struct {
	volumes []corev1.PersistentVolume
	// used counts each planned node's directories that a volume has or once had.
	used map[string]int
}

func (in Installer) stock(ctx context.Context) (stock, error) {
	all, err := kube.List[corev1.PersistentVolume](ctx, in.Client, kube.Query{Path: volumesPath})
	record := in.State.Record()
	s := stock{used: map[string]int{}}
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
	// A node that comes back has a new disk.
	maps.DeleteFunc(s.used, func(node string, _ int) bool {
		_, planned := record.Plan.Node(node)
		return !planned
	})
	return s, err
}

// lacking is how many more volumes a node should have.
func (s stock) lacking(node string) int {
	live, free := 0, 0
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

func (in Installer) volumeChanges(s stock) (changes []Change) {
	plan := in.State.Record().Plan
	// This comes before any deletion, after which only the record knows that a directory holds data.
	if !maps.Equal(s.used, in.recorded().Directories) {
		changes = append(changes, Change{What: "record which volume directories are used", Chore: true, do: func(context.Context) error {
			return in.record(func(a *state.Addons) { a.Directories = s.used })
		}})
	}
	for _, volume := range s.volumes {
		path := volumesPath + "/" + volume.Name
		if _, planned := plan.Node(volume.Labels[nodeLabel]); !planned {
			changes = append(changes, in.discarding("delete the volume "+volume.Name+", whose node is gone", path))
		} else if volume.Status.Phase == corev1.VolumeReleased {
			changes = append(changes, in.discarding("retire the released volume "+volume.Name+", leaving its data on the node", path))
		}
	}
	for _, node := range holders(plan) {
		first := s.used[node.Name]
		if count := min(s.lacking(node.Name), directories-first); count > 0 {
			changes = append(changes, Change{What: fmt.Sprintf("add %d to the volumes of %s", count, node.Name), do: func(ctx context.Context) (err error) {
				for number := first; number < first+count && err == nil; number++ {
					err = in.addVolume(ctx, node, number, volumeObject(node.Name, node.Hostname, strconv.Itoa(number), volumeSize))
				}
				return err
			}})
		}
	}
	return changes
}

func (in Installer) addVolume(ctx context.Context, node report.Node, number int, object string) error {
	if err := in.Client.ApplyObject(ctx, volumesPath+"/"+volumeName(node.Name, strconv.Itoa(number)), object); err != nil {
		return err
	}
	return in.record(func(a *state.Addons) { a.Directories = state.With(a.Directories, node.Name, number+1) })
}

// exhausted names the nodes that can get no more volumes.
func (in Installer) exhausted() (names []string) {
	for node, used := range in.recorded().Directories {
		if used >= directories {
			names = append(names, node)
		}
	}
	slices.Sort(names)
	return names
}
