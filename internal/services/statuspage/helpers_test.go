package statuspage

import (
	"net/netip"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// fakeCluster is a cluster in the middle of its bootstrap, which a test may change.
type fakeCluster struct {
	mu       sync.Mutex
	observed control.Observations
	reported control.Report
}

func newFakeCluster() *fakeCluster {
	now := time.Now()
	w := &fakeCluster{}
	at := func(host string) netip.Addr { return netip.MustParseAddr("127.0.0." + host) }
	w.observed = control.Observations{
		Started: now.Add(-9 * time.Minute),
		Config: control.Config{Plan: report.Plan{Domain: "okd.test", Services: at("99"), Nodes: []report.Node{
			{Name: "bootstrap", Role: report.RoleBootstrap, Address: at("10"), Boot: "image", Host: "qemu+ssh://private-account@host/system"},
			{Name: "control0", Role: report.RoleMaster, Address: at("100"), Boot: "image"},
			{Name: "compute0", Role: report.RoleWorker, Address: at("200"), Boot: "image"},
		}}},
		Clients: map[netip.Addr]control.Client{at("100"): {LastQuery: now, ConfigFetched: now}},
		Backends: []control.Backend{
			{Port: 6443, Node: "bootstrap", Up: true, Backup: true, Since: now, Connections: 3}, {Port: 6443, Node: "control0", Since: now},
			{Port: 22623, Node: "bootstrap", Up: true, Backup: true, Since: now}, {Port: 80, Node: "control0", Since: now}, {Port: 443, Node: "control0", Since: now},
		},
		Queries: []control.Query{{Time: now, Client: at("100"), Name: "api-int.okd.test.", Type: "A", Result: "NOERROR"}},
		Fetches: []control.Fetch{{Time: now, Client: at("100"), Method: "GET", Path: "/master.ign", Status: 200}},
	}
	w.reported.Progress = control.Progress{Written: now, Command: "up", Steps: []control.TimedStep{
		{ID: "image", State: report.StepApplied, Started: now.Add(-10 * time.Minute), Seconds: 61},
		{ID: "wait-bootstrap", Title: "Wait for the control plane to take over", State: report.StepRunning, Started: now.Add(-8 * time.Minute)},
		{ID: "workers", State: report.StepPending},
	}}
	w.reported.Cluster = control.ClusterStatus{Taken: now, Status: report.Status{
		Cluster: report.Cluster{Phase: report.PhaseBootstrapping},
		Nodes: []report.NodeStatus{
			{Name: "bootstrap", Stage: report.StageServing}, {Name: "control0", Stage: report.StageCSR}, {Name: "compute0", Stage: report.StagePlanned},
		},
		Operators: []report.Operator{{Name: "dns", Available: true, Settled: true}, {Name: "etcd", Message: "waiting for a quorum"}},
	}, Findings: []report.Finding{
		{Severity: report.SeverityWarning, ID: "upstream-dns", Message: "names outside the cluster do not resolve", Since: now.Add(-3 * time.Hour)},
	}}
	return w
}

func (w *fakeCluster) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// source returns a Source for the cluster. Like a running command, it refreshes the report until the command has ended.
func (w *fakeCluster) source() Source {
	return Source{
		Domain: func() string { return "okd.test" },
		Observe: func() control.Observations {
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.observed
		},
		Report: func() (control.Report, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			if !w.reported.Progress.Ended {
				w.reported.Progress.Written = time.Now()
				w.reported.Cluster.Taken = time.Now()
			}
			return w.reported, nil
		},
	}
}

// injectText puts the text in every field that a VM, the network or the cluster controls.
func (w *fakeCluster) injectText(text string) {
	w.change(func() {
		client := w.observed.Config.Plan.Nodes[1].Address
		w.observed.Queries = []control.Query{{Time: time.Now(), Client: client, Name: text}}
		w.observed.Fetches = []control.Fetch{{Time: time.Now(), Client: client, Path: text}}
		w.observed.Backends = []control.Backend{{Port: 6443, Node: "control0", Since: time.Now(), LastError: text}}
		w.reported.Progress.Steps = []control.TimedStep{{ID: "wait-install", Title: text, State: report.StepRunning, Started: time.Now(), Detail: text}}
		w.reported.Cluster.Status.Operators = []report.Operator{{Name: text, Degraded: true, Message: text}}
		w.reported.Cluster.Findings = []report.Finding{{Severity: report.SeverityError, Message: text, Evidence: []string{text}, Remedy: text}}
	})
}

const (
	markup  = `"><img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	hostile = markup + "\x1b[2J\u009b\u202e\U000e0001"
)
