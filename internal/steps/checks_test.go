package steps

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMachineCheck(t *testing.T) {
	for name, c := range map[string]struct {
		role                      report.Role
		power                     string
		minor                     int
		age                       time.Duration
		unbooted, noDisk, foreign bool
		want                      report.StepState
	}{
		"new":                      {role: "master", unbooted: true, want: "pending"},
		"master a day late":        {role: "master", unbooted: true, age: 25 * time.Hour, want: "conflict"},
		"worker a day late":        {role: "worker", unbooted: true, age: 25 * time.Hour, want: "pending"},
		"running":                  {role: "master", power: "running", age: 25 * time.Hour, want: "done"},
		"someone else's":           {role: "master", power: "running", foreign: true, want: "conflict"},
		"off":                      {role: "master", power: "off", want: "drifted"},
		"undefined":                {role: "master", want: "drifted"},
		"master without its disk":  {role: "master", noDisk: true, want: "conflict"},
		"worker without its disk":  {role: "worker", noDisk: true, want: "drifted"},
		"bootstrap off in 4.18":    {role: "bootstrap", power: "off", minor: 18, want: "drifted"},
		"bootstrap off in 4.19":    {role: "bootstrap", power: "off", minor: 19, want: "conflict"},
		"bootstrap paused in 4.19": {role: "bootstrap", power: "paused", minor: 19, want: "drifted"},
	} {
		m := machine{Node: report.Node{Name: "node", Role: c.role}, record: state.New(), hasDisk: !c.noDisk}
		m.record.Release = state.Release{Major: 4, Minor: c.minor}
		m.record.Generation = state.Generation{Rendered: time.Now().Add(-c.age), Boots: map[string]state.Boot{"node": {Confirmed: !c.unbooted}}}
		if c.power != "" {
			m.domain = &vm.DomainInfo{State: c.power}
			if !c.foreign {
				m.domain.Owner = owner(m.record)
			}
		}
		if got := m.check(); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestReleasePin(t *testing.T) {
	const pinned, other = "4.17.0-okd-scos.0", "4.18.0-okd-scos.1"
	for name, c := range map[string]struct {
		asked, installer string
		booted, pruned   bool
		want             report.StepState
	}{
		"stable is followed once": {asked: "stable", want: "done"},
		"the pin by name":         {asked: "v" + pinned, booted: true, want: "done"},
		"another before boot":     {asked: other, want: "drifted"},
		"another after boot":      {asked: other, booted: true, want: "conflict"},
		"own installer":           {installer: "mine", want: "drifted"},
		"cache emptied":           {booted: true, pruned: true, want: "drifted"},
	} {
		record := state.Record{Release: state.Release{Asked: "stable", Name: pinned, Installer: t.TempDir()}}
		if c.pruned {
			must(t, os.Remove(record.Release.Installer))
		}
		if c.booted {
			record.Generation.Boots = map[string]state.Boot{"bootstrap": {}}
		}
		w := World{State: state.View("", record), Lab: &labconfig.Lab{Release: c.asked, Installer: c.installer}}
		if got := w.checkRelease(t.Context()); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestManifestsDriftAndAge(t *testing.T) {
	original, err := os.ReadFile("../../testdata/install-config.yaml")
	must(t, err)
	for name, c := range map[string]struct {
		old, new, manifest string
		age                time.Duration
		before, after      report.StepState
	}{
		"untouched":          {age: 11 * time.Hour, before: "done", after: "done"},
		"stale":              {age: 13 * time.Hour, before: "drifted", after: "done"},
		"a comment":          {old: "platform:", new: "# mine\nplatform:", before: "done", after: "done"},
		"more workers":       {old: "replicas: 0", new: "replicas: 3", before: "done", after: "done"},
		"a network":          {old: "172.30.", new: "172.31.", before: "drifted", after: "conflict"},
		"a manifest":         {manifest: "new.yaml", before: "drifted", after: "conflict"},
		"an editor's backup": {manifest: "new.yaml~", before: "done", after: "done"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, err := state.Store(t.TempDir()).Open("openshift", "up")
			if !errors.Is(err, state.ErrNoCluster) {
				t.Fatal(err)
			}
			defer cluster.Close()
			w := World{State: cluster, Lab: &labconfig.Lab{Manifests: []string{t.TempDir()}}}
			file := filepath.Join(t.TempDir(), "install-config.yaml")
			save := func(content []byte) {
				must(t, os.WriteFile(file, content, 0o600))
				w.Install, _ = installconfig.Inspect(file)
			}
			save(original)
			must(t, cluster.Update(func(r *state.Record) { r.Plan, _ = plan.Build(plan.Input{Install: w.Install}) }))
			must(t, errors.Join(w.ensureOwnKey(), os.MkdirAll(cluster.Current().Manifests(), 0o700)))
			_, inputs, err := w.inputs()
			must(t, err)
			must(t, cluster.Update(func(r *state.Record) { r.Generation.Inputs, r.Generation.Rendered = inputs, time.Now().Add(-c.age) }))

			save(bytes.Replace(original, []byte(c.old), []byte(c.new), 1))
			if c.manifest != "" {
				must(t, os.WriteFile(filepath.Join(w.Lab.Manifests[0], c.manifest), []byte("kind: Namespace"), 0o600))
			}
			if got := w.checkManifests(t.Context()); got.State != c.before {
				t.Errorf("before a boot: got %+v, want %s", got, c.before)
			}
			must(t, cluster.Update(func(r *state.Record) { r.Generation.Boots["bootstrap"] = state.Boot{} }))
			if got := w.checkManifests(t.Context()); got.State != c.after {
				t.Errorf("after a boot: got %+v, want %s", got, c.after)
			}
		})
	}
}

func TestManifestsOfAFileThatIsRefusedSinceTheInstall(t *testing.T) {
	cluster, err := state.Store(t.TempDir()).Open("okd", "up")
	if !errors.Is(err, state.ErrNoCluster) {
		t.Fatal(err)
	}
	defer cluster.Close()
	file := filepath.Join(t.TempDir(), "install-config.yaml")
	must(t, os.WriteFile(file, []byte("{metadata: {name: okd}, baseDomain: lab.internal, networking: {type: OpenShiftSDN}}"), 0o600))
	w := World{State: cluster, Lab: labconfig.Default()}
	w.Install, _ = installconfig.Inspect(file)
	must(t, w.ensureOwnKey())
	saved, err := digestFile(file)
	must(t, err)
	must(t, cluster.Update(func(r *state.Record) {
		r.Generation.Rendered = time.Now()
		r.Generation.Inputs = state.Inputs{File: saved, Copy: "an earlier upikit's", Manifests: digest()}
		r.Generation.Boots["bootstrap"] = state.Boot{}
	}))
	if got := w.checkManifests(t.Context()); got.State != report.StepDone {
		t.Errorf("got %+v", got)
	}
}

func TestOthersNeedNoNameForARemovedBootstrapNode(t *testing.T) {
	record := state.Record{Plan: report.Plan{Nodes: []report.Node{{Name: "bootstrap", Role: report.RoleBootstrap}, {Name: "control0", Role: report.RoleMaster}}}}
	for complete, first := range map[time.Time]string{{}: "bootstrap", time.Now(): "control0"} {
		record.Generation.BootstrapComplete = complete
		w := World{State: state.View("", record), Lab: labconfig.Default()}
		if nodes := w.othersServices().Plan.Nodes; nodes[0].Name != first {
			t.Errorf("bootstrap complete at %s: names are asked for %+v", complete, nodes)
		}
	}
}
