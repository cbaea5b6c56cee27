package teach

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// waitsTutor writes the lessons on the waits.
type waitsTutor struct{ tutor }

// glanceLimit is how long a review waits for what a step waits an hour for.
const glanceLimit = 10 * time.Second

func (t waitsTutor) teachWaitBootstrap(context.Context) (Tutorial, error) {
	return Tutorial{
		Review: t.glance(func(ctx context.Context, client waits.API, seen kube.Progress) error {
			return client.WaitBootstrap(ctx, seen)
		}),
		Lesson: report.Lesson{
			Why: "The bootstrap node runs a temporary etcd and API server. The control plane joins them, starts its own, and takes over. " +
				"Only then does etcd drop the bootstrap member; removing the node before that can cost etcd its quorum. " +
				"`openshift-install wait-for bootstrap-complete` watches the same objects.",
			Actions: []report.Action{
				t.signIn(),
				act("Wait for the bootstrap node's report, and then for etcd. Errors are usual meanwhile.",
					"until oc get configmap bootstrap --namespace kube-system; do sleep 10; done",
					"until oc wait etcd/cluster --for=condition=EtcdBootstrapMemberRemoved --timeout=5m; do sleep 10; done"),
			},
			Hints: []string{"`upikit logs bootstrap --unit bootkube --follow` shows the bootstrap node at work, and `upikit why` names what holds it up."},
		},
	}, nil
}

func (t tutor) signIn() report.Action {
	plan := t.record.Plan
	return act("Use the admin's kubeconfig. This copy dials the balancer's address, so it needs no DNS.",
		"cp install/configs/auth/kubeconfig kubeconfig",
		shell.Sprintf("oc config set-cluster %s --server %s --tls-server-name %s", plan.Cluster, "https://"+netip.AddrPortFrom(plan.Services, layout.PortAPI).String(), "api."+plan.Domain))
}

func (t waitsTutor) teachWaitInstall(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why: "The cluster installs the rest of itself: the cluster version operator starts some thirty operators, each of which sets up one part. " +
			"Some are degraded for minutes on the way, and the API restarts. `openshift-install wait-for install-complete` watches the same objects.",
		Actions: []report.Action{t.signIn()},
		Hints:   []string{"`oc get clusteroperators` shows each. The console's and authentication's need *.apps to reach a router through the balancer."},
	}
	if !t.record.Plan.Schedulable {
		lesson.Actions = append(lesson.Actions, t.approval("The routers can run only on workers, so let those in first."))
	}
	lesson.Actions = append(lesson.Actions, act("Wait for the operators. The console's password is in install/configs/auth/kubeadmin-password.",
		"until oc wait clusterversion/version --for=condition=Available --timeout=5m; do sleep 10; done",
		"until oc wait clusteroperators --all --for=condition=Progressing=False --timeout=5m; do sleep 10; done"))
	return Tutorial{Lesson: lesson, Review: t.glance(func(ctx context.Context, client waits.API, seen kube.Progress) error {
		return waits.ForInstall(ctx, client, t.State.Record(), seen)
	})}, nil
}

func (t waitsTutor) teachWaitNodes(context.Context) (Tutorial, error) {
	return Tutorial{
		Review: t.glance(func(ctx context.Context, client waits.API, seen kube.Progress) error {
			record := t.State.Record()
			return client.WaitNodes(ctx, record.Plan.Hostnames(), record.Generation.LastBoot(record.Plan.Members()), seen)
		}),
		Lesson: report.Lesson{
			Why: "Anyone who reaches port 22623 can ask to become a node, so a person decides. Each worker asks twice: for a client certificate, " +
				"with which it joins, and then for a serving certificate, without which the API cannot reach it for logs or a shell.",
			Actions: []report.Action{
				t.signIn(), t.approval("Approve only what an expected node asks, until the API reaches its kubelet."),
				act("See that all are Ready.", "until oc wait nodes --all --for=condition=Ready --timeout=5m; do sleep 10; done", "oc get nodes"),
			},
			Hints: []string{"`oc get csr` lists the requests, and `upikit csr list` says whose each is. The second comes only after the first is approved."},
		},
	}, nil
}

func (t waitsTutor) approval(purpose string) report.Action {
	return act(purpose,
		"pending() {",
		`  oc get csr -o go-template='{{range .items}}{{if not .status}}{{.metadata.name}} {{.spec.request}}{{"\n"}}{{end}}{{end}}'`,
		"}",
		"for node in "+strings.Join(t.record.Plan.Hostnames(), " ")+"; do",
		`  until oc get --raw "/api/v1/nodes/$node/proxy/healthz" &>/dev/null; do`,
		"    while read -r name request; do",
		`      subject=$(base64 -d <<<"$request" | openssl req -noout -subject -nameopt RFC2253) || continue`,
		`      [[ $subject != "subject=CN=system:node:$node,O=system:nodes" ]] || oc adm certificate approve "$name" || true`,
		"    done < <(pending)", "    sleep 5", "  done", "done")
}

// glance reviews a wait by running it briefly. Unless approving is the student's, it also approves.
func (t waitsTutor) glance(wait func(context.Context, waits.API, kube.Progress) error) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		client, err := t.Waiter.Connect()
		if err != nil {
			return nil, err
		}
		brief, cancel := context.WithTimeout(ctx, glanceLimit)
		defer cancel()
		if t.lab.CSR != "manual" {
			go func() { _ = client.ApproveRequests(brief, t.record.Plan, func(csr.Request) {}) }()
		}
		seen := "the API does not answer"
		if wait(brief, client, func(note string) { seen = note }) == nil || ctx.Err() != nil {
			return nil, ctx.Err()
		}
		asking, cancel := context.WithTimeout(ctx, waits.CheckLimit)
		defer cancel()
		missing := []string{seen}
		requests, _ := client.Requests(asking, t.record.Plan) // the wait has said what is wrong with the API
		for _, request := range requests {
			if request.State == csr.StatePending && request.Fits {
				missing = append(missing, "nobody has approved "+request.Name+", the "+request.Kind+" certificate request of "+request.Node)
			}
		}
		return missing, nil
	}
}
