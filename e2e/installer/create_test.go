package main

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

const extraManifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n"

func TestCommandLine(t *testing.T) {
	onBoth(t, func(t *testing.T, tool installer) {
		for _, c := range []struct {
			args string
			want result
		}{
			{"version", result{0, "\nrelease image ", ""}},
			{"coreos print-stream-json", result{0, `"uncompressed-sha256": "`, ""}},
			{"create nonsense", result{0, "Usage:", ""}},
			{"nonsense", result{1, "", `level=fatal msg="`}},
			{"version --nonsense", result{1, "", `level=fatal msg="`}},
			{"create manifests --log-level loud", result{1, "", "invalid log-level"}},
			{"create manifests", result{1, "Platform", "level=fatal"}},
		} {
			got := tool(append([]string{"--dir", t.TempDir()}, strings.Fields(c.args)...)...)
			if got.code != c.want.code || !strings.Contains(got.stdout, c.want.stdout) || !strings.Contains(got.stderr, c.want.stderr) {
				t.Errorf("%s: got %+v, want %+v", c.args, got, c.want)
			}
		}
	})
}

// The later cases start from the first run's state file, because keys are slow to generate.
func TestCreate(t *testing.T) {
	onBoth(t, func(t *testing.T, tool installer) {
		done := dirWith(t, "install-config.yaml", sample(t))
		wantText(t, tool.create(t, "manifests", done, 0).stderr, "level=info msg=Manifests created in: "+done+"/manifests and ")
		if got := tree(t, done); len(got) != 23 || slices.Contains(got, "install-config.yaml") {
			t.Errorf("after manifests: %v", got)
		}
		wantText(t, tool.create(t, "ignition-configs", done, 0).stderr, "level=info msg=Ignition-Configs created in: "+done+" and ")
		want := []string{".openshift_install.log", stateFile, "auth/kubeadmin-password", "auth/kubeconfig", "bootstrap.ign", "master.ign", "metadata.json", "worker.ign"}
		if got := tree(t, done); !slices.Equal(got, want) {
			t.Errorf("after ignition-configs: %v", got)
		}
		t.Run("trust", func(t *testing.T) { checkTrust(t, done) })
		t.Run("state", func(t *testing.T) { checkStateReuse(t, tool, done) })
		t.Run("extras", func(t *testing.T) { checkExtraManifests(t, tool, read(t, done, stateFile)) })
	})
}

func checkTrust(t *testing.T, dir string) {
	boot := bootFiles(t, dir)
	if len(boot) != 108 {
		t.Errorf("bootstrap.ign has %d files", len(boot))
	}
	wantText(t, boot["/root/.docker/config.json"].text, sampleSecret)
	text := func(name string) []byte { return []byte(boot["/opt/openshift/tls/"+name].text) }
	verify := func(cert, key, cas []byte, host string, usage x509.ExtKeyUsage) {
		t.Helper()
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(cas)
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			t.Error(err)
		}
	}
	admin, err := clientcmd.RESTConfigFromKubeConfig([]byte(read(t, dir, "auth/kubeconfig")))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, admin.Host, "https://api.openshift.local:6443")
	verify(text("kube-apiserver-lb-server.crt"), text("kube-apiserver-lb-server.key"), admin.CAData, "api.openshift.local", x509.ExtKeyUsageServerAuth)
	verify(admin.CertData, admin.KeyData, text("kube-apiserver-complete-client-ca-bundle.crt"), "", x509.ExtKeyUsageClientAuth)
	verify(text("machine-config-server.crt"), text("machine-config-server.key"), text("root-ca.crt"), "api-int.openshift.local", x509.ExtKeyUsageServerAuth)
	wantText(t, read(t, dir, "worker.ign"), "https://api-int.openshift.local:22623/config/worker", dataURL(text("root-ca.crt")))
}

