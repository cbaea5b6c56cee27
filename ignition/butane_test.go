package ignition_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/report"
)

const (
	samples = "testdata/butane"
	fcos    = "variant: fcos\nversion: 1.5.0\n"
)

// replayButane puts a butane on PATH that prints what the real one printed, and returns the file that records its arguments.
func replayButane(t *testing.T, stdout, stderr string) string {
	dir := writeTree(t, map[string]string{"stdout": stdout, "stderr": stderr})
	t.Setenv("PATH", filepath.Dir(script(t, "butane", "cd '"+dir+`'; echo "$@" >args; cat stdout; cat stderr >&2; [ ! -s stderr ]`)))
	return filepath.Join(dir, "args")
}

func TestSnippet(t *testing.T) {
	want := read(t, samples, "node.stdout")
	args := replayButane(t, want, "")
	got, err := ignition.Snippet(t.Context(), samples+"/node.bu", "3.4.0")
	must(t, err)
	if string(got) != want || read(t, args) != "--strict --files-dir "+samples+"\n" {
		t.Errorf("butane %s returned %s", read(t, args), got)
	}
	_, err = ignition.Snippet(t.Context(), samples+"/node.bu", "3.2.0")
	wantError(t, err, report.KindConfig, "node.bu uses Ignition spec 3.4.0", "fcos 1.3.0")
}

func TestButaneBecomesAMachineConfig(t *testing.T) {
	want := read(t, samples, "machineconfig.stdout")
	replayButane(t, want, "")
	dir := writeTree(t, map[string]string{
		"time.bu":     "variant: openshift\nstorage: {files: [{contents: {local: ./chrony.conf}}], trees: [{local: etc}]}\nsystemd: {units: [{contents_local: a.service}]}",
		"chrony.conf": "", "etc/deep/settings.yaml": "", "a.service": "",
	})
	got, err := ignition.ReadManifests(t.Context(), []string{dir}, "3.4.0")
	must(t, err)
	if len(got) != 1 || got[0].Name != "time.yaml" || string(got[0].Data) != want {
		t.Errorf("got %s", got)
	}
	_, err = ignition.ReadManifests(t.Context(), []string{dir}, "3.2.0")
	wantError(t, err, report.KindConfig, "time.bu", "spec 3.4.0")
}

func TestButaneDiagnostics(t *testing.T) {
	excerpt := strings.Replace(read(t, samples, "broken.stderr"), "storage:\n", "password_hash: hunter2 | ^^^ hunter3\n", 1)
	for stderr, want := range map[string]string{
		excerpt: "broken.bu:5:13: storage.files.0.path: path not absolute",
		"error at $.storage.files.0.path, line 5 col 13: path not absolute\nError translating config: config generated was invalid\n": "broken.bu:5:13: storage.files.0.path: path not absolute",
		"warning at $.storge, line 3 col 1: unused key storge\nConfig produced warnings and --strict was specified\n":                 "broken.bu:3:1: storge: unused key storge",
		"Error translating config: yaml: unmarshal errors:\n  line 6: cannot unmarshal !!str `hunter2` into int\n":                    "line 6: cannot unmarshal !!str into int",
	} {
		replayButane(t, "", stderr)
		_, err := ignition.Snippet(t.Context(), samples+"/broken.bu", "3.4.0")
		wantError(t, err, report.KindConfig, want)
	}
}

func TestWithoutButane(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := ignition.Snippet(t.Context(), samples+"/node.bu", "3.4.0")
	wantError(t, err, report.KindHost, "node.bu requires the butane program", "dnf install butane")

	_, err = ignition.Snippet(t.Context(), samples+"/machineconfig.bu", "3.4.0")
	wantError(t, err, report.KindConfig, "requires variant fcos", "under `manifests`")
	_, err = ignition.ReadManifests(t.Context(), []string{samples + "/node.bu"}, "3.4.0")
	wantError(t, err, report.KindConfig, "only variant openshift", "`butane` in lab.yaml")
	for source, want := range map[string]string{
		fcos + "---\n" + fcos: "second document", "": "requires variant fcos", "# soon\n": "requires variant fcos", "a:\n\tb": "line 2",
		fcos + "---\nstorage: [\n": "line 4", "{variant: fcos}\n{storage: {}}\n": "after the end of an object",
		fcos + "a: |\n  # Jos\xe9\n": "a.bu:4: this line is not valid UTF-8",
	} {
		_, err = ignition.Snippet(t.Context(), writeTree(t, map[string]string{"a.bu": source})+"/a.bu", "3.4.0")
		wantError(t, err, report.KindConfig, want)
	}
}
