package csr

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/upikit/upikit/report"
)

const (
	nodePrefix    = "system:node:"
	nodesGroup    = "system:nodes"
	authenticated = "system:authenticated"
	mcoNamespace  = "openshift-machine-config-operator"
	bootstrapper  = "system:serviceaccount:" + mcoNamespace + ":node-bootstrapper"
)

// evaluate applies the approval policy to a request. It does not check whether the Node already exists: a node
// whose certificates expired while it was stopped sends the same request as a new node.
func evaluate(object signingRequest, nodes []report.Node, domain string) Request {
	request := Request{
		Name:      object.Name,
		Kind:      kindOf(object.Spec.SignerName),
		Requester: object.Spec.Username,
		State:     stateOf(object),
		Created:   object.CreationTimestamp.UTC(),
	}
	node, err := check(object.Spec, nodes, domain)
	request.Node = node.Name
	request.Fits = err == nil
	if err != nil {
		request.Reason = err.Error()
	}
	return request
}

func kindOf(signer string) string {
	switch signer {
	case certificatesv1.KubeAPIServerClientKubeletSignerName:
		return KindClient
	case certificatesv1.KubeletServingSignerName:
		return KindServing
	}
	return KindOther
}

// check returns the node that a request claims to come from, and the first violation of the policy.
func check(spec certificatesv1.CertificateSigningRequestSpec, nodes []report.Node, domain string) (report.Node, error) {
	kind := kindOf(spec.SignerName)
	if kind == KindOther {
		return report.Node{}, fmt.Errorf("the signer %q is not a kubelet signer, so upikit leaves the request to that signer's approver", spec.SignerName)
	}
	content, err := parse(spec.Request)
	if err != nil {
		return report.Node{}, err
	}
	node, err := plannedNode(content.Subject.CommonName, nodes)
	if err != nil {
		return node, err
	}
	for _, err := range []error{
		checkRequester(spec, kind, node),
		checkSubject(content),
		checkUsages(spec.Usages, kind),
		checkNames(content, kind, node, domain),
	} {
		if err != nil {
			return node, err
		}
	}
	return node, nil
}

func parse(data []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return nil, errors.New("the request does not contain a PEM certificate request")
	}
	content, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("the certificate request cannot be parsed: %w", err)
	}
	if content.CheckSignature() != nil {
		return nil, errors.New("the request is not signed by its own key")
	}
	return content, nil
}

func plannedNode(commonName string, nodes []report.Node) (report.Node, error) {
	name, isNode := strings.CutPrefix(commonName, nodePrefix)
	if !isNode {
		return report.Node{}, fmt.Errorf("the common name %q is not a node identity (system:node:HOSTNAME)", commonName)
	}
	if i := slices.IndexFunc(nodes, func(n report.Node) bool { return n.Hostname == name }); i >= 0 {
		if nodes[i].Role == report.RoleBootstrap {
			return nodes[i], errors.New("the bootstrap machine is not allowed to join the cluster as a node")
		}
		return nodes[i], nil
	}
	if i := slices.IndexFunc(nodes, func(n report.Node) bool { return n.Name == name }); i >= 0 {
		return report.Node{}, fmt.Errorf("%q does not match the node's planned hostname %q", name, nodes[i].Hostname)
	}
	return report.Node{}, fmt.Errorf("%q is not a planned node", name)
}

func checkRequester(spec certificatesv1.CertificateSigningRequestSpec, kind string, node report.Node) error {
	var groups []string
	switch {
	case spec.Username == nodePrefix+node.Hostname:
		groups = []string{nodesGroup, authenticated}
	case kind == KindServing:
		return fmt.Errorf("the requester %q is not the node itself", spec.Username)
	case spec.Username == bootstrapper:
		groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + mcoNamespace, authenticated}
	default:
		return fmt.Errorf("the requester %q is neither the node bootstrapper nor the node itself", spec.Username)
	}
	if !sameSet(spec.Groups, groups) {
		return fmt.Errorf("the requester's groups are %q (expected %q)", spec.Groups, groups)
	}
	return nil
}

func checkSubject(content *x509.CertificateRequest) error {
	if groups := content.Subject.Organization; !slices.Equal(groups, []string{nodesGroup}) {
		return fmt.Errorf("the subject's groups are %q (expected only %s)", groups, nodesGroup)
	}
	if len(content.Subject.Names) != 2 {
		return errors.New("the subject contains more than a common name and a group")
	}
	return nil
}

func checkUsages(usages []certificatesv1.KeyUsage, kind string) error {
	want := []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	if kind == KindServing {
		want[1] = certificatesv1.UsageServerAuth
	}
	// Older kubelets, and those with RSA keys, also ask for key encipherment.
	if !sameSet(usages, want) && !sameSet(usages, append(want, certificatesv1.UsageKeyEncipherment)) {
		return fmt.Errorf("the key usages are %q (expected %q)", usages, want)
	}
	return nil
}

func sameSet[T ~string](a, b []T) bool {
	set := func(values []T) []T { return slices.Compact(slices.Sorted(slices.Values(values))) }
	return slices.Equal(set(a), set(b))
}
