package ignition_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/report"
)

// workingInstaller returns a fake installer that imitates both create commands. It runs the commands in after at the
// end of the second one.
func workingInstaller(t *testing.T, after string) ignition.Installer {
	return ignition.Installer{Path: script(t, "openshift-install", `cd "$4" || exit 9
cat >/dev/null
echo 'level=info msg=Consuming Install Config from target directory' >&2
case $2 in
manifests)
  [ "$(ls -A)" = install-config.yaml ] || exit 9
  mkdir manifests openshift; mv install-config.yaml .seen
  echo 'level=warning msg=unknown field "sshKeys"' >&2
  echo '{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}}' >manifests/scheduler.yml;;
ignition-configs)
  ls openshift >.extra; rm -r manifests openshift; mkdir auth
  for f in bootstrap master worker; do echo '{"ignition":{"version":"3.2.0"}}' >$f.ign; done
  for f in metadata.json auth/kubeconfig auth/kubeadmin-password; do echo x >$f; done
  `+after+`
esac`)}
}

func TestCreateManifestsThenConfigs(t *testing.T) {
	installer := workingInstaller(t, "")
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	var warnings []string
	installer.Warn = func(message string) { warnings = append(warnings, message) }
	must(t, installer.CreateManifests(t.Context(), dir, []byte("config"), []ignition.Manifest{{Name: "a.yaml", Data: []byte(configMap("a"))}}))
	must(t, installer.CreateConfigs(t.Context(), dir))
	if seen, extra := read(t, dir, ".seen"), read(t, dir, ".extra"); seen != "config" || extra != "a.yaml\n" {
		t.Errorf("the installer saw %q and %q", seen, extra)
	}
	if info, _ := os.Stat(dir); info.Mode().Perm() != 0o700 {
		t.Errorf("the directory is %v", info.Mode())
	}
	if !slices.Equal(warnings, []string{`unknown field "sshKeys"`}) {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestNonEmptyDirectoryIsRejectedAndNotChanged(t *testing.T) {
	dir := writeTree(t, map[string]string{".openshift_install_state.json": "old"})
	wantError(t, workingInstaller(t, "").CreateManifests(t.Context(), dir, nil, nil), report.KindUsage, "not empty")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory now contains %v", entries)
	}
}

func TestExtraManifestsThatWouldBeLost(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"scheduler.yml", configMap("a"), "the installer's manifests/scheduler.yml"},
		{"mine.yaml", "{apiVersion: config.openshift.io/v2, kind: Scheduler, metadata: {name: cluster}}", `both define Scheduler "cluster"`},
		{"a.YAML", configMap("a"), "would ignore"},
		{".a.yaml", configMap("a"), "would ignore"},
		{"../a.yaml", configMap("a"), "would ignore"},
	} {
		err := workingInstaller(t, "").CreateManifests(t.Context(), t.TempDir(), nil, []ignition.Manifest{{Name: c.name, Data: []byte(c.data)}})
		wantError(t, err, report.KindConfig, c.want)
	}
}

func TestFilesAddedByHandThatWouldBeIgnored(t *testing.T) {
	for _, name := range []string{"openshift/a.bu", "manifests/a.YAML", "openshift/sub/a.yaml"} {
		wantError(t, workingInstaller(t, "").CreateConfigs(t.Context(), writeTree(t, map[string]string{name: ""})), report.KindConfig, "would ignore")
	}
}

func TestOutputsAreChecked(t *testing.T) {
	for after, want := range map[string]string{
		"rm worker.ign":       "did not write worker.ign",
		": >auth/kubeconfig":  "did not write auth/kubeconfig",
		"echo {} >master.ign": "master.ign is not valid",
		`echo '{"ignition":{"version":"3.7.0"}}' >master.ign`: "",
	} {
		installer := workingInstaller(t, after)
		dir := t.TempDir()
		must(t, installer.CreateManifests(t.Context(), dir, nil, nil))
		if err := installer.CreateConfigs(t.Context(), dir); want == "" {
			must(t, err)
		} else {
			wantError(t, err, report.KindOther, want)
		}
	}
	silent := ignition.Installer{Path: script(t, "installer", "echo Usage")}
	wantError(t, silent.CreateManifests(t.Context(), t.TempDir(), nil, nil), report.KindOther, "no manifests")
}

