package ignition_test

import (
	"testing"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/report"
)

const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n"

func readManifest(t *testing.T, name, text string) error {
	t.Helper()
	_, err := ignition.ReadManifests(t.Context(), []string{writeTree(t, map[string]string{name: text})}, "3.4.0")
	return err
}

func TestUnfilledTemplatesAreRejected(t *testing.T) {
	const butane = "variant: openshift\nversion: 4.17.0\n"
	for _, c := range []struct{ name, text, place string }{
		{"a.yaml", deployment + "  replicas: {{ count }}\n", "a.yaml:5"},
		{"a.yaml", deployment + "  replicas: ${COUNT}\n", "a.yaml:5"},
		{"a.yaml", deployment + "  replicas: $COUNT\n", "a.yaml:5"},
		{"a.yaml", deployment + "  template: {spec: {containers: [{image: 'r.example/a:{{ .Values.tag }}'}]}}\n", "a.yaml:5"},
		{"a.yaml", deployment + "  paused: false\n{{- if .Values.ha }}\n  replicas: 2\n{{- end }}\n", "a.yaml:6"},
		{"a.yaml", "{% for n in names %}\n" + configMap("a") + "{% endfor %}\n", "a.yaml:1"},
		{"a.yaml", configMap("a") + "data:\n  key: {{ secret }}\n", "a.yaml:5"},
		{"a.yaml", configMap("a") + "---\n" + configMap("'${NAME}-b'"), "a.yaml:7"},
		{"a.yaml", "kind: List\nitems:\n- {apiVersion: example.com/v1, kind: A, metadata: {name: '{{ name }}'}}\n", "a.yaml:3"},
		{"a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {key: 'hunter2${REST}'}\n", "a.yaml:4"},
		{"a.yaml", machineConfig("{config: {storage: {files: [{contents: {source: 'data:;base64,${CHRONY}'}}]}}}"), "a.yaml:4"},
		{"a.json", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "<%= name %>"}}`, "a.json:1"},
		{"a.bu", butane + "metadata:\n  name: 99-{{ role }}-time\n", "a.bu:4"},
		{"a.bu", butane + "passwd: {users: [{name: core, ssh_authorized_keys: ['${SSH_KEY}']}]}\n", "a.bu:3"},
		{"a.bu", butane + "{% if raid %}\nboot_device: {}\n{% endif %}\n", "a.bu:3"},
	} {
		t.Run(c.text, func(t *testing.T) {
			wantError(t, readManifest(t, c.name, c.text), report.KindConfig, c.place+": ", "placeholder that has not been filled in")
		})
	}
}

func TestIntendedTemplateSyntaxIsAccepted(t *testing.T) {
	for name, text := range map[string]string{
		"an alerting rule": `apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: a, annotations: {link: "{{ .ExternalURL }}"}}
spec:
  groups:
  - rules:
    - labels: {node: "{{ $labels.node }}"}
      annotations:
        summary: |
          {{ range query "up" }}
          {{ .Value }}
          {{ end }}
`,
		"an OpenShift Template": `apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: a}
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: ${NAME}
  spec:
    replicas: ${{REPLICAS}}
`,
		"a container's shell":   deployment + "  template: {spec: {containers: [{command: [sh, -c, '${RUN}'], env: [{name: A, value: '${B}'}]}]}}\n",
		"a ConfigMap":           configMap("a") + "data: {run.sh: '${HOME}/bin/run', page: '{{ title }}'}\n",
		"a list of Templates":   "kind: List\napiVersion: v1\nitems:\n- {apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: a}, labels: {app: '${NAME}'}}\n",
		"a storage class":       "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: a}\nparameters: {path: '${PVC_NAME}'}\n",
		"a systemd unit":        machineConfig(`{config: {ignition: {version: 3.2.0}, systemd: {units: [{name: a.service, contents: "[Service]\nExecStart=/bin/a ${OPTIONS}"}]}}}`),
		"another operator's CR": "apiVersion: example.com/v1\nkind: Collector\nmetadata: {name: a}\nspec: {endpoint: '${POD_IP}:4317'}\n",
	} {
		if err := readManifest(t, "a.yaml", text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSyntaxErrorNearTemplateSyntaxIsReportedAsASyntaxError(t *testing.T) {
	err := readManifest(t, "a.yaml", configMap("a")+"data:\n  page: '{{ title }}'\n\tother: b\n")
	wantError(t, err, report.KindConfig, "Fix the YAML syntax")
}

func TestPastedManifests(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\n" + configMap("a") + "```\n":              "a.yaml:1: this line is a Markdown code fence",
		deployment + "\u00a0\u00a0replicas: 2\n":            "a.yaml:5: this line has a non-breaking space",
		deployment + "  replicas:\u00a02\n":                 "a.yaml:5: this line has a non-breaking space",
		deployment + "  replicas:\u00a02\n  paused: true\n": "a.yaml:5: this line has a non-breaking space",
	} {
		wantError(t, readManifest(t, "a.yaml", text), report.KindConfig, want)
	}
	must(t, readManifest(t, "a.yaml", configMap("a")+"data:\n  size: 10\u00a0km\n  text: |\n    \u00a0indented\n"))
}

func TestObjectsThatTheInstallerCreatesAreRejected(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}}":           "controlPlane.schedulable",
		"{apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}}":               "`proxy`",
		"{apiVersion: v1, kind: Secret, metadata: {name: pull-secret, namespace: openshift-config}}": "`pullSecret`",
	} {
		wantError(t, readManifest(t, "mine.yaml", text), report.KindConfig, "mine.yaml:1: the installer already creates", want)
	}
	// The network operator's object has the same kind and name as the installer's, in another group.
	must(t, readManifest(t, "mine.yaml", "{apiVersion: operator.openshift.io/v1, kind: Network, metadata: {name: cluster}}"))
}
