package diagnose

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// newUpgradeScenario returns a healthy upgrade that has a snapshot. The worker is rebooting, and an operator is degraded.
func newUpgradeScenario() *scenario {
	s := newScenario()
	s.installing(600)
	s.Installed = true
	s.Status.Phase = report.PhaseInstalled
	s.Status.APIAnswers = true
	s.Status.UpgradingTo = "4.21.0"
	s.degrade("etcd", 35)
	s.worker.Hostname = "w.example.test"
	s.worker.Stage = report.StageCSR
	s.API.NodeProblems = map[string]kube.Problem{s.worker.Hostname: {Message: "no status", Since: s.ago(16)}}
	s.Upgrade = Upgrade{WayBack: "before-4.21.0", Progress: upgrade.Progress{
		Target: upgrade.Release{Version: "4.21.0"}, Accepted: true,
		Operators: []upgrade.Part{{Name: "etcd", Phase: upgrade.Done}, {Name: "machine-config", Phase: upgrade.Updating}},
		Nodes:     []upgrade.Part{{Name: s.worker.Hostname, Phase: upgrade.Rebooting}},
	}}
	return s
}

func (s *scenario) stall(kind upgrade.Kind, node string) {
	s.Upgrade.Stalls = []upgrade.Problem{{Kind: kind, Node: node, Message: "the cause", Remedy: "Fix it.", Evidence: []string{"the evidence"}}}
}

func (s *scenario) rebootControlNode(minutes int) {
	s.APIError = "the API refused the connection"
	s.Upgrade.Progress = upgrade.Progress{}
	s.API = kube.PollResult{}
	s.Services.Backends = []control.Backend{{Port: layout.PortAPI, Since: s.ago(minutes)}}
}

func TestWhyDuringAnUpgrade(t *testing.T) {
	const restore = "`upikit snapshot restore before-4.21.0`"
	for name, c := range map[string]struct {
		change   func(*scenario)
		findings string
		summary  string
		wayBack  bool
	}{
		"healthy": {func(*scenario) {}, "", "No problems found. The cluster is being upgraded to 4.21.0: 1 of 2 operators", false},
		"a blocked drain in a healthy cluster": {func(s *scenario) {
			s.stall(warning.UpgradeDrainBlocked, s.worker.Hostname)
			s.Status.Healthy = true
		}, "warning upgrade-drain-blocked compute0", "Likely cause: compute0: the cause.", true},
		"no snapshot": {func(s *scenario) {
			s.stall(warning.UpgradeNodeUnavailable, s.worker.Hostname)
			s.Upgrade.WayBack = ""
		}, "warning upgrade-node-unavailable compute0", "Likely cause", false},
		"an operator":     {func(s *scenario) { s.stall(warning.UpgradeOperator, "") }, "warning upgrade-operator", "Possible cause: the cause.", true},
		"refused":         {func(s *scenario) { s.stall(warning.UpgradeRefused, "") }, "warning upgrade-refused", "Likely cause", false},
		"a paused pool":   {func(s *scenario) { s.Upgrade.Progress.Paused = []string{"infra"} }, "info upgrade-pool-paused", "No problems found", false},
		"a VM is off":     {func(s *scenario) { s.worker.Power = "off" }, "error vm-off compute0", "Likely cause", true},
		"the API is away": {func(s *scenario) { s.rebootControlNode(15) }, "info api-down", "the API is away", false},
		"the API is gone": {func(s *scenario) { s.rebootControlNode(25) }, "warning api-down", "Possible cause", true},
		"no upgrade": {
			func(s *scenario) { s.Upgrade = Upgrade{} },
			"warning operator-stuck, warning node-not-ready compute0", "Possible causes", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newUpgradeScenario()
			c.change(s)
			d := Explain(s.Evidence, func(text string) string { return text })
			var findings []string
			advice := strings.Join(d.Next, "\n")
			for _, f := range d.Findings {
				findings = append(findings, strings.TrimSpace(string(f.Severity)+" "+f.ID+" "+f.Node))
				advice += f.Remedy
			}
			if got := strings.Join(findings, ", "); got != c.findings || !strings.Contains(d.Summary, c.summary) {
				t.Errorf("got the findings %q and the summary %q", got, d.Summary)
			}
			if strings.Contains(advice, restore) != c.wayBack {
				t.Errorf("the advice is %q", advice)
			}
		})
	}
}

func TestAnUpgradeInTheStatusIsRedacted(t *testing.T) {
	status := report.Status{Upgrade: &report.UpgradeStatus{To: "secret", Progress: "secret", Stalls: []string{"secret"}}}
	public := PublicStatus(status, func(string) string { return "x" }).Upgrade
	if got := public.To + public.Progress + public.Stalls[0]; got != "xxx" || status.Upgrade.Stalls[0] != "secret" {
		t.Errorf("got %+v from %+v", public, status.Upgrade)
	}
}
