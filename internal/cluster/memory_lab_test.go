package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/machine/hypervisortest"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepstest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// memoryLab runs the real operations on the in-memory hypervisor, with a fake cluster API that is always healthy. It
// opens no socket and changes nothing on the host.
type memoryLab struct {
	*testing.T
	Options
	hypervisor *hypervisortest.Memory
	manual     hypervisortest.ByHand

	mu sync.Mutex
	// output collects every question, note and finding.
	output []string
}

const labWorkers = "workers: {count: 1}\nnodes: {compute0: {extraDisks: [1Gi]}}\n"

// newMemoryLab writes the files of cluster okd, with one control plane node.
func newMemoryLab(t *testing.T, lab string) *memoryLab {
	t.Helper()
	l := &memoryLab{T: t, hypervisor: hypervisortest.New()}
	l.manual = l.hypervisor.ByHand()
	l.Options = Options{
		File: filepath.Join(t.TempDir(), "install-config.yaml"), StateDir: t.TempDir(), CacheDir: t.TempDir(),
		SkipChecks: doctor.Names(doctor.Always),
		Consent: func(question string) error {
			l.addOutput(question)
			return nil
		},
		Events: func(event report.Event) {
			l.addOutput(event.Message)
			if event.Finding != nil {
				l.addOutput(event.Finding.String() + " " + event.Finding.Remedy)
			}
		},
		platform: &platform{
			requireRoot: func(string, string) error { return nil },
			watch:       func(context.Context, progress.Watcher) func() { return func() {} },
			Backends:    stepstest.Backends(l.hypervisor, func(hostname string) { l.addOutput("drained " + hostname) }),
		},
	}
	stepstest.WriteFiles(t, filepath.Dir(l.File), lab)
	return l
}

// labPath returns the path of a file in the directory of the install-config.
func (l *memoryLab) labPath(name string) string { return filepath.Join(filepath.Dir(l.File), name) }

func (l *memoryLab) writeLab(lab string) {
	stepstest.WriteLab(l.T, filepath.Dir(l.File), lab)
}

func (l *memoryLab) addOutput(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.output = append(l.output, text)
}

// wantOutput checks that the output collected since the last call contains each part, and then clears it.
func (l *memoryLab) wantOutput(parts ...string) {
	l.Helper()
	output := strings.Join(slices.DeleteFunc(l.output, func(s string) bool { return s == "" }), "\n")
	l.output = nil
	for _, part := range parts {
		if !strings.Contains(output, part) {
			l.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

// run runs a command line, such as "snapshot create clean".
func (l *memoryLab) run(line string) error {
	ctx := l.Context()
	o := l.Options
	words := strings.Fields(line)
	name := words[len(words)-1]
	var err error
	switch strings.Join(words[:min(2, len(words))], " ") {
	case "up":
		_, err = Up(ctx, o, UpOptions{})
	case "stop":
		_, err = Stop(ctx, o, false)
	case "suspend":
		_, err = Suspend(ctx, o)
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
		create := CreateSnapshot
		if slices.Contains(words, "--memory") {
			create = CreateMemorySnapshot
		}
		_, err = create(ctx, o, name)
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
		if err := l.run(line); err != nil {
			l.Fatalf("%s: %v", line, err)
		}
	}
}

// mustFail runs a command that must fail, and checks its message and remedy.
func (l *memoryLab) mustFail(line string, parts ...string) {
	l.Helper()
	err := l.run(line)
	if err == nil {
		l.Fatalf("%s succeeded", line)
	}
	l.output = []string{err.Error(), report.Classify(err, report.KindOther).Remedy}
	l.wantOutput(parts...)
}

// wantPlan checks that the output of `plan` contains each part.
func (l *memoryLab) wantPlan(parts ...string) {
	l.Helper()
	preview, err := Plan(l.Context(), l.Options)
	must(l.T, err)
	l.output = []string{fmt.Sprint(preview.Steps, preview.Findings)}
	l.wantOutput(parts...)
}

// record returns the cluster's record, or a zero record if there is no cluster.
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

// volumes lists all volumes except the base volume.
func (l *memoryLab) volumes() []string {
	layers, err := l.hypervisor.Layers(l.Context(), "default", "okd-")
	must(l.T, err)
	var names []string
	for _, layer := range layers {
		names = append(names, layer.Name)
	}
	return names
}

// domain returns the named domain, or a zero value if there is none.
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
