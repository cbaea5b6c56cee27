// Package verify proves a cluster as a user would: it builds a small app, runs it,
// fetches its route through the balancer, and removes it all again.
package verify

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

const (
	namespacesPath = "/api/v1/namespaces"
	ownLabel       = "upikit.io/verify"

	apiLimit   = time.Minute
	imageLimit = 15 * time.Minute
	routeLimit = 2 * time.Minute
	// abandonedAfter is longer than all the limits together.
	abandonedAfter = time.Hour
)

// Cluster is what is to be proved.
type Cluster struct {
	Client *kube.Client
	Domain string
	// Balancer is dialled for the route, so that this host need not resolve its name.
	Balancer netip.AddrPort
	// Progress is told what a part does or waits for.
	Progress func(part, note string)
}

// trial is one run. Each part leaves what the next needs.
type trial struct {
	Cluster
	namespace, token string
	image            string
	// noBuild says why the cluster cannot build, if it cannot.
	noBuild string
	made    bool
}

// Run stops at the first part that fails, and names it. It cleans up even after ctx has ended.
func Run(ctx context.Context, cluster Cluster) (report.Verification, error) {
	began := time.Now()
	t := &trial{Cluster: cluster, namespace: "upikit-verify-" + strings.ToLower(rand.Text()[:6]), token: rand.Text()}
	result := report.Verification{URL: "http://" + t.host() + "/"}
	run := func(ctx context.Context, name string, part func(context.Context, kube.Progress) error) error {
		since := time.Now()
		err := part(ctx, func(note string) { t.Progress(name, note) })
		result.Parts = append(result.Parts, report.Part{Name: name, Seconds: time.Since(since).Round(time.Millisecond).Seconds()})
		return err
	}
	var failure *report.Error
	for _, part := range []struct {
		name, failed, remedy string
		do                   func(context.Context, kube.Progress) error
	}{
		{"prepare", "no project could be made ready", "`upikit status` shows whether the API and the operators are well.", t.prepare},
		{"build", "the app could not be built", "Look at `upikit oc -- get clusteroperator image-registry openshift-controller-manager`.", t.build},
		{"deploy", "the app did not start", "Look at `upikit oc -- get nodes`, and at whether the nodes can pull images.", t.deploy},
		{"route", "the app runs, but its route did not answer", "`upikit status` shows the ingress operator, and which nodes the balancer finds a router on.", t.fetch},
	} {
		if part.name == "build" && t.noBuild != "" {
			result.Parts = append(result.Parts, report.Part{Name: part.name, Skipped: t.noBuild})
		} else if err := run(ctx, part.name, part.do); err != nil {
			failure = report.Errorf(report.KindOther, "%s: %s: %w", part.name, part.failed, err).WithRemedy("%s", part.remedy)
			break
		}
	}
	if err := run(context.WithoutCancel(ctx), "clean-up", t.cleanUp); err != nil {
		left := fmt.Sprintf("Delete what is left with `upikit oc -- delete namespace %s`.", t.namespace)
		if failure == nil {
			return result, report.Errorf(report.KindOther, "clean-up: the app worked, but is still there: %w", err).WithRemedy("%s", left)
		}
		failure.Remedy += " " + left
	}
	if failure != nil {
		return result, failure
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return result, nil
}

func (t *trial) host() string { return t.namespace + ".apps." + t.Domain }

// cleanUp leaves the namespace's contents to the cluster. It also takes those of runs that were killed.
func (t *trial) cleanUp(ctx context.Context, progress kube.Progress) error {
	if !t.made {
		return nil
	}
	progress("deleting the namespace " + t.namespace)
	if err := kube.Insist(ctx, apiLimit, progress, func() error { return t.Client.Discard(ctx, namespacesPath+"/"+t.namespace) }); err != nil {
		return err
	}
	all, _ := kube.List[corev1.Namespace](ctx, t.Client, kube.Query{Path: namespacesPath}) // the next run can do this too
	for _, other := range all {
		if other.Labels[ownLabel] == other.Name && time.Since(other.CreationTimestamp.Time) > abandonedAfter {
			_ = t.Client.Discard(ctx, namespacesPath+"/"+other.Name)
		}
	}
	return nil
}

// create makes an object named app in the trial's namespace.
func (t *trial) create(ctx context.Context, progress kube.Progress, apiVersion, kind, spec string) error {
	object := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: app}\nspec: %s\n", apiVersion, kind, spec)
	return kube.Insist(ctx, apiLimit, progress, func() error {
		return t.Client.ApplyObject(ctx, t.path(apiVersion, strings.ToLower(kind)+"s/app"), object)
	})
}

func (t *trial) path(apiVersion, rest string) string {
	if apiVersion == "v1" {
		return namespacesPath + "/" + t.namespace + "/" + rest
	}
	return "/apis/" + apiVersion + "/namespaces/" + t.namespace + "/" + rest
}
