package addons

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

const (
	noReplicas = "The deployment does not have available replicas"
)

// newInstall returns a cluster with every default add-on and one user, whose operators have not started yet.
func newInstall(t *testing.T) *lab {
	l := withUsers(t, "", labconfig.User{Name: "dev", Admin: true})
	l.Wanted.NoStorage = false
	l.Wanted.NoRegistry = false
	l.plan(true, "control0")
	shared.ClusterVersion(t)
	t.Cleanup(func() {
		// No controller runs that would remove the finalizers.
		paths := []string{registryClaimPath, classesPath + "/" + className}
		inventory, err := l.listVolumes(context.WithoutCancel(t.Context()))
		l.must(err)
		for _, volume := range inventory.volumes {
			paths = append(paths, volumesPath+"/"+volume.Name)
		}
		for _, path := range paths {
			l.must(l.Client.Delete(context.WithoutCancel(t.Context()), path))
			if shared.Has(path) {
				shared.Do(t, http.MethodPatch, path, `{"metadata":{"finalizers":null}}`)
			}
		}
	})
	return l
}

func (l *lab) joinNode() {
	shared.Create(l, "/api/v1/nodes", "control0.okd.test",
		`{"metadata":{"name":"control0.okd.test"},"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
}

// operatorState returns the conditions of an operator that has settled, or that has the problem, since a year in the past.
func operatorState(problem string, year int) []string {
	changed := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
	if problem == "" {
		return []string{kubetest.Condition("Available", "True", "", "", changed), kubetest.Condition("Progressing", "False", "", "", changed)}
	}
	return []string{kubetest.Condition("Available", "False", "", problem, changed), kubetest.Condition("Progressing", "True", "", "", changed)}
}

func (l *lab) newSetup() *earlySetup { return newEarlySetup(l.Installer, l.installParts()) }

func (l *lab) registryIsOn() bool { return get[registryConfig](l, RegistryPath).onOwnClaim() }

func TestEachPartIsSetUpAsSoonAsItIsReady(t *testing.T) {
	l := newInstall(t)
	setup := l.newSetup()
	setup.round(t.Context(), time.Now())
	if !shared.Has(volumesPath+"/upikit-control0-9") || !shared.Has(adminsPath) || !shared.Has(registryClaimPath) {
		t.Fatal("the storage, the registry's claim and the users must not wait for the registry's config")
	}
	l.setRegistry(freshRegistry)
	setup.round(t.Context(), time.Now())
	if l.registryIsOn() {
		t.Fatal("the registry was enabled before its node joined")
	}
	l.joinNode()
	setup.round(t.Context(), time.Now())
	if !l.registryIsOn() {
		t.Fatal("the registry was not enabled")
	}
	l.OnChange = func(what string) { t.Errorf("the addons step %s", what) }
	l.up()
}

func TestTheInstallWaitsUntilTheOperatorHasReadTheChange(t *testing.T) {
	l := newInstall(t)
	l.joinNode()
	l.setRegistry(freshRegistry)
	registry := shared.ClusterOperator(t, registryOperator, operatorState("starting", 2020)...)
	var events []string
	l.Progress = func(note string) {
		events = append(events, note)
		shared.Do(t, http.MethodPatch, RegistryPath+"/status", `{"status":{"observedGeneration":2,"storage":{},"storageManaged":false}}`)
	}
	l.must(l.DuringInstall(t.Context(), true, func(context.Context) error {
		kubetest.Eventually(t, "the registry is enabled", l.registryIsOn)
		// The operator finishes the rollout that it began before the change.
		registry.SetConditions(operatorState("", 2021)...)
		events = append(events, "settled")
		return nil
	}))
	if len(events) != 3 || !strings.Contains(events[1], "image-registry operator has not started") || len(l.warnings) > 0 {
		t.Errorf("the events are %q, and the warnings are %q", events, l.warnings)
	}
	l.Progress = func(note string) { t.Errorf("the addons step waited again: %s", note) }
	l.up()
}

func TestNothingIsSetUpEarlyUnlessAllowed(t *testing.T) {
	l := newInstall(t)
	l.must(l.record(func(a *state.Addons) { a.Early = map[string]state.EarlyAddon{"users": {TakenBack: true}} }))
	shared.Do(t, http.MethodPatch, oauthPath, `{"spec":{"identityProviders":[`+provider+`]}}`)
	l.must(l.DuringInstall(t.Context(), false, func(context.Context) error {
		kubetest.Eventually(t, "the provider is taken back", func() bool { return len(get[oauth](l, oauthPath).Spec.Providers) == 0 })
		return nil
	}))
	if shared.Has(classesPath + "/" + className) {
		t.Error("the storage was set up")
	}
}

func TestARegistryThatCannotStartIsTakenBack(t *testing.T) {
	l := newInstall(t)
	l.joinNode()
	l.setRegistry(freshRegistry)
	l.Wanted = withObjects(t, l.Wanted, "after-the-fault")
	l.rereadObjects()
	registry := shared.ClusterOperator(t, registryOperator, operatorState(noReplicas, 2020)...)
	other := shared.ClusterOperator(t, "network", operatorState("starting", 2020)...)
	shared.Create(t, "/api/v1/namespaces/"+registryNamespace+"/serviceaccounts", "registry", `{"metadata":{"name":"registry"}}`)
	const pods = "/api/v1/namespaces/" + registryNamespace + "/pods"
	shared.Create(t, pods, "image-registry-1", `{"metadata":{"name":"image-registry-1","labels":{"docker-registry":"default"}},`+
		`"spec":{"serviceAccountName":"registry","containers":[{"name":"registry","image":"registry"}]}}`)
	shared.Do(t, http.MethodPatch, pods+"/image-registry-1/status",
		`{"status":{"conditions":[{"type":"PodScheduled","status":"False","message":"Insufficient memory"}]}}`)
	now := time.Now()
	l.newSetup().round(t.Context(), now)

	t.Log("the next run watches the change of the interrupted one, and is patient while other operators are busy")
	setup := l.newSetup()
	setup.round(t.Context(), now)
	now = now.Add(2 * blockingFaultLimit)
	setup.round(t.Context(), now)
	other.SetConditions(operatorState("", 2021)...)
	setup.round(t.Context(), now.Add(blockingFaultLimit/2))
	if !l.registryIsOn() {
		t.Fatal("the registry was taken back too soon")
	}
	setup.round(t.Context(), now.Add(blockingFaultLimit))
	l.wantContains(RegistryPath, `"managementState":"Removed"`, `"rolloutStrategy":"RollingUpdate"`, `"storage":{}`)
	if len(l.warnings) != 1 || !strings.Contains(l.warnings[0], noReplicas) || !shared.Has(registryClaimPath) {
		t.Fatalf("the claim must stay, and one warning must have the cause: %q", l.warnings)
	}
	l.newSetup().round(t.Context(), now)

	t.Log("the addons step does the rest, and reports the cause")
	registry.SetConditions(operatorState("", 2022)...)
	failure, ok := errors.AsType[*report.Error](l.Apply(t.Context()))
	if !ok || failure.Kind != report.KindUnsettled || !strings.Contains(failure.Message, noReplicas+" (pod image-registry-1: Insufficient memory)") {
		t.Fatalf("the error is %v", failure)
	}
	if l.registryIsOn() || !shared.Has(adminsPath) || !shared.Has(configMaps+"/after-the-fault") {
		t.Error("the registry must stay off, and the users and the objects must exist")
	}
	changes, err := l.Pending(t.Context())
	if err != nil || len(changes) != 1 || changes[0].What != "enable the image registry" {
		t.Errorf("the next run would make the changes %v: %v", changes, err)
	}
}

func TestALongFaultIsTakenBackWhileOtherOperatorsAreBusy(t *testing.T) {
	l := newInstall(t)
	authentication := shared.ClusterOperator(t, authenticationOperator, operatorState("the route is not responding", 2020)...)
	shared.ClusterOperator(t, "monitoring", operatorState("starting", 2020)...)
	setup := l.newSetup()
	now := time.Now()
	setup.round(t.Context(), now.Add(-faultLimit))
	setup.round(t.Context(), now)
	authentication.SetConditions(operatorState("error validating secret openshift-config/"+secretName, 2020)...)
	setup.round(t.Context(), now)
	if !shared.Has(secretPath) {
		t.Fatal("the users were blamed for another problem")
	}
	setup.round(t.Context(), now.Add(faultLimit))
	logins, err := l.State.Logins()
	l.must(err)
	if shared.Has(secretPath) || shared.Has(adminsPath) || len(get[oauth](l, oauthPath).Spec.Providers) > 0 || len(logins) != 1 {
		t.Error("the users must be removed from the cluster, and their passwords must stay on the host")
	}
}

func TestARejectedChangeIsTakenBackAndTriedAgain(t *testing.T) {
	l := newInstall(t)
	// The role of a binding cannot be changed, so the API rejects the last of the users' changes.
	shared.Do(t, http.MethodPost, strings.TrimSuffix(adminsPath, "/"+adminsName),
		`{"metadata":{"name":"`+adminsName+`"},"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"view"}}`)
	l.newSetup().round(t.Context(), time.Now())
	if shared.Has(secretPath) || len(l.warnings) != 1 || !strings.Contains(l.warnings[0], "users: could not grant cluster-admin") {
		t.Fatalf("the secret must be deleted, with one warning: %q", l.warnings)
	}
	l.up()
	l.wantContains(oauthPath, secretName)
}

func TestNoRolloutIsExpectedAfterARejectedChange(t *testing.T) {
	l := newInstall(t)
	shared.ClusterOperator(t, registryOperator, operatorState("", 2020)...)
	rejected := errors.New("rejected")
	err := l.applyWithRollout(t.Context(), Change{Operator: registryOperator, Apply: func(context.Context) error {
		if len(l.recorded().Rollouts) != 1 {
			t.Error("the rollout was not recorded before the change")
		}
		return rejected
	}})
	if !errors.Is(err, rejected) || len(l.recorded().Rollouts) > 0 {
		t.Error(err, l.recorded().Rollouts)
	}
}

func TestAnEarlierRolloutDoesNotCountForALaterChange(t *testing.T) {
	l := newInstall(t)
	authentication := shared.ClusterOperator(t, authenticationOperator, operatorState("", 2020)...)
	change := Change{Operator: authenticationOperator, Apply: func(context.Context) error { return nil }}
	l.must(l.applyWithRollout(t.Context(), change))
	authentication.SetConditions(operatorState("", 2021)...)
	l.must(l.checkRolloutsStarted(t.Context()))
	l.must(l.applyWithRollout(t.Context(), change))
	if l.checkRolloutsStarted(t.Context()) == nil {
		t.Error("the second rollout counts as started")
	}
}

func TestAFailingPartDoesNotStopTheOthers(t *testing.T) {
	l := newInstall(t)
	l.Wanted = withObjects(t, l.Wanted, "after-two-failures")
	l.rereadObjects()
	l.setRegistry(freshRegistry)
	shared.Do(t, http.MethodPost, classesPath, `{"metadata":{"name":"`+className+`"},"provisioner":"example.test/theirs"}`)
	shared.Do(t, http.MethodPatch, oauthPath, `{"spec":{"identityProviders":[{"name":"upikit","type":"GitHub"}]}}`)
	changes, err := l.Pending(t.Context())
	if err == nil || !slices.ContainsFunc(changes, func(c Change) bool { return c.What == "enable the image registry" }) {
		t.Errorf("Pending returned %v and %v", changes, err)
	}
	failure := report.Classify(l.Apply(t.Context()), report.KindHost)
	if failure.Kind != report.KindOther || !strings.HasPrefix(failure.Message, "storage: could not set up") ||
		strings.Count(failure.Message, "; also: users: ") != 1 || !strings.Contains(failure.Remedy, "Rename it") {
		t.Errorf("the error is %+v", *failure)
	}
	if !l.registryIsOn() || !shared.Has(configMaps+"/after-two-failures") {
		t.Error("the registry and the objects must be set up")
	}
}

const configMaps = "/api/v1/namespaces/default/configmaps"

// withObjects adds a file with one ConfigMap to the add-ons.
func withObjects(t *testing.T, wanted labconfig.Addons, name string) labconfig.Addons {
	wanted.Apply = []labconfig.ApplyEntry{{Path: write(t, t.TempDir()+"/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")}}
	return wanted
}

func TestTheRegistrysClaimDoesNotWaitForTheOtherNodes(t *testing.T) {
	l := newInstall(t)
	l.plan(true, "control0", "control1")
	var done []string
	l.OnChange = func(what string) { done = append(done, what) }
	l.newSetup().round(t.Context(), time.Now())
	want := []string{"created 10 volumes on control0", "reserved a volume on control0 for the image registry",
		"created a 20Gi volume claim for the image registry", "created 10 volumes on control1"}
	if !slices.Equal(done[1:5], want) {
		t.Errorf("the changes are %q", done)
	}
}

func TestARegistryWithItsOwnStorageGetsNoEarlyClaim(t *testing.T) {
	l := newInstall(t)
	l.setRegistry(`{"managementState": "Managed", "replicas": 1, "storage": {"emptyDir": {}}}`)
	l.newSetup().round(t.Context(), time.Now())
	if shared.Has(registryClaimPath) || !shared.Has(volumesPath+"/upikit-control0-9") {
		t.Error("there must be volumes, but no claim")
	}
}
