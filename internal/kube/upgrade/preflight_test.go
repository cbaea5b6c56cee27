package upgrade

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPreflight(t *testing.T) {
	patch := Release{Version: "4.19.0-okd-scos.10"}
	forbid := func(reason string) func(*lab) {
		return func(l *lab) {
			l.set(&l.Version.Status.Conditions, configv1.OperatorUpgradeable, "False", reason, "", 1)
		}
	}
	for name, c := range map[string]struct {
		change func(*lab)
		// always are the blockers of any upgrade, and minor those that only a new minor version has.
		always, minor, warnings string
	}{
		"healthy":         {change: func(*lab) {}},
		"a cordoned node": {change: func(l *lab) { l.cordon(0) }, always: "node-unavailable worker0"},
		"a degraded pool": {change: func(l *lab) { l.degradePool(0) }, always: "pool-degraded worker"},
		"a rolling pool":  {change: func(l *lab) { l.pool(workerPool).Generation++ }, always: "not-allowed worker"},
		"paused masters":  {change: func(l *lab) { l.pool(masterPool).Spec.Paused = true }, always: "pool-paused master"},
		"a degraded operator": {change: func(l *lab) {
			l.set(&l.Operators[0].Status.Conditions, configv1.OperatorDegraded, "True", "", "", 0)
			l.set(&l.Version.Status.Conditions, versionFailing, "True", "", "", 0)
		}, always: "operator etcd"},
		"overrides": {change: func(l *lab) {
			l.Version.Spec.Overrides = []configv1.ComponentOverride{{Kind: "Deployment", Name: "a", Unmanaged: true}}
			forbid("ClusterVersionOverridesSet")(l)
		}, always: "not-allowed overrides"},
		"an operator is not upgradeable": {change: func(l *lab) {
			l.set(&l.Operators[0].Status.Conditions, configv1.OperatorUpgradeable, "False", "", "", 0)
			forbid("MultipleReasons")(l)
		}, minor: "not-allowed etcd"},
		"the cluster is not upgradeable": {change: forbid("ResourceDeletesInProgress"), minor: "refused version"},
		"only a gate":                    {change: forbid("AdminAckRequired")},
		"runc": {change: func(l *lab) {
			l.Configs = append(l.Configs, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "00-override-worker-generated-crio-default-container-runtime"}})
		}, minor: "not-allowed runc"},
		"a budget that needs all pods": {change: func(l *lab) { l.protect("shop", "db", 2, 2) }, always: "drain-blocked worker0 shop/db"},
		"a budget with an unready pod": {change: func(l *lab) { l.protect("shop", "db", 1, 2) }, warnings: "drain-blocked worker0 shop/db"},
		"a guard budget":               {change: func(l *lab) { l.protect("openshift-etcd", "etcd-guard-pdb", 2, 2) }},
		"an operator's budget": {change: func(l *lab) {
			l.protect("shop", "db", 1, 1)
			l.Budgets[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Database"}}
		}, warnings: "drain-blocked worker0 shop/db"},
		"a budget with one control plane node": {change: func(l *lab) {
			l.protect("shop", "db", 1, 1)
			l.Nodes = l.Nodes[2:]
		}},
		"a node in two custom pools": {change: func(l *lab) {
			l.addPool("infra", 1)
			l.addPool("edge", 0)
			l.node("infra0").Labels["node-role.kubernetes.io/edge"] = ""
		}, warnings: "node-unavailable infra0"},
		"a budget in a paused pool": {change: func(l *lab) {
			l.protect("shop", "db", 1, 1)
			l.pool(workerPool).Spec.Paused = true
		}, warnings: "pool-paused worker"},
	} {
		l := newLab()
		c.change(l)
		for target, want := range map[Release]string{patch: c.always, newRelease: c.always + c.minor} {
			if got := l.preflight(target); keysOf(got.Blockers) != want || keysOf(got.Warnings) != c.warnings {
				t.Errorf("%s, to %s: got the blockers %q and the warnings %q", name, target, keysOf(got.Blockers), keysOf(got.Warnings))
			}
		}
	}
}
