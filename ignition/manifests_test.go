package ignition_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/report"
)

func TestReadManifests(t *testing.T) {
	const asJSON = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Namespace\",\n\t\"metadata\": {\"name\": \"j\"}\n}"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(configMap("w"), ""), "\x00") + "\x00"
	arguments := machineConfig("{kernelArguments: [quiet]}")
	dir := writeTree(t, map[string]string{
		"a.YAML": "# kept\n" + configMap("a"), "j.json": "\ufeff" + asJSON, "mc.yaml": arguments,
		"sub/b.yml": strings.ReplaceAll(configMap("b"), "\n", "\r\n"), "w.yaml": utf16,
		"two.yaml":    "---\n---\n" + configMap("c") + "---\n" + configMap("d") + "---\n",
		"list.yaml":   "kind: List\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: e, namespace: default}\n",
		"latin1.yaml": "# Jos\xe9\n" + configMap("l"),
		".gitkeep":    "", "README.md": "notes", "a.yaml~": "old",
	})
	must(t, os.Symlink(dir, filepath.Join(dir, "sub", "loop")))
	manifests, err := ignition.ReadManifests(t.Context(), []string{dir + "/", filepath.Join(dir, "a.YAML")}, "3.4.0")
	must(t, err)
	got := map[string]string{}
	for _, m := range manifests {
		got[m.Name] = string(m.Data)
	}
	if diff := cmp.Diff(map[string]string{
		"a.yaml": "# kept\n" + configMap("a"), "b.yml": configMap("b"), "j.json": asJSON + "\n", "mc.yaml": arguments, "w.yaml": configMap("w"),
		"two.001.yaml": configMap("c"), "two.002.yaml": configMap("d"), "list.001.yaml": configMap("e"),
		"latin1.yaml": "# Jos\ufffd\n" + configMap("l"),
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadManifests(t *testing.T) {
	one := func(content string) map[string]string { return map[string]string{"a.yaml": content} }
	for want, files := range map[string]map[string]string{
		"a.txt is not a manifest":                {"a.txt": configMap("a")},
		"both be installed as a.yaml":            {"a.yaml": configMap("a"), "sub/a.YAML": configMap("b")},
		`both define ConfigMap "a"`:              {"a.yaml": configMap("a"), "b.yaml": configMap("b") + "---\n" + configMap("a")},
		"after the end of an object":             one(`{"apiVersion":"v1","kind":"A","metadata":{"name":"a"}}{"apiVersion":"v1","kind":"B"}`),
		"a.yaml:5: this line is not valid UTF-8": one("# Jos\xe9\n" + configMap("a") + "data: {a: hunter2\xe9}\n"),
		"contains no Kubernetes object":          one("# nothing\n"),
		"line 2":                                 one("a:\n\tb: hunter2\n"),
		"cannot unmarshal":                       one("kind: Secret\nmetadata: hunter2\n"),
		"already defined":                        one(configMap("a") + "kind: Secret\n"),
		"not a Kubernetes object":                one("hunter2"),
		"a.yaml:5: apiVersion is miss":           one(configMap("a") + "---\nkind: Secret\n"),
		"metadata.name is missing":               one("{apiVersion: v1, kind: Secret}"),
		"end in .bu":                             one("variant: openshift\nversion: 4.17.0\n"),
		"an Ignition config":                     one(`{"ignition":{"version":"3.2.0"}}`),
		"anchor":                                 one("kind: List\nitems:\n- {apiVersion: &v v1, kind: A, metadata: {name: a}}\n- {apiVersion: *v, kind: B, metadata: {name: a}}"),
		"no role label":                          one("{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: a}}"),
		"spec 3.5.0":                             one(machineConfig("{config: {ignition: {version: 3.5.0}}}")),
		"spec 9.9.0":                             one(configMap("a") + "---\n" + machineConfig("{config: {ignition: {version: 9.9.0}}}")),
		"spec 3.4.0-experimental":                one(machineConfig("{config: {ignition: {version: 3.4.0-experimental}}}")),
		"no valid ignition.version":              one(machineConfig("{config: {storage: {}}}")),
		"path not absolute":                      one(machineConfig("{config: {ignition: {version: 3.2.0}, storage: {files: [{path: etc}]}}}")),
		"contents.source":                        one(machineConfig(`{config: {ignition: {version: 3.2.0}, storage: {files: [{path: /a, contents: {source: "data:,hunter2\n"}}]}}}`)),
		"larger than 16 MiB":                     one(strings.Repeat("#", 16<<20+1)),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := ignition.ReadManifests(t.Context(), []string{writeTree(t, files)}, "3.4.0")
			wantError(t, err, report.KindConfig, want)
		})
	}
}

func TestManifestPathsThatCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.yaml"), 0o600))
	for _, name := range []string{"pipe.yaml", "missing.yaml"} {
		_, err := ignition.ReadManifests(t.Context(), []string{filepath.Join(dir, name)}, "3.4.0")
		wantError(t, err, report.KindConfig, name)
	}
}

func TestMaxSpec(t *testing.T) {
	for release, want := range map[[2]int]string{
		{0, 0}: "3.5.0", {4, 13}: "3.2.0", {4, 15}: "3.4.0", {4, 18}: "3.4.0", {4, 19}: "3.5.0", {4, 22}: "3.5.0", {5, 0}: "3.5.0",
	} {
		if got := ignition.MaxSpec(release[0], release[1]); got != want {
			t.Errorf("%v: got %s, want %s", release, got, want)
		}
	}
}
