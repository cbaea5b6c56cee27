package state

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// Kind is a kind of thing that upikit makes.
type Kind string

// The kinds of object in libvirt.
const (
	KindNetwork Kind = "network"
	KindDomain  Kind = "domain"
	KindVolume  Kind = "volume"
)

// The kinds of change to the host itself.
const (
	KindUnit     Kind = "unit"
	KindProgram  Kind = "program"
	KindResolver Kind = "resolver"
	KindExposure Kind = "exposure"
	KindFirewall Kind = "firewall"
)

// Phase says whether an object is known to exist.
type Phase string

// An object is entered as intended before it is made, so that a crash cannot hide it.
const (
	PhaseIntended Phase = "intended"
	PhaseMade     Phase = "made"
)

// Object is an entry of the ledger.
type Object struct {
	Host  string `json:"host"`
	Kind  Kind   `json:"kind"`
	Name  string `json:"name"`
	Phase Phase  `json:"phase"`
	// Node and Pool are set where the object has one.
	Node string `json:"node,omitempty"`
	Pool string `json:"pool,omitempty"`
	// Expose is set for an exposure. In older records only its name describes it.
	Expose *report.Expose `json:"expose,omitempty"`
}

func (o Object) same(other Object) bool {
	return o.Host == other.Host && o.Kind == other.Kind && o.Name == other.Name
}

// Enter puts objects in the ledger at a phase. One that was made stays made.
func (r *Record) Enter(phase Phase, objects ...Object) {
	for _, object := range objects {
		object.Phase = phase
		if i := slices.IndexFunc(r.Ledger, object.same); i < 0 {
			r.Ledger = append(r.Ledger, object)
		} else if phase == PhaseMade {
			r.Ledger[i] = object
		}
	}
}

// Track enters objects in the ledger before create runs, and confirms them after.
func (c *Cluster) Track(create func() error, objects ...Object) error {
	if err := c.Update(func(r *Record) { r.Enter(PhaseIntended, objects...) }); err != nil {
		return err
	}
	if err := create(); err != nil {
		return err
	}
	return c.Update(func(r *Record) { r.Enter(PhaseMade, objects...) })
}

// Entered says whether an object of this kind and name is in the ledger, at any phase.
func (r Record) Entered(kind Kind, name string) bool {
	return slices.ContainsFunc(r.Ledger, func(o Object) bool { return o.Kind == kind && o.Name == name })
}

// Made says whether an object of this kind and name is known to have been made.
func (r Record) Made(kind Kind, name string) bool {
	return slices.ContainsFunc(r.Ledger, func(o Object) bool { return o.Kind == kind && o.Name == name && o.Phase == PhaseMade })
}

// Strike takes objects that are gone out of the ledger.
func (r *Record) Strike(gone func(Object) bool) { r.Ledger = slices.DeleteFunc(r.Ledger, gone) }

// Hypervisors lists the URIs of all that may hold something of the cluster's.
func (r Record) Hypervisors() []string {
	var uris []string
	if r.Plan.NAT() {
		uris = append(uris, r.Libvirt.URI)
	}
	for _, node := range r.Present().Nodes {
		if node.Role != report.RoleBootstrap || r.Generation.BootstrapComplete.IsZero() {
			uris = append(uris, node.Host)
		}
	}
	for _, object := range r.Ledger {
		if object.Kind == KindNetwork || object.Kind == KindDomain || object.Kind == KindVolume {
			uris = append(uris, object.Host)
		}
	}
	slices.Sort(uris)
	return slices.DeleteFunc(slices.Compact(uris), func(uri string) bool { return uri == "" })
}

// HasDisk says whether a node's first disk may exist, at the present layer.
func (r Record) HasDisk(node string) bool {
	return r.Entered(KindVolume, r.Top(r.Names().Disk(node, 0)))
}
