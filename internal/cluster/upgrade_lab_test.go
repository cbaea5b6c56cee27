package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/assets/signature/signaturetest"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// The releases of the test site.
const (
	v19         = "4.19.0-okd-scos.9"
	v19Later    = "4.19.0-okd-scos.10"
	v20         = "4.20.0-okd-scos.1"
	v21         = "4.21.0-okd-scos.3"
	v20Unsigned = "4.20.0-okd-scos.ec.1"
	v20Altered  = "4.20.0-okd-scos.ec.2"
)

const (
	testGate           = "ack-4.19-old-apis"
	clusterVersionPath = "/apis/config.openshift.io/v1/clusterversions/version"
	managedConfigMaps  = "/api/v1/namespaces/openshift-config-managed/configmaps"
	userConfigMaps     = "/api/v1/namespaces/openshift-config/configmaps"
)

func imageOf(name string) string {
	return fmt.Sprintf("registry.test/release@sha256:%x", sha256.Sum256([]byte(name)))
}

// upgradeSite is a release site on loopback.
type upgradeSite struct {
	url    string
	signer *signaturetest.Signer
}

func newTestSigner(t *testing.T) *signaturetest.Signer {
	signer, err := signaturetest.NewSignerWith(packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	return signer
}

func newUpgradeSite(t *testing.T) upgradeSite {
	dir := t.TempDir()
	write := func(path string, data []byte) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, path), data, 0o644))
	}
	installer, err := os.ReadFile("../steps/stepstest/openshift-install")
	must(t, err)
	signer := newTestSigner(t)
	for _, name := range []string{v19, v19Later, v20, v21, v20Unsigned, v20Altered} {
		archives := map[string][]byte{
			"openshift-install": tarball(t, "openshift-install", strings.NewReplacer("unreleased", name, "registry.test/release", imageOf(name)).Replace(string(installer))),
			"openshift-client":  tarball(t, "oc", "#!/bin/sh\necho "+name+"\n"),
		}
		var sums []byte
		for prefix, data := range archives {
			file := prefix + "-linux-" + name + ".tar.gz"
			write("download/"+name+"/"+file, data)
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), file)
		}
		write("download/"+name+"/sha256sum.txt", sums)
		write("download/"+name+"/release.txt", []byte("Name: "+name+"\nPull From: "+imageOf(name)+"\n"))
		signed, err := signer.Sign(imageOf(name))
		must(t, err)
		if name == v20Altered {
			signed[len(signed)-1] ^= 1
		}
		if name != v20Unsigned {
			write("signatures/"+signaturetest.Path(imageOf(name), 1), signed)
		}
	}
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(dir)))
	routes.Handle("/latest", http.RedirectHandler("/tag/"+v21, http.StatusFound))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return upgradeSite{url: server.URL, signer: signer}
}

func tarball(t *testing.T, name, content string) []byte {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
	_, err := archive.Write([]byte(content))
	must(t, err)
	must(t, archive.Close())
	must(t, compressed.Close())
	return data.Bytes()
}

// upgradeLab is a cluster of release v19 on the in-memory hypervisor, whose ClusterVersion is in a real API server.
type upgradeLab struct {
	*memoryLab
	site    upgradeSite
	api     *kubetest.Server
	version kubetest.Object
	// onWait plays the cluster version operator when `upgrade` begins to wait. By default, it completes the request.
	onWait func()
	// onEvent, if set, sees every event first.
	onEvent   func(report.Event)
	questions []string
}

