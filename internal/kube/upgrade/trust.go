package upgrade

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
)

// Trust is how the cluster verifies a release.
type Trust struct {
	// Keys has one key ring for each verifier. A release needs a signature from every one of them.
	Keys [][]byte
	// Stores lists the URLs at which the cluster looks for signatures.
	Stores []string
}

// ReadTrust returns the keys and stores of the cluster's current release. The result is zero if the release has none.
// Such a cluster accepts only a forced request.
func ReadTrust(ctx context.Context, client *kube.Client) (Trust, error) {
	data, err := readConfigMap(ctx, client, managedConfigMapsPath+"/release-verification")
	var trust Trust
	for _, key := range slices.Sorted(maps.Keys(data)) {
		switch {
		case strings.HasPrefix(key, "verifier-public-key-"):
			trust.Keys = append(trust.Keys, []byte(data[key]))
		case strings.HasPrefix(key, "store-"):
			trust.Stores = append(trust.Stores, strings.TrimSpace(data[key]))
		}
	}
	return trust, err
}

// AddSignature gives the cluster a signature of a release image, so that it can verify the release without reaching a
// store. The ConfigMap has its own name, and so leaves the one that `oc adm release mirror` writes alone.
func AddSignature(ctx context.Context, client *kube.Client, image string, signature []byte) error {
	digest, err := digestOf(image)
	if err != nil {
		return err
	}
	prefix := "sha256-" + digest
	object := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: "upikit-" + prefix, Labels: map[string]string{"release.openshift.io/verification-signatures": ""}},
		BinaryData: map[string][]byte{prefix + "-1": signature},
	}
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return client.ApplyObject(ctx, managedConfigMapsPath+"/"+object.Name, string(body))
}
