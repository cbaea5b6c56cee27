// Package stepid defines the id of every step. Users specify these ids in --until and in hooks, so they must never
// change.
package stepid

import (
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// The steps of `up`.
const (
	Doctor          engine.ID = "doctor"
	Release         engine.ID = "release"
	Image           engine.ID = "image"
	Network         engine.ID = "network"
	Manifests       engine.ID = "manifests"
	Ignition        engine.ID = "ignition"
	Services        engine.ID = "services"
	Expose          engine.ID = "expose"
	Resolver        engine.ID = "resolver"
	Bootstrap       engine.ID = "bootstrap"
	ControlPlane    engine.ID = "control-plane"
	WaitBootstrap   engine.ID = "wait-bootstrap"
	RemoveBootstrap engine.ID = "remove-bootstrap"
	Workers         engine.ID = "workers"
	Labels          engine.ID = "labels"
	WaitInstall     engine.ID = "wait-install"
	WaitNodes       engine.ID = "wait-nodes"
	RemoveWorkers   engine.ID = "remove-workers"
	Addons          engine.ID = "addons"
	Taints          engine.ID = "taints"
)

// The steps of other commands.
const (
	StopWorkers      engine.ID = "stop-workers"
	StopControlPlane engine.ID = "stop-control-plane"
	StopNode         engine.ID = "stop-node"
	StopServices     engine.ID = "stop-services"
	SaveMemory       engine.ID = "save-memory"
	DiscardMemory    engine.ID = "discard-memory"
	Resume           engine.ID = "resume"
	SetClocks        engine.ID = "set-clocks"
	Snapshot         engine.ID = "snapshot"
	Restore          engine.ID = "restore"
	Replace          engine.ID = "replace"
	Merge            engine.ID = "merge"
	Adopt            engine.ID = "adopt"
	ContainerImages  engine.ID = "images"
	RequestUpgrade   engine.ID = "request-upgrade"
	WaitUpgrade      engine.ID = "wait-upgrade"
	Catalog          engine.ID = "catalog"
	Client           engine.ID = "client"
)

// Up lists every step that an install can have, in order.
func Up() []engine.ID {
	return []engine.ID{
		Doctor, Release, Image, Network, Manifests, Ignition, Services, Expose, Resolver, Bootstrap, ControlPlane,
		WaitBootstrap, RemoveBootstrap, Workers, Labels, WaitInstall, WaitNodes, RemoveWorkers, Addons, Taints,
	}
}

// Optional reports whether only some runs of `up` have a step, depending on lab.yaml and on earlier runs.
func Optional(id engine.ID) bool {
	return id == Expose || id == Labels || id == RemoveWorkers || id == Taints
}

// ForRole returns the step that starts the nodes of a role.
func ForRole(role report.Role) engine.ID {
	return map[report.Role]engine.ID{report.RoleBootstrap: Bootstrap, report.RoleMaster: ControlPlane, report.RoleWorker: Workers}[role]
}

// HookStep returns the step at whose end a hook runs. An install in place has no steps for a bootstrap node, so their
// hooks follow the steps that do the same work.
func HookStep(plan report.Plan, after string) engine.ID {
	id := engine.ID(after)
	switch {
	case plan.InPlace() && id == Bootstrap:
		return ControlPlane
	case plan.InPlace() && id == RemoveBootstrap:
		return WaitBootstrap
	}
	return id
}
