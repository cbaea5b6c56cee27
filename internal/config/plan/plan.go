// Package plan builds a cluster's plan from the two input files, the plan stored by the last `up`, and facts about the
// host. It does no I/O.
package plan

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

// Input contains everything that a plan depends on.
type Input struct {
	// Install may be the partial result of installconfig.Inspect for an invalid file. If it is nil, Build fails.
	Install *installconfig.Config
	// Lab is nil for the defaults.
	Lab *labconfig.Lab
	// Workers overrides the number of workers in the files.
	Workers *int
	// WorkersSetBy is the command that set Workers, such as "upikit node add". It is empty for the --workers flag.
	WorkersSetBy string
	// PoolSize is nil unless a command changes the size of a pool.
	PoolSize *PoolSize
	// Pinned is the plan stored at the last `up`.
	Pinned *report.Plan
	// Unbooted is true if no node has booted with the pinned plan, so the size of the control plane can still change.
	Unbooted bool
	// Installed is true if the nodes were installed from exactly this install-config. The pinned subnet is then kept
	// regardless of the networks in the file, because earlier versions of upikit ignored the old network keys.
	Installed bool
	// HasDisk reports whether a node already has a disk, which ties it to its host. It may be nil.
	HasDisk func(node string) bool
	// Free maps each host's URI to its free memory in MiB. If it is nil, all hosts count as equal.
	Free map[string]int
	// Leaving lists the workers that are being removed. Their names are reused first when workers are added.
	Leaving []report.Node
	// WorkerToRemove is the worker to remove first when the number of workers goes down.
	WorkerToRemove string
	// Taken lists the networks in use on the host, except for the cluster's own.
	Taken []Claim
}

// Claim is a network or an address that something else uses.
type Claim struct {
	Prefix netip.Prefix
	// Owner follows the words "in use by" in messages. An example is "cluster foo".
	Owner string
}

type builder struct {
	Input
	pools []pool
	plan  report.Plan
	findings
}

// Build creates the plan. The plan is incomplete if any finding is an error.
func Build(in Input) (report.Plan, []report.Finding) {
	if in.Install == nil {
		return report.Plan{}, []report.Finding{yamldoc.Place{}.Errorf(
			"Fix install-config.yaml first.", "cannot create a plan without a valid install-config")}
	}
	b := builder{Input: in}
	b.Lab = cmp.Or(in.Lab, labconfig.Default())
	b.plan = report.Plan{
		Cluster: in.Install.Name, Domain: in.Install.Name + "." + in.Install.BaseDomain,
		Bridge: b.Lab.Network.Bridge, MTU: b.Lab.Network.MTU, UpstreamDNS: b.Lab.Network.UpstreamDNS,
		ExternalServices: b.Lab.ExternalServices, LiveKernelArgs: b.Lab.LiveKernelArgs,
		Lean: b.Lab.Lean, NTP: b.Lab.NTP,
	}
	b.checkIdentity()
	b.checkRelease()
	b.checkInPlace()
	subnetAt, ok := b.chooseSubnet()
	if b.addNodes() {
		b.checkSizes()
		b.checkHostnames()
		b.checkLabels()
		b.checkTaints()
		b.assignHosts()
		b.checkHostDevices()
		b.assignMACs()
		if ok && b.chooseGateway() {
			b.assignAddresses(subnetAt)
		}
		b.addNetworks()
		b.addRecords()
	}
	b.setExpose()
	return b.plan, b.findings
}

// InstallerReplicas returns the value of compute.replicas for the installer's copy of the install-config. The installer
// makes the control plane schedulable if and only if it is 0, and runs two routers if it is 2 or more.
func InstallerReplicas(p report.Plan) int {
	if p.Schedulable {
		return 0
	}
	return len(p.RouterNodes())
}

// findings collects the errors and warnings about a plan.
type findings []report.Finding

func (all *findings) add(finding report.Finding) { *all = append(*all, finding) }

// addOnce adds a finding that several nodes of a pool may cause.
func (all *findings) addOnce(finding report.Finding) {
	same := func(f report.Finding) bool { return f.Field == finding.Field && f.Message == finding.Message }
	if !slices.ContainsFunc(*all, same) {
		all.add(finding)
	}
}

// locateInInstallConfig returns the position of a field in install-config.yaml.
func (b *builder) locateInInstallConfig(field string) yamldoc.Place {
	line, column := b.Install.Locate(field)
	return yamldoc.Place{File: b.Install.Path, Line: line, Column: column, Field: field}
}

// rejectChange adds an error for a value that cannot change after the cluster is created.
func (b *builder) rejectChange(at yamldoc.Place, what string, was, now any) {
	b.add(at.Errorf("Restore the previous value, or run `upikit destroy` and then `upikit up`.",
		"cannot change %s from %v to %v after the cluster is created", what, was, now))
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
		b.rejectChange(b.locateInInstallConfig(field), "the domain", b.Pinned.Domain, b.plan.Domain)
	}
	was := len(b.Pinned.WithRole(report.RoleMaster))
	now := b.Install.ControlPlaneReplicas
	if now > 0 && now != was && !b.Unbooted {
		b.add(b.locateInInstallConfig("controlPlane.replicas").Errorf("Restore the previous value, or run `upikit rebuild`, which deletes the cluster.",
			"cannot change the number of control-plane nodes from %d to %d after the nodes have booted", was, now))
	}
}

func (b *builder) checkRelease() {
	if strings.HasPrefix(b.Lab.Release, "ocp:") && b.Install.PullSecret() == installconfig.PlaceholderPullSecret {
		b.add(b.locateInInstallConfig("pullSecret").Errorf(
			"Paste your pull secret from https://console.redhat.com/openshift/install/pull-secret, or choose an OKD release.",
			"the images of %s cannot be pulled with OKD's placeholder pull secret", b.Lab.Release))
	}
}
