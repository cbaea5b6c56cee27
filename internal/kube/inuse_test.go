package kube_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

// operatorState contains the statuses of Available, Progressing and Degraded, and the time since they last changed.
type operatorState struct {
	statuses string
	age      time.Duration
}

func (s operatorState) conditions() []string {
	var conditions []string
	statuses := strings.Fields(s.statuses)
	for i, kind := range []string{"Available", "Progressing", "Degraded"} {
		conditions = append(conditions, kubetest.Condition(kind, statuses[i], "", "about "+kind, time.Now().Add(-s.age)))
	}
	return conditions
}

// history returns a ClusterVersion's status with updates in these states, the newest first, all a week old.
func history(states ...string) string {
	when := time.Now().Add(-week).UTC().Format(time.RFC3339)
	var updates []string
	for _, state := range states {
		updates = append(updates, fmt.Sprintf(
			`{"state":%q,"startedTime":%[2]q,"completionTime":%[2]q,"image":"release.test/okd","version":"4.20.0","verified":false}`, state, when))
	}
	return `{"history":[` + strings.Join(updates, ",") + `]}`
}

const week = 7 * 24 * time.Hour

// TestClusterInUse covers the operator states that were seen in recorded clusters. See TestRecordedClusters.
func TestClusterInUse(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	defineConfigKinds(t)
	justStarted := kube.Expectation{InUse: true, Started: time.Now().Add(-5 * time.Minute)}
	running := kube.Expectation{InUse: true, Started: time.Now().Add(-2 * week)}

	for name, c := range map[string]struct {
		operator    operatorState
		failing     bool
		upgrade     bool
		expected    kube.Expectation
		keepWaiting bool
		warnings    []string
	}{
		"healthy": {operator: operatorState{"True False False", week}, expected: justStarted},
		"a failed image pruner degrades one operator": {
			operator: operatorState{"True False True", time.Minute}, failing: true, expected: justStarted,
			warnings: []string{"the operator subject is degraded: about Degraded"},
		},
		"the history shows that the cluster is in use": {
			operator: operatorState{"True False True", time.Hour}, failing: true,
			warnings: []string{"the operator subject is degraded: about Degraded"},
		},
		"degraded and progressing since before the start": {
			operator: operatorState{"True True True", week}, failing: true, expected: justStarted,
			warnings: []string{"the operator subject is degraded: about Degraded"},
		},
		"degraded and progressing since the start": {
			operator: operatorState{"True True True", time.Minute}, failing: true, expected: justStarted, keepWaiting: true,
			warnings: []string{"the operator subject is degraded: about Degraded"},
		},
		"unavailable since the cluster was shut down": {
			operator: operatorState{"False False False", week}, expected: justStarted, keepWaiting: true,
			warnings: []string{"the operator subject is not available: about Available"},
		},
		"unavailable for days in a running cluster": {
			operator: operatorState{"False True False", week}, failing: true, expected: running,
			warnings: []string{"the operator subject is not available: about Available"},
		},
		"a rollout has just begun": {operator: operatorState{"True True False", time.Minute}, expected: running, keepWaiting: true},
		"a rollout never ends": {
			operator: operatorState{"True True False", time.Hour}, expected: running,
			warnings: []string{"the operator subject has been progressing for a long time: about Progressing"},
		},
		"a rollout that upikit caused never ends": {
			operator: operatorState{"True True False", time.Hour}, expected: kube.Expectation{InUse: true, Required: []string{"subject"}}, keepWaiting: true,
			warnings: []string{"the operator subject has been progressing for a long time: about Progressing"},
		},
		"an upgrade is paused": {
			operator: operatorState{"True False False", week}, upgrade: true, expected: justStarted,
			warnings: []string{"an upgrade has not finished: Working towards 4.20.0"},
		},
		"only the ClusterVersion is failing": {
			operator: operatorState{"True False False", week}, failing: true, expected: justStarted,
			warnings: []string{"the cluster version operator is failing: cannot apply a manifest"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			status := map[bool]string{true: "True", false: "False"}
			version := api.ClusterVersion(t, condition("Available", "True", ""),
				condition("Failing", status[c.failing], "cannot apply a manifest"), condition("Progressing", status[c.upgrade], "Working towards 4.20.0"))
			version.SetStatus(history("Completed"))
			if c.upgrade {
				version.SetStatus(history("Partial", "Completed"))
			}
			api.ClusterOperator(t, "dns", operatorState{"True False False", week}.conditions()...)
			api.ClusterOperator(t, "subject", c.operator.conditions()...)

			w := startWait(t, waitOperators(client, c.expected))
			if c.keepWaiting {
				w.waitForNote("must stay ready for 30s, so still waiting for subject")
				w.cancelAndWantError(report.KindUnsettled, "subject: about")
			} else {
				w.wantSuccess()
			}
			if diff := cmp.Diff(c.warnings, warningMessages(t, client)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func warningMessages(t *testing.T, client *kube.Client) []string {
	t.Helper()
	warnings, err := client.Warnings(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var messages []string
	for _, warning := range warnings {
		if warning.Severity != report.SeverityWarning || warning.ID == "" || warning.Remedy == "" {
			t.Errorf("%+v is not a warning with an id and a remedy", warning)
		}
		messages = append(messages, warning.Message)
	}
	return messages
}
