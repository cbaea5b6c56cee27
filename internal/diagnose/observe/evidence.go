package observe

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// evidence builds the evidence from an observation, the nodes' consoles and the host's network links.
func (o *Observer) evidence(s observation) diagnose.Evidence {
	record := s.record
	e := diagnose.Evidence{
		Now: time.Now(), Status: s.status(),
		BootstrapResumes: record.Release.Major == 4 && record.Release.Minor < 19,
		WorkersNeeded:    !record.Plan.Schedulable, OperatorsDone: !record.Generation.InstallComplete.IsZero(),
		Bridge: cmp.Or(record.Plan.Bridge, record.Names().Bridge()), LibvirtError: errorText(s.libvirtErr), ServicesDown: errors.Is(s.servicesErr, control.ErrNotRunning),
		LibvirtDenied: errors.Is(s.libvirtErr, fs.ErrPermission), PowerStale: s.domainsStale,
		Installed: !record.Generation.NodesComplete.IsZero(), HostBooted: host.BootTime(),
		Probe: s.serviceProblems(),
		API:   s.api, Requests: s.requests, APIError: errorText(s.apiErr),
	}
	e.Upgrade = s.upgradeEvidence()
	e.Status.Drill = o.runningDrill()
	if !e.ServicesDown {
		e.Services = s.services
	}
	links, _ := netlink.LinkList() // Ignore the error: without links, no node is reported as unplugged.
	for i, planned := range record.Plan.Nodes {
		node := diagnose.Node{
			NodeStatus: e.Status.Nodes[i], Hostname: planned.Hostname, Manual: planned.Boot == report.BootManual, PowerReason: s.domain(planned).Reason,
			Client: s.client(planned), Hypervisor: planned.Host, InPlace: planned.InPlace(),
		}
		if !planned.External {
			node.Unplugged = unpluggedTap(links, planned.MAC, cmp.Or(record.Plan.Bridge, record.Names().Bridge()))
		}
		if slices.Contains(s.domain(planned).DownLinks, strings.ToLower(planned.MAC)) {
			node.LinkDown = planned.MAC
		}
		if boot := record.Generation.Boots[planned.Name]; boot.Confirmed {
			node.Started = boot.At
		} else if planned.InPlace() {
			node.LiveStarted = boot.At
		}
		var err error
		node.Console, err = o.console(record, planned.Name, node.Power != "off")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			e.Status.Unobserved = append(e.Status.Unobserved, "the console of "+planned.Name+": "+err.Error())
		}
		journal := s.journals[planned.Name]
		node.Journals = journal.logs
		node.Skew = journal.skew
		// A node that has not finished booting is not expected to accept SSH connections.
		runsBootstrap := planned.Role == report.RoleBootstrap || s.bootstrapsLive(planned)
		if journal.err != nil && (runsBootstrap || (node.Console != nil && node.Console.Booted())) {
			e.Status.Unobserved = append(e.Status.Unobserved, "the journal of "+planned.Name+": "+journal.err.Error())
		}
		e.Nodes = append(e.Nodes, node)
	}
	return e
}

// runningDrill returns the drill for the status, or nil if none is running. No rule may use it, because the rules
// must find the same fault when it is real.
func (o *Observer) runningDrill() *report.DrillRun {
	if drill, running := o.State.Drill(); running {
		return new(drill.Public())
	}
	return nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// unpluggedTap returns the name of a VM's tap device if the device is down or not attached to the bridge.
// libvirt gives a tap device the VM's MAC address with a different first byte.
func unpluggedTap(links []netlink.Link, mac, bridge string) string {
	address, err := net.ParseMAC(mac)
	if err != nil {
		return ""
	}
	address[0] = 0xfe
	bridgeIndex := -1
	unplugged := ""
	for _, link := range links {
		if link.Attrs().Name == bridge {
			bridgeIndex = link.Attrs().Index
		}
	}
	for _, link := range links {
		if tap := link.Attrs(); link.Type() == "tuntap" && slices.Equal(tap.HardwareAddr, address) {
			if tap.MasterIndex == bridgeIndex && tap.Flags&net.FlagUp != 0 {
				return ""
			}
			unplugged = tap.Name
		}
	}
	return unplugged
}
