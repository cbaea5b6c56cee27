package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/assets/signature/signaturetest"
	"github.com/upikit/upikit/internal/kube/kubetest"
)

const (
	oldRelease = "4.19.0-okd-scos.10"
	newRelease = "4.20.0-okd-scos.0"
)

func TestPreconditions(t *testing.T) {
	gate := []condition{{Type: "Upgradeable", Reason: "AdminAckRequired"}}
	overrides := []condition{{Type: "Upgradeable", Reason: overridesReason}}
	for _, c := range []struct {
		previous, to string
		upgradeable  []condition
		blockedBy    string
	}{
		{to: newRelease},
		{to: newRelease, upgradeable: gate, blockedBy: "AdminAckRequired"},
		{to: "4.19.0-okd-scos.11", upgradeable: gate},
		{to: "4.19.0-okd-scos.11", upgradeable: overrides, blockedBy: overridesReason},
		{to: "4.21.0-okd-scos.ec.3", blockedBy: "MultipleMinorVersionsUpdate"},
		{to: "5.0.0-okd-scos.0", blockedBy: "MajorVersionUpdate"},
		{to: "4.19.0-okd-scos.9", blockedBy: "LowDesiredVersion"},
		{to: "4.19.0-okd-scos.9", previous: "4.19.0-okd-scos.9"},
		{to: "4.18.0-okd-scos.9", previous: "4.18.0-okd-scos.9", blockedBy: "LowDesiredVersion"},
	} {
		s := status{Desired: version{Version: oldRelease}, History: []update{{Version: oldRelease}}}
		if c.previous != "" {
			s.History = append(s.History, update{Version: c.previous})
		}
		checks := checkPreconditions(s, c.upgradeable, c.to)
		blocked, summary := summarize(checks, false)
		if blocked != (c.blockedBy != "") || !strings.Contains(summary, c.blockedBy) {
			t.Errorf("%+v: blocked is %t: %s", c, blocked, summary)
		}
		if blocked, _ := summarize(checks, true); blocked {
			t.Errorf("%+v: force does not help", c)
		}
	}
}

// upgradeLab runs the stand-ins round by round on a real API server. Its nodes have daemons but no kubelets.
type upgradeLab struct {
	*testing.T
	operators
	server  *kubetest.Server
	site    site
	files   map[string][]byte
	signer  *signaturetest.Signer
	daemons map[string]*configDaemon
	// reboots contains the nodes that have rebooted, and failing the messages that the Failing condition has had.
	reboots, failing []string
}

func imageOf(release string) string {
	return fmt.Sprintf("registry.rig.test/okd/scos-release@sha256:%064x", release)
}

func startUpgradeLab(t *testing.T) *upgradeLab {
	o, server := startOperators(t)
	for _, kind := range []string{"clusteroperators.config", "clusterversions.config", "machineconfigs.machineconfiguration", "machineconfigpools.machineconfiguration"} {
		server.DefineReal(t, kind+".openshift.io")
	}
	server.Namespace(t, configNamespace)
	server.Namespace(t, "openshift-machine-config-operator")
	file, err := os.Create(filepath.Join(t.TempDir(), "journal"))
	must(t, err)
	o.log = (&journal{file}).unit("test")
	o.cluster.version = oldRelease
	o.cluster.releaseImage = imageOf(oldRelease)
	o.cluster.masters = 3
	signer, err := signaturetest.NewSigner()
	must(t, err)
	l := &upgradeLab{T: t, operators: o, server: server, signer: signer, daemons: map[string]*configDaemon{}}

	_, digest, _ := strings.Cut(imageOf(newRelease), "@")
	l.files = map[string][]byte{"/release-key.asc": signer.PublicKey(), "/payloads/" + digest: []byte(newRelease + "\n")}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.files[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(l.files[r.URL.Path])
	}))
	t.Cleanup(web.Close)
	l.site = site{web.URL, web.Client()}

	server.ClusterVersion(t)
	for _, name := range slices.Concat(runLevels()...) {
		server.ClusterOperator(t, name)
		o.set(name, settled, "")
	}
	o.reportInstall(now(), 1, 1)
	must(t, createGates(o.admin, oldRelease))
	must(t, createVerification(o.admin, l.site))
	must(t, machineConfigOperator{admin: o.admin}.start(oldRelease))
	l.addNode("control0", master)
	l.addNode("compute0", worker)
	l.addNode("compute1", worker)
	l.runUntil("the pools are updated", func() bool { return l.workerPool().Status.Ready == 2 })
	return l
}

func (l *upgradeLab) addNode(name string, pool role) {
	l.server.Create(l, nodesPath, name, fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"node-role.kubernetes.io/%s": ""}},
		"status": {"nodeInfo": {"bootID": "1"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, name, pool))
	reboot := func() error {
		l.reboots = append(l.reboots, name)
		return nil
	}
	l.daemons[name] = &configDaemon{api: l.admin, log: l.log, name: name, bootID: "1", configPath: filepath.Join(l.TempDir(), "config"),
		drainTimeout: time.Hour, reboot: reboot}
}

func (l *upgradeLab) round() {
	l.Helper()
	all, err := l.admin.list(operatorsPath)
	must(l.T, err)
	current := l.clusterVersion()
	spec, err := parseVersionSpec(current)
	must(l.T, err)
	must(l.T, versionOperator{l.operators, l.site, all, 0}.sync(current, spec))
	if failing := l.clusterVersion().condition("Failing"); failing.Status == "True" {
		l.failing = append(l.failing, failing.Message)
	}
	notify := func(n node) { must(l.T, l.daemons[n.Metadata.Name].sync()) }
	must(l.T, machineConfigOperator{l.admin, l.log, l.cluster.topology(), notify}.sync())
}

