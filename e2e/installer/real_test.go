package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

func TestBootstrapMatchesTheRealInstaller(t *testing.T) {
	theirs := realInstaller(t)
	for name, config := range map[string]string{
		"the manual flow's file": sample(t),
		"old network keys":       withNetworking(t, oldNetworkKeys),
		"a moved join subnet":    withNetworking(t, "{ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 10.99.0.0/16}}}"),
	} {
		if diff := cmp.Diff(describeBootstrap(t, theirs, config), describeBootstrap(t, standIn, config)); diff != "" {
			t.Errorf("%s: -real +stand-in:\n%s", name, diff)
		}
	}
}

// describeBootstrap returns each file under /opt/openshift without its random parts.
func describeBootstrap(t *testing.T, tool installer, config string) map[string][]string {
	dir := dirWith(t, "install-config.yaml", config)
	tool.create(t, "ignition-configs", dir, 0)
	described := map[string][]string{}
	for path, file := range bootFiles(t, dir) {
		name, ok := strings.CutPrefix(path, "/opt/openshift/")
		if !ok {
			continue
		}
		facts := []string{fmt.Sprintf("mode %o", file.mode)}
		switch {
		case strings.HasPrefix(name, "tls/"):
			facts = append(facts, describePEM(t, []byte(file.text))...)
		case strings.HasPrefix(name, "auth/"):
			client, err := clientcmd.RESTConfigFromKubeConfig([]byte(file.text))
			if err != nil {
				t.Fatal(name, err)
			}
			facts = slices.Concat(facts, []string{client.Host}, describePEM(t, client.CAData), describePEM(t, client.CertData))
		case strings.HasSuffix(name, "-ssh.yaml"), strings.HasPrefix(name, "manifests/cluster-") && !strings.Contains(name, "infrastructure"):
			facts = append(facts, describeManifest(t, file.text))
		}
		described[name] = facts
	}
	return described
}

// describeManifest returns a manifest without its formatting, and without metadata that is empty or only descriptive.
func describeManifest(t *testing.T, text string) string {
	var manifest struct {
		APIVersion, Kind   string
		Spec, Data, Status json.RawMessage
		Metadata           struct {
			Name, Namespace string
			Labels          map[string]string
		}
	}
	if err := yaml.Unmarshal([]byte(text), &manifest); err != nil {
		t.Fatal(err)
	}
	described, err := json.MarshalIndent(manifest, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(described)
}

func describePEM(t *testing.T, data []byte) (facts []string) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			facts = append(facts, block.Type)
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		facts = append(facts, fmt.Sprintln(cert.Subject, "by", cert.Issuer, cert.NotAfter.Sub(cert.NotBefore).Round(time.Hour),
			cert.IsCA, cert.KeyUsage, cert.ExtKeyUsage, slices.Sorted(slices.Values(cert.DNSNames)), cert.IPAddresses))
	}
	return facts
}
