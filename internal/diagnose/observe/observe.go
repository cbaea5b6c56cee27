// Package observe queries libvirt, the services, the API and the nodes' logs. It works out
// each node's stage, and collects the evidence that package diagnose checks.
package observe

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// These timeouts keep a source that is not responding from delaying the others.
const (
	hostTimeout = 5 * time.Second
	apiTimeout  = 20 * time.Second
)

// Observer observes one cluster. It is not safe for concurrent use.
type Observer struct {
	State   *state.Cluster
	Libvirt machine.Connect

	client           *kube.Client
	survey           *kube.Poller
	clientGeneration int
	consoles         map[string]*console
}

// observation is the data from each source. A source that could not be queried has an error.
type observation struct {
	record     state.Record
	domains    []vm.DomainInfo
	leases     []vm.Lease
	libvirtErr error
	// domainsStale is true if libvirt did not respond this time, so that domains comes from an earlier poll.
	domainsStale bool

	services    control.Observations
	servicesErr error
	// servicesSilence counts the queries in a row to which the services did not respond.
	servicesSilence silence
	probe           probeObservation

	apiObservation
	journals journals
}

type apiObservation struct {
	api      kube.PollResult
	requests []csr.Request
	apiErr   error
	// upgrade is nil unless the cluster reports an unfinished upgrade.
	upgrade    *upgrade.Cluster
	upgradeErr error
}

// Status queries libvirt, the services and the API in parallel, and returns the cluster's status.
func (o *Observer) Status(ctx context.Context) report.Status {
	s := observation{record: o.State.Record()}
	var sources sync.WaitGroup
	var api apiObservation
	sources.Go(func() {
		api.api, api.apiErr = o.snapshot(ctx, s.record)
		api = o.observeUpgrade(ctx, s.record, api)
	})
	o.observeHost(ctx, &s)
	if s.servicesSilence > 0 {
		// Ask again, because one slow response does not mean that the services are frozen.
		o.observeHost(ctx, &s)
	}
	// Only an installed cluster can be healthy, so the probe is not worth its time on any other.
	if s.record.Summary().Phase == report.PhaseInstalled {
		s.probe = o.probeServices(ctx, s)
	}
	if s.probe.found.Failed() {
		// The services may have answered a node, or may have stopped, since the probe began.
		o.observeHost(ctx, &s)
	}
	sources.Wait()
	s.apiObservation = api
	status := s.status()
	status.Drill = o.runningDrill()
	return status
}

// Evidence queries every source once.
func (o *Observer) Evidence(ctx context.Context) diagnose.Evidence {
	s := observation{record: o.State.Record()}
	var sources sync.WaitGroup
	var api apiObservation
	sources.Go(func() { api = o.observeAPI(ctx, s.record, apiObservation{}) })
	o.observeHost(ctx, &s)
	s.probe = o.probeServices(ctx, s)
	sources.Wait()
	s.apiObservation = api
	s.journals = readJournals(ctx, s.journalNodes(0), o.State.SSHKey())
	// Query the host again, because the slow sources may have taken many seconds.
	o.observeHost(ctx, &s)
	return o.evidence(s)
}

// observeHost queries libvirt and the services. If one of them does not respond, its previous data is kept.
func (o *Observer) observeHost(ctx context.Context, s *observation) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	var sources sync.WaitGroup
	defer sources.Wait()
	sources.Go(func() { s.libvirtErr = o.observeDomains(ctx, s) })
	services, err := o.observeServices(ctx)
	s.servicesErr = err
	s.servicesSilence = s.servicesSilence.after(err)
	if err == nil {
		s.services = mergeClientHistory(services, s.services)
	}
}

func (o *Observer) observeDomains(ctx context.Context, s *observation) error {
	domains, err := machine.Fleet{State: o.State, Connect: o.Libvirt}.Domains(ctx)
	s.domainsStale = err != nil && len(domains) == 0
	if !s.domainsStale {
		s.domains = nil
		for _, domain := range domains {
			s.domains = append(s.domains, domain.DomainInfo)
		}
	}
	if err != nil || !s.record.Plan.NAT() {
		return err
	}
	hypervisor, err := o.Libvirt(s.record.Libvirt.URI)
	if err == nil {
		// Ignore the error: a network that is down has no leases, but the domains are still valid.
		s.leases, _ = hypervisor.ActiveLeases(ctx, s.record.Names().Network())
	}
	return err
}

func (o *Observer) observeServices(ctx context.Context) (control.Observations, error) {
	if record := o.State.Record(); record.Plan.ExternalServices || record.StudentServes {
		return control.Observations{}, errors.New("they are not managed by upikit")
	}
	if _, err := os.Stat(o.State.Serve()); errors.Is(err, fs.ErrPermission) {
		return control.Observations{}, errors.New("only root can query them; run this command with sudo")
	}
	return control.Dir(o.State.Serve()).Observe(ctx)
}

// mergeClientHistory restores the client history that the services lose when they restart, so that no node's stage moves backwards.
func mergeClientHistory(now, before control.Observations) control.Observations {
	later := func(a, b time.Time) time.Time {
		if a.After(b) {
			return a
		}
		return b
	}
	if now.Clients == nil {
		now.Clients = before.Clients
	}
	for address, was := range before.Clients {
		is := now.Clients[address]
		now.Clients[address] = control.Client{
			LastQuery: later(is.LastQuery, was.LastQuery), ConfigFetched: later(is.ConfigFetched, was.ConfigFetched),
			LastMCS: later(is.LastMCS, was.LastMCS), LastAPI: later(is.LastAPI, was.LastAPI), LastInstall: later(is.LastInstall, was.LastInstall),
		}
	}
	return now
}