func checkStateReuse(t *testing.T, tool installer, done string) {
	dir := dirWith(t, stateFile, read(t, done, stateFile))
	same := func(name string) bool { return read(t, dir, name) == read(t, done, name) }
	tool.create(t, "ignition-configs", dir, 0)
	if !same("bootstrap.ign") || !same("auth/kubeconfig") {
		t.Error("a run with only the state file produced different output")
	}
	tool.create(t, "manifests", dir, 0)
	if got := tree(t, dir); slices.Contains(got, "master.ign") || !slices.Contains(got, "bootstrap.ign") {
		t.Errorf("a second create manifests left %v", got)
	}
	tool.create(t, "ignition-configs", dir, 0)
	if !same("master.ign") {
		t.Error("master.ign changed when it was generated again")
	}
	put(t, dir, "install-config.yaml", sample(t, "name: openshift", "name: other"))
	tool.create(t, "ignition-configs", dir, 0)
	before, after := bootFiles(t, done), bootFiles(t, dir)
	const signer, server = "/opt/openshift/tls/kubelet-signer.crt", "/opt/openshift/tls/kube-apiserver-lb-server.crt"
	if before[signer] != after[signer] || !same("auth/kubeadmin-password") || before[server] == after[server] || same("metadata.json") {
		t.Error("a new name must regenerate everything that contains the name, and keep the CAs and the password")
	}
}

func checkExtraManifests(t *testing.T, tool installer, state string) {
	dir := dirWith(t, stateFile, state)
	tool.create(t, "manifests", dir, 0)
	for bad, cause := range map[string]string{
		"a: [":            "bad.yaml",
		"variant: fcos\n": "'Kind' is missing",
		extraManifest:     "openshift/bad.yaml, openshift/extra.yml",
	} {
		put(t, dir, "openshift/extra.yml", extraManifest, "openshift/bad.yaml", bad)
		want := append(tree(t, dir), "auth/kubeadmin-password", "auth/kubeconfig", "master.ign", "worker.ign")
		slices.Sort(want)
		wantText(t, tool.create(t, "ignition-configs", dir, 1).stderr, "level=fatal", cause)
		if after := tree(t, dir); !slices.Equal(slices.Compact(want), after) {
			t.Errorf("a failed run left %v", after)
		}
	}

	const scheduler, deleted = "manifests/cluster-scheduler-02-config.yml", "manifests/kube-cloud-config.yaml"
	taken := map[string]string{
		"openshift/extra.yml": extraManifest, "openshift/bad.yaml": "", "openshift/99_openshift-machineconfig_x.yaml": "a: [",
		scheduler: strings.Replace(read(t, dir, scheduler), "true", "false", 1),
	}
	ignored := []string{"openshift/a.bu", "openshift/a.YAML", "openshift/sub/a.yaml"}
	for _, name := range slices.Concat(ignored, slices.Collect(maps.Keys(taken))) {
		put(t, dir, name, taken[name])
	}
	if err := os.Remove(filepath.Join(dir, deleted)); err != nil {
		t.Fatal(err)
	}
	tool.create(t, "ignition-configs", dir, 0)
	boot, left := bootFiles(t, dir), tree(t, dir)
	for name, text := range taken {
		if got, ok := boot["/opt/openshift/"+name]; !ok || got.text != text || slices.Contains(left, name) {
			t.Errorf("%s was not consumed", name)
		}
	}
	for _, name := range append(ignored, deleted) {
		if _, ok := boot["/opt/openshift/"+name]; ok || slices.Contains(left, name) == (name == deleted) {
			t.Errorf("%s was not ignored", name)
		}
	}

	for _, steps := range [][]string{{"ignition-configs"}, {"manifests", "ignition-configs"}} {
		early := dirWith(t, stateFile, state, "install-config.yaml", sample(t, "replicas: 0", "replicas: 2"), "openshift/early.yaml", extraManifest)
		var log string
		for _, step := range steps {
			log += tool.create(t, step, early, 0).stderr
		}
		wantText(t, log, "Discarding the Openshift Manifests")
		if _, ok := bootFiles(t, early)["/opt/openshift/openshift/early.yaml"]; ok != (len(steps) == 2) {
			t.Errorf("a manifest added before %v: included is %t", steps, ok)
		}
	}
}
