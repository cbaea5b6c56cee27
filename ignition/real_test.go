package ignition_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

func installConfig(pullSecret string) []byte {
	return []byte(`apiVersion: v1
baseDomain: lab.internal
metadata: {name: okd}
compute: [{name: worker, replicas: 0}]
platform: {none: {}}
pullSecret: '` + pullSecret + "'\n")
}

func TestRealInstaller(t *testing.T) {
	installer := ignition.Installer{Path: testenv.Optional(t, "UPIKIT_RIG_INSTALLER")}
	config := installConfig(`{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`)
	_, err := installer.Version(t.Context())
	must(t, err)
	stream, err := installer.StreamJSON(t.Context(), "")
	must(t, err)
	_, err = release.DiskImage(stream)
	must(t, err)

	extra, err := ignition.ReadManifests(t.Context(), []string{writeTree(t, map[string]string{
		"two.YAML": configMap("a") + "---\n" + configMap("b"), "sub/time.yml": read(t, samples, "machineconfig.stdout"),
	})}, "3.4.0")
	must(t, err)
	dir := t.TempDir()
	must(t, installer.CreateManifests(t.Context(), dir, config, extra))
	must(t, installer.CreateConfigs(t.Context(), dir))
	for _, name := range []string{"two.001.yaml", "two.002.yaml", "time.yml"} {
		if !strings.Contains(read(t, dir, "bootstrap.ign"), `"/opt/openshift/openshift/`+name+`"`) {
			t.Errorf("bootstrap.ign does not contain %s", name)
		}
	}

	clash := ignition.Manifest{Name: "mine.yaml", Data: []byte("{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}}")}
	wantError(t, installer.CreateManifests(t.Context(), t.TempDir(), config, []ignition.Manifest{clash}), report.KindConfig, "cluster-scheduler-02-config.yml")

	dir = t.TempDir()
	must(t, installer.CreateManifests(t.Context(), dir, config, nil))
	must(t, os.WriteFile(filepath.Join(dir, "openshift", "by-hand.yaml"), []byte("a: b"), 0o600))
	wantError(t, installer.CreateConfigs(t.Context(), dir), report.KindConfig, "by-hand.yaml")

	dir = t.TempDir()
	wantError(t, installer.CreateManifests(t.Context(), dir, installConfig(`{"auths":{"a":{"auth":"hunter2"`), nil), report.KindConfig, "pullSecret")
	if log := read(t, dir, ".openshift_install.log"); strings.Contains(log, "hunter") || !strings.Contains(log, "pullSecret") {
		t.Errorf("the log contains %s", log)
	}
}

func TestRealButane(t *testing.T) {
	program, err := filepath.Abs(testenv.Optional(t, "UPIKIT_TEST_BUTANE"))
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(program, filepath.Join(bin, "butane")))
	t.Setenv("PATH", bin)

	snippet, err := ignition.Snippet(t.Context(), samples+"/node.bu", "3.4.0")
	if err != nil || string(snippet) != read(t, samples, "node.stdout") {
		t.Errorf("got %s, %v", snippet, err)
	}
	manifests, err := ignition.ReadManifests(t.Context(), []string{samples + "/machineconfig.bu"}, "3.4.0")
	if err != nil || string(manifests[0].Data) != read(t, samples, "machineconfig.stdout") {
		t.Errorf("got %s, %v", manifests, err)
	}
	dir := writeTree(t, map[string]string{"a.bu": fcos + "storage: {files: [{path: /a, contents: {local: motd}}]}", "motd": "welcome"})
	if snippet, err := ignition.Snippet(t.Context(), dir+"/a.bu", "3.4.0"); err != nil || !strings.Contains(string(snippet), "welcome") {
		t.Errorf("got %s, %v", snippet, err)
	}
	for source, want := range map[string]string{
		read(t, samples, "broken.bu") + "      contents: {inline: hunter2}\n": "a.bu:5:13: storage.files.0.path: path not absolute",
		fcos + "storge: hunter2\n":                                       "a.bu:3:1: storge: unused key storge",
		fcos + "storage: hunter2\n":                                      "line 3: cannot unmarshal",
		fcos + "storage: {files: [{path: /a, mode: 644}]}":               "mode",
		fcos + "storage: {files: [{path: /a, contents: {local: ../b}}]}": "outside",
		fcos + "storage: {files: [{path: /etc/hostname}]}":               "planned hostname",
		"variant: fcos\nversion: 1.7.0\n":                                "spec 3.6.0",
		"variant: fcos\nversion: 1.5\n":                                  "version",
	} {
		_, err := ignition.Snippet(t.Context(), writeTree(t, map[string]string{"a.bu": source})+"/a.bu", "3.5.0")
		wantError(t, err, report.KindConfig, want)
	}
}