func (l *upgradeLab) runUntil(what string, condition func() bool) {
	l.Helper()
	for range 100 {
		l.round()
		if condition() {
			return
		}
	}
	l.Fatalf("it never happened that %s:\n%+v\n%+v", what, l.clusterVersion().Status, l.workerPool())
}

func (l *upgradeLab) clusterVersion() object {
	current, err := get[object](l.admin, versionPath)
	must(l.T, err)
	return current
}

func (l *upgradeLab) workerPool() configPool {
	p, err := get[configPool](l.admin, poolsPath+"/worker")
	must(l.T, err)
	return p
}

// request asks for a release, and checks the status and reason of a condition, and a part of its message.
func (l *upgradeLab) request(version, image, kind, want, message string) {
	l.Helper()
	l.server.Do(l, http.MethodPatch, versionPath, fmt.Sprintf(`{"spec": {"desiredUpdate": {"version": %q, "image": %q}}}`, version, image))
	l.round()
	if c := l.clusterVersion().condition(kind); c.Status+" "+c.Reason != want || !strings.Contains(c.Message, message) {
		l.Fatalf("got %+v, want %s with %q", c, want, message)
	}
}

func (l *upgradeLab) checkRefusals() {
	const accepted = "ReleaseAccepted"
	image := imageOf(newRelease)
	l.request(newRelease, "", "Invalid", "True InvalidClusterVersion", "must be an available update")
	l.request("", "registry.rig.test/okd/scos-release:"+newRelease, accepted, "False RetrievePayload", "not accessed via digest")
	l.request("", image, accepted, "False RetrievePayload", "against keyrings: verifier-public-key-ci")
	stored := "/okd/signatures/" + signaturetest.Path(image, 1)
	var err error
	l.files[stored], err = l.signer.Sign(imageOf(oldRelease))
	must(l.T, err)
	l.request("", image, accepted, "False RetrievePayload", "against keyrings")

	signature, err := l.signer.Sign(image)
	must(l.T, err)
	l.files[stored] = signature
	l.request("4.20.0-okd-scos.1", image, accepted, "False VerifyPayloadVersion", "does not match")
	delete(l.files, stored)
	_, hex, _ := strings.Cut(image, "@sha256:")
	l.server.Do(l, http.MethodPost, configMapsPath(managedNamespace), fmt.Sprintf(`{"metadata": {"name": "own", "labels": {%q: ""}}, "binaryData": {"sha256-%s-1": %q}}`,
		signaturesLabel, hex, base64.StdEncoding.EncodeToString(signature)))
	l.request(newRelease, image, accepted, "False PreconditionChecks", "AdminAckRequired")
}

func TestUpgrade(t *testing.T) {
	l := startUpgradeLab(t)
	l.checkRefusals()

	const pods = "/api/v1/namespaces/default/pods"
	const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	must(t, l.admin.create("/api/v1/namespaces/default/serviceaccounts", object{Metadata: metadata{Name: "default"}}))
	l.server.Do(t, http.MethodPost, pods, `{"metadata": {"name": "app", "labels": {"app": "a"}},
		"spec": {"nodeName": "compute1", "terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": "app"}]}}`)
	l.server.Do(t, http.MethodPatch, pods+"/app/status", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
	l.server.Do(t, http.MethodPost, budgets, `{"metadata": {"name": "app"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "a"}}}}`)
	l.server.Do(t, http.MethodPatch, budgets+"/app/status", `{"status": {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": 0}}`)
	l.server.Do(t, http.MethodPatch, poolsPath+"/worker", `{"spec": {"paused": true}}`)
	l.server.Do(t, http.MethodPatch, configMapsPath(configNamespace)+"/admin-acks", `{"data": {"ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20": "true"}}`)
	l.request(newRelease, imageOf(newRelease), "ReleaseAccepted", "True PayloadLoaded", imageOf(newRelease))

	l.runUntil("the upgrade is completed", func() bool { return l.clusterVersion().Status.History[0].State == "Completed" })
	if entry := l.clusterVersion().Status.History[0]; entry.Version != newRelease || !entry.Verified || len(l.failing) == 0 {
		t.Errorf("the history has %+v, and the failures were %q", entry, l.failing)
	}
	if !slices.Equal(l.reboots, []string{"control0"}) {
		t.Errorf("with a paused worker pool, these nodes rebooted: %v", l.reboots)
	}

	l.server.Do(t, http.MethodPatch, poolsPath+"/worker", `{"spec": {"paused": false}}`)
	l.daemons["compute1"].drainTimeout = 0
	l.runUntil("the budget makes the cluster fail", func() bool { return l.clusterVersion().hasCondition("Failing") })
	if p := l.workerPool(); p.Status.Degraded != 1 || slices.Contains(l.reboots, "compute1") || !l.server.Has(pods+"/app") {
		t.Errorf("the worker pool has %+v, and these nodes rebooted: %v", p.Status, l.reboots)
	}

	l.server.Do(t, http.MethodDelete, budgets+"/app", "")
	l.runUntil("the workers are updated", func() bool { return l.workerPool().Status.Configuration.Name == renderedName("worker", newRelease) })
	for name, daemon := range l.daemons {
		if release, err := daemon.releaseOnDisk(); release != newRelease {
			t.Errorf("%s has the release %s", name, cmp.Or(release, fmt.Sprint(err)))
		}
	}
	if len(l.reboots) != 3 || l.server.Has(pods+"/app") {
		t.Errorf("the pod was not evicted, or not every node rebooted once: %v", l.reboots)
	}
}
