package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/e2e/installer/stamp"
	"github.com/upikit/upikit/report"
)

// These tests upgrade the cluster. The tests in upgrade_test.go update upikit itself.

const adminGate = "ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20"

// TestFullUpgrade upgrades a control plane node and a worker to the next minor version, past a gate and a kill.
func TestFullUpgrade(t *testing.T) {
	t.Setenv("UPIKIT_RIG_PODS", "1")
	if !inRig(t) {
		return
	}
	edit(t, "install-config.yaml", "replicas: 3", "replicas: 1")
	installWithPod(t, "4.19")
	wantRelease(t, stamp.PreviousTag, "control0", "compute0")

	t.Log("--yes does not acknowledge the gate")
	contains(t, run(t, "upikit", "upgrade", "--dry-run"), stamp.Tag, adminGate)
	contains(t, expect(t, 2, "upikit", "upgrade", "--yes").stderr, "--acknowledge", adminGate)
	wantNoRequest(t)

	t.Log("the command is killed after its request")
	requestUpgrade(t, "--acknowledge", adminGate, "--memory")
	if status := clusterStatus(t); status.Release != stamp.PreviousTag || status.UpgradingTo != stamp.Tag {
		t.Errorf("during the upgrade, status has %+v", status.Cluster)
	}

	t.Log("it resumes, and waits for the worker after the ClusterVersion is complete")
	onNode(t, "compute0", "sudo kill -STOP $(pidof agent)")
	upgrade, log := upgradeInBackground(t)
	await(t, upgrade, log, "the ClusterVersion", func() bool { return completedRelease(t) == stamp.Tag })
	completed := time.Now()
	await(t, upgrade, log, "some more polls", func() bool { return time.Since(completed) > 15*time.Second })
	notContains(t, log(), "now runs")
	onNode(t, "compute0", "sudo kill -CONT $(pidof agent)")
	if err := upgrade.Wait(); err != nil {
		t.Fatalf("upgrade: %v\n%s", err, log())
	}
	t.Log(log())
	contains(t, log(), "now runs "+stamp.Tag)
	if version := readVersion(t); version.Spec.DesiredUpdate.Force || !version.Status.History[0].Verified {
		t.Errorf("the upgrade was forced or not verified: %+v", version)
	}
	wantRelease(t, stamp.Tag, "control0", "compute0")
	checkPodReads(t, "after the upgrade", "note: first")
	if snapshots := decode[[]report.Snapshot](t, run(t, "upikit", "snapshot", "list", "-o", "json")); len(snapshots) != 1 || snapshots[0].Release != stamp.PreviousTag {
		t.Errorf("the snapshots are %+v, want one of the old release", snapshots)
	}

	checkCommandsKnow(t, stamp.Tag)
	run(t, "upikit", "node", "add", "--timeout", "10m")
	wantRelease(t, stamp.Tag, "compute1")
}

// TestFullUpgradeStalls goes back from an upgrade that a disruption budget has stopped. It needs three control plane
// nodes, because OKD drains no node of a cluster that has only one.
func TestFullUpgradeStalls(t *testing.T) {
	t.Setenv("UPIKIT_RIG_PODS", "1")
	if !inRig(t) {
		return
	}
	const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	createBudget := func() {
		create(t, budgets, `{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep-writer"}, "spec": {"minAvailable": 1, "selector": {}}}`)
		eventually(t, "the budget's status", func() bool { return strings.Contains(oc(t, "get --raw "+budgets), `"currentHealthy":1`) })
	}
	installWithPod(t, stamp.OldTag)

	t.Log("a budget that exists before the upgrade stops it at once")
	createBudget()
	contains(t, expect(t, 7, "upikit", "upgrade", "--to", stamp.PreviousTag, "--yes").stderr, "keep-writer")
	wantNoRequest(t)
	oc(t, "delete --raw "+budgets+"/keep-writer")

	t.Log("a later budget stalls it")
	requestUpgrade(t, "--to", stamp.PreviousTag, "--memory")
	createBudget()
	inPod(t, "echo second >/data/note; sync")
	// The API stays up after control0 has rebooted. The other masters may still be updating.
	eventually(t, "an updated control0 and a degraded worker", func() bool {
		return readPool(t, "worker").DegradedMachineCount == 1 && nodeRelease(t, "control0") == stamp.PreviousTag
	})
	wantOnDisk(t, stamp.PreviousTag, "control0")
	wantOnDisk(t, stamp.OldTag, "compute0")
	const wayBack = "snapshot restore before-" + stamp.PreviousTag
	why := try(t, "upikit", "why")
	t.Log(why.stdout)
	contains(t, why.stdout, "keep-writer", "compute0", wayBack)
	stalled := expect(t, 7, "upikit", "upgrade", "--yes", "--timeout", "30s").stderr
	t.Log(stalled)
	contains(t, stalled, "keep-writer", "compute0")

	printed := regexp.MustCompile("`([^`]*" + regexp.QuoteMeta(wayBack) + "[^`]*)`").FindStringSubmatch(stalled)
	if printed == nil {
		t.Fatal("upgrade printed no command that goes back")
	}
	t.Setenv("PRINTED", printed[1])
	t.Log(shell(t, `echo yes | script -qec "$PRINTED" /dev/null | tail -n 15`))
	wantRelease(t, stamp.OldTag, "control0", "control1", "control2", "compute0")
	wantNoRequest(t)
	checkPodReads(t, "after the restore", "note: first")
	checkCommandsKnow(t, stamp.OldTag)
}

