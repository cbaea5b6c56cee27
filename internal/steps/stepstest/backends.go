// Package stepstest runs the real steps on the in-memory hypervisor, with a cluster whose API agrees to everything.
// It opens no socket, and changes nothing on the host. Only tests import it.
package stepstest

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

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
)

// Backends returns backends that lead to the hypervisor. They call drained for each node that is drained.
func Backends(hypervisor *hypervisortest.Memory, drained func(hostname string)) steps.Backends {
	provider := &switchServices{}
	return steps.Backends{
		Dial: func(context.Context, string) (machine.Hypervisor, error) { return hypervisor, nil },
		API: func(cluster *state.Cluster) (waits.API, error) {
			return agreeableAPI{drained: drained, cluster: cluster}, nil
		},
		Services:  func(services.Setup) steps.Services { return provider },
		HostNames: func(services.Setup) engine.UndoableTask { return nothingToDo{} },
	}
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
	drained func(hostname string)
	cluster *state.Cluster
}

func (a agreeableAPI) Snapshot(context.Context, time.Time) (snapshot kube.Snapshot, _ error) {
	for _, hostname := range a.cluster.Record().Plan.Hostnames() {
		snapshot.Nodes = append(snapshot.Nodes, kube.Node{Name: hostname, Ready: true, LeaseFresh: true, KubeletReachable: true})
	}
	return snapshot, nil
}

func (a agreeableAPI) Drain(_ context.Context, hostname string, _ kube.Progress) error {
	a.drained(hostname)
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
