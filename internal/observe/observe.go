// Package observe looks at libvirt, the services and the API, and says how far each node has come.
package observe

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/control"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// lookLimit keeps one silent source from holding up the others' news.
const lookLimit = 5 * time.Second

// Observer looks at one cluster. It is not safe for concurrent use.
type Observer struct {
	State   *state.Cluster
	Libvirt func() (*vm.Hypervisor, error)

	client           *kube.Client
	clientGeneration int
}

// sight is what each source showed. A source that could not be asked has an error.
type sight struct {
	record     state.Record
	domains    []vm.DomainInfo
	leases     []vm.Lease
	libvirtErr error

	services    control.Observations
	servicesErr error

	api    kube.Snapshot
	apiErr error
}

// Status asks every source at once.
func (o *Observer) Status(ctx context.Context) report.Status {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	s := sight{record: o.State.Record()}
	var sources sync.WaitGroup
	sources.Go(func() { s.domains, s.leases, s.libvirtErr = o.machines(ctx, s.record) })
	sources.Go(func() { s.services, s.servicesErr = o.services(ctx) })
	sources.Go(func() { s.api, s.apiErr = o.snapshot(ctx, s.record) })
	sources.Wait()
	return s.status()
}

func (o *Observer) machines(ctx context.Context, record state.Record) ([]vm.DomainInfo, []vm.Lease, error) {
	hypervisor, err := o.Libvirt()
	if err != nil {
		return nil, nil, err
	}
	domains, err := hypervisor.Domains(ctx)
	if err != nil {
		return nil, nil, err
	}
	leases, err := hypervisor.ActiveLeases(ctx, record.Network())
	return domains, leases, err
}

func (o *Observer) services(ctx context.Context) (control.Observations, error) {
	if _, err := os.Stat(o.State.Serve()); errors.Is(err, fs.ErrPermission) {
		return control.Observations{}, errors.New("only root can ask them")
	}
	return control.Dir(o.State.Serve()).Observe(ctx)
}

func (o *Observer) snapshot(ctx context.Context, record state.Record) (kube.Snapshot, error) {
	if !record.Generation.Frozen() {
		return kube.Snapshot{}, errors.New("no node has booted")
	}
	if o.clientGeneration != record.Generation.Number {
		kubeconfig, err := o.State.AdminKubeconfig()
		if err != nil {
			return kube.Snapshot{}, err
		}
		if o.client, err = kube.Connect(kubeconfig, record.Plan.Services); err != nil {
			return kube.Snapshot{}, err
		}
		o.clientGeneration = record.Generation.Number
	}
	// A Lease that has not run out is evidence enough here, and one node's start must not discredit the others.
	return o.client.Snapshot(ctx, time.Time{})
}
