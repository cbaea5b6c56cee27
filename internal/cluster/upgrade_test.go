package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

func TestUpgrade(t *testing.T) {
	api := new(kubetest.Server)
	t.Cleanup(api.Close)
	api.Use(t).OpenShiftKinds(t)
	api.Namespace(t, "openshift-config")
	api.Namespace(t, "openshift-config-managed")
	site := newUpgradeSite(t)
	for name, test := range map[string]func(*upgradeLab){
		"every command knows the new release":    everyCommandKnowsTheNewRelease,
		"the files choose what rebuild installs": filesChooseWhatRebuildInstalls,
		"refusals change nothing":                refusalsChangeNothing,
		"gates and force need their own answer":  gatesAndForceNeedTheirOwnAnswer,
		"the cluster lacks the key":              clusterLacksTheKey,
		"several hops":                           severalHops,
		"a stall and the way back":               stallAndWayBack,
		"another goal meanwhile":                 anotherGoalMeanwhile,
		"a refused request is withdrawn":         refusedRequestIsWithdrawn,
		"an upgrade with oc":                     upgradeWithOC,
		"workers lag behind":                     workersLagBehind,
		"a failed node has the way back":         failedNodeHasTheWayBack,
		"the catalog follows":                    catalogFollows,
	} {
		t.Run(name, func(t *testing.T) { test(newUpgradeLab(t, api, site)) })
	}
	for _, options := range []UpgradeOptions{{}, {Memory: true}} {
		// Only the steps of the snapshot depend on its kind.
		for n, reached := 1, true; reached && (!options.Memory || n <= 4); n++ {
			reached = false
			t.Run(fmt.Sprintf("interrupted at event %d, memory %t", n, options.Memory), func(t *testing.T) {
				reached = resumesAfterInterrupt(newUpgradeLab(t, api, site), options, n)
			})
		}
	}
}

func everyCommandKnowsTheNewRelease(l *upgradeLab) {
	result := l.upgrade(UpgradeOptions{})
	want := []report.Hop{{From: v19, To: v20, Image: imageOf(v20), Snapshot: "before-" + v20}}
	request := l.clusterVersion().Spec.DesiredUpdate
	if !slices.Equal(result.Path, want) || result.Release != v20 || !result.Changed || request.Image != imageOf(v20) || request.Force {
		l.Fatalf("got %+v after the request %+v", result, request)
	}
	if !l.api.Has(managedConfigMaps + "/upikit-sha256-" + strings.TrimPrefix(imageOf(v20), "registry.test/release@sha256:")) {
		l.Error("the cluster did not get the signature")
	}
	if record := l.record(); record.Release.Name != v19 || record.RunningVersion() != v20 {
		l.Errorf("the record has %+v and %+v", record.Release, record.Generation)
	}
	l.wantSnapshots("before-" + v20 + "=" + v19)
	l.wantRelease(v20, "")
	if again := l.upgrade(UpgradeOptions{To: "4.20"}); again.Changed || len(again.Path) > 0 {
		l.Errorf("a second upgrade did %+v", again)
	}
	for _, accepted := range []string{v20, "4.20", v19} {
		l.setRelease(accepted)
		l.wantQuietUp()
	}
	l.setRelease(v21)
	l.mustFail("up", "from "+v20+" to "+v21, "upikit upgrade --to "+v21)
	l.setRelease(v19)

	_, err := PruneCache(l.Context(), l.Options)
	must(l.T, err)
	for _, program := range []string{l.record().Running().Client, l.record().Release.Installer} {
		_, err := os.Stat(program)
		must(l.T, err)
	}
	l.must("node add")

	l.restore("before-" + v20)
	l.wantRelease(v19, "")
	l.wantQuietUp()
	l.upgrade(UpgradeOptions{})
	l.wantSnapshots("before-" + v20 + "=" + v19 + " before-" + v20 + "-2=" + v19)
}

// rebuild runs a rebuild, after which the API has only the expected release.
func (l *upgradeLab) rebuild(want string) {
	l.Helper()
	l.onEvent = func(event report.Event) {
		if event.Step != nil && event.Step.ID == string(stepid.Replace) {
			l.api.Do(l.T, http.MethodPatch, clusterVersionPath, `{"spec":{"desiredUpdate":null}}`)
			l.setHistory(want + " Completed")
		}
	}
	l.must("rebuild")
	l.onEvent = nil
	l.wantOutput("The new install uses release " + want + ".")
	if pinned := l.record().Release; pinned.Name != want || pinned.Image != imageOf(want) || !strings.Contains(pinned.Installer, want) {
		l.Errorf("rebuild pinned %+v, want %s", pinned, want)
	}
	l.wantQuietUp()
}

