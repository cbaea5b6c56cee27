package installconfig

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const viaProxy = "proxy: {httpProxy: 'http://proxy.example:3128', noProxy: "

func testCA(t *testing.T) string {
	t.Helper()
	ca, err := os.ReadFile("../testdata/ca.pem")
	if err != nil {
		t.Fatal(err)
	}
	return string(ca)
}

func trustBundle(bundle string) string { return "additionalTrustBundle: " + strconv.Quote(bundle) }

func TestRepairedSettingsProduceTheCleanCopy(t *testing.T) {
	ca := testCA(t)
	const mirror = "imageDigestSources: [{source: quay.io/okd, mirrors: [m.example:5000/okd]}]"
	const lean = "capabilities: {baselineCapabilitySet: None, additionalEnabledCapabilities: [Ingress, Console]}"
	for _, c := range []struct{ written, clean string }{
		{viaProxy + "'*.Office.example; 10.0.0.0/8'}", viaProxy + "'.office.example,10.0.0.0/8'}"},
		{trustBundle(ca + "\n# the end\n"), trustBundle(ca)},
		{trustBundle(strings.ReplaceAll(ca+ca, "\n", " ")), trustBundle(ca + ca)},
		{trustBundle(strings.ReplaceAll(ca, "\n", "\n  ")), trustBundle(ca)},
		{"imageDigestSources: {Source: quay.io/okd/, mirrors: 'https://m.example:5000/okd'}", mirror},
		{
			mirror + "\nimageContentSources: [{source: r.example}]",
			"imageDigestSources: [{source: quay.io/okd, mirrors: [m.example:5000/okd]}, {source: r.example}]",
		},
		{"capabilities: {baselineCapabilitySet: none, additionalEnabledCapabilities: 'ingress, console'}", lean},
		{"capabilities: {}", "capabilities: {baselineCapabilitySet: vCurrent}"},
		{"capabilities: {baselineCapabilitySet: 4.18}", "capabilities: {baselineCapabilitySet: v4.18}"},
		{"featureSet: Default", ""},
		{"featureGates: ['']\nimageDigestSources:\n-\n", ""},
		{"imageDigestSources: [{source: quay.io, mirrors: ['']}]", "imageDigestSources: [{source: quay.io}]"},
		{"featureSet: customnoupgrade\nfeatureGates: Fast = true", "featureSet: CustomNoUpgrade\nfeatureGates: [Fast=true]"},
		{"cpuPartitioningMode: allnodes", "cpuPartitioningMode: AllNodes"},
	} {
		want, findings := copyOf(t, []byte(clean+c.clean))
		if len(findings) > 0 {
			t.Errorf("%s: %v", c.clean, findings)
		}
		got, findings := copyOf(t, []byte(clean+c.written))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", c.written, findings, diff)
		}
	}
}

func TestSettingFindings(t *testing.T) {
	ca := testCA(t)
	mirror := func(repository string) string {
		return "imageContentSources: [{source: quay.io/okd, mirrors: ['" + repository + "']}]"
	}
	for _, c := range []struct{ text, want string }{
		{"arbiter: {replicas: 1}", "error: arbiter: upikit does not create an arbiter node"},
		{"operatorPublishingStrategy: {ingress: Internal}", "error: operatorPublishingStrategy"},
		{viaProxy + "'registry.example:5000'}", `error: proxy.noProxy[0]: "registry.example:5000" is not a domain`},
		{viaProxy + "'192.168.*'}", "is not a domain, an address or a network"},
		{"proxy: {httpsProxy: 'http://me:SECRET@172.30.1.1:3128'}", "172.30.1.1 is in 172.30.0.0/16"},
		{"proxy: {httpProxy: 'http://proxy.example#SECRET'}", "not an http URL"},
		{trustBundle("/etc/pki/ca.crt"), "no PEM certificate"},
		{trustBundle(ca + ca[:200]), "cut off"},
		{trustBundle(ca + strings.Replace(ca, "MII", "AAA", 1)), "PEM block 2 of 2 is not a valid certificate"},
		{trustBundle(ca + "-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----\n"), "contains a private key"},
		{mirror("m.example/okd:4.19"), "refers to a single image"},
		{mirror("okd/release"), "is not a full repository name"},
		{mirror("m.example/OKD"), "is not a valid repository name"},
		{mirror("me:SECRET@m.example/okd"), "is not a valid repository name"},
		{"imageDigestSources: nonsense", "expected a source with its mirrors"},
		{"imageDigestSources: [{mirrors: [m.example]}]", "the entry has no source"},
		{"imageDigestSources: [{source: quay.io, sourcePolicy: NeverContactSource}]", "needs at least one mirror"},
		{"imageDigestSources: [{source: quay.io, mirrors: [m.example], sourcePolicy: Never}]", "Use NeverContactSource or AllowContactingSource"},
		{
			"imageDigestSources: [{source: '*.example', mirrors: [m.example]}]",
			"warning [wildcard-mirror]: imageDigestSources[0].source: the installer of release 4.19 rejects a wildcard",
		},
		{"capabilities: {baselineCapabilitySet: v4.15}", "requires the Ingress capability"},
		{"capabilities: {baselineCapabilitySet: None, additionalEnabledCapabilities: [Ingress, marketplace]}", "requires the OperatorLifecycleManager"},
		{"capabilities: {baselineCapabilitySet: minimal}", `error: capabilities.baselineCapabilitySet: "minimal" is not a capability set`},
		{"capabilities: {baselineCapabilitySet: v4.9}", "is not a capability set"},
		{"featureSet: LatencySensitive", "no longer exists"},
		{"featureGates: [Fast=true]", "only be used with the feature set CustomNoUpgrade"},
		{"featureSet: CustomNoUpgrade\nfeatureGates: [Fast=maybe]", "error: featureGates[0]"},
		{"featureSet: CustomNoUpgrade\nfeatureGates: {Fast: true}", "not with a colon"},
	} {
		wantOneFinding(t, clean+c.text, c.want)
	}
	wantOneFinding(t, edit("apiVersion: v1", "apiVersion: v1beta4"), `warning [repaired-input]: apiVersion: "v1beta4" is read as "v1"`)
	wantOneFinding(t, edit("{name: okd}", "{name: okd, labels: [a]}"), "error: metadata: a field other than name")
	wantOneFinding(t, withNetworking("{networkType: OVNKubernetes, clusterNetworkMTU: 0, laterKey: 1}"), "warning [unknown-key]: networking.laterKey")
}

