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
	// Domain, if set, lets a node whose hostname is short also serve under its full name.
	Domain string
	// Progress, if set, hears from Watch when the API is lost, and when it answers.
	Progress kube.Progress
}

// ForPlan gives the approver of a plan's nodes.
func ForPlan(client *kube.Client, plan report.Plan) Approver {
	return Approver{Client: client, Nodes: plan.Nodes, Domain: plan.Domain}
}

// List returns every request, oldest first.
func (a Approver) List(ctx context.Context) ([]Request, error) {
	objects, err := a.list(ctx)
	requests := make([]Request, len(objects))
	for i, object := range objects {
		requests[i] = judge(object, a.Nodes, a.Domain)
	}
	return requests, err
}

// Approve approves the named requests or, with no names, all that are pending and fit.
// It returns those that it approved, even beside an error. Naming a request that does
// not fit is an error; naming one that is already approved is not.
func (a Approver) Approve(ctx context.Context, names ...string) ([]Request, error) {
	objects, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, name := range names {
		if !slices.ContainsFunc(objects, func(object signingRequest) bool { return object.Name == name }) {
			failures = append(failures, report.Errorf(report.KindUsage, "there is no certificate request %q", name).
				WithRemedy("`upikit csr list` shows their names."))
		}
	}
	approved := []Request{}
	for _, object := range objects {
		named := slices.Contains(names, object.Name)
		if len(names) > 0 && !named {
			continue
		}
		request, changed, err := a.settle(ctx, object)
		switch {
		case changed:
			approved = append(approved, request)
		case apierrors.IsNotFound(err) && !named:
		case err != nil:
			failures = append(failures, fmt.Errorf("approve %s: %w", object.Name, err))
		case named && request.State != StateApproved:
			failures = append(failures, refusal(request))
		}
	}
	return approved, errors.Join(failures...)
}

func refusal(request Request) error {
	if request.State != StatePending {
		return report.Errorf(report.KindOther, "%s cannot be approved: its state is %s", request.Name, request.State).
			WithRemedy("The kubelet will make a new request; approve that one.")
	}
	return report.Errorf(report.KindOther, "%s stays pending: %s", request.Name, request.Reason).
		WithRemedy("If you trust it anyway, run `oc adm certificate approve` with its name.")
}

func (a Approver) list(ctx context.Context) ([]signingRequest, error) {
	objects, err := kube.List[signingRequest](ctx, a.Client, kube.Query{Path: requestsPath})
	if err != nil {
		return nil, fmt.Errorf("list certificate requests: %w", err)
	}
	slices.SortStableFunc(objects, func(a, b signingRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return objects, nil
}

// settle approves a request if it is pending and fits. The write names the version that
// was judged, so a request that was changed or replaced meanwhile is judged again.
func (a Approver) settle(ctx context.Context, object signingRequest) (request Request, changed bool, err error) {
	const attempts = 5
	location := path.Join(requestsPath, object.Name)
	for range attempts {
		request = judge(object, a.Nodes, a.Domain)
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
		var unread error
		if object, unread = kube.Get[signingRequest](ctx, a.Client, location); unread != nil {
			return request, false, unread
		}
	}
	return request, false, err
}

func withApproval(object signingRequest, request Request) signingRequest {
	object.APIVersion, object.Kind = certificatesv1.SchemeGroupVersion.String(), "CertificateSigningRequest"
	object.Status.Conditions = append(slices.Clone(object.Status.Conditions), certificatesv1.CertificateSigningRequestCondition{
		Type:           certificatesv1.CertificateApproved,
		Status:         corev1.ConditionTrue,
		Reason:         approvalReason,
		Message:        fmt.Sprintf("This %s request fits the planned node %s.", request.Kind, request.Node),
		LastUpdateTime: metav1.Now(),
	})
	return object
}
