package kube_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/testenv"
)

// TestRecordedClusters replays the real clusters in openshift/oc's pkg/cli/admin/upgrade/status/examples.
// All of them were in use, so the wait must end, and each unhealthy operator must appear in a warning.
func TestRecordedClusters(t *testing.T) {
	dir := testenv.Optional(t, "UPIKIT_TEST_RECORDED_CLUSTERS")
	files, err := filepath.Glob(filepath.Join(dir, "*-cv.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no *-cv.yaml: %v", dir, err)
	}
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	defineConfigKinds(t)
	for _, file := range files {
		prefix := strings.TrimSuffix(file, "-cv.yaml")
		t.Run(filepath.Base(prefix), func(t *testing.T) {
			version := kubetest.ReadRecorded[configv1.ClusterVersion](t, file)[0]
			version.ObjectMeta = metav1.ObjectMeta{Name: version.Name}
			replay(t, client, "clusterversions", &version)
			var unhealthy []string
			for _, operator := range kubetest.ReadRecorded[configv1.ClusterOperator](t, prefix+"-co.yaml") {
				operator.ObjectMeta = metav1.ObjectMeta{Name: operator.Name}
				replay(t, client, "clusteroperators", &operator)
				if slices.ContainsFunc(operator.Status.Conditions, isUnhealthy) {
					unhealthy = append(unhealthy, operator.Name)
				}
			}

			startWait(t, waitOperators(client, kube.Expectation{InUse: true, Started: time.Now().Add(-time.Hour)})).wantSuccess()
			startWait(t, waitOperators(client, kube.Expectation{})).wantSuccess()
			warnings := strings.Join(warningMessages(t, client), "\n")
			t.Log(warnings)
			for _, name := range unhealthy {
				if !strings.Contains(warnings, "the operator "+name+" ") {
					t.Errorf("no warning mentions %s", name)
				}
			}
			upgrading := version.Status.History[0].State == configv1.PartialUpdate
			if got := strings.Count(warnings, "the operator "); got != len(unhealthy) || strings.Contains(warnings, "an upgrade") != upgrading {
				t.Errorf("want warnings for %v, and for an upgrade: %t", unhealthy, upgrading)
			}
		})
	}
}

func isUnhealthy(condition configv1.ClusterOperatorStatusCondition) bool {
	switch condition.Type {
	case configv1.OperatorAvailable:
		return condition.Status != configv1.ConditionTrue
	case configv1.OperatorDegraded, configv1.OperatorProgressing:
		return condition.Status == configv1.ConditionTrue
	}
	return false
}

// replay creates the object and then sets its recorded status.
func replay(t *testing.T, client *kube.Client, plural string, object metav1.Object) {
	t.Helper()
	body, err := json.Marshal(object)
	if err != nil {
		t.Fatal(err)
	}
	collection := "/apis/config.openshift.io/v1/" + plural
	path := collection + "/" + object.GetName()
	shared.Create(t, collection, object.GetName(), string(body))
	created, err := kube.Get[metav1.PartialObjectMetadata](t.Context(), client, path)
	if err != nil {
		t.Fatal(err)
	}
	object.SetResourceVersion(created.ResourceVersion)
	if err := kube.Put(t.Context(), client, path+"/status", object); err != nil {
		t.Fatal(err)
	}
}