func newUpgradeLab(t *testing.T, api *kubetest.Server, site upgradeSite) *upgradeLab {
	l := &upgradeLab{memoryLab: newMemoryLab(t, ""), site: site, api: api}
	writeTestFile(t, l.labPath("key.asc"), string(site.signer.PublicKey()))
	l.setRelease(v19)
	client := api.Connect(t, api.Address())
	l.platform.Kube = func(*state.Cluster) (*kube.Client, error) { return client, nil }
	l.onWait = func() { l.apply("Completed") }
	collect := l.Events
	l.Events = func(event report.Event) {
		if l.onEvent != nil {
			l.onEvent(event)
		}
		collect(event)
		if event.Step != nil && event.Step.ID == string(stepid.WaitUpgrade) && event.Step.State == report.StepRunning {
			l.onWait()
		}
	}
	l.Consent = l.answerYes

	l.version = api.ClusterVersion(t)
	l.setHistory(v19 + " Completed")
	l.configMap(managedConfigMaps, "release-verification", map[string]string{"verifier-public-key-ci": string(site.signer.PublicKey())})
	l.configMap(managedConfigMaps, "admin-gates", nil)
	l.configMap(userConfigMaps, "admin-acks", nil)
	t.Cleanup(func() {
		_, _ = api.Call(http.MethodDelete, managedConfigMaps+"?labelSelector=release.openshift.io/verification-signatures", nil)
	})
	l.must("up")
	l.output = nil
	return l
}

func (l *upgradeLab) answerYes(question string) error {
	l.questions = append(l.questions, question)
	l.addOutput(question)
	return nil
}

func (l *upgradeLab) setRelease(name string) {
	writeTestFile(l.T, l.labPath("lab.yaml"), fmt.Sprintf("image: image.qcow2\nnetwork: {subnet: 203.0.113.0/24}\nworkers: {count: 0}\n"+
		"signatures: {keys: [key.asc]}\nreleaseURL: %s\nrelease: %q\n", l.site.url, name))
}

func (l *upgradeLab) configMap(collection, name string, data map[string]string) {
	body, err := json.Marshal(map[string]any{"metadata": map[string]string{"name": name}, "data": data})
	must(l.T, err)
	l.api.Create(l.T, collection, name, string(body))
}

func (l *upgradeLab) addGate() {
	l.api.Do(l.T, http.MethodPatch, managedConfigMaps+"/admin-gates", `{"data":{"`+testGate+`":"Old APIs are removed."}}`)
}

func (l *upgradeLab) acknowledged() bool {
	var acks corev1.ConfigMap
	must(l.T, json.Unmarshal(l.api.Do(l.T, http.MethodGet, userConfigMaps+"/admin-acks", ""), &acks))
	return acks.Data[testGate] == "true"
}

func (l *upgradeLab) clusterVersion() (version configv1.ClusterVersion) {
	must(l.T, json.Unmarshal(l.api.Do(l.T, http.MethodGet, clusterVersionPath, ""), &version))
	return version
}

// setHistory replaces the history with entries such as "4.20.0 Partial", the newest first.
func (l *upgradeLab) setHistory(entries ...string) {
	var history []string
	for _, entry := range entries {
		name, progress, _ := strings.Cut(entry, " ")
		history = append(history, fmt.Sprintf(`{"version":%q,"image":%q,"state":%q,"verified":true,
			"startedTime":"2026-01-01T00:00:00Z","completionTime":"2026-01-01T01:00:00Z"}`, name, imageOf(name), progress))
	}
	l.version.SetStatus(`{"history":[` + strings.Join(history, ",") + `]}`)
}

// apply puts the requested release at the top of the history, if there is one.
func (l *upgradeLab) apply(progress string) {
	version := l.clusterVersion()
	if version.Spec.DesiredUpdate == nil {
		return
	}
	name := version.Spec.DesiredUpdate.Version
	entries := []string{name + " " + progress}
	for _, entry := range version.Status.History {
		if entry.Version != name {
			entries = append(entries, entry.Version+" "+string(entry.State))
		}
	}
	l.setHistory(entries...)
}

// requestWithOC does what `oc adm upgrade` does.
func (l *upgradeLab) requestWithOC(name string) {
	l.api.Do(l.T, http.MethodPatch, clusterVersionPath, fmt.Sprintf(`{"spec":{"desiredUpdate":{"version":%q,"image":%q}}}`, name, imageOf(name)))
}

