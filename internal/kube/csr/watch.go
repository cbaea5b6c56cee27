package csr

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upikit/upikit/internal/kube"
)

// outcome is what Watch has last told of a request.
type outcome int

const (
	untold outcome = iota
	toldRefused
	toldFailing
	toldApproved
)

// Watch approves requests as they come, until ctx ends, and then returns nil. It tells
// of each approval, and once of each request that it leaves pending. It rides out an
// API that is absent or restarts.
func (a Approver) Watch(ctx context.Context, tell func(Request)) error {
	var (
		views    = kube.Follow[signingRequest](ctx, a.Client, kube.Query{Path: requestsPath})
		view     kube.View[signingRequest]
		retry    <-chan time.Time
		outcomes map[types.UID]outcome
		lastNote string
	)
	for {
		select {
		case <-ctx.Done():
			return nil
		case view = <-views:
		case <-retry:
		}
		note := "watching for certificate requests"
		if view.Err != nil {
			note = view.Err.Error()
		}
		if note != lastNote && a.Progress != nil {
			a.Progress(note)
		}
		lastNote, retry = note, nil
		if view.Err != nil {
			continue
		}
		next := make(map[types.UID]outcome, len(view.Items))
		for i, result := range a.advanceAll(ctx, view.Items, outcomes) {
			object, now := view.Items[i], result.now
			if now != outcomes[object.UID] && tell != nil {
				tell(result.request)
			}
			if now == toldFailing && stateOf(object) == StatePending {
				retry = time.After(kube.RetryInterval)
			}
			next[object.UID] = now
		}
		outcomes = next
	}
}

type advanced struct {
	request Request
	now     outcome
}

// advanceAll works on several requests at once, since nodes that boot together ask together.
func (a Approver) advanceAll(ctx context.Context, objects []signingRequest, outcomes map[types.UID]outcome) []advanced {
	const atOnce = 16
	results := make([]advanced, len(objects))
	var approvals errgroup.Group
	approvals.SetLimit(atOnce)
	for i, object := range objects {
		before := outcomes[object.UID]
		if before == toldApproved || before == toldRefused || before == untold && stateOf(object) != StatePending {
			results[i].now = before
			continue
		}
		approvals.Go(func() error {
			results[i].request, results[i].now = a.advance(ctx, object, before)
			return nil
		})
	}
	_ = approvals.Wait()
	return results
}

func (a Approver) advance(ctx context.Context, object signingRequest, before outcome) (Request, outcome) {
	request, changed, err := a.settle(ctx, object)
	switch {
	// An approval can take effect although its answer was lost.
	case changed, request.State == StateApproved && before == toldFailing && approvedHere(object):
		return request, toldApproved
	case ctx.Err() != nil, apierrors.IsNotFound(err), request.State != StatePending:
		return request, before
	case err != nil:
		request.Reason = "it fits, but approving it failed and will be tried again: " + err.Error()
		return request, toldFailing
	}
	return request, toldRefused
}

func approvedHere(object signingRequest) bool {
	return slices.ContainsFunc(object.Status.Conditions, func(condition certificatesv1.CertificateSigningRequestCondition) bool {
		return condition.Reason == approvalReason
	})
}
