package csr

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

const (
	requestsPath   = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	approvalReason = "UpikitApprove"
)

// Approver applies the policy to a cluster's requests.
type Approver struct {
	Client *kube.Client
	Nodes  []report.Node
	// Domain, if set, allows a node with a short hostname to also request its fully qualified name.
	Domain string
	// Progress, if set, is called by Watch when the API stops responding and when it responds again.
	Progress kube.Progress
}

// ForPlan returns an Approver for the nodes of a plan.
func ForPlan(client *kube.Client, plan report.Plan) Approver {
	return Approver{Client: client, Nodes: plan.Nodes, Domain: plan.Domain}
}

// List returns every request, oldest first.
func (a Approver) List(ctx context.Context) ([]Request, error) {
	objects, err := a.list(ctx)
	requests := make([]Request, len(objects))
	for i, object := range objects {
		requests[i] = evaluate(object, a.Nodes, a.Domain)
	}
	return requests, err
}

// Approve approves the named requests. With no names, it approves all pending requests that pass the policy. It
// returns the requests that it approved, even if it also returns an error. Naming a request that fails the policy
// is an error; naming one that is already approved is not.
func (a Approver) Approve(ctx context.Context, names ...string) ([]Request, error) {
	objects, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, name := range names {
		if !slices.ContainsFunc(objects, func(object signingRequest) bool { return object.Name == name }) {
			failures = append(failures, report.Errorf(report.KindUsage, "certificate request %q not found", name).
				WithRemedy("Run `upikit csr list` to see the names of the requests."))
		}
	}
	approved := []Request{}
	for _, object := range objects {
		named := slices.Contains(names, object.Name)
		if len(names) > 0 && !named {
			continue
		}
		request, changed, err := a.approveIfAllowed(ctx, object)
		switch {
		case changed:
			approved = append(approved, request)
		case apierrors.IsNotFound(err) && !named:
		case err != nil:
			failures = append(failures, fmt.Errorf("could not approve %s: %w", object.Name, err))
		case named && request.State != StateApproved:
			failures = append(failures, notApprovedError(request))
		}
	}
	return approved, errors.Join(failures...)
}

func notApprovedError(request Request) error {
	if request.State != StatePending {
		return report.Errorf(report.KindOther, "%s cannot be approved: its state is %s", request.Name, request.State).
			WithRemedy("The kubelet will create a new request. Approve that one instead.")
	}
	return report.Errorf(report.KindOther, "%s was not approved: %s", request.Name, request.Reason).
		WithRemedy("If you trust the request anyway, run `oc adm certificate approve NAME` with its name.")
}

func (a Approver) list(ctx context.Context) ([]signingRequest, error) {
	objects, err := kube.List[signingRequest](ctx, a.Client, kube.Query{Path: requestsPath})
	if err != nil {
		return nil, fmt.Errorf("could not list certificate requests: %w", err)
	}
	slices.SortStableFunc(objects, func(a, b signingRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return objects, nil
}

// approveIfAllowed approves a request if it is pending and passes the policy. The update includes the resource
// version that was evaluated, so a request that was changed or replaced in the meantime is evaluated again.
func (a Approver) approveIfAllowed(ctx context.Context, object signingRequest) (request Request, changed bool, err error) {
	const attempts = 5
	location := path.Join(requestsPath, object.Name)
	for range attempts {
		request = evaluate(object, a.Nodes, a.Domain)
		if request.State != StatePending || !request.Fits {
			return request, false, nil
		}
		err = kube.Put(ctx, a.Client, location+"/approval", withApproval(object, request))
		if err == nil {
			request.State = StateApproved
			return request, true, nil
		}
		if !apierrors.IsConflict(err) {
			break
		}
		var getErr error
		object, getErr = kube.Get[signingRequest](ctx, a.Client, location)
		if getErr != nil {
			return request, false, getErr
		}
	}
	return request, false, err
}

func withApproval(object signingRequest, request Request) signingRequest {
	object.APIVersion = certificatesv1.SchemeGroupVersion.String()
	object.Kind = "CertificateSigningRequest"
	object.Status.Conditions = append(slices.Clone(object.Status.Conditions), certificatesv1.CertificateSigningRequestCondition{
		Type:           certificatesv1.CertificateApproved,
		Status:         corev1.ConditionTrue,
		Reason:         approvalReason,
		Message:        fmt.Sprintf("This %s request matches the planned node %s.", request.Kind, request.Node),
		LastUpdateTime: metav1.Now(),
	})
	return object
}
