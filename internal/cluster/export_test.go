package cluster

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func writeTestFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

// writeExportLab writes the files of a one-node cluster named okd, and any other given files, into a new directory.
// Its lab.yaml points to a libvirt socket that does not exist.
func writeExportLab(t *testing.T, lab string, others map[string]string) Options {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "author", "my lab")
	o := Options{StateDir: t.TempDir(), CacheDir: t.TempDir(), File: filepath.Join(dir, "install-config.yaml"), Release: "4.17.0-okd-scos.0"}
	writeTestFile(t, o.File, string(installconfig.Starter(1, nil)))
	writeTestFile(t, filepath.Join(dir, "lab.yaml"), lab+"\nlibvirt: {uri: 'qemu:///system?socket="+o.CacheDir+"/absent'}\n")
	for name, content := range others {
		writeTestFile(t, filepath.Join(dir, name), content)
	}
	return o
}

// exportAndExplain returns each exported file by its name, and the lessons as JSON under "explain".
func exportAndExplain(t *testing.T, o Options) map[string]string {
	t.Helper()
	out := t.TempDir()
	folder, err := Export(t.Context(), o, out, false)
	must(t, err)
	output := map[string]string{}
	for _, path := range folder.Files {
		data, err := os.ReadFile(path)
		must(t, err)
		output[strings.TrimPrefix(path, out+"/")] = string(data)
	}
	lessons, err := Explain(t.Context(), o, "")
	must(t, err)
	data, err := json.MarshalIndent(lessons, "", " ")
	must(t, err)
	output["explain"] = string(data)
	return output
}

// changeRecord changes the record of cluster okd. If there is no record, it first creates one from the files.
func changeRecord(t *testing.T, o Options, change func(*state.Record)) state.Paths {
	t.Helper()
	in, built, _, err := newCommand(t.Context(), o).planWithoutHost(t.Context())
	must(t, err)
	cluster, err := state.Store(o.StateDir).Open("okd", "up")
	if !errors.Is(err, state.ErrNoCluster) {
		must(t, err)
	}
	defer cluster.Close()
	must(t, cluster.Update(func(r *state.Record) {
		in.Pin(r, built)
		change(r)
	}))
	return cluster.Paths
}

func markInstalled(r *state.Record) {
	now := time.Now()
	r.Image = state.Image{Volume: "upikit-base-0123456789abcdef.qcow2"}
	r.Generation.BootstrapComplete = now
	r.Generation.InstallComplete = now
	r.Generation.NodesComplete = now
	for _, node := range r.Plan.Nodes {
		r.Generation.Boots[node.Name] = state.Boot{At: now, Confirmed: true}
		r.AddToLedger(state.PhaseCreated, state.Object{Kind: state.KindVolume, Name: r.Names().VolumePrefix() + node.Name + ".qcow2"})
	}
}

func TestExportIsTheSameInEveryState(t *testing.T) {
	o := writeExportLab(t, "workers: {count: 1}\nnetwork: {subnet: 203.0.113.0/24}", nil)
	before := exportAndExplain(t, o)
	if !strings.Contains(before["install.sh"], "qemu-img create") {
		t.Fatalf("the script creates no disks:\n%s", before["install.sh"])
	}

	paths := changeRecord(t, o, func(*state.Record) {})
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	writeTestFile(t, paths.SSHKey(), string(pem.EncodeToMemory(block)))
	writeTestFile(t, filepath.Join(paths.ManualDir(), "install", "manifests", "a student's work"), "")

	for _, event := range []struct {
		name   string
		change func(*state.Record)
	}{
		{"the first lessons of learn", func(*state.Record) {}},
		{"up", markInstalled},
		{"a snapshot", func(r *state.Record) {
			r.StartLayer([]string{r.Names().VolumePrefix() + "control0.qcow2"})
			r.AddSnapshot("clean", time.Time{})
		}},
		{"a restore", func(r *state.Record) { *r = r.Restored(r.Snapshots[0]) }},
		{"an interrupted node remove", func(r *state.Record) {
			r.Leaving = []report.Node{{Name: "compute7", Role: report.RoleWorker}}
			r.Generation.Boots["compute7"] = state.Boot{Confirmed: true}
		}},
		{"rebuild", func(r *state.Record) { *r = r.ForReinstall() }},
	} {
		changeRecord(t, o, event.change)
		if diff := cmp.Diff(before, exportAndExplain(t, o)); diff != "" {
			t.Errorf("after %s, the output differs:\n%s", event.name, diff)
		}
	}
}

