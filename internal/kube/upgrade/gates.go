package upgrade

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
)

const (
	managedConfigMapsPath = "/api/v1/namespaces/openshift-config-managed/configmaps"
	gatesPath             = managedConfigMapsPath + "/admin-gates"
	acksPath              = "/api/v1/namespaces/openshift-config/configmaps/admin-acks"
)

// Gate is a notice that an administrator must acknowledge before the cluster leaves its minor version.
type Gate struct {
	Name string
	// Text is the whole notice on one line.
	Text string
}

// readGates returns the gates of the current release that are not acknowledged.
func readGates(ctx context.Context, client *kube.Client, current Release) ([]Gate, error) {
	gates, err := readConfigMap(ctx, client, gatesPath)
	if err != nil {
		return nil, err
	}
	acks, err := readConfigMap(ctx, client, acksPath)
	if err != nil {
		return nil, err
	}
	var open []Gate
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if !strings.HasPrefix(name, "ack-"+current.series()+"-") || acks[name] == "true" {
			continue
		}
		// The text is cleaned word by word, so that it is not shortened. It usually ends with a link.
		words := strings.Fields(gates[name])
		for i, word := range words {
			words[i] = kube.OneLine(word)
		}
		open = append(open, Gate{name, strings.Join(words, " ")})
	}
	return open, nil
}

// readConfigMap returns the data of a ConfigMap, or nil if it does not exist.
func readConfigMap(ctx context.Context, client *kube.Client, path string) (map[string]string, error) {
	object, err := kube.Find[corev1.ConfigMap](ctx, client, path)
	if object == nil {
		return nil, err
	}
	return object.Data, err
}

// Acknowledge acknowledges one admin gate, and keeps the other acknowledgements.
func Acknowledge(ctx context.Context, client *kube.Client, gate string) error {
	return kube.Merge(ctx, client, acksPath, corev1.ConfigMap{Data: map[string]string{gate: "true"}})
}
