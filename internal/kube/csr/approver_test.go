package csr

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/upikit/upikit/internal/kube/kubetest"
)

// Impersonation can set any groups, so this test uses real credentials, for which the server sets the groups.
func TestRequestsWithRealCredentialsAreApproved(t *testing.T) {
	api, approver := newApprover(t)
	const accounts = "/api/v1/namespaces/" + mcoNamespace + "/serviceaccounts"
	api.Namespace(t, mcoNamespace)
	api.Create(t, accounts, "node-bootstrapper", `{"metadata":{"name":"node-bootstrapper"}}`)
	api.Create(t, "/api/v1/nodes", compute1, `{"metadata":{"name":"`+compute1+`"}}`)
	var token struct{ Status struct{ Token string } }
	must(t, json.Unmarshal(api.Do(t, http.MethodPost, accounts+"/node-bootstrapper/token", `{}`), &token))

	kubelet := kubetest.Identity{User: "system:node:" + compute1, Groups: []string{"system:nodes"}, Certificate: true}
	submitAs(t, kubetest.Identity{Token: token.Status.Token}, clientDraft(compute1).sign(t, "first"))
	submitAs(t, kubelet, clientDraft(compute1).sign(t, "renewal"))
	submitAs(t, kubelet, servingDraft(compute1).sign(t, "serving"))
	_, err := approver.Approve(t.Context(), "first", "renewal", "serving")
	must(t, err)
	requests := byName(t, approver)
	for name, kind := range map[string]string{"first": KindClient, "renewal": KindClient, "serving": KindServing} {
		if got := requests[name]; got.State != StateApproved || got.Kind != kind || got.Node != "compute1" || got.Created.IsZero() {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestApproveByName(t *testing.T) {
	api, approver := newApprover(t)
	for _, name := range []string{"named", "unnamed", "denied"} {
		submit(t, clientDraft(compute1).sign(t, name))
	}
	submit(t, clientDraft("stranger").sign(t, "invalid"))
	api.Do(t, http.MethodPatch, requestsPath+"/denied/approval", `{"status":{"conditions":[{"type":"Denied","status":"True"}]}}`)

	approved, err := approver.Approve(t.Context(), "named", "invalid", "denied", "typo")
	if len(approved) != 1 || approved[0].Name != "named" || err == nil {
		t.Fatalf("got %+v, %v", approved, err)
	}
	for _, want := range []string{`invalid was not approved: "stranger" is not a planned node`, "its state is denied", `certificate request "typo" not found`} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q does not contain %q", err, want)
		}
	}
	if again, err := approver.Approve(t.Context(), "named"); len(again) != 0 || err != nil {
		t.Errorf("approving twice returned %+v, %v", again, err)
	}
	requests := byName(t, approver)
	for name, want := range map[string]string{"named": StateApproved, "unnamed": StatePending, "invalid": StatePending, "denied": StateDenied} {
		if got := requests[name].State; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestARequestReplacedAfterEvaluationIsEvaluatedAgain(t *testing.T) {
	api, approver := newApprover(t)
	submit(t, clientDraft(compute1).sign(t, "csr"))
	replacement := clientDraft("stranger").sign(t, "csr")
	replace := sync.OnceFunc(func() {
		api.Do(t, http.MethodDelete, requestsPath+"/csr", "")
		submit(t, replacement)
	})
	approver.Client = api.Connect(t, api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPut {
			replace()
		}
		api.ServeHTTP(w, r)
	}).Address())
	approved, err := approver.Approve(t.Context())
	if got := byName(t, approver)["csr"]; len(approved) != 0 || err != nil || got.State != StatePending {
		t.Errorf("got %+v, %v, and the request is %+v", approved, err, got)
	}
}
