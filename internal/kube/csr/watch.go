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

// outcome is what Watch last reported about a request.
type outcome int

const (
	notReported outcome = iota
	reportedRefused
	reportedFailing
	reportedApproved
)

// Watch approves requests as they arrive until ctx ends, and then returns nil. It calls notify for each approval,
// and once for each request that it leaves pending. It keeps running while the API is down or restarting.
func (a Approver) Watch(ctx context.Context, notify func(Request)) error {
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
			note = kube.WaitingNote(view.Err)
		}
		if note != lastNote && a.Progress != nil {
			a.Progress(note)
		}
		lastNote = note
		retry = nil
		if view.Err != nil {
			continue
		}
		next := make(map[types.UID]outcome, len(view.Items))
		for i, result := range a.processAll(ctx, view.Items, outcomes) {
			object := view.Items[i]
			if result.outcome != outcomes[object.UID] && notify != nil {
				notify(result.request)
			}
			if result.outcome == reportedFailing && stateOf(object) == StatePending {
				retry = time.After(kube.RetryInterval)
			}
			next[object.UID] = result.outcome
		}
		outcomes = next
	}
}

type processResult struct {
	request Request
	outcome outcome
}

// processAll processes several requests in parallel, because nodes that boot together send their requests
// together.
func (a Approver) processAll(ctx context.Context, objects []signingRequest, outcomes map[types.UID]outcome) []processResult {
	const maxParallel = 16
	results := make([]processResult, len(objects))
	var approvals errgroup.Group
	approvals.SetLimit(maxParallel)
	for i, object := range objects {
		before := outcomes[object.UID]
		if before == reportedApproved || before == reportedRefused || (before == notReported && stateOf(object) != StatePending) {
			results[i].outcome = before
			continue
		}
		approvals.Go(func() error {
			results[i].request, results[i].outcome = a.process(ctx, object, before)
			return nil
		})
	}
	_ = approvals.Wait()
	return results
}

// process tries to approve one request, and returns its new outcome.
func (a Approver) process(ctx context.Context, object signingRequest, before outcome) (Request, outcome) {
	request, changed, err := a.approveIfAllowed(ctx, object)
	switch {
	// An approval can take effect although its response was lost.
	case changed, request.State == StateApproved && before == reportedFailing && approvedByUpikit(object):
		return request, reportedApproved
	case ctx.Err() != nil, apierrors.IsNotFound(err), request.State != StatePending:
		return request, before
	case err != nil:
		request.Reason = "the request is valid, but the approval failed and will be retried: " + err.Error()
		return request, reportedFailing
	}
	return request, reportedRefused
}

func approvedByUpikit(object signingRequest) bool {
	return slices.ContainsFunc(object.Status.Conditions, func(condition certificatesv1.CertificateSigningRequestCondition) bool {
		return condition.Reason == approvalReason
	})
}
