// Package stepstest runs the real steps on the in-memory hypervisor, with a fake cluster API that is always healthy. It
// opens no socket and changes nothing on the host. Only tests import it.
package stepstest

import (
	"context"
	"crypto/x509"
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
	"github.com/upikit/upikit/internal/nodeclock"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Backends returns backends that use the in-memory hypervisor. They call drained for each node that is drained.
func Backends(hypervisor *hypervisortest.Memory, drained func(hostname string)) steps.Backends {
	provider := &fakeServices{}
	return steps.Backends{
		Dial: func(context.Context, string) (machine.Hypervisor, error) { return hypervisor, nil },
		API: func(cluster *state.Cluster) (waits.API, error) {
			return fakeAPI{drained: drained, cluster: cluster}, nil
		},
		Kube:      func(*state.Cluster) (*kube.Client, error) { return nil, errors.ErrUnsupported },
		Services:  func(services.Setup) steps.Services { return provider },
		HostNames: func(services.Setup) engine.UndoableTask { return noopTask{} },
		Guest:     func(*state.Cluster, report.Node) nodeclock.Guest { return fakeGuest{} },
	}
}

// fakeServices only records whether the services are running.
type fakeServices struct{ on atomic.Bool }

func (s *fakeServices) Check(context.Context) engine.Result {
	if s.on.Load() {
		return engine.Done()
	}
	return engine.Pending("start the services")
}

func (s *fakeServices) set(on bool) error {
	s.on.Store(on)
	return nil
}

func (s *fakeServices) Apply(context.Context) error           { return s.set(true) }
func (s *fakeServices) Reload(context.Context) error          { return s.set(true) }
func (s *fakeServices) RemoveBootstrap(context.Context) error { return s.set(true) }
func (s *fakeServices) Undo(context.Context) error            { return s.set(false) }
func (s *fakeServices) Stop(context.Context) error            { return s.set(false) }
func (s *fakeServices) Running() bool                         { return s.on.Load() }
func (s *fakeServices) Reachable() bool                       { return s.on.Load() }
func (*fakeServices) UsesBootstrap() bool                     { return false }
func (*fakeServices) KeepRunning(context.Context, engine.ID)  {}

// fakeGuest is a node whose clock can always be set.
type fakeGuest struct{}

func (fakeGuest) SetClock(context.Context) ([]*x509.Certificate, error) { return nil, nil }
func (fakeGuest) RestartKubelet(context.Context) error                  { return nil }

type noopTask struct{}

func (noopTask) Check(context.Context) engine.Result { return engine.Done() }
func (noopTask) Apply(context.Context) error         { return nil }
func (noopTask) Undo(context.Context) error          { return nil }

// fakeAPI is a cluster API in which every wait succeeds immediately.
type fakeAPI struct {
	drained func(hostname string)
	cluster *state.Cluster
}

func (a fakeAPI) Snapshot(context.Context, time.Time) (snapshot kube.Snapshot, _ error) {
	for _, hostname := range a.cluster.Record().Plan.Hostnames() {
		snapshot.Nodes = append(snapshot.Nodes, kube.Node{Name: hostname, Ready: true, LeaseFresh: true, KubeletReachable: true})
	}
	return snapshot, nil
}

func (a fakeAPI) Drain(_ context.Context, hostname string, _ kube.Progress) error {
	a.drained(hostname)
	return nil
}

func (fakeAPI) WaitBootstrap(context.Context, kube.Progress) error                   { return nil }
func (fakeAPI) WaitInPlace(context.Context, kube.Progress) error                     { return nil }
func (fakeAPI) WaitOperators(context.Context, kube.Expectation, kube.Progress) error { return nil }
func (fakeAPI) WaitRoutes(context.Context, netip.AddrPort, kube.Progress) error      { return nil }
func (fakeAPI) WaitNodes(context.Context, []string, time.Time, kube.Progress) error  { return nil }
func (fakeAPI) CheckRoutes(context.Context, netip.AddrPort) error                    { return nil }
func (fakeAPI) Operators(context.Context) ([]kube.Operator, error)                   { return nil, nil }
func (fakeAPI) Warnings(context.Context) ([]report.Finding, error)                   { return nil, nil }
func (fakeAPI) IngressCA(context.Context) ([]byte, error)                            { return nil, nil }
func (fakeAPI) ConsoleURL(context.Context) (string, error)                           { return "https://console.test", nil }
func (fakeAPI) WorkerConfig(context.Context) ([]byte, error)                         { return nil, nil }
func (fakeAPI) KubeletSignerExpiry(context.Context) (time.Time, error) {
	return time.Time{}, errors.ErrUnsupported
}
func (fakeAPI) RouterReplicas(context.Context) (int, error) { return 1, nil }
func (fakeAPI) ClaimsOn(context.Context, string) ([]string, error) {
	return []string{"app/data"}, nil
}
func (fakeAPI) Uncordon(context.Context, string) error   { return nil }
func (fakeAPI) DeleteNode(context.Context, string) error { return nil }
func (fakeAPI) ApproveRequests(context.Context, report.Plan, func(csr.Request)) error {
	return nil
}
func (fakeAPI) Requests(context.Context, report.Plan) ([]csr.Request, error) { return nil, nil }
func (fakeAPI) PendingAddons(context.Context, addons.Installer) ([]addons.Change, error) {
	return nil, nil
}
func (fakeAPI) ApplyAddons(context.Context, addons.Installer) error { return nil }

func (fakeAPI) AddonsDuringInstall(ctx context.Context, _ addons.Installer, _ bool, wait func(context.Context) error) error {
	return wait(ctx)
}

func (fakeAPI) RenewCertificate(context.Context, addons.Installer) {}

func (fakeAPI) PendingLabels(context.Context, report.Plan) ([]string, error) { return nil, nil }

func (fakeAPI) ApplyLabels(context.Context, report.Plan, func(string)) error { return nil }
