// Package upgrade is the cluster's side of an upgrade. It reads the cluster once into a Cluster, and pure functions on
// that value tell what blocks an upgrade, how far it has come, and why it has stalled. The package also sends the
// request, and waits for the result.
package upgrade

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
)

const (
	versionPath   = "/apis/config.openshift.io/v1/clusterversions/version"
	operatorsPath = "/apis/config.openshift.io/v1/clusteroperators"
	poolsPath     = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools"
	configsPath   = "/apis/machineconfiguration.openshift.io/v1/machineconfigs"
	nodesPath     = "/api/v1/nodes"
	podsPath      = "/api/v1/pods"
	budgetsPath   = "/apis/policy/v1/poddisruptionbudgets"
)

// Cluster is the state of a cluster at one moment.
type Cluster struct {
	// Now is the time of the read by the cluster's clock, and Skew is that clock minus this host's.
	Now  time.Time
	Skew time.Duration

	Version   configv1.ClusterVersion
	Operators []configv1.ClusterOperator
	Pools     []mcfgv1.MachineConfigPool
	Nodes     []corev1.Node
	// Configs has the metadata of the MachineConfigs.
	Configs []metav1.PartialObjectMetadata
	// Budgets and Pods are read only while a node is being drained. Pods has the pods of those nodes, and the pods
	// that have no node yet.
	Budgets []policyv1.PodDisruptionBudget
	Pods    []corev1.Pod
}

// Read reads the cluster. Resource types that do not exist are treated as empty.
func Read(ctx context.Context, client *kube.Client) (Cluster, error) {
	version, err := readVersion(ctx, client)
	if err != nil {
		return Cluster{}, err
	}
	return readRest(ctx, client, version)
}

// ReadUnfinished is like Read, but returns nil if no upgrade is unfinished. For a cluster that was never asked to
// upgrade, it sends only one request.
func ReadUnfinished(ctx context.Context, client *kube.Client) (*Cluster, error) {
	version, err := readVersion(ctx, client)
	if err != nil || (len(version.Status.History) < 2 && version.Spec.DesiredUpdate == nil) {
		return nil, err
	}
	c, err := readRest(ctx, client, version)
	if _, unfinished := c.Target(); err != nil || !unfinished {
		return nil, err
	}
	return &c, nil
}

func readVersion(ctx context.Context, client *kube.Client) (configv1.ClusterVersion, error) {
	version, err := kube.Find[configv1.ClusterVersion](ctx, client, versionPath)
	if version == nil {
		return configv1.ClusterVersion{}, err
	}
	return *version, err
}

// readRest reads everything but the ClusterVersion. The order matters: the pools are not older than the history, and
// every MachineConfig that a pool or a node names has been created by the time of the last request.
func readRest(ctx context.Context, client *kube.Client, version configv1.ClusterVersion) (c Cluster, err error) {
	c.Version = version
	c.Skew = client.Skew()
	c.Now = time.Now().Add(c.Skew)
	c.Operators, err = kube.List[configv1.ClusterOperator](ctx, client, kube.Query{Path: operatorsPath})
	if err != nil {
		return Cluster{}, err
	}
	c.Pools, err = kube.List[mcfgv1.MachineConfigPool](ctx, client, kube.Query{Path: poolsPath})
	if err != nil {
		return Cluster{}, err
	}
	c.Nodes, err = kube.List[corev1.Node](ctx, client, kube.Query{Path: nodesPath})
	if err != nil {
		return Cluster{}, err
	}
	c.Configs, err = kube.ListMetadata(ctx, client, kube.Query{Path: configsPath})
	if err != nil {
		return Cluster{}, err
	}
	var selectors []string
	for _, node := range c.Nodes {
		if awaitsDrain(node) {
			selectors = append(selectors, "spec.nodeName="+node.Name)
		}
	}
	if len(selectors) > 0 {
		c.Budgets, c.Pods, err = readWorkloads(ctx, client, append(selectors, "spec.nodeName=")...)
	}
	return c, err
}

// readWorkloads returns all disruption budgets, and the pods that match one of the field selectors.
func readWorkloads(ctx context.Context, client *kube.Client, selectors ...string) ([]policyv1.PodDisruptionBudget, []corev1.Pod, error) {
	budgets, err := kube.List[policyv1.PodDisruptionBudget](ctx, client, kube.Query{Path: budgetsPath})
	if err != nil {
		return nil, nil, err
	}
	var pods []corev1.Pod
	for _, selector := range selectors {
		selected, err := kube.List[corev1.Pod](ctx, client, kube.Query{Path: podsPath, Fields: selector})
		if err != nil {
			return nil, nil, err
		}
		pods = append(pods, selected...)
	}
	return budgets, pods, nil
}
