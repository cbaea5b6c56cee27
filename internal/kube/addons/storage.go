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
	className    = "upikit-local"
	classesPath  = "/apis/storage.k8s.io/v1/storageclasses"
	defaultClass = "storageclass.kubernetes.io/is-default-class"
)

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
`, className, managed, defaultClass, isDefault)
}

// classes gives upikit's class, if it is there, and says whether another is the default.
func (in Installer) classes(ctx context.Context) (own *storagev1.StorageClass, otherDefault bool, err error) {
	all, err := kube.List[storagev1.StorageClass](ctx, in.Client, kube.Query{Path: classesPath})
	for _, class := range all {
		if class.Name == className {
			own = &class
		} else if class.Annotations[defaultClass] == "true" {
			otherDefault = true
		}
	}
	return own, otherDefault, err
}

func (in Installer) storageChanges(ctx context.Context) ([]Change, error) {
	if in.Wanted.NoStorage {
		return nil, nil
	}
	own, otherDefault, err := in.classes(ctx)
	if err != nil {
		return nil, err
	}
	var changes []Change
	if own == nil || (own.Annotations[defaultClass] == "true") == otherDefault {
		what := "make " + className + " the default storage class"
		if otherDefault {
			what = "offer the storage class " + className + " beside your default"
		}
		changes = append(changes, in.applying(what, classesPath+"/"+className, classObject(!otherDefault)))
	}
	stock, err := in.stock(ctx)
	return append(changes, in.volumeChanges(stock)...), err
}

// holders are the nodes that run workloads, and so have volumes. The first has the registry's.
func holders(plan report.Plan) []report.Node {
	return slices.DeleteFunc(plan.Members(), func(n report.Node) bool { return n.Role == report.RoleMaster && !plan.Schedulable })
}