func TestFailures(t *testing.T) {
	const secret = `{"auths":{"a":{"auth":"hunter2"}}`
	for name, c := range map[string]struct {
		level, message, end string
		secrets             []string
		kind                report.Kind
		want                string
	}{
		"unlisted pull secret": {
			"error",
			`failed to fetch Master Machines: failed to load asset "Install Config": failed to create install config: invalid "install-config.yaml" file: pullSecret: Invalid value: ` + strconv.Quote(secret) + ": unexpected end",
			"exit 3", nil, report.KindConfig,
			`install-config: invalid "install-config.yaml" file: pullSecret: Invalid value: [redacted]: unexpected end`,
		},
		"listed secret":  {"error", "odd " + strconv.Quote(secret), "exit 3", []string{"", secret}, report.KindConfig, `odd "[redacted]"`},
		"proxy password": {"error", `proxy.httpProxy: Invalid value: "ftp://me:hunter2@proxy"`, "exit 3", nil, report.KindConfig, "@proxy"},
		"manifest":       {"fatal", `failed to parse "openshift/a.yaml"`, "exit 1", nil, report.KindConfig, "openshift/a.yaml"},
		"other":          {"fatal", "\x1b[31mEOF", "exit 1", nil, report.KindOther, "EOF"},
		"killed":         {"info", "working", "kill -9 $$", nil, report.KindHost, "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			replay := writeTree(t, map[string]string{
				"stderr": "level=" + c.level + " msg=" + c.message + "\n",
				"log":    `time="2025-01-24T10:00:00Z" level=` + c.level + " msg=" + strconv.Quote(c.message) + "\n",
			})
			path := script(t, "installer", "cd '"+replay+`'; cat stderr >&2; install -m644 log "$4/.openshift_install.log"; `+c.end)
			dir := t.TempDir()
			wantError(t, ignition.Installer{Path: path, Secrets: c.secrets}.CreateManifests(t.Context(), dir, nil, nil), c.kind, c.want)
			info, err := os.Stat(filepath.Join(dir, ".openshift_install.log"))
			must(t, err)
			if log := read(t, dir, info.Name()); strings.Contains(log, "hunter") || !strings.Contains(log, c.level) || info.Mode().Perm() != 0o600 {
				t.Errorf("the log is %v and contains %s", info.Mode(), log)
			}
		})
	}
}

func TestVersionAndStream(t *testing.T) {
	installer := ignition.Installer{Path: script(t, "my dir/installer", `[ "$1" = coreos ] && exec echo '{"stream":"stable"}'
printf '%s 4.17.0-okd-scos.0\nbuilt from commit abc\nrelease image quay.io/okd/scos-release@sha256:ab\nrelease architecture amd64\n' "$0"`)}
	version, err := installer.Version(t.Context())
	must(t, err)
	if version != (ignition.Version{Version: "4.17.0-okd-scos.0", ReleaseImage: "quay.io/okd/scos-release@sha256:ab", Architecture: "amd64"}) {
		t.Errorf("got %+v", version)
	}
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "mirror.example/release:1")
	if version, err := installer.Version(t.Context()); err != nil || version.ReleaseImage != "mirror.example/release:1" {
		t.Errorf("with an override, got %+v, %v", version, err)
	}
	if stream, err := installer.StreamJSON(t.Context(), ""); err != nil || !strings.Contains(string(stream), "stable") {
		t.Errorf("got %s, %v", stream, err)
	}
}

func TestStreamOfAnotherOS(t *testing.T) {
	installer := ignition.Installer{Path: script(t, "installer", `[ "$3" = --stream=rhel-9 ] && exec echo '{"stream":"nine"}'
case $3 in
--stream=old) echo 'level=fatal msg=Error executing openshift-install: unknown flag: --stream';;
*) echo 'level=fatal msg=Error executing openshift-install: invalid value "rhel-8" for --stream; must be one of [rhel-9 rhel-10]';;
esac >&2; exit 1`)}
	if stream, err := installer.StreamJSON(t.Context(), "rhel-9"); err != nil || !strings.Contains(string(stream), "nine") {
		t.Errorf("got %s, %v", stream, err)
	}
	for name, want := range map[string]string{"old": "osImageStream", "rhel-8": "rhel-10"} {
		_, err := installer.StreamJSON(t.Context(), name)
		wantError(t, err, report.KindConfig, want)
	}
}

func TestProgramsThatAreNotAnInstaller(t *testing.T) {
	plain := script(t, "plain", "")
	must(t, os.Chmod(plain, 0o644))
	for path, kind := range map[string]report.Kind{
		filepath.Join(t.TempDir(), "missing"):                                 report.KindConfig,
		script(t, "oc", "echo Client Version: 4.17"):                          report.KindConfig,
		writeTree(t, map[string]string{"a.tar.gz": "\x1f\x8b"}) + "/a.tar.gz": report.KindConfig,
		plain: report.KindHost,
	} {
		_, err := ignition.Installer{Path: path}.Version(t.Context())
		wantError(t, err, kind, path)
		_, err = ignition.Installer{Path: path}.StreamJSON(t.Context(), "")
		wantError(t, err, kind, path)
	}
}

func TestCancellationStopsTheInstaller(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := (ignition.Installer{Path: script(t, "slow", "exec sleep 600")}).Version(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
