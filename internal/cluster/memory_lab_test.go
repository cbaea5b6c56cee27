package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/machine/hypervisortest"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

var quickInstaller, _ = filepath.Abs("testdata/openshift-install")

// memoryLab runs the real operations on the in-memory hypervisor, with a cluster whose API agrees to everything.
// It opens no socket, and changes nothing on the host.
type memoryLab struct {
	*testing.T
	Options
	hypervisor *hypervisortest.Memory
	person     hypervisortest.ByHand
	services   *switchServices

	mu sync.Mutex
	// said has every question, note and finding.
	said []string
}

const labWorkers = "workers: {count: 1}\nnodes: {compute0: {extraDisks: [1Gi]}}\n"

// newMemoryLab writes the files of cluster okd, with one control-plane node.
func newMemoryLab(t *testing.T, lab string) *memoryLab {
	t.Helper()
	l := &memoryLab{T: t, hypervisor: hypervisortest.New(), services: &switchServices{}}
	l.person = l.hypervisor.ByHand()
	l.Options = Options{
		File: filepath.Join(t.TempDir(), "install-config.yaml"), StateDir: t.TempDir(), CacheDir: t.TempDir(),
		SkipChecks: doctor.Names(doctor.Always),
		Consent: func(question string) error {
			l.hear(question)
			return nil
		},
		Events: func(event report.Event) {
			l.hear(event.Message)
			if event.Finding != nil {
				l.hear(event.Finding.String() + " " + event.Finding.Remedy)
			}
		},
		platform: &platform{
			requireRoot: func(string, string) error { return nil },
			watch:       func(context.Context, progress.Watcher) func() { return func() {} },
			Backends: steps.Backends{
				Dial:      func(context.Context, string) (machine.Hypervisor, error) { return l.hypervisor, nil },
				API:       func(cluster *state.Cluster) (waits.API, error) { return agreeableAPI{lab: l, cluster: cluster}, nil },
				Services:  func(services.Setup) steps.Services { return l.services },
				HostNames: func(services.Setup) engine.UndoableTask { return nothingToDo{} },
			},
		},
	}
	image := make([]byte, 1024)
	copy(image, "QFI\xfb\x00\x00\x00\x02")
	binary.BigEndian.PutUint64(image[24:], 1<<30)
	writeTestFile(t, l.beside("image.qcow2"), string(image))
	writeTestFile(t, l.File, string(installconfig.Starter(1, nil)))
	l.writeLab(lab)
	return l
}

func (l *memoryLab) beside(name string) string { return filepath.Join(filepath.Dir(l.File), name) }

func (l *memoryLab) writeLab(lab string) {
	writeTestFile(l.T, l.beside("lab.yaml"), fmt.Sprintf("installer: %q\nimage: image.qcow2\nnetwork: {subnet: 203.0.113.0/24}\n%s", quickInstaller, lab))
}

func (l *memoryLab) hear(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.said = append(l.said, text)
}

// wantSaid checks what was said since it was last called.
func (l *memoryLab) wantSaid(parts ...string) {
	l.Helper()
	said := strings.Join(slices.DeleteFunc(l.said, func(s string) bool { return s == "" }), "\n")
	l.said = nil
	for _, part := range parts {
		if !strings.Contains(said, part) {
			l.Errorf("%q is missing from:\n%s", part, said)
		}
	}
}

// do runs a command line, such as "snapshot create clean".
func (l *memoryLab) do(line string) error {
	ctx := l.Context()
	o := l.Options
	words := strings.Fields(line)
	name := words[len(words)-1]
	var err error
	switch strings.Join(words[:min(2, len(words))], " ") {
	case "up":
		_, err = Up(ctx, o, Pace{})
	case "stop":
		_, err = Stop(ctx, o, false)
	case "start":
		_, err = Start(ctx, o)
	case "rebuild":
		_, err = Rebuild(ctx, o)
	case "adopt":
		_, err = Adopt(ctx, o)
	case "destroy", "destroy --orphans":
		_, err = Destroy(ctx, o, name == "--orphans")
	case "node add":
		_, err = AddNodes(ctx, o, 1)
	case "node remove":
		_, err = RemoveNode(ctx, o, name)
	case "node restart":
		_, err = RestartNode(ctx, o, name)
	case "snapshot create":
		_, err = CreateSnapshot(ctx, o, name)
	case "snapshot restore":
		_, err = RestoreSnapshot(ctx, o, name)
	case "snapshot delete":
		_, err = DeleteSnapshot(ctx, o, name)
	default:
		l.Fatalf("there is no command %q", line)
	}
	return err
}

func (l *memoryLab) must(lines ...string) {
	l.Helper()
	for _, line := range lines {
		if err := l.do(line); err != nil {
			l.Fatalf("%s: %v", line, err)
		}
	}
}

// refused runs a command that must fail, and checks its message and remedy.
func (l *memoryLab) refused(line string, parts ...string) {
	l.Helper()
	err := l.do(line)
	if err == nil {
		l.Fatalf("%s succeeded", line)
	}
	l.said = []string{err.Error(), report.Classify(err, report.KindOther).Remedy}
	l.wantSaid(parts...)
}

// wantPlan checks what `plan` says.
func (l *memoryLab) wantPlan(parts ...string) {
	l.Helper()
	preview, err := Plan(l.Context(), l.Options)
	must(l.T, err)
	l.said = []string{fmt.Sprint(preview.Steps, preview.Findings)}
	l.wantSaid(parts...)
}

