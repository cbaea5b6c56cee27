package e2e

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/statuspage/browsertest"
	"github.com/upikit/upikit/report"
)

const pageURL = "http://" + services + ":8080/"

type pageData struct {
	Progress control.Progress
	Sight    control.ClusterStatus
}

func readPage(t *testing.T) pageData {
	t.Helper()
	return decode[pageData](t, run(t, "curl", "-fsS", pageURL+"status.json"))
}

// checkStatusPage checks that the page shows the install, even if `up` has run again since then.
func checkStatusPage(t *testing.T, install report.Summary) {
	page := readPage(t)
	if len(page.Progress.Steps) != len(install.Steps) || !page.Progress.Ended || len(page.Sight.Status.Nodes) == 0 {
		t.Fatalf("the page has %+v", page)
	}
	for i, step := range install.Steps {
		if shown := page.Progress.Steps[i]; shown.ID != step.ID || (step.State == report.StepApplied && shown.Seconds != step.Seconds) {
			t.Errorf("the page has %+v for %+v", shown, step)
		}
	}
	for _, node := range page.Sight.Status.Nodes {
		if node.Stage != report.StageReady && node.Stage != report.StageRemoved {
			t.Errorf("the page still shows %s at stage %s", node.Name, node.Stage)
		}
	}
}

// TestFullStatusPage keeps one browser tab open through a 3+2 install.
func TestFullStatusPage(t *testing.T) {
	if !inRig(t) {
		return
	}
	install := start(t, "sh", "-c", "exec upikit up -o json --timeout 20m >summary.json 2>events.json")
	// Chromium gives up loading a page when the host's links change, as they do while machines start.
	eventually(t, "a fetch on the page", func() bool { return strings.Contains(try(t, "curl", "-sm30", pageURL).stdout, "/master.ign") })
	tab := browsertest.Open(t, pageURL)
	tab.Await("#freshness", "upikit up is running")
	tab.Await("#fetches", "/bootstrap.ign", "/master.ign")
	tab.CheckScreens("rig-bootstrap")
	tab.Await("#node-bootstrap .tag", "removed")
	tab.Await("#fetches", "/worker.ign")
	tab.CheckScreens("rig-workers")
	if err := install.Wait(); err != nil {
		t.Fatalf("up: %v\n%s", err, run(t, "tail", "events.json"))
	}
	summary := decode[report.Summary](t, run(t, "cat", "summary.json"))
	checkStatusPage(t, summary)
	tab.Await("#freshness", "No command is monitoring the cluster")
	tab.CheckScreens("rig-installed")

	const markup = "<img src=x onerror=window.ran=1>"
	shell(t, `upikit oc -- create -f - <<<'{"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "hostile"}, "spec": {}}'
		upikit oc -- patch clusteroperator hostile --subresource status --type merge -p '{"status": {"conditions": [
			{"type": "Available", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"},
			{"type": "Progressing", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"},
			{"type": "Degraded", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z",
			 "message": "`+markup+`\u001b[2J '"$(cat `+stateDir+`/access/kubeadmin-password)"'"}]}}'`)
	up(t)
	checkStatusPage(t, summary)
	tab.Await("#operators", markup, "[redacted]")
	tab.Await("#findings", "hostile")
	run(t, "dig", "@"+services, `<img/src=x>\027[2J.openshift.local`)
	tab.Await("#queries", `<img/src=x>\027[2J`)
	if got := tab.Eval(`document.querySelectorAll("main img").length + " " + window.ran`); got != "0 undefined" {
		t.Errorf("markup was not escaped: %s", got)
	}
	tab.CheckScreens("rig-degraded")
	output := run(t, "curl", "-fsS", pageURL, pageURL+"status.json")
	for _, command := range []string{"status", "why"} {
		r := try(t, "upikit", command)
		contains(t, r.stdout, markup)
		output += r.stdout + r.stderr
	}
	if strings.Contains(output, "\x1b") {
		t.Errorf("an escape sequence was not removed: %q", output)
	}
	checkSecrets(t, output)

	run(t, "upikit", "destroy", "--yes")
	tab.Await("#lost", "The services are not responding")
}
