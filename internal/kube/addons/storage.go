package addons

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

const (
	className              = "upikit-local"
	classesPath            = "/apis/storage.k8s.io/v1/storageclasses"
	defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
)

// storagePart is the [EarlyPart] for the local volumes. No operator reads them, so they cannot hold up an install.
type storagePart struct{ in Installer }

func (storagePart) Name() string { return "storage" }

func (p storagePart) Changes(ctx context.Context) ([]Change, error) {
	return p.in.storageChanges(ctx, storageNodes(p.in.State.Record().Plan))
}

func (storagePart) Ready(context.Context) (bool, error) { return true, nil }

func (storagePart) Fault(context.Context) (string, error) { return "", nil }

func (storagePart) TakeBack(context.Context) ([]Change, error) { return nil, nil }

// installStoragePart is the storagePart during an install. It also creates the registry's claim, before the volumes of
// most nodes. The cluster handles new volumes one after the other, so the registry would otherwise wait for all of them.
type installStoragePart struct{ storagePart }

func (p installStoragePart) Changes(ctx context.Context) ([]Change, error) {
	changes, err := p.in.storageChanges(ctx, []report.Node{registryNode(p.in.State.Record().Plan)})
	if err != nil || len(changes) > 0 {
		return changes, err
	}
	changes, err = p.in.earlyClaimChanges(ctx)
	if err != nil || len(changes) > 0 {
		return changes, err
	}
	return p.storagePart.Changes(ctx)
}

func classObject(isDefault bool) string {
	return fmt.Sprintf(`apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: %s
  labels: {%s}
  annotations: {%s: "%t"}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Retain
`, className, managedLabel, defaultClassAnnotation, isDefault)
}

// classes returns upikit's storage class, or nil if it does not exist, and reports whether another class is the
// default.
func (in Installer) classes(ctx context.Context) (own *storagev1.StorageClass, otherDefault bool, err error) {
	all, err := kube.List[storagev1.StorageClass](ctx, in.Client, kube.Query{Path: classesPath})
	for _, class := range all {
		if class.Name == className {
			own = &class
		} else if class.Annotations[defaultClassAnnotation] == "true" {
			otherDefault = true
		}
	}
	return own, otherDefault, err
}

// storageChanges returns the changes for the storage class and the volumes. It adds volumes only to these nodes.
func (in Installer) storageChanges(ctx context.Context, nodes []report.Node) ([]Change, error) {
	if in.Wanted.NoStorage {
		return nil, nil
	}
	own, otherDefault, err := in.classes(ctx)
	if err != nil {
		return nil, err
	}
	var changes []Change
	if own == nil || (own.Annotations[defaultClassAnnotation] == "true") == otherDefault {
		class := className + " as the default storage class"
		if otherDefault {
			class = className + " as an additional storage class (your default class is unchanged)"
		}
		changes = append(changes, in.newApplyChange("set up "+class, "set up "+class, classesPath+"/"+className, classObject(!otherDefault)))
	}
	inventory, err := in.listVolumes(ctx)
	return append(changes, in.volumeChanges(inventory, nodes)...), err
}

// storageNodes returns the nodes that run workloads and therefore have volumes.
func storageNodes(plan report.Plan) []report.Node {
	return slices.DeleteFunc(plan.Members(), func(n report.Node) bool { return n.Role == report.RoleMaster && !plan.Schedulable })
}

// registryNode returns the node for the registry's volume. The registry's pod must run there, and does not tolerate taints.
func registryNode(plan report.Plan) report.Node {
	nodes := storageNodes(plan)
	untainted := slices.IndexFunc(nodes, report.Node.Untainted)
	return nodes[max(untainted, 0)]
}