func TestExportOfAReleasedRecord(t *testing.T) {
	o := writeExportLab(t, `workers: {count: 1}
network: {subnet: 192.168.100.0/24}
nodes:
  bootstrap: {mac: '52:54:00:00:00:0a'}
  control0: {mac: '52:54:00:00:00:64', extraDisks: [100Gi]}
  compute0: {mac: '52:54:00:00:00:c8', boot: live}`, nil)
	o.Lab = filepath.Join(filepath.Dir(o.File), "lab.yaml")
	before := exportAndExplain(t, o)
	must(t, os.CopyFS(o.StateDir, os.DirFS("../state/testdata/format-1")))
	if _, exists, err := newCommand(t.Context(), o).loader.Recorded(t.Context()); !exists {
		t.Fatalf("the record was not found: %v", err)
	}
	if diff := cmp.Diff(before, exportAndExplain(t, o)); diff != "" {
		t.Errorf("the record changes the output:\n%s", diff)
	}
}

func TestExportKeepsTheClustersNodesAndRelease(t *testing.T) {
	o := writeExportLab(t, "network: {subnet: 203.0.113.0/24}", nil)
	o.Release = ""
	added := o
	added.Workers = new(2)
	changeRecord(t, added, func(r *state.Record) {
		markInstalled(r)
		r.Release = state.Release{Name: "4.18.0-okd-scos.3", Major: 4, Minor: 18}
	})
	script := exportAndExplain(t, o)["install.sh"]
	for _, want := range []string{"release=4.18.0-okd-scos.3", "virsh define compute1.xml"} {
		if !strings.Contains(script, want) {
			t.Errorf("the script is missing %q", want)
		}
	}

	lab := filepath.Join(filepath.Dir(o.File), "lab.yaml")
	text, err := os.ReadFile(lab)
	must(t, err)
	writeTestFile(t, lab, strings.Replace(string(text), "203.0.113.", "198.51.100.", 1))
	if network := exportAndExplain(t, o)["network.xml"]; !strings.Contains(network, "198.51.100.1") {
		t.Errorf("the export does not use the new subnet (which the existing cluster cannot move to):\n%s", network)
	}
}

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"

// labWithUserFiles writes a lab that uses every lab.yaml key whose file must be copied for the script.
func labWithUserFiles(t *testing.T) Options {
	t.Helper()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: b, namespace: default}}"
	const hook = "#!/bin/sh\necho \"$UPIKIT_STEP $UPIKIT_DOMAIN ${KUBECONFIG:-none} $(ls apps/deep)\"\n"
	return writeExportLab(t, `network: {subnet: 203.0.113.0/24}
installer: ../tools/installer
image: disk.qcow2
manifests: [token.yaml]
apply: [apps, ../one/same.yaml, ../two/same.yaml]
users: [{name: ann, passwordFile: ann.txt}, bob]
hooks: [{after: doctor, run: "it's a $hook"}]`, map[string]string{
		"../tools/installer": "#!/bin/sh\necho my installer\n",
		"disk.qcow2":         "my image",
		"token.yaml":         secret,
		"apps/a,b.YAML":      configMap,
		"apps/deep/key.json": `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}`,
		"apps/.hidden.yaml":  secret,
		"apps/notes.txt":     "not applied",
		"../one/same.yaml":   configMap + " # one",
		"../two/same.yaml":   configMap + " # two",
		"ann.txt":            "\ufeffopen sesame\r\nmy other passwords\r\n",
		"it's a $hook":       hook,
	})
}

