// Package plan turns the two input files, the values pinned at the last `up`
// and facts about the host into a cluster's plan. It does no I/O.
package plan

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

// Input is all that a plan depends on.
type Input struct {
	// Install may be what installconfig.Inspect made of a faulty file, or nil, which gives no plan.
	Install *installconfig.Config
	// Lab is nil for the defaults.
	Lab *labconfig.Lab
	// Workers overrides the number of workers in the files.
	Workers *int
	// WorkersSetBy is the command that set Workers, such as "upikit node add". It is empty for the --workers flag.
	WorkersSetBy string
	// Pinned is the plan stored at the last `up`.
	Pinned *report.Plan
	// Unbooted says that no node has booted with the pinned plan, so the size of the control plane is still open.
	Unbooted bool
	// Installed says that the nodes were installed from this very install-config. The pinned subnet then
	// stands whatever networks the file names, because earlier versions of upikit ignored the old network keys.
	Installed bool
	// HasDisk says whether a node is tied to its host by a disk. It may be nil.
	HasDisk func(node string) bool
	// Free has the MiB that each host has to spare, by its URI. Without it they count as equal.
	Free map[string]int
	// Leaving has the workers that are being removed. They are the first to come back.
	Leaving []report.Node
	// Without is the worker to drop first, where there are to be fewer.
	Without string
	// Taken lists the networks in use on the host, without the cluster's own.
	Taken []Claim
}

// Claim is a network or an address that something else uses.
type Claim struct {
	Prefix netip.Prefix
	// Owner completes "in use by": "the host's route on eth0", "cluster foo".
	Owner string
}

type builder struct {
	Input
	plan     report.Plan
	findings []report.Finding
}

// Build makes the plan. It is incomplete if any finding is an error.
func Build(in Input) (report.Plan, []report.Finding) {
	if in.Install == nil {
		return report.Plan{}, []report.Finding{yamldoc.Place{}.Errorf(
			"Mend install-config.yaml first.", "there is no plan without an install-config")}
	}
	b := builder{Input: in}
	b.Lab = cmp.Or(in.Lab, labconfig.Default())
	b.plan = report.Plan{
		Cluster: in.Install.Name, Domain: in.Install.Name + "." + in.Install.BaseDomain,
		Bridge: b.Lab.Network.Bridge, MTU: b.Lab.Network.MTU, UpstreamDNS: b.Lab.Network.UpstreamDNS,
		ExternalServices: b.Lab.ExternalServices, LiveKernelArgs: b.Lab.LiveKernelArgs,
	}
	b.checkIdentity()
	b.checkRelease()
	subnetAt, ok := b.chooseSubnet()
	if workers, counted := b.countWorkers(); counted {
		b.decideSchedulable(workers)
		b.makeNodes(workers)
		b.checkSizes()
		b.place()
		b.assignMACs()
		if ok && b.chooseGateway() {
			b.assignAddresses(subnetAt)
		}
	}
	b.expose()
	return b.plan, b.findings
}

// InstallerReplicas is compute.replicas for the installer's copy. The installer
// makes the control plane schedulable exactly when it is 0.
func InstallerReplicas(p report.Plan) int {
	if p.Schedulable {
		return 0
	}
	return len(p.WithRole(report.RoleWorker))
}

func (b *builder) add(finding report.Finding) { b.findings = append(b.findings, finding) }

// inInstall is the place of a field of install-config.yaml.
func (b *builder) inInstall(field string) yamldoc.Place {
	line, column := b.Install.Locate(field)
	return yamldoc.Place{File: b.Install.Path, Line: line, Column: column, Field: field}
}

// changed reports a value that contradicts the cluster as it was made.
func (b *builder) changed(at yamldoc.Place, what string, was, now any) {
	b.add(at.Errorf("Put the old value back, or run `upikit destroy` and then `upikit up`.",
		"the cluster was made with %s %v, which cannot change to %v", what, was, now))
}

func (b *builder) checkIdentity() {
	if b.Pinned == nil {
		return
	}
	if b.Install.Name != "" && b.Install.BaseDomain != "" && b.plan.Domain != b.Pinned.Domain {
		field := "baseDomain"
		if b.plan.Cluster != b.Pinned.Cluster {
			field = "metadata.name"
		}
		b.changed(b.inInstall(field), "the domain", b.Pinned.Domain, b.plan.Domain)
	}
	if was, now := len(b.Pinned.WithRole(report.RoleMaster)), b.Install.ControlPlaneReplicas; now > 0 && now != was && !b.Unbooted {
		b.add(b.inInstall("controlPlane.replicas").Errorf("Put the old value back, or run `upikit rebuild`.", "the cluster was made with a control plane of %d, which cannot change to %d", was, now))
	}
}

func (b *builder) checkRelease() {
	if strings.HasPrefix(b.Lab.Release, "ocp:") && b.Install.PullSecret() == installconfig.PlaceholderPullSecret {
		b.add(b.inInstall("pullSecret").Errorf(
			"Paste yours from https://console.redhat.com/openshift/install/pull-secret, or choose an OKD release.",
			"the images of %s cannot be pulled with OKD's placeholder pull secret", b.Lab.Release))
	}
}
