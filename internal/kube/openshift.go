package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	etcdsPath     = "/apis/operator.openshift.io/v1/etcds"
	versionsPath  = "/apis/config.openshift.io/v1/clusterversions"
	operatorsPath = "/apis/config.openshift.io/v1/clusteroperators"
)

// conditioned is the part that Etcd, ClusterOperator and ClusterVersion share.
type conditioned struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

type clusterVersion struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions conditions `json:"conditions"`
		Desired    struct {
			Version string `json:"version"`
		} `json:"desired"`
	} `json:"status"`
}

type conditions []metav1.Condition

// get returns the zero condition, neither true nor false, for one that is absent.
func (all conditions) get(kind string) metav1.Condition {
	for _, condition := range all {
		if condition.Type == kind {
			return condition
		}
	}
	return metav1.Condition{}
}

func (all conditions) isTrue(kind string) bool  { return all.get(kind).Status == metav1.ConditionTrue }
func (all conditions) isFalse(kind string) bool { return all.get(kind).Status == metav1.ConditionFalse }

func (v clusterVersion) installed() bool {
	all := v.Status.Conditions
	return all.isTrue("Available") && all.isFalse("Failing") && all.isFalse("Progressing")
}

// summary is the version once it is installed, and until then how far it has come.
func (v clusterVersion) summary() string {
	message, version := v.Status.Conditions.get("Progressing").Message, v.Status.Desired.Version
	if message == "" || v.installed() && version != "" {
		return oneLine(version)
	}
	return oneLine(message)
}
