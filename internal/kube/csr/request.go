// Package csr approves the certificate requests of planned nodes, and no others.
//
// Anyone who can reach the machine config server can ask to become a node, so approval is where the cluster
// decides whom to trust. A request that does not match the plan exactly is left pending with a reason. No request
// is ever denied.
package csr

import (
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
)

// The kinds of request.
const (
	KindClient  = "client"
	KindServing = "serving"
	KindOther   = "other"
)

// The states of a request.
const (
	StatePending  = "pending"
	StateApproved = "approved"
	StateDenied   = "denied"
	StateFailed   = "failed"
)

// Request is a CertificateSigningRequest and the result of the policy check.
type Request struct {
	Name string `json:"name"`
	// Node is the short name of the planned node that the request claims to be, if any.
	Node      string `json:"node"`
	Kind      string `json:"kind"`
	Requester string `json:"requester"`
	State     string `json:"state"`
	// Reason says why the request does not pass the policy, or why the approval of a valid request failed.
	Reason  string    `json:"reason"`
	Fits    bool      `json:"fits"`
	Created time.Time `json:"created"`
}

// String describes in one sentence what happened to the request.
func (r Request) String() string {
	if r.State == StateApproved {
		return fmt.Sprintf("approved the %s certificate request of %s (%s)", r.Kind, r.Node, r.Name)
	}
	return fmt.Sprintf("certificate request %s is still %s: %s", r.Name, r.State, r.Reason)
}

type signingRequest = certificatesv1.CertificateSigningRequest

func stateOf(object signingRequest) string {
	state := StatePending
	for _, condition := range object.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		switch condition.Type {
		case certificatesv1.CertificateDenied:
			return StateDenied
		case certificatesv1.CertificateFailed:
			return StateFailed
		case certificatesv1.CertificateApproved:
			state = StateApproved
		}
	}
	return state
}