func filesChooseWhatRebuildInstalls(l *upgradeLab) {
	l.upgrade(UpgradeOptions{})
	l.rebuild(v20)
	l.rebuild(v20)
	l.setRelease(v20)
	l.upgrade(UpgradeOptions{})
	l.wantQuietUp()
	l.setRelease(v19Later)
	l.rebuild(v19Later)
}

func refusalsChangeNothing(l *upgradeLab) {
	ctx := l.Context()
	l.upgradeFails(ctx, UpgradeOptions{To: "4.18.0-okd-scos.1"}, 2, "cannot go back")
	l.upgradeFails(ctx, UpgradeOptions{To: "ocp:4.20.1"}, 2, "the other is OCP")
	l.upgradeFails(ctx, UpgradeOptions{To: "4.20.0-okd-scos.99"}, 3, "upikit releases")
	l.upgradeFails(ctx, UpgradeOptions{To: v20Altered, AllowUnverified: true}, 4, "signature")
	l.Consent = nil
	l.upgradeFails(ctx, UpgradeOptions{}, 2, "confirmation required", "from "+v19+" to "+v20)

	l.Consent = l.answerYes
	l.addGate()
	l.api.ClusterOperator(l.T, "dns", kubetest.Condition("Available", "False", "Down", "no pod runs", time.Now()))
	l.upgradeFails(ctx, UpgradeOptions{To: v20Unsigned, AllowUnverified: true, Acknowledge: []string{testGate}}, 7, "is blocked", "dns")
	dry := l.upgrade(UpgradeOptions{To: "stable", DryRun: true})
	if len(dry.Path) != 2 || len(dry.Blockers) != 1 || len(dry.Gates) != 1 || dry.Changed || len(l.questions) > 0 {
		l.Errorf("the dry run gave %+v, after the questions %q", dry, l.questions)
	}
	l.wantUntouched()
}

func gatesAndForceNeedTheirOwnAnswer(l *upgradeLab) {
	ctx := l.Context()
	l.addGate()
	l.upgradeFails(ctx, UpgradeOptions{To: v20Unsigned}, 2, "--allow-unverified --acknowledge "+testGate, "Old APIs are removed.")
	l.upgradeFails(ctx, UpgradeOptions{To: v20Unsigned, AllowUnverified: true, Acknowledge: []string{"ack-4.19-other"}}, 2, "--acknowledge "+testGate)
	l.upgradeFails(ctx, UpgradeOptions{To: v20Unsigned, Acknowledge: []string{testGate}}, 2, "--allow-unverified")
	l.upgradeFails(ctx, UpgradeOptions{Ask: func(string) error { return errors.New("no") }}, 1, "no")
	l.wantUntouched()

	l.onEvent = func(event report.Event) {
		if event.Step != nil && event.Step.ID == string(stepid.Snapshot) && l.acknowledged() {
			l.Error("the snapshot contains the acknowledgement")
		}
	}
	l.upgrade(UpgradeOptions{To: v20Unsigned, AllowUnverified: true, Acknowledge: []string{testGate}})
	if !l.clusterVersion().Spec.DesiredUpdate.Force || !l.acknowledged() {
		l.Error("the flags had no effect")
	}
	l.onEvent = nil
	l.upgrade(UpgradeOptions{To: v21, AllowUnverified: true, NoSnapshot: true})
	if l.clusterVersion().Spec.DesiredUpdate.Force {
		l.Error("a release with a good signature was forced")
	}
	l.wantSnapshots("before-" + v20Unsigned + "=" + v19)
}

func clusterLacksTheKey(l *upgradeLab) {
	l.api.Do(l.T, http.MethodPatch, managedConfigMaps+"/release-verification", fmt.Sprintf(`{"data":{"verifier-public-key-ci":%q}}`, newTestSigner(l.T).PublicKey()))
	l.upgradeFails(l.Context(), UpgradeOptions{}, 2, "the cluster does not have the key", "--allow-unverified")
	l.wantUntouched()
}

