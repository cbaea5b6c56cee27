package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

// applyObjects goes on past an object that has to wait, since a later one may be what it waits for.
func (in Installer) applyObjects(ctx context.Context, objects []Object) error {
	for waiting := objects; len(waiting) > 0; {
		before := len(waiting)
		err := kube.Insist(ctx, patience, in.Waiting, func() (err error) {
			if waiting, err = in.applyRound(ctx, waiting); len(waiting) < before && kube.Passing(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return report.Errorf(report.KindConfig, "%w", err).WithRemedy("Mend that object, or add what it needs, and run `upikit up` again.")
		}
	}
	if len(objects) > 0 {
		in.Did(fmt.Sprintf("applied %d of your objects", len(objects)))
	}
	return nil
}

// applyRound gives the objects that have to wait, and why the first does.
func (in Installer) applyRound(ctx context.Context, objects []Object) (waiting []Object, why error) {
	served := map[string][]metav1.APIResource{}
	for i, object := range objects {
		address, err := in.locate(ctx, object, served)
		if err == nil {
			err = withoutValues(object, in.applyObject(ctx, address, object))
		}
		if err == nil {
			continue
		}
		err = fmt.Errorf("%s: %w", object, err)
		if !kube.Passing(err) || ctx.Err() != nil {
			return append(waiting, objects[i:]...), err
		}
		waiting, why = append(waiting, object), cmp.Or(why, err)
	}
	return waiting, why
}

// applyObject makes in the plain way what OpenShift only translates to Kubernetes' own kinds,
// such as a Project. There a patch makes nothing, and a ProjectRequest takes none at all.
func (in Installer) applyObject(ctx context.Context, address string, object Object) error {
	err := in.Client.ApplyObject(ctx, address, string(object.JSON))
	group, _, _ := strings.Cut(object.APIVersion, "/")
	translated := group == "project.openshift.io" || group == "authorization.openshift.io"
	if translated && (apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)) {
		return in.Client.Create(ctx, path.Dir(address), object.JSON)
	}
	return err
}

// locate gives an object's path. served remembers the API's kinds, by group and version.
func (in Installer) locate(ctx context.Context, object Object, served map[string][]metav1.APIResource) (string, error) {
	base := "/apis/" + object.APIVersion
	if !strings.Contains(object.APIVersion, "/") {
		base = "/api/" + object.APIVersion
	}
	if _, asked := served[base]; !asked {
		list, err := kube.Get[metav1.APIResourceList](ctx, in.Client, base)
		if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		served[base] = list.APIResources
	}
	i := slices.IndexFunc(served[base], func(r metav1.APIResource) bool { return r.Kind == object.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return "", kube.NotYet("the cluster has no such kind in " + object.APIVersion)
	}
	resource := served[base][i]
	if resource.Namespaced {
		base += "/namespaces/" + cmp.Or(object.Metadata.Namespace, "default")
	}
	return path.Join(base, resource.Name, object.Metadata.Name), nil
}

// withoutValues drops the API's reason for refusing a Secret, which can quote its data.
func withoutValues(object Object, err error) error {
	if object.Kind != "Secret" || err == nil || kube.Passing(err) {
		return err
	}
	return errors.New("the API refuses it; `upikit oc -- apply --server-side -f FILE` shows why, and may show its data")
}