func TestExportCopiesTheUsersFiles(t *testing.T) {
	o := labWithUserFiles(t)
	output := exportAndExplain(t, o)
	for name, want := range map[string]string{
		"lab/disk.qcow2":          "my image",
		"lab/ann.txt":             "open sesame\n",
		"lab/apps/a,b.YAML":       configMap,
		"lab/apps/.hidden.yaml":   "",
		"lab/apps/notes.txt":      "",
		"outside-lab/1/same.yaml": configMap + " # one",
		"outside-lab/2/same.yaml": configMap + " # two",
	} {
		if output[name] != want {
			t.Errorf("%s contains %q, want %q", name, output[name], want)
		}
	}
	if want := `--filename '"lab/apps/a,b.YAML"' \`; !strings.Contains(output["install.sh"], want) {
		t.Errorf("the script is missing %s", want)
	}
	// The lab, the state and the cache are all in this directory.
	authorDir := filepath.Dir(o.StateDir)
	for name, content := range output {
		if strings.Contains(content, authorDir) {
			t.Errorf("%s contains a path under %s", name, authorDir)
		}
	}
	if strings.Contains(output["explain"]+output["install.sh"]+output["SECRETS.txt"], "open sesame") {
		t.Error("a password is shown outside its own file")
	}
}

func TestExportListsItsSecrets(t *testing.T) {
	o := labWithUserFiles(t)
	t.Chdir(t.TempDir())
	folder, err := Export(t.Context(), o, "out", false)
	must(t, err)
	note, err := os.ReadFile("out/SECRETS.txt")
	must(t, err)
	var secrets []string
	for _, secret := range folder.Secrets {
		name := strings.TrimPrefix(secret.File, "out/")
		secrets = append(secrets, name)
		if !strings.Contains(string(note), name+": "+secret.Holds) {
			t.Errorf("SECRETS.txt is missing %s:\n%s", name, note)
		}
	}
	if diff := cmp.Diff([]string{"extra/token.yaml", "install-config.yaml", "lab/ann.txt", "lab/apps/deep/key.json"}, secrets); diff != "" {
		t.Errorf("the secrets differ:\n%s", diff)
	}
	unchecked := []string{"out/lab/apps/a,b.YAML", "out/lab/it's a $hook", "out/outside-lab/1/same.yaml", "out/outside-lab/2/same.yaml"}
	if diff := cmp.Diff(unchecked, folder.Unchecked); diff != "" {
		t.Errorf("the unchecked files differ:\n%s", diff)
	}
	must(t, filepath.Walk("out", func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestLessonsRunInAMovedFolder(t *testing.T) {
	o := labWithUserFiles(t)
	out := filepath.Join(t.TempDir(), "out")
	_, err := Export(t.Context(), o, out, false)
	must(t, err)
	lessons, err := Explain(t.Context(), o, "")
	must(t, err)
	moved := filepath.Join(t.TempDir(), "moved here")
	must(t, os.Rename(out, moved))
	must(t, os.RemoveAll(filepath.Dir(filepath.Dir(o.File))))

	// These two actions do not touch the host: the hook after doctor, and linking the installer.
	hook := lessons[0].Actions[1]
	installer := lessons[1].Actions[0]
	script := "export KUBECONFIG=other PATH=\"$PWD/bin:$PATH\"\n" + strings.Join(append(hook.Commands, installer.Commands...), "\n")
	bash := exec.CommandContext(t.Context(), "bash", "-euc", script)
	bash.Dir = moved
	got, err := bash.CombinedOutput()
	if want := "doctor okd.lab.internal none key.json\nmy installer\n"; err != nil || string(got) != want {
		t.Errorf("got %q (%v), want %q, from:\n%s", got, err, want, script)
	}
}

func TestExportNeverOverwritesItsInputs(t *testing.T) {
	o := labWithUserFiles(t)
	dir := filepath.Dir(o.File)
	_, err := Export(t.Context(), o, dir, true)
	wantError(t, err, "would overwrite your own file "+o.File)

	out := t.TempDir()
	must(t, os.Symlink(dir, filepath.Join(out, "lab")))
	_, err = Export(t.Context(), o, out, true)
	wantError(t, err, "would overwrite your own file "+out+"/lab/ann.txt")
	if config.Exists(filepath.Join(dir, "install.sh")) || config.Exists(filepath.Join(out, "SECRETS.txt")) {
		t.Error("a refused export wrote files")
	}
}

// Hints and prose are pasted into any terminal, where plain virsh would connect to qemu:///session.
func TestSuggestedVirshCommandsSpecifyTheSystemURI(t *testing.T) {
	o := writeExportLab(t, "network: {subnet: 203.0.113.0/24}\nnodes: {control0: {boot: manual}}", nil)
	lessons := exportAndExplain(t, o)["explain"]
	if strings.Contains(lessons, "`virsh") || strings.Contains(lessons, "`sudo virsh console") {
		t.Errorf("a lesson suggests virsh without a URI:\n%s", lessons)
	}
	if want := "`sudo virsh -c qemu:///system console okd-control0`"; !strings.Contains(lessons, want) {
		t.Errorf("no lesson suggests %s", want)
	}
}