func TestNewerValuesWarnAndReachTheInstaller(t *testing.T) {
	for text, value := range map[string]string{
		"capabilities: {baselineCapabilitySet: v5.2}":                 "v5.2",
		"capabilities: {additionalEnabledCapabilities: [Teleporter]}": "Teleporter",
		"featureSet: NextPreviewNoUpgrade":                            "NextPreviewNoUpgrade",
		"cpuPartitioningMode: SomeNodes":                              "SomeNodes",
	} {
		wantOneFinding(t, clean+text, strconv.Quote(value)+" is not a")
		if got := installerCopy(t, clean+text); !strings.Contains(got, value) {
			t.Errorf("%s is missing from:\n%s", value, got)
		}
	}
}

func TestUnfilledTemplates(t *testing.T) {
	const want = "placeholder that has not been filled in"
	for _, text := range []string{
		edit("{name: okd}", "\n  name: ${CLUSTER}"),
		edit("{name: okd}", "{name: ${CLUSTER}}"),
		edit("lab.internal", "$SITE.internal"),
		edit("lab.internal", "{{ site }}.internal"),
		edit("lab.internal", "'{{ .Values.domain }}'"),
		edit("lab.internal", "<%= @domain %>"),
		edit("replicas: 3", "replicas: {{ masters }}"),
		edit("OVNKubernetes", "${PLUGIN:-OVNKubernetes}"),
		edit("{none: {}}", "${PLATFORM}"),
		edit("aWQ6cGFzcwo=", "${AUTH}"),
		edit(PlaceholderPullSecret, "{{ pull_secret | to_json }}"),
		edit(key, "${SSH_KEY}"),
		edit(key, "keys/${USER}.pub"),
		clean + "proxy: {httpProxy: 'http://me:SECRET@${PROXY}:3128'}",
		clean + "proxy: {httpProxy: 'http://$PROXY:3128'}",
		clean + "{% for m in mirrors %}\nfips: false\n{% endfor %}\n",
		clean + "${PROXY_SECTION}\nfips: false\n",
	} {
		wantOneFinding(t, text, want)
	}
}

func TestTextThatOnlyLooksLikeATemplate(t *testing.T) {
	for _, text := range []string{
		"# Made from {{ cluster }}.j2 with ${TOOL}\n" + clean,
		edit("me@home", "${USER}@home"),
		edit("{name: okd}", "{name: okd, annotations: {note: '{{ kept }}'}}"),
		clean + "proxy: {httpProxy: 'http://me:pass-$WORD@proxy.example'}",
	} {
		if _, findings := Parse("f", []byte(text)); len(findings) > 0 {
			t.Errorf("%v in\n%s", findings, text)
		}
	}
}

// A cluster records a digest of its copy. If a later upikit wrote different bytes for the same
// file, a new comment in the file would count as a change that needs a rebuild.
func TestCopyOfAValidFileIsStable(t *testing.T) {
	config, findings := Load("testdata/every-key.yaml")
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	got, err := config.ForInstaller(Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/every-key.copy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Error(diff)
	}
}