// record is zero if there is no cluster.
func (l *memoryLab) record() state.Record {
	cluster, err := state.Store(l.StateDir).Read("okd")
	if err != nil {
		return state.Record{}
	}
	return cluster.Record()
}

func (l *memoryLab) statePath() string {
	return filepath.Join(l.StateDir, "clusters", "okd", "state.json")
}

func (l *memoryLab) backUpState() (restore func()) {
	data, err := os.ReadFile(l.statePath())
	must(l.T, err)
	return func() { must(l.T, os.WriteFile(l.statePath(), data, 0o644)) }
}

// volumes lists all but the base volume.
func (l *memoryLab) volumes() []string {
	layers, err := l.hypervisor.Layers(l.Context(), "default", "okd-")
	must(l.T, err)
	var names []string
	for _, layer := range layers {
		names = append(names, layer.Name)
	}
	return names
}

// domain is zero if there is none.
func (l *memoryLab) domain(name string) vm.DomainInfo {
	domains, err := l.hypervisor.Domains(l.Context())
	must(l.T, err)
	for _, domain := range domains {
		if domain.Name == name {
			return domain
		}
	}
	return vm.DomainInfo{}
}

// switchServices are services that only remember whether they run.
type switchServices struct{ on atomic.Bool }

func (s *switchServices) Check(context.Context) engine.Result {
	if s.on.Load() {
		return engine.Done()
	}
	return engine.Pending("start the services")
}

func (s *switchServices) set(on bool) error {
	s.on.Store(on)
	return nil
}

func (s *switchServices) Apply(context.Context) error             { return s.set(true) }
func (s *switchServices) Reload(context.Context) error            { return s.set(true) }
func (s *switchServices) WithdrawBootstrap(context.Context) error { return s.set(true) }
func (s *switchServices) Undo(context.Context) error              { return s.set(false) }
func (s *switchServices) Halt(context.Context) error              { return s.set(false) }
func (s *switchServices) Running() bool                           { return s.on.Load() }
func (s *switchServices) Reachable() bool                         { return s.on.Load() }
func (*switchServices) UseBootstrap() bool                        { return false }
func (*switchServices) KeepRunning(context.Context, engine.ID)    {}

type nothingToDo struct{}

func (nothingToDo) Check(context.Context) engine.Result { return engine.Done() }
func (nothingToDo) Apply(context.Context) error         { return nil }
func (nothingToDo) Undo(context.Context) error          { return nil }

// agreeableAPI is a cluster in which every wait is over at once.
type agreeableAPI struct {
	lab     *memoryLab
	cluster *state.Cluster
}

func (a agreeableAPI) Snapshot(context.Context, time.Time) (snapshot kube.Snapshot, _ error) {
	for _, hostname := range a.cluster.Record().Plan.Hostnames() {
		snapshot.Nodes = append(snapshot.Nodes, kube.Node{Name: hostname, Ready: true, LeaseFresh: true, KubeletReachable: true})
	}
	return snapshot, nil
}

func (a agreeableAPI) Drain(_ context.Context, hostname string, _ kube.Progress) error {
	a.lab.hear("drained " + hostname)
	return nil
}

func (agreeableAPI) WaitBootstrap(context.Context, kube.Progress) error                   { return nil }
func (agreeableAPI) WaitOperators(context.Context, kube.Expectation, kube.Progress) error { return nil }
func (agreeableAPI) WaitRoutes(context.Context, netip.AddrPort, kube.Progress) error      { return nil }
func (agreeableAPI) WaitNodes(context.Context, []string, time.Time, kube.Progress) error  { return nil }
func (agreeableAPI) CheckRoutes(context.Context, netip.AddrPort) error                    { return nil }
func (agreeableAPI) Operators(context.Context) ([]kube.Operator, error)                   { return nil, nil }
func (agreeableAPI) Warnings(context.Context) ([]report.Finding, error)                   { return nil, nil }
func (agreeableAPI) IngressCA(context.Context) ([]byte, error)                            { return nil, nil }
func (agreeableAPI) ConsoleURL(context.Context) (string, error)                           { return "https://console.test", nil }
func (agreeableAPI) WorkerConfig(context.Context) ([]byte, error)                         { return nil, nil }
func (agreeableAPI) KubeletSignerExpiry(context.Context) (time.Time, error) {
	return time.Time{}, errors.ErrUnsupported
}
func (agreeableAPI) RouterReplicas(context.Context) (int, error) { return 1, nil }
func (agreeableAPI) ClaimsOn(context.Context, string) ([]string, error) {
	return []string{"app/data"}, nil
}
func (agreeableAPI) Uncordon(context.Context, string) error   { return nil }
func (agreeableAPI) DeleteNode(context.Context, string) error { return nil }
func (agreeableAPI) ApproveRequests(context.Context, report.Plan, func(csr.Request)) error {
	return nil
}
func (agreeableAPI) Requests(context.Context, report.Plan) ([]csr.Request, error) { return nil, nil }
func (agreeableAPI) PendingAddons(context.Context, addons.Installer) ([]addons.Change, error) {
	return nil, nil
}
func (agreeableAPI) ApplyAddons(context.Context, addons.Installer) error { return nil }
