package upgrade

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
)

var shared kubetest.Server

func TestMain(m *testing.M) {
	defer shared.Close()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func toJSON[T any](t *testing.T, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	return string(data)
}

// serve returns a client for a real API server with OpenShift's CRDs, which has the lab's objects.
func serve(t *testing.T, l *lab) *kube.Client {
	t.Helper()
	api := shared.Use(t)
	api.OpenShiftKinds(t)
	api.Namespace(t, "openshift-config")
	api.Namespace(t, "openshift-config-managed")
	api.ClusterVersion(t)
	store(t, l)
	return api.Connect(t, api.Address())
}

// store writes the lab's history, configs, pools and nodes to the API server.
func store(t *testing.T, l *lab) {
	t.Helper()
	const group = "machineconfiguration.openshift.io/v1"
	write := func(collection, apiVersion, kind string, metadata metav1.ObjectMeta, spec string) string {
		path := collection + "/" + metadata.Name
		metadata.Generation = 0
		body := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":%s,"spec":%s}`, apiVersion, kind, toJSON(t, metadata), spec)
		if shared.Has(path) {
			shared.Do(t, http.MethodPatch, path, body)
		} else {
			shared.Create(t, collection, metadata.Name, body)
		}
		return path
	}
	setStatus := func(path, status string) { shared.Do(t, http.MethodPatch, path+"/status", `{"status":`+status+`}`) }
	// A merge patch would drop the null that the schema requires as the completionTime of a partial update.
	var version configv1.ClusterVersion
	must(t, json.Unmarshal(shared.Do(t, http.MethodGet, versionPath, ""), &version))
	version.Status.History = l.Version.Status.History
	shared.Do(t, http.MethodPut, versionPath+"/status", toJSON(t, version))
	for _, config := range l.Configs {
		write(configsPath, group, "MachineConfig", config.ObjectMeta, "{}")
	}
	for _, node := range l.Nodes {
		setStatus(write(nodesPath, "v1", "Node", node.ObjectMeta, toJSON(t, node.Spec)), toJSON(t, node.Status))
	}
	for _, pool := range l.Pools {
		// The server counts the generations, and the lab says whether the status is of the newest one.
		pool.Status.ObservedGeneration++
		setStatus(write(poolsPath, group, "MachineConfigPool", pool.ObjectMeta, toJSON(t, pool.Spec)), toJSON(t, pool.Status))
	}
}

func createConfigMap(t *testing.T, path string, data map[string]string) {
	t.Helper()
	collection, name, _ := strings.Cut(path, "/configmaps/")
	shared.Create(t, collection+"/configmaps", name, toJSON(t, corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}))
}

func TestARequestReplacesEveryFieldAndCanBeWithdrawnUntilItIsAccepted(t *testing.T) {
	l := newLab()
	client := serve(t, l)
	wantRequest := func(want *configv1.Update) {
		t.Helper()
		version, err := readVersion(t.Context(), client)
		if err != nil || !reflect.DeepEqual(version.Spec.DesiredUpdate, want) {
			t.Fatalf("the request is %+v: %v", version.Spec.DesiredUpdate, err)
		}
	}
	withdraw := func(want bool) {
		t.Helper()
		if got, err := Withdraw(t.Context(), client); got != want || err != nil {
			t.Fatalf("withdrawn: %t, %v", got, err)
		}
	}
	withdraw(false)
	if err := Request(t.Context(), client, Release{"4.20.0", "registry.test/okd:4.20.0"}, false); err == nil {
		t.Error("an image without a digest was requested")
	}
	shared.Do(t, http.MethodPatch, versionPath, `{"spec":{"desiredUpdate":{"architecture":"Multi","version":"4.19.1","force":true}}}`)
	must(t, Request(t.Context(), client, newRelease, false))
	wantRequest(&configv1.Update{Version: newRelease.Version, Image: newRelease.Image})
	withdraw(true)
	wantRequest(nil)

	must(t, Request(t.Context(), client, newRelease, true))
	l.answer(newRelease, configv1.ConditionTrue, "PayloadLoaded", "")
	shared.Do(t, http.MethodPatch, versionPath+"/status", `{"status":{"conditions":`+toJSON(t, l.Version.Status.Conditions)+`}}`)
	withdraw(false)
	l.accept()
	store(t, l)
	withdraw(false)
	wantRequest(&configv1.Update{Version: newRelease.Version, Image: newRelease.Image, Force: true})
}

