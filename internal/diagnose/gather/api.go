package gather

import (
	"context"
	"errors"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/state"
)

// object is the part of a Kubernetes object that goes into the bundle. Annotations and specs are left out, because they can contain secrets.
type object[Status any] struct {
	Metadata struct {
		Name    string      `json:"name"`
		Created metav1.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Status Status `json:"status"`
}

type nodeStatus struct {
	Conditions  []corev1.NodeCondition `json:"conditions"`
	Addresses   []corev1.NodeAddress   `json:"addresses"`
	Allocatable corev1.ResourceList    `json:"allocatable"`
	NodeInfo    corev1.NodeSystemInfo  `json:"nodeInfo"`
}

type operatorStatus struct {
	Conditions []configv1.ClusterOperatorStatusCondition `json:"conditions"`
}

func apiSources(cluster *state.Cluster) []Source {
	record := cluster.Record()
	connect := sync.OnceValues(func() (*kube.Client, error) {
		if !record.Generation.AnyNodeBooted() {
			return nil, errors.New("no node has been started")
		}
		kubeconfig, err := cluster.AdminKubeconfig()
		if err != nil {
			return nil, err
		}
		return kube.Connect(kubeconfig, record.Plan.Services)
	})
	return []Source{
		statusSource[nodeStatus]("cluster/nodes.json", "/api/v1/nodes", connect),
		statusSource[operatorStatus]("cluster/operators.json", "/apis/config.openshift.io/v1/clusteroperators", connect),
		statusSource[operatorStatus]("cluster/version.json", "/apis/config.openshift.io/v1/clusterversions", connect),
		JSON("cluster/certificate-requests.json", func(ctx context.Context) ([]csr.Request, error) {
			client, err := connect()
			if err != nil {
				return nil, err
			}
			return csr.ForPlan(client, record.Plan).List(ctx)
		}),
	}
}

func statusSource[Status any](name, path string, connect func() (*kube.Client, error)) Source {
	return JSON(name, func(ctx context.Context) ([]object[Status], error) {
		client, err := connect()
		if err != nil {
			return nil, err
		}
		return kube.List[object[Status]](ctx, client, kube.Query{Path: path})
	})
}