// restore restores a snapshot of v19. The API server is not on the nodes' disks, so it is reset at the same moment.
func (l *upgradeLab) restore(name string) {
	l.onEvent = func(event report.Event) {
		if event.Step != nil && event.Step.ID == string(stepid.Restore) && event.Step.State == report.StepApplied {
			l.api.Do(l.T, http.MethodPatch, clusterVersionPath, `{"spec":{"desiredUpdate":null}}`)
			l.setHistory(v19 + " Completed")
		}
	}
	l.must("snapshot restore " + name)
	l.onEvent = nil
}

func (l *upgradeLab) upgrade(options UpgradeOptions) report.Upgrade {
	l.Helper()
	result, err := Upgrade(l.Context(), l.Options, options)
	must(l.T, err)
	return result
}

// upgradeFails runs an upgrade that must fail, and checks its exit code, message, findings and remedy.
func (l *upgradeLab) upgradeFails(ctx context.Context, options UpgradeOptions, code int, parts ...string) {
	l.Helper()
	_, err := Upgrade(ctx, l.Options, options)
	if err == nil {
		l.Fatalf("upgrade %+v succeeded", options)
	}
	failure := report.Classify(err, report.KindOther)
	if failure.Kind.ExitCode() != code {
		l.Errorf("%v has exit code %d, want %d", err, failure.Kind.ExitCode(), code)
	}
	l.output = []string{failure.Message, failure.Remedy, fmt.Sprint(failure.Findings)}
	l.wantOutput(parts...)
}

// stall runs an upgrade that the cluster accepts and does not complete, and interrupts it.
func (l *upgradeLab) stall(options UpgradeOptions, progress string, parts ...string) {
	l.Helper()
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	l.onWait = func() {
		if progress != "" {
			l.apply(progress)
		}
		cancel()
	}
	l.upgradeFails(ctx, options, 7, parts...)
	l.onWait = func() { l.apply("Completed") }
}

func (l *upgradeLab) wantUntouched() {
	l.Helper()
	record := l.record()
	if l.clusterVersion().Spec.DesiredUpdate != nil || l.acknowledged() || len(record.Snapshots) > 0 || record.Generation.Upgrade.To != "" {
		l.Fatalf("something was changed: %+v, %+v", l.clusterVersion().Spec, record)
	}
}

func (l *upgradeLab) wantSnapshots(want string) {
	l.Helper()
	var got []string
	for _, snapshot := range l.record().Snapshots {
		got = append(got, snapshot.Name+"="+snapshot.Summary().Release)
	}
	if strings.Join(got, " ") != want {
		l.Errorf("the snapshots are %v, want %s", got, want)
	}
}

// wantRelease checks that the commands that only read know a release.
func (l *upgradeLab) wantRelease(name, upgradingTo string) {
	l.Helper()
	clusters, err := List(l.Context(), l.Options)
	must(l.T, err)
	preview, err := Plan(l.Context(), l.Options)
	must(l.T, err)
	client, err := OC(l.Context(), l.Options)
	must(l.T, err)
	defer client.Close()
	if clusters[0].Release != name || clusters[0].UpgradingTo != upgradingTo || preview.Release != name || !strings.Contains(client.Path, "/"+name+"@") {
		l.Errorf("list has %+v, plan has %s, and oc is %s; want %s, upgrading to %q", clusters[0], preview.Release, client.Path, name, upgradingTo)
	}
}

func (l *upgradeLab) wantQuietUp() {
	l.Helper()
	l.output = nil
	summary, err := Up(l.Context(), l.Options, UpOptions{})
	must(l.T, err)
	if output := strings.Join(l.output, "\n"); summary.Changed || strings.Contains(output, "[release-") {
		l.Errorf("up did %+v, and printed:\n%s", summary.Steps, output)
	}
}
