package ignition_test

import (
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_2"
	"github.com/vincent-petithory/dataurl"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/report"
)

func worker() ignition.Node {
	return ignition.Node{Hostname: "compute0.okd.lab.internal", RoleURL: "http://services.test:81/worker.ign", RoleConfig: []byte("abc")}
}

func decoded(t *testing.T, source *string) string {
	t.Helper()
	u, err := dataurl.DecodeString(*source)
	must(t, err)
	return string(u.Data)
}

func TestRender(t *testing.T) {
	const abc = "sha512-ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f"
	first := read(t, samples, "node.stdout")
	second := `{"ignition":{"version":"3.5.0"}}`
	node := worker()
	node.Snippets = [][]byte{[]byte(second), []byte(first), []byte(second)}
	raw, err := node.Render()
	must(t, err)
	config, findings, err := v3_2.Parse(raw)
	if err != nil || len(findings.Entries) > 0 {
		t.Fatalf("%v: %s", err, findings)
	}
	merge := config.Ignition.Config.Merge
	if len(merge) != 3 || *merge[0].Source != node.RoleURL || *merge[0].Verification.Hash != abc ||
		decoded(t, merge[1].Source) != first || decoded(t, merge[2].Source) != second {
		t.Errorf("wrong merge in %s", raw)
	}
	file := config.Storage.Files[0]
	if file.Path != "/etc/hostname" || !*file.Overwrite || *file.Mode != 0o644 || decoded(t, file.Contents.Source) != node.Hostname+"\n" {
		t.Errorf("wrong hostname in %s", raw)
	}
}

func TestRenderRejectsInvalidInput(t *testing.T) {
	for _, hostname := range []string{"", "Upper", "a b", "a\nb", "a..b", "-a", strings.Repeat("a", 64)} {
		node := worker()
		node.Hostname = hostname
		_, err := node.Render()
		wantError(t, err, report.KindConfig, "hostname")
	}
	for snippet, want := range map[string]string{
		"hunter2": "no valid ignition.version",
		`{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/hostname"}]}}`: "planned hostname",
	} {
		node := worker()
		node.Snippets = [][]byte{[]byte(snippet)}
		_, err := node.Render()
		wantError(t, err, report.KindConfig, want)
	}
	for _, url := range []string{"", "ftp://services.test/worker.ign"} {
		node := worker()
		node.RoleURL = url
		if raw, err := node.Render(); err == nil {
			t.Errorf("the URL %q was accepted: %s", url, raw)
		}
	}
}
