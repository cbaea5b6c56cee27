// Package verify tests a cluster the way a user would: it builds a small app, runs it, requests its route through
// the load balancer, and then deletes it.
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
	// abandonedAfter is the age at which another run's namespace is deleted. It is longer than all the limits
	// together.
	abandonedAfter = time.Hour
)

// Cluster is the cluster to test.
type Cluster struct {
	Client *kube.Client
	Domain string
	// Balancer is the load balancer's address. It is dialled for the route, so that this host does not have to
	// resolve the route's name.
	Balancer netip.AddrPort
	// Progress receives what each part of the test is doing or waiting for.
	Progress func(part, note string)
}

// verifier contains the state of one run. Each part sets the fields that the next part needs.
type verifier struct {
	Cluster
	namespace, token string
	image            string
	// skipBuildReason says why the cluster cannot run builds. It is empty if it can.
	skipBuildReason  string
	namespaceCreated bool
}

// Run runs the test. It stops at the first part that fails, and the error names that part. It cleans up even if
// ctx has ended.
func Run(ctx context.Context, cluster Cluster) (report.Verification, error) {
	began := time.Now()
	v := &verifier{Cluster: cluster, namespace: "upikit-verify-" + strings.ToLower(rand.Text()[:6]), token: rand.Text()}
	result := report.Verification{URL: "http://" + v.host() + "/"}
	run := func(ctx context.Context, name string, part func(context.Context, kube.Progress) error) error {
		since := time.Now()
		err := part(ctx, func(note string) { v.Progress(name, note) })
		result.Parts = append(result.Parts, report.Part{Name: name, Seconds: time.Since(since).Round(time.Millisecond).Seconds()})
		return err
	}
	var failure *report.Error
	for _, part := range []struct {
		name, failed, remedy string
		do                   func(context.Context, kube.Progress) error
	}{
		{"prepare", "could not set up the test project", "Run `upikit status` to check the API and the operators.", v.prepare},
		{"build", "could not build the test app",
			"Run `upikit oc -- get clusteroperator image-registry openshift-controller-manager` to check the operators that builds need.", v.build},
		{"deploy", "the test app did not start", "Run `upikit oc -- get nodes` to check the nodes, and make sure that they can pull images.", v.deploy},
		{"route", "the test app is running, but its route did not respond",
			"Run `upikit status` to check the ingress operator, and to see on which nodes the load balancer finds a router.", v.checkRoute},
	} {
		if part.name == "build" && v.skipBuildReason != "" {
			result.Parts = append(result.Parts, report.Part{Name: part.name, Skipped: v.skipBuildReason})
		} else if err := run(ctx, part.name, part.do); err != nil {
			failure = report.Errorf(report.KindOther, "%s: %s: %w", part.name, part.failed, err).WithRemedy("%s", part.remedy)
			break
		}
	}
	if err := run(context.WithoutCancel(ctx), "clean-up", v.cleanUp); err != nil {
		remedy := fmt.Sprintf("Run `upikit oc -- delete namespace %s` to delete the test app.", v.namespace)
		if failure == nil {
			return result, report.Errorf(report.KindOther, "clean-up: the test app worked, but could not be deleted: %w", err).WithRemedy("%s", remedy)
		}
		failure.Remedy += " " + remedy
	}
	if failure != nil {
		return result, failure
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return result, nil
}

func (v *verifier) host() string { return v.namespace + ".apps." + v.Domain }

// cleanUp deletes the test namespace, and does not wait for the cluster to delete its contents. It also deletes
// the namespaces of earlier runs that were killed.
func (v *verifier) cleanUp(ctx context.Context, progress kube.Progress) error {
	if !v.namespaceCreated {
		return nil
	}
	progress("deleting the namespace " + v.namespace)
	if err := kube.Retry(ctx, apiLimit, progress, func() error { return v.Client.Delete(ctx, namespacesPath+"/"+v.namespace) }); err != nil {
		return err
	}
	all, _ := kube.List[corev1.Namespace](ctx, v.Client, kube.Query{Path: namespacesPath}) // After an error, the next run tries again.
	for _, other := range all {
		if other.Labels[ownLabel] == other.Name && time.Since(other.CreationTimestamp.Time) > abandonedAfter {
			_ = v.Client.Delete(ctx, namespacesPath+"/"+other.Name)
		}
	}
	return nil
}

// create creates an object named app in the test namespace.
func (v *verifier) create(ctx context.Context, progress kube.Progress, apiVersion, kind, spec string) error {
	object := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: app}\nspec: %s\n", apiVersion, kind, spec)
	return kube.Retry(ctx, apiLimit, progress, func() error {
		return v.Client.ApplyObject(ctx, v.path(apiVersion, strings.ToLower(kind)+"s/app"), object)
	})
}

func (v *verifier) path(apiVersion, rest string) string {
	if apiVersion == "v1" {
		return namespacesPath + "/" + v.namespace + "/" + rest
	}
	return "/apis/" + apiVersion + "/namespaces/" + v.namespace + "/" + rest
}
