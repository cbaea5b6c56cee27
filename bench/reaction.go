package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	reactions    = 100
	requestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	etcdsPath    = "/apis/operator.openshift.io/v1/etcds"
	etcdKind     = `{"metadata":{"name":"etcds.operator.openshift.io"},"spec":{"group":"operator.openshift.io","scope":"Cluster","names":{"kind":"Etcd","plural":"etcds"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`
)

// reaction measures how quickly upikit reacts to a change in the API. The clock starts just before the change is
// written, so the result includes the API server's own time.
func reaction(b *bench) ([]row, error) {
	plan, err := b.plan(defaultWorkers)
	if err != nil {
		return nil, err
	}
	server, err := b.startAPI()
	if err != nil {
		return nil, err
	}
	approver, err := b.watchRequests()
	if err != nil {
		return nil, err
	}
	if err := b.prepareBootstrap(server); err != nil {
		return nil, err
	}
	took, err := alternate(reactions,
		func() (float64, error) { return b.timeMilestone(server) },
		func() (float64, error) { return timeApprovals(server, approver, plan.Hostnames()[:1]) })
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, measure := range []string{"From a milestone to the end of `wait bootstrap`, p99", "From a CSR to its approval, p99"} {
		p99 := took[i].percentile(99)
		rows = append(rows, row{
			measure: measure, goal: "under 250 ms", result: formatNumber(p99) + " ms", met: p99 < 250,
			detail: fmt.Sprintf("%s, %d samples", took[i].format(" ms"), reactions),
		})
	}
	return rows, nil
}

func (b *bench) prepareBootstrap(server api) error {
	if err := server.send("admin", http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", etcdKind); err != nil {
		return err
	}
	const bootstrapComplete = `{"metadata":{"name":"bootstrap"},"data":{"status":"complete"}}`
	if err := server.send("admin", http.MethodPost, "/api/v1/namespaces/kube-system/configmaps", bootstrapComplete); err != nil {
		return err
	}
	return b.eventually(func() error {
		return server.send("admin", http.MethodPost, etcdsPath, `{"apiVersion":"operator.openshift.io/v1","kind":"Etcd","metadata":{"name":"cluster"}}`)
	})
}

func (b *bench) timeMilestone(server api) (float64, error) {
	removed := func(status string) error {
		return server.send("admin", http.MethodPatch, etcdsPath+"/cluster", `{"status":{"conditions":[{"type":"EtcdBootstrapMemberRemoved","status":"`+status+`"}]}}`)
	}
	if err := removed("False"); err != nil {
		return 0, err
	}
	waiter, err := b.startCommand("upikit", "wait", "bootstrap")
	if err == nil {
		err = waiter.waitForLine("has not removed the bootstrap member")
	}
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := removed("True"); err != nil {
		return 0, err
	}
	err = waiter.Wait()
	return 1000 * time.Since(began).Seconds(), err
}

func (b *bench) watchRequests() (runningCommand, error) {
	approver, err := b.startCommand("upikit", "csr", "watch")
	if err != nil {
		return approver, err
	}
	return approver, approver.waitForLine("watching for certificate requests")
}

// timeApprovals requests a client certificate for all nodes at the same time, and returns the milliseconds until the
// last one is approved.
func timeApprovals(server api, approver runningCommand, hostnames []string) (float64, error) {
	var requests []string
	for _, hostname := range hostnames {
		request, err := clientRequest(hostname)
		if err != nil {
			return 0, err
		}
		requests = append(requests, request)
	}
	began := time.Now()
	var nodes errgroup.Group
	for _, request := range requests {
		nodes.Go(func() error { return server.send("bootstrapper", http.MethodPost, requestsPath, request) })
	}
	if err := nodes.Wait(); err != nil {
		return 0, err
	}
	for range requests {
		if err := approver.waitForLine("approved"); err != nil {
			return 0, err
		}
	}
	return 1000 * time.Since(began).Seconds(), nil
}

func clientRequest(hostname string) (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	subject := pkix.Name{CommonName: "system:node:" + hostname, Organization: []string{"system:nodes"}}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, key)
	content := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	return `{"metadata":{"generateName":"csr-"},"spec":{"signerName":"kubernetes.io/kube-apiserver-client-kubelet",
		"usages":["digital signature","client auth"],"request":"` + content + `"}}`, err
}
