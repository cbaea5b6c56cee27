package installconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/upikit/upikit/internal/config/yamldoc/yamltest"
	"github.com/upikit/upikit/report"
)

const (
	realAuth   = "bWU6aHVudGVyMjI="
	realSecret = `{"auths":{"quay.example":{"auth":"` + realAuth + `"}}}`
	proxyURL   = "http://me:swordfish@proxy.example:3128"
	keyBody    = "MHcCAQEEIBkg4LVWM9nuwNSk3yByxZpYRTBnVJk5oX0HpxZpYRTBnVJkoAoGCCqG"
	privateKey = "-----BEGIN EC PRIVATE KEY-----\n" + keyBody + "\n-----END EC PRIVATE KEY-----"
	full       = `apiVersion: v1
baseDomain: lab.internal
metadata:
  name: okd
controlPlane:
  name: master
  hyperthreading: Disabled
  replicas: 1
compute:
- name: worker
  hyperthreading: Disabled
  replicas: 1
networking:
  networkType: OVNKubernetes
  machineNetwork:
  - cidr: 10.9.0.0/24
  clusterNetwork:
  - cidr: 10.132.0.0/14
    hostPrefix: 24
  serviceNetwork:
  - 172.31.0.0/16
platform:
  none: {}
fips: false
proxy:
  httpProxy: ` + proxyURL + `
  noProxy: a.example
pullSecret: '` + realSecret + "'\n" + keyLine
)

// copyOf returns the installer's copy, or "" if the file is rejected.
func copyOf(t rapid.TB, data []byte) (string, []report.Finding) {
	config, findings := Parse("f", data)
	if config == nil {
		if !report.HasErrors(findings) {
			t.Fatalf("the file was rejected without an error finding: %v", findings)
		}
		return "", findings
	}
	written, err := config.ForInstaller(Overrides{ComputeReplicas: config.ComputeReplicas})
	if err != nil {
		t.Fatal(err)
	}
	return string(written), findings
}

func TestAnyEquivalentSpellingProducesTheSameCopy(t *testing.T) {
	want, findings := copyOf(t, []byte(full))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	yamltest.Check(t, func(t *rapid.T) {
		data := yamltest.Respell(t, full)
		got, findings := copyOf(t, data)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%q\n%v\n%s", data, findings, diff)
		}
		yamltest.CheckFindings(t, findings, realAuth, "swordfish")
	})
}

func TestFindingsForADamagedFileContainNoSecret(t *testing.T) {
	yamltest.Check(t, func(t *rapid.T) {
		_, findings := copyOf(t, yamltest.Damage(t, full, realSecret, realAuth, privateKey, proxyURL))
		yamltest.CheckFindings(t, findings, realAuth, keyBody[:20], "swordfish")
	})
}

func TestAPlaceholderInAnyValueIsReported(t *testing.T) {
	lines := strings.Split(full, "\n")
	yamltest.Check(t, func(t *rapid.T) {
		hasValue := func(i int) bool { return strings.Contains(lines[i], ": ") && !strings.Contains(lines[i], "none") }
		i := rapid.IntRange(0, len(lines)-1).Filter(hasValue).Draw(t, "line")
		name := rapid.StringMatching(`[A-Z][A-Z_]{1,12}`).Draw(t, "name")
		form := rapid.SampledFrom([]string{"${%s}", "$%s", "{{ %s }}", "{{%s}}", `"{{ %s }}"`, "{{ .Values.%s | quote }}", "<%%= %s %%>", "{{ %s }}-1"}).Draw(t, "form")
		key, _, _ := strings.Cut(lines[i], ": ")
		edited := slices.Clone(lines)
		edited[i] = key + ": " + fmt.Sprintf(form, name)

		_, findings := copyOf(t, []byte(strings.Join(edited, "\n")))
		if len(findings) != 1 || findings[0].Line != i+1 || !strings.Contains(findings[0].Message, "has not been filled in") {
			t.Fatalf("%s: %v", edited[i], findings)
		}
	})
}

// FuzzParse checks that any file produces well-formed findings, and a copy that is itself a valid file.
func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean() {
		f.Add([]byte(text))
	}
	for _, text := range []string{full, clean + extras, edit(key, privateKey), "a: &a [*a]\n<<: *a", "\xff\xfea\x00:\x00"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, findings := copyOf(t, data)
		yamltest.CheckFindings(t, findings)
		if first == "" {
			return
		}
		if second, findings := copyOf(t, []byte(first)); second == "" {
			t.Errorf("the copy was rejected: %v\n%s", findings, first)
		}
	})
}
