package machine

import (
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

func TestMachineCheck(t *testing.T) {
	for name, c := range map[string]struct {
		role                      report.Role
		power                     string
		minor                     int
		age                       time.Duration
		unbooted, noDisk, foreign bool
		want                      report.StepState
	}{
		"new":                         {role: "master", unbooted: true, want: "pending"},
		"master with day-old configs": {role: "master", unbooted: true, age: 25 * time.Hour, want: "conflict"},
		"worker with day-old configs": {role: "worker", unbooted: true, age: 25 * time.Hour, want: "pending"},
		"running":                     {role: "master", power: "running", age: 25 * time.Hour, want: "done"},
		"not owned by the cluster":    {role: "master", power: "running", foreign: true, want: "conflict"},
		"off":                         {role: "master", power: "off", want: "drifted"},
		"undefined":                   {role: "master", want: "drifted"},
		"master without its disk":     {role: "master", noDisk: true, want: "conflict"},
		"worker without its disk":     {role: "worker", noDisk: true, want: "conflict"},
		"bootstrap off in 4.18":       {role: "bootstrap", power: "off", minor: 18, want: "drifted"},
		"bootstrap off in 4.19":       {role: "bootstrap", power: "off", minor: 19, want: "conflict"},
		"bootstrap paused in 4.19":    {role: "bootstrap", power: "paused", minor: 19, want: "drifted"},
	} {
		record := state.New()
		record.Release = state.Release{Major: 4, Minor: c.minor}
		record.Generation = state.Generation{Rendered: time.Now().Add(-c.age), Boots: map[string]state.Boot{"node": {Confirmed: !c.unbooted}}}
		disk := record.Names().Disk("node", 0)
		record.AddToLedger(state.PhaseCreated, state.Object{Kind: state.KindVolume, Name: disk})
		inv := inventory{record: record, pool: newPool(record.Names(), []volume{{Layer: vm.Layer{VolumeInfo: vm.VolumeInfo{Name: disk}}}})}
		if c.noDisk {
			inv.pool = newPool(record.Names(), nil)
		}
		domain := Domain{DomainInfo: vm.DomainInfo{Name: record.Names().Domain("node"), Node: "node", State: c.power}}
		if c.foreign {
			inv.others = []Domain{domain}
		} else if c.power != "" {
			inv.domains = []*ownDomain{{Domain: domain}}
		}
		if got := (imageProvisioner{}).check(t.Context(), inv.node(report.Node{Name: "node", Role: c.role})); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestOnlyANodeThatHasRunMakesItsMemoryUnusable(t *testing.T) {
	// A killed `start` leaves the domain with the reason "starting" until libvirt has finished the load.
	for reason, usable := range map[string]bool{vm.ReasonLoaded: true, "starting": true, "by a user": false} {
		record := state.New()
		file := volume{Layer: vm.Layer{VolumeInfo: vm.VolumeInfo{Name: record.Names().Memory("node", 1)}}}
		file.FileBytes = 4096
		record.Memory = state.SavedMemory{"node": {Volume: file.Name, File: file.stamp()}}
		domain := Domain{DomainInfo: vm.DomainInfo{Name: record.Names().Domain("node"), Node: "node", State: "paused", Reason: reason}}
		inv := inventory{record: record, pool: newPool(record.Names(), []volume{file}), domains: []*ownDomain{{Domain: domain}}}
		if problem := inv.node(report.Node{Name: "node"}).memoryFileProblem(); (problem == "") != usable {
			t.Errorf("paused with the reason %q: the problem is %q", reason, problem)
		}
	}
}
