package assets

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
)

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
			w := Manifests{Sources: Sources{State: cluster, Lab: &labconfig.Lab{Manifests: []string{t.TempDir()}}}}
			file := filepath.Join(t.TempDir(), "install-config.yaml")
			save := func(content []byte) {
				must(t, os.WriteFile(file, content, 0o600))
				w.Install, _ = installconfig.Inspect(file)
				w.InstallDigest, _ = state.DigestFile(file)
			}
			save(original)
			must(t, cluster.Update(func(r *state.Record) { r.Plan, _ = plan.Build(plan.Input{Install: w.Install}) }))
			must(t, errors.Join(EnsureSSHKey(cluster.Paths), os.MkdirAll(cluster.Current().Manifests(), 0o700)))
			_, inputs, err := w.Inputs()
			must(t, err)
			must(t, cluster.Update(func(r *state.Record) {
				r.Generation.Inputs = inputs
				r.Generation.Rendered = time.Now().Add(-c.age)
			}))

			save(bytes.Replace(original, []byte(c.old), []byte(c.new), 1))
			if c.manifest != "" {
				must(t, os.WriteFile(filepath.Join(w.Lab.Manifests[0], c.manifest), []byte("kind: Namespace"), 0o600))
			}
			if got := w.Check(t.Context()); got.State != c.before {
				t.Errorf("before a boot: got %+v, want %s", got, c.before)
			}
			must(t, cluster.Update(func(r *state.Record) { r.Generation.Boots["bootstrap"] = state.Boot{} }))
			if got := w.Check(t.Context()); got.State != c.after {
				t.Errorf("after a boot: got %+v, want %s", got, c.after)
			}
		})
	}
}

func TestManifestsStayDoneIfANewerVersionRejectsTheFile(t *testing.T) {
	cluster, err := state.Store(t.TempDir()).Open("okd", "up")
	if !errors.Is(err, state.ErrNoCluster) {
		t.Fatal(err)
	}
	defer cluster.Close()
	file := filepath.Join(t.TempDir(), "install-config.yaml")
	must(t, os.WriteFile(file, []byte("{metadata: {name: okd}, baseDomain: lab.internal, networking: {type: OpenShiftSDN}}"), 0o600))
	w := Manifests{Sources: Sources{State: cluster, Lab: labconfig.Default()}}
	w.Install, _ = installconfig.Inspect(file)
	must(t, EnsureSSHKey(cluster.Paths))
	saved, err := state.DigestFile(file)
	must(t, err)
	w.InstallDigest = saved
	must(t, cluster.Update(func(r *state.Record) {
		r.Generation.Rendered = time.Now()
		r.Generation.Inputs = state.Inputs{File: saved, Copy: "digest from an earlier upikit", Manifests: state.Digest()}
		r.Generation.Boots["bootstrap"] = state.Boot{}
	}))
	if got := w.Check(t.Context()); got.State != report.StepDone {
		t.Errorf("got %+v", got)
	}
}
