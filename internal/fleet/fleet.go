// Package fleet makes a cluster's hypervisors look like one. A listing asks them all, and
// any other call goes to the one that has, or is to have, the object that it names.
package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Connect reaches a hypervisor by its URI, and gives the same answer ever after.
type Connect func(uri string) (*vm.Hypervisor, error)

// Fleet is the hypervisors of one cluster. It is safe for concurrent use.
type Fleet struct {
	Record  func() state.Record
	Connect Connect

	// seen has the host on which a listing last found each of the cluster's domains.
	seen sync.Map
}

// hostOf goes by the ledger for a volume, which may outlive its node, and otherwise by the plan.
func (f *Fleet) hostOf(name string) string {
	record := f.Record()
	for _, object := range slices.Backward(record.Ledger) {
		if object.Kind == state.KindVolume && object.Name == name {
			return object.Host
		}
	}
	for _, node := range record.Present().Nodes {
		if !node.External && (name == record.Names().Domain(node.Name) || strings.HasPrefix(name, record.Names().VolumePrefix()+node.Name+".")) {
			return node.Host
		}
	}
	if uri, found := f.seen.Load(name); found {
		return uri.(string)
	}
	return record.Libvirt.URI
}

// For gives the hypervisor of a domain or a volume, and the default one for any other name.
func (f *Fleet) For(name string) (*vm.Hypervisor, error) {
	uri := f.hostOf(name)
	hypervisor, err := f.Connect(uri)
	return hypervisor, Blame(f.Record().Plan, uri, err)
}

// Blame names the host in an error, unless it is this one and the only one.
func Blame(plan report.Plan, uri string, err error) error {
	if err == nil || len(plan.Hosts) == 0 && !report.Remote(uri) {
		return err
	}
	blamed := report.Classify(err, report.KindHost)
	blamed.Message = "host " + plan.HostName(uri) + ": " + blamed.Message
	if blamed.Remedy == "" {
		blamed.Remedy = "Bring that host back, and run the command again. Nothing on it is forgotten."
	}
	return blamed
}

// gather asks every host at once. With an error it still gives what the others have said.
func gather[T any](ctx context.Context, f *Fleet, ask func(uri string, hypervisor *vm.Hypervisor) ([]T, error)) ([]T, error) {
	type answer struct {
		items []T
		err   error
	}
	record := f.Record()
	uris := record.Hypervisors()
	answers := make([]chan answer, len(uris))
	for i, uri := range uris {
		answers[i] = make(chan answer, 1)
		go func() {
			var a answer
			var hypervisor *vm.Hypervisor
			if hypervisor, a.err = f.Connect(uri); a.err == nil {
				a.items, a.err = ask(uri, hypervisor)
			}
			answers[i] <- a
		}()
	}
	var all []T
	var failures []error
	for i, uri := range uris {
		var a answer
		select {
		case a = <-answers[i]:
		case <-ctx.Done():
			// A silent host must not hide the answers of those after it.
			if a.err = ctx.Err(); len(answers[i]) > 0 {
				a = <-answers[i]
			}
		}
		all, failures = append(all, a.items...), append(failures, Blame(record.Plan, uri, a.err))
	}
	return all, errors.Join(failures...)
}

// Domains lists those of every host that answers. Of other people's, it leaves out any that could not be in a node's way.
func (f *Fleet) Domains(ctx context.Context) ([]vm.DomainInfo, error) {
	id := f.Record().ID
	return gather(ctx, f, func(uri string, hypervisor *vm.Hypervisor) ([]vm.DomainInfo, error) {
		domains, err := hypervisor.Domains(ctx)
		return slices.DeleteFunc(domains, func(d vm.DomainInfo) bool {
			if d.Owner.ID == id {
				f.seen.Store(d.Name, uri)
				return false
			}
			return f.hostOf(d.Name) != uri
		}), err
	})
}

// Volumes lists those of the pool on every host that answers.
func (f *Fleet) Volumes(ctx context.Context, pool string) ([]vm.VolumeInfo, error) {
	return gather(ctx, f, func(_ string, hypervisor *vm.Hypervisor) ([]vm.VolumeInfo, error) {
		return hypervisor.Volumes(ctx, pool)
	})
}