func severalHops(l *upgradeLab) {
	result := l.upgrade(UpgradeOptions{To: "stable"})
	l.wantOutput("upgrade path: " + v19 + " -> " + v20 + " -> " + v21)
	if len(result.Path) != 2 || result.From != v19 || result.Release != v21 || len(l.questions) != 1 {
		l.Errorf("got %+v after the questions %q", result, l.questions)
	}
	l.wantSnapshots("before-" + v20 + "=" + v19 + " before-" + v21 + "=" + v20)
	l.wantRelease(v21, "")
	l.wantQuietUp()
}

func stallAndWayBack(l *upgradeLab) {
	l.stall(UpgradeOptions{}, "Partial", "To keep waiting, run `upikit upgrade`.", "`upikit snapshot restore before-"+v20+"`")
	l.wantRelease(v19, v20)
	l.must("up", "snapshot create during", "stop")
	l.wantOutput("the upgrade to " + v20 + " has not finished")
	l.must("start")
	l.restore("before-" + v20)
	l.wantRelease(v19, "")
	if unfinished := l.record().Generation.Upgrade; unfinished.From != "" {
		l.Errorf("the restore left %+v", unfinished)
	}

	l.stall(UpgradeOptions{}, "Partial", "before-"+v20+"-2`")
	l.must("suspend")
	if result := l.upgrade(UpgradeOptions{}); result.Release != v20 || l.domain("okd-control0").State != "running" {
		l.Errorf("got %+v", result)
	}
}

func anotherGoalMeanwhile(l *upgradeLab) {
	l.stall(UpgradeOptions{To: v19Later}, "")
	l.stall(UpgradeOptions{To: v20}, "Partial")
	if len(l.questions) != 3 || !strings.Contains(l.questions[1], "Withdraw") {
		l.Errorf("the questions were %q", l.questions)
	}
	l.upgradeFails(l.Context(), UpgradeOptions{To: v19Later}, 2, "has already begun", "upikit snapshot restore before-"+v20)
	if dry := l.upgrade(UpgradeOptions{To: v21, DryRun: true}); len(dry.Path) != 2 || !dry.Path[0].Begun {
		l.Errorf("the dry run gave %+v", dry)
	}
	if result := l.upgrade(UpgradeOptions{To: v21}); len(result.Path) != 2 || result.Release != v21 {
		l.Errorf("got %+v", result)
	}
}

func refusedRequestIsWithdrawn(l *upgradeLab) {
	l.onWait = func() {
		message := fmt.Sprintf("Verifying payload failed version=%q image=%q", v20, imageOf(v20))
		l.version.SetConditions(kubetest.Condition("ReleaseAccepted", "False", "VerifyPayloadVersion", message, time.Now()))
	}
	l.upgradeFails(l.Context(), UpgradeOptions{}, 7, "refuses", "has withdrawn the request", "upikit snapshot restore before-"+v20)
	if request := l.clusterVersion().Spec.DesiredUpdate; request != nil {
		l.Errorf("the cluster still has the request %+v", request)
	}
	l.wantRelease(v19, "")

	l.Log("a much later attempt asks again, and takes a new snapshot")
	cluster, err := state.Store(l.StateDir).Open("okd", "test")
	must(l.T, err)
	must(l.T, cluster.Update(func(r *state.Record) { r.Snapshots[0].Created = time.Now().Add(-2 * maxSnapshotAge) }))
	cluster.Close()
	l.version.SetConditions()
	l.onWait = func() { l.apply("Completed") }
	l.hypervisor.FreeBytes = 1 << 30
	l.setRelease("stable")
	l.upgrade(UpgradeOptions{})
	l.wantOutput("[upgrade-space]", "Upgrade cluster okd from")
	l.wantSnapshots("before-" + v20 + "=" + v19 + " before-" + v20 + "-2=" + v19)
	l.wantQuietUp()
}

func failedNodeHasTheWayBack(l *upgradeLab) {
	var abort func(error)
	l.platform.watch = func(_ context.Context, watcher progress.Watcher) func() {
		abort = watcher.Abort
		return func() {}
	}
	l.onWait = func() { abort(report.Errorf(report.KindInstall, "control0 is in emergency mode")) }
	l.upgradeFails(l.Context(), UpgradeOptions{}, 6, "emergency mode", "upikit snapshot restore before-"+v20)
}