func TestOnlyTheGatesOfTheCurrentMinorVersionApply(t *testing.T) {
	client := serve(t, newLab())
	long := strings.Repeat("word ", 100) + "https://docs.test/a"
	createConfigMap(t, gatesPath, map[string]string{"ack-4.19-a": "\x1b" + long + "\n", "ack-4.19-b": "B", "ack-4.1-c": "C", "ack-4.20-d": "D"})
	createConfigMap(t, acksPath, map[string]string{"ack-4.19-a": "yes", "ack-4.19-b": "true"})
	wantGates := func(target Release, want ...Gate) {
		t.Helper()
		if got, err := Check(t.Context(), client, target); err != nil || !reflect.DeepEqual(got, Preflight{Gates: want}) {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	wantGates(Release{Version: "4.19.0-okd-scos.10"})
	wantGates(newRelease, Gate{"ack-4.19-a", long})
	must(t, Acknowledge(t.Context(), client, "ack-4.19-a"))
	wantGates(newRelease)
}

func TestKeysAreReadAndASignatureIsStoredWhereTheClusterLooks(t *testing.T) {
	client := serve(t, newLab())
	if trust, err := ReadTrust(t.Context(), client); err != nil || trust.Keys != nil {
		t.Errorf("without the ConfigMap: %v, %v", trust, err)
	}
	createConfigMap(t, managedConfigMapsPath+"/release-verification", map[string]string{"verifier-public-key-ci": "KEY", "store-ci": "https://store.test\n", "other": "x"})
	want := Trust{Keys: [][]byte{[]byte("KEY")}, Stores: []string{"https://store.test"}}
	if trust, err := ReadTrust(t.Context(), client); err != nil || !reflect.DeepEqual(trust, want) {
		t.Errorf("got %v, %v", trust, err)
	}
	must(t, AddSignature(t.Context(), client, newRelease.Image, []byte("old")))
	must(t, AddSignature(t.Context(), client, newRelease.Image, []byte{0xa3, 0, 0xff}))
	var found corev1.ConfigMapList
	must(t, json.Unmarshal(shared.Do(t, http.MethodGet, managedConfigMapsPath+"?labelSelector=release.openshift.io/verification-signatures", ""), &found))
	if len(found.Items) != 1 || string(found.Items[0].BinaryData["sha256-"+strings.Repeat("b", 64)+"-1"]) != "\xa3\x00\xff" {
		t.Errorf("got %+v", found.Items)
	}
}

// The real disruption controller writes the budgets' status, and the real eviction API is the judge.
func TestABudgetIsNamedIfTheAPIRefusesTheEviction(t *testing.T) {
	l := newLab()
	client := serve(t, l)
	shared.Controllers(t, "disruption")
	shared.Namespace(t, "shop")
	shared.Create(t, "/api/v1/namespaces/shop/serviceaccounts", "default", `{"metadata":{"name":"default"}}`)
	const pods = "/api/v1/namespaces/shop/pods"
	addPod := func(name, app, phase, ready string) {
		shared.Create(t, pods, name, fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"app":%q}},
			"spec":{"nodeName":"worker0","terminationGracePeriodSeconds":0,"containers":[{"name":"c","image":"registry.test/c"}]}}`, name, app))
		shared.Do(t, http.MethodPatch, pods+"/"+name+"/status", fmt.Sprintf(`{"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q}]}}`, phase, ready))
	}
	addBudget := func(name, app string, minAvailable int, policy policyv1.UnhealthyPodEvictionPolicyType) {
		shared.Create(t, "/apis/policy/v1/namespaces/shop/poddisruptionbudgets", name, fmt.Sprintf(`{"metadata":{"name":%q},
			"spec":{"minAvailable":%d,"unhealthyPodEvictionPolicy":%q,"selector":{"matchLabels":{"app":%q}}}}`, name, minAvailable, policy, app))
	}
	for _, app := range []string{"alone", "pair", "half", "twice", "free"} {
		addPod(app, app, "Running", "True")
	}
	addPod("pair-2", "pair", "Running", "True")
	addPod("half-2", "half", "Running", "False")
	addPod("crashing", "crashing", "Running", "False")
	addPod("lenient", "lenient", "Running", "False")
	addPod("pending", "pending", "Pending", "False")
	for _, app := range []string{"alone", "pair", "half", "crashing", "pending"} {
		addBudget(app, app, 1, policyv1.IfHealthyBudget)
	}
	addBudget("lenient", "lenient", 1, policyv1.AlwaysAllow)
	addBudget("twice", "twice", 0, policyv1.IfHealthyBudget)
	addBudget("twice-2", "twice", 0, policyv1.IfHealthyBudget)
	kubetest.Eventually(t, "the budgets have a status", func() bool {
		budgets, _, err := readWorkloads(t.Context(), client)
		expected := int32(0)
		for _, budget := range budgets {
			expected += budget.Status.ExpectedPods
		}
		return err == nil && expected == 10
	})

	const permanent = "drain-blocked worker0 shop/alone, drain-blocked worker0 shop/crashing, drain-blocked worker0 shop/twice"
	preflight, err := Check(t.Context(), client, newRelease)
	if err != nil || keysOf(preflight.Blockers) != permanent || keysOf(preflight.Warnings) != "drain-blocked worker0 shop/half" {
		t.Errorf("got the blockers %q and the warnings %q: %v", keysOf(preflight.Blockers), keysOf(preflight.Warnings), err)
	}
	l.Now = time.Now()
	l.accept()
	l.drain(0)
	store(t, l)
	c, err := ReadUnfinished(t.Context(), client)
	if err != nil || c == nil || len(c.Pods) != 10 {
		t.Fatal(c, err)
	}
	if got := keysOf(c.Stalls(time.Time{})); got != permanent {
		t.Errorf("got the stalls %q", got)
	}
	for _, pod := range c.Pods {
		eviction := fmt.Appendf(nil, `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, pod.Name)
		_, err := shared.Call(http.MethodPost, pods+"/"+pod.Name+"/eviction?dryRun=All", eviction)
		if _, protected := c.protectionOf(pod); protected != (err != nil) {
			t.Errorf("%s is protected: %t, but its eviction returned %v", pod.Name, protected, err)
		}
	}
}

func TestTheWaitSurvivesAnOutageAndEndsWithTheLastPool(t *testing.T) {
	l := newLab()
	l.accept()
	l.complete()
	serve(t, l)
	var down atomic.Bool
	down.Store(true)
	proxy := shared.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		api.ServeHTTP(w, r)
	})
	var notes []string
	watcher := Watcher{Client: shared.Connect(t, proxy.Address()), Target: newRelease, Waiting: func(note string) {
		notes = append(notes, note)
		if !down.Swap(false) && len(notes) == 2 {
			l.updatePool(workerPool)
			store(t, l)
		}
	}}
	ctx, cancel := context.WithTimeout(t.Context(), kubetest.Timeout)
	defer cancel()
	progress, err := watcher.Wait(ctx)
	if err != nil || !progress.Done || len(notes) != 3 || !strings.Contains(notes[0], "waiting for the API") || !strings.Contains(notes[1], "3 of 4 nodes") {
		t.Errorf("got %+v after %q: %v", progress, notes, err)
	}
	if c, err := ReadUnfinished(ctx, watcher.Client); c != nil || err != nil {
		t.Errorf("the upgrade is still unfinished: %v", err)
	}
}
