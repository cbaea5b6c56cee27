package steps

import (
	"context"
	"maps"

	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/nodeclock"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Services is the interface through which the steps control DNS, the load balancer and the web server.
// [services.Manager] documents each method.
type Services interface {
	engine.UndoableTask
	waits.Services
	Running() bool
	Reload(ctx context.Context) error
	Stop(ctx context.Context) error
	UsesBootstrap() bool
	RemoveBootstrap(ctx context.Context) error
}

// Backends provide access to everything that the steps change outside the state directory and the cache.
type Backends struct {
	Dial machine.Dial
	API  func(*state.Cluster) (waits.API, error)
	// Kube is the client behind API, for an upgrade.
	Kube      func(*state.Cluster) (*kube.Client, error)
	Services  func(services.Setup) Services
	HostNames func(services.Setup) engine.UndoableTask
	Guest     func(*state.Cluster, report.Node) nodeclock.Guest
}

// RealBackends returns the backends for libvirt, the cluster's API, its nodes, and this host's services and resolver.
func RealBackends() Backends {
	return Backends{
		Dial:      machine.DialLibvirt,
		API:       func(cluster *state.Cluster) (waits.API, error) { return waits.Connect(cluster) },
		Kube:      connectKube,
		Services:  func(setup services.Setup) Services { return services.Manager{Setup: setup} },
		HostNames: func(setup services.Setup) engine.UndoableTask { return services.HostNames{Setup: setup} },
		Guest: func(cluster *state.Cluster, node report.Node) nodeclock.Guest {
			return nodeclock.OverSSH{Shell: remote.Node{Address: node.Address, KeyFile: cluster.SSHKey()}}
		},
	}
}

// Env contains the dependencies that all components of one command share.
type Env struct {
	Backends Backends
	Store    state.Store
	Connect  machine.Connect
	Report   engine.Reporter
	// SkipChecks lists the checks that the user wants to skip.
	SkipChecks []string
	// Cold discards saved memory instead of resuming it.
	Cold bool
}

// Runtime contains the components that need only a cluster's record.
type Runtime struct {
	State    *state.Cluster
	Report   engine.Reporter
	Fleet    machine.Fleet
	Disks    machine.Disks
	Memory   machine.Memory
	Remover  machine.Remover
	Services Services
	Waiter   *waits.Waiter
	Balancer services.OwnBalancer

	hostNames engine.UndoableTask
	exposure  services.Exposure
	guest     func(*state.Cluster, report.Node) nodeclock.Guest
	cold      bool
}

// NewRuntime creates the Runtime for a cluster.
func NewRuntime(env Env, cluster *state.Cluster, cache services.CacheSource) Runtime {
	fleet := machine.Fleet{State: cluster, Connect: env.Connect}
	setup := services.Setup{State: cluster, Store: env.Store, Cache: cache, Report: env.Report, SkipChecks: env.SkipChecks}
	provider := env.Backends.Services(setup)
	connect := func() (waits.API, error) { return env.Backends.API(cluster) }
	disks := machine.Disks{Fleet: fleet, Report: env.Report}
	return Runtime{
		State: cluster, Report: env.Report, Fleet: fleet, Services: provider,
		Disks:     disks,
		Memory:    machine.Memory{Disks: disks},
		Remover:   machine.Remover{Fleet: fleet, Report: env.Report},
		Waiter:    &waits.Waiter{State: cluster, Connect: connect, Services: provider, Report: env.Report},
		Balancer:  services.OwnBalancer{Setup: setup},
		hostNames: env.Backends.HostNames(setup),
		exposure:  services.Exposure{Setup: setup},
		guest:     env.Backends.Guest,
		cold:      env.Cold,
	}
}

// Group returns the task that starts the nodes of a role.
func (r Runtime) Group(role report.Role) machine.Group {
	return machine.Group{
		Fleet: r.Fleet, Role: role, Membership: r.Waiter, Report: r.Report,
		NewConsole: func() machine.Console { return &observe.Observer{State: r.State, Libvirt: r.Fleet.Connect} },
	}
}

func (r Runtime) network() machine.Network { return machine.Network{Fleet: r.Fleet} }

func (r Runtime) tasks() map[engine.ID]engine.Task {
	tasks := map[engine.ID]engine.Task{
		stepid.Network:       r.network(),
		stepid.Services:      r.Services,
		stepid.Expose:        r.exposure,
		stepid.Resolver:      r.hostNames,
		stepid.Workers:       r.Group(report.RoleWorker),
		stepid.Labels:        waits.Labels{Waiter: r.Waiter},
		stepid.Taints:        waits.Taints{Labels: waits.Labels{Waiter: r.Waiter}},
		stepid.WaitInstall:   waits.Operators{Waiter: r.Waiter},
		stepid.WaitNodes:     waits.Nodes{Waiter: r.Waiter},
		stepid.RemoveWorkers: workerRemoval{r},
	}
	maps.Copy(tasks, bootstrapMethodOf(r.State.Record().Plan).tasks(r))
	return tasks
}

// Start lists the steps that start an installed cluster.
func (r Runtime) Start() []engine.Step {
	return r.withResume(bindTasks(StartOutline(r.State.Record()), r.tasks()))
}

// Destroy lists the steps for [engine.Undo], with an Undo function on each step that has something to delete.
func (r Runtime) Destroy() []engine.Step {
	undo := map[engine.ID]func(context.Context) error{
		stepid.Network:  r.network().Undo,
		stepid.Services: r.Services.Undo,
		stepid.Resolver: r.hostNames.Undo,
		// This step is undone first. It deletes the VMs of every role, including VMs that are not in the plan.
		stepid.Workers: r.Remover.RemoveAll,
	}
	list := UpOutline(r.State.Record())
	for i, s := range list {
		list[i].Undo = undo[s.ID]
	}
	return list
}