func upgradeWithOC(l *upgradeLab) {
	l.must("snapshot create mine")
	l.requestWithOC(v19Later)
	l.apply("Partial")
	l.wantRelease(v19, v19Later)
	l.stall(UpgradeOptions{}, "Partial", "upikit snapshot restore mine")
	if result := l.upgrade(UpgradeOptions{}); result.Release != v19Later || len(l.questions) > 0 {
		l.Errorf("got %+v after the questions %q", result, l.questions)
	}

	l.requestWithOC(v20)
	l.apply("Completed")
	l.wantRelease(v20, "")
	if removed, err := PruneCache(l.Context(), l.Options); err != nil || strings.Contains(fmt.Sprint(removed), v20) {
		l.Errorf("prune deleted %+v, %v", removed, err)
	}
	if l.record().RunningVersion() != v19Later {
		l.Error("a command without the lock changed the record")
	}
	l.wantQuietUp()
	l.must("stop")
	l.wantRelease(v20, "")
	l.rebuild(v20)
}

func workersLagBehind(l *upgradeLab) {
	const group = "machineconfiguration.openshift.io"
	create := func(kind, name, rest string) {
		l.api.Create(l.T, "/apis/"+group+"/v1/"+strings.ToLower(kind)+"s", name, fmt.Sprintf(`{"apiVersion":"%s/v1","kind":%q,%s}`, group, kind, rest))
	}
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	l.onWait = func() {
		create("MachineConfig", "old", `"metadata":{"name":"old","annotations":{"`+group+`/release-image-version":"`+v19+`"}},"spec":{}`)
		create("MachineConfigPool", "worker", `"metadata":{"name":"worker"},"spec":{"nodeSelector":{"matchLabels":{"pool":"worker"}}}`)
		l.api.Create(l.T, "/api/v1/nodes", "late", `{"metadata":{"name":"late","labels":{"pool":"worker"},"annotations":{"`+group+`/currentConfig":"old"}}}`)
		l.apply("Completed")
	}
	l.onEvent = func(event report.Event) {
		if strings.Contains(event.Message, "0 of 1 nodes") {
			cancel()
		}
	}
	l.upgradeFails(ctx, UpgradeOptions{}, 7, "upikit snapshot restore before-"+v20)
	l.wantRelease(v20, v20)
	l.onWait = func() { l.api.Do(l.T, http.MethodDelete, "/api/v1/nodes/late", "") }
	if result := l.upgrade(UpgradeOptions{}); result.From != v19 || result.Release != v20 || len(result.Path) != 1 {
		l.Errorf("got %+v", result)
	}
	l.wantRelease(v20, "")
}

func catalogFollows(l *upgradeLab) {
	const catalogs = "/apis/operators.coreos.com/v1alpha1/namespaces/openshift-marketplace/catalogsources"
	l.api.OLMKinds(l.T)
	l.api.Namespace(l.T, "openshift-marketplace")
	l.api.Create(l.T, catalogs, "okderators", `{"apiVersion":"operators.coreos.com/v1alpha1","kind":"CatalogSource","metadata":{"name":"okderators",
		"labels":{"app.kubernetes.io/managed-by":"upikit"},"annotations":{"upikit.io/image":"old"}},"spec":{"sourceType":"grpc","image":"old"}}`)
	l.upgrade(UpgradeOptions{})
	if catalog := string(l.api.Do(l.T, http.MethodGet, catalogs+"/okderators", "")); strings.Count(catalog, `:4.20"`) != 2 {
		l.Errorf("the catalog is %s", catalog)
	}
}

// resumesAfterInterrupt interrupts an upgrade at its nth event, and runs it again. It returns false if there are fewer events.
func resumesAfterInterrupt(l *upgradeLab, options UpgradeOptions, n int) bool {
	l.addGate()
	options.Ask = l.answerYes
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	var events atomic.Int64
	l.onEvent = func(event report.Event) {
		begins := event.Step != nil && event.Step.State == report.StepRunning
		if (begins || event.StepID == string(stepid.RequestUpgrade)) && events.Add(1) == int64(n) {
			cancel()
		}
	}
	if _, err := Upgrade(ctx, l.Options, options); err == nil {
		return events.Load() >= int64(n)
	}
	l.onEvent = nil
	// The cluster does not wait for upikit.
	l.apply("Completed")
	result := l.upgrade(options)
	if result.Release != v20 || len(l.questions) != 2 || !l.acknowledged() || l.domain("okd-control0").State != "running" {
		l.Errorf("got %+v after the questions %q", result, l.questions)
	}
	l.wantSnapshots("before-" + v20 + "=" + v19)
	l.wantRelease(v20, "")
	return true
}