// TestFullUpgradeWithOC covers releases without a good signature, and an upgrade that upikit has not started.
func TestFullUpgradeWithOC(t *testing.T) {
	t.Setenv("UPIKIT_RIG_PODS", "1") // The tests share one guest image.
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	edit(t, "lab.yaml", "workers: {", "workers: {count: 0, ")
	up(t)
	requestWithOC := func(tag string) {
		image := shell(t, "curl -fsS http://releases.rig.test/okd/download/"+tag+"/release.txt | sed -n 's/^Pull From: //p'")
		oc(t, "adm upgrade --allow-explicit-upgrade --to-image "+image)
	}

	t.Log("upikit stops at a bad signature, and --yes does not accept a missing one")
	contains(t, expect(t, 4, "upikit", "upgrade", "--to", stamp.BadlySignedTag, "--yes", "--allow-unverified").stderr, "signature")
	contains(t, expect(t, 2, "upikit", "upgrade", "--to", stamp.UnsignedTag, "--yes").stderr, "--allow-unverified")
	wantNoRequest(t)

	t.Log("the cluster also refuses the bad signature")
	requestWithOC(stamp.BadlySignedTag)
	eventually(t, "the refusal", func() bool { return strings.Contains(oc(t, "adm upgrade"), "The update cannot be verified") })
	oc(t, "adm upgrade --clear")
	eventually(t, "the pools", func() bool { return readPool(t, "master").ReadyMachineCount == 1 })

	t.Log("the flag forces a release that has no signature")
	run(t, "upikit", "upgrade", "--to", stamp.UnsignedTag, "--yes", "--allow-unverified", "--no-snapshot", "--timeout", "8m")
	if version := readVersion(t); !version.Spec.DesiredUpdate.Force || version.Status.History[0].Verified {
		t.Errorf("the upgrade was verified, or not forced: %+v", version)
	}
	wantRelease(t, stamp.UnsignedTag, "control0")

	requestWithOC(stamp.PreviewTag)
	eventually(t, "oc's progress report", func() bool {
		return strings.Contains(try(t, "upikit", "oc", "--", "adm", "upgrade", "status").stdout, "Target Version:  "+stamp.PreviewTag)
	})
	eventually(t, "the ClusterVersion", func() bool { return completedRelease(t) == stamp.PreviewTag })
	wantRelease(t, stamp.PreviewTag, "control0")
	checkCommandsKnow(t, stamp.PreviewTag)
}

// checkCommandsKnow checks that upikit's commands go by the release that the cluster runs.
func checkCommandsKnow(t *testing.T, tag string) {
	t.Helper()
	if status := clusterStatus(t); status.Release != tag || status.UpgradingTo != "" {
		t.Errorf("status has %+v, want the release %s", status.Cluster, tag)
	}
	contains(t, run(t, "upikit", "plan"), tag)
	contains(t, expect(t, 2, "upikit", "rebuild").stderr, tag)
	if again, _ := up(t); again.Changed {
		t.Errorf("up changed the cluster: %+v", again.Steps)
	}
	contains(t, run(t, "upikit", "list"), tag)

	run(t, "upikit", "cache", "prune", "--yes")
	cache := decode[report.Cache](t, run(t, "upikit", "cache", "list", "-o", "json"))
	inUse := func(item report.CacheItem) bool {
		return item.Kind == report.CachePrograms && strings.Contains(item.Name, tag) && len(item.UsedBy) > 0
	}
	if !slices.ContainsFunc(cache.Items, inUse) {
		t.Errorf("after a prune, the cache has no programs of %s: %+v", tag, cache.Items)
	}
	// Every release of the rig has the same oc, so only its path shows which one runs.
	running := shell(t, `upikit oc -- get nodes --watch >/dev/null & sleep 2
		for pid in $! $(pgrep -P $! || true); do readlink /proc/$pid/exe; done; kill $!`)
	contains(t, running, tag)
}
