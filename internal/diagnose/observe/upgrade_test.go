package observe

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestAnUpgradeThatOCStartedHasAWayBackAndStallsOnlyLongAfterAStart(t *testing.T) {
	now := time.Now()
	cluster := &upgrade.Cluster{Now: now, Operators: make([]configv1.ClusterOperator, 1)}
	cluster.Version.Status.History = []configv1.UpdateHistory{
		{State: configv1.PartialUpdate, Version: "4.21.0"},
		{State: configv1.CompletedUpdate, Version: "4.20.0"},
	}
	unavailable := configv1.ClusterOperatorStatusCondition{Type: configv1.OperatorAvailable, Status: configv1.ConditionFalse}
	unavailable.LastTransitionTime.Time = now.Add(-time.Hour)
	cluster.Operators[0].Status.Conditions = append(cluster.Operators[0].Status.Conditions, unavailable)

	s := observation{record: state.New()}
	s.record.Generation.Version = "4.20.0"
	s.record.Snapshots = []state.Snapshot{{Name: "clean", Generation: s.record.Generation}}
	if s.upgradeStatus() != nil || s.upgradeEvidence().WayBack != "" {
		t.Errorf("without an upgrade: %+v", s.upgradeEvidence())
	}
	s.upgrade = cluster
	if status := s.upgradeStatus(); status.To != "4.21.0" || len(status.Stalls) != 1 || s.upgradeEvidence().WayBack != "clean" {
		t.Errorf("got %+v", s.upgradeEvidence())
	}
	s.record.Plan.Nodes = []report.Node{{Name: "control0"}}
	s.record.Generation.Boots = map[string]state.Boot{"control0": {At: now.Add(-time.Minute)}}
	if status := s.upgradeStatus(); len(status.Stalls) > 0 {
		t.Errorf("just after a start: %+v", status)
	}
}
