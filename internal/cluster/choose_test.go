package cluster

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", text)
	}
	said := err.Error()
	for _, finding := range report.Classify(err, report.KindOther).Findings {
		said += "\n" + finding.String()
	}
	if !strings.Contains(said, text) {
		t.Errorf("got %q, want %q", said, text)
	}
}

// recordedLab records cluster okd with one booted worker, and moves to an empty directory.
func recordedLab(t *testing.T) (Options, state.Record) {
	t.Helper()
	t.Chdir(t.TempDir())
	dir := t.TempDir()
	o := Options{StateDir: t.TempDir(), File: filepath.Join(dir, "install-config.yaml")}
	must(t, os.WriteFile(o.File, installconfig.Starter(3, nil), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "lab.yaml"), []byte("workers: {count: 1}"), 0o600))
	in, built, err := o.standalone()
	must(t, err)
	cluster, err := o.store().Open("okd", "up")
	if !errors.Is(err, state.ErrNoCluster) {
		t.Fatal(err)
	}
	defer cluster.Close()
	must(t, cluster.Update(func(r *state.Record) {
		pin(r, in, built)
		r.Generation.Boots["compute0"] = state.Boot{Confirmed: true}
		r.Enter(state.PhaseMade, state.Object{Kind: state.KindNetwork, Name: r.Names().Network()})
	}))
	return Options{StateDir: o.StateDir}, cluster.Record()
}

func TestChoiceOfCluster(t *testing.T) {
	o, record := recordedLab(t)
	want := func(o Options, want string) {
		t.Helper()
		if got, err := o.name(); got != want || err != nil {
			t.Errorf("got %q, %v; want %s", got, err, want)
		}
	}
	want(o, "okd")
	must(t, os.Mkdir(filepath.Join(o.StateDir, "clusters", "second"), 0o700))
	_, err := o.name()
	wantError(t, err, "several clusters: okd, second")

	must(t, os.WriteFile("install-config.yml", []byte("metadata: {name: here}"), 0o600))
	want(o, "here")
	want(Options{StateDir: o.StateDir, Cluster: "second"}, "second")
	must(t, os.WriteFile(record.Sources.InstallConfig, []byte("{broken"), 0o600))
	want(Options{StateDir: o.StateDir, File: record.Sources.InstallConfig}, "okd")
}

func TestRememberedFiles(t *testing.T) {
	o, record := recordedLab(t)
	_, built, err := o.standalone()
	if err != nil || len(built.WithRole(report.RoleWorker)) != 1 {
		t.Fatalf("got %v, %v", built, err)
	}
	for _, file := range []string{record.Sources.Lab, record.Sources.InstallConfig} {
		must(t, os.Remove(file))
		_, _, err = o.standalone()
		wantError(t, err, file+", which is gone")
	}
}

func TestEditsThatMachinesCannotFollow(t *testing.T) {
	o, record := recordedLab(t)
	for lab, want := range map[string]string{
		"workers: {disk: 200Gi}":             "cannot be resized",
		"libvirt: {pool: other}":             "cannot be moved",
		"controlPlane: {schedulable: false}": "only an install reads it",
	} {
		must(t, os.WriteFile(record.Sources.Lab, []byte(lab), 0o600))
		_, _, err := o.standalone()
		wantError(t, err, want)
	}
}

func TestDroppedWorkersLeaveUnlessTheyComeBack(t *testing.T) {
	o, record := recordedLab(t)
	for _, change := range []struct{ workers, leaving int }{{0, 1}, {0, 1}, {1, 0}} {
		o.Workers = &change.workers
		in, err := o.read(record)
		must(t, err)
		built, _, err := o.plan(in, record, nil)
		must(t, err)
		if pin(&record, in, built); len(record.Leaving) != change.leaving {
			t.Errorf("with %d workers, %v are leaving", change.workers, record.Leaving)
		}
	}
	if len(record.Returning) != 1 {
		t.Errorf("%v are returning", record.Returning)
	}
}

func TestRememberedFlagIsNotSilent(t *testing.T) {
	o, record := recordedLab(t)
	record.Generation.Boots, record.Sources.Release = nil, "4.17.0-okd-scos.0"
	must(t, os.WriteFile(record.Sources.Lab, []byte("release: 4.18.0-okd-scos.1"), 0o600))
	in, err := o.read(record)
	must(t, err)
	if in.lab.Release != record.Sources.Release {
		t.Errorf("the release is %s", in.lab.Release)
	}
	wantError(t, invalid(in.findings), "--release 4.17.0-okd-scos.0, which still applies")
}

func TestHostMayResolveThroughTheCluster(t *testing.T) {
	o, record := recordedLab(t)
	in, err := o.read(record)
	must(t, err)
	resolver := func(addr netip.Addr) []plan.Claim {
		return withoutOwnServices([]plan.Claim{{Prefix: netip.PrefixFrom(addr, 32), Owner: "the host's DNS server"}}, record)
	}
	_, _, err = o.plan(in, record, resolver(record.Plan.Services))
	must(t, err)
	_, _, err = o.plan(in, record, resolver(record.Plan.Gateway))
	wantError(t, err, "the host's DNS server")
}
