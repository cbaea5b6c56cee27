// Package services sees that a cluster has DNS, a load balancer and a web server, whoever provides them,
// and that the host and the LAN can reach them. Package serve is upikit's own implementation.
package services

import (
	"context"
	"errors"
	"time"

	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
)

// Setup is what each of this package's tasks works with.
type Setup struct {
	State *state.Cluster
	// Store is the state directory, which the power unit names.
	Store  state.Store
	Cache  CacheSource
	Report engine.Reporter
}

func (s Setup) dir() control.Dir { return control.Dir(s.State.Serve()) }

func hostOwner(record state.Record) hostfile.Owner {
	return hostfile.Owner{Cluster: record.Plan.Cluster, ID: record.ID}
}

func (s Setup) hostObject(kind state.Kind, name string) state.Object {
	return state.Object{Host: s.State.Record().Libvirt.URI, Kind: kind, Name: name}
}

// provider is one way in which the services are run.
type provider interface {
	check(ctx context.Context) engine.Result
	apply(ctx context.Context) error
}

// Manager is the task that starts the services, and the way to them afterwards.
type Manager struct{ Setup }

// provider is the one place where that is chosen.
func (m Manager) provider() provider {
	var own provider = processProvider(m)
	if systemd.Booted() {
		own = unitProvider(m)
	}
	switch {
	case m.State.Record().Plan.ExternalServices:
		return externalProvider(m)
	case OthersServe(m.State):
		return studentProvider{externalProvider: externalProvider(m), successor: own}
	default:
		return own
	}
}

// Check finds out whether the services run as the record needs them.
func (m Manager) Check(ctx context.Context) engine.Result {
	return engine.Merge(m.provider().check(ctx), powerUnit(m).check(ctx))
}

// Apply starts the services or reloads them. Of someone else's, it says what is missing.
func (m Manager) Apply(ctx context.Context) error { return m.provider().apply(ctx) }

// Undo removes the services in every form that they may have, since the record may be lost.
func (m Manager) Undo(ctx context.Context) error {
	err := errors.Join(Exposure(m).closeFirewall(ctx), powerUnit(m).unit().Remove(ctx), m.removeOwn(ctx), m.stopStudents(ctx))
	if err != nil {
		return err
	}
	return m.unit().RemoveProgram()
}

// Running says whether upikit's own services run.
func (m Manager) Running() bool { return m.dir().Running() }

// Reachable says whether anyone's services are expected to answer.
func (m Manager) Reachable() bool { return m.Running() || OthersServe(m.State) }

// Reload brings upikit's own services up to date with the record. It leaves someone else's alone.
func (m Manager) Reload(ctx context.Context) error {
	if OthersServe(m.State) {
		return nil
	}
	return m.Apply(ctx)
}

// Halt stops upikit's own services, and leaves their unit in place.
func (m Manager) Halt(ctx context.Context) error {
	if systemd.Booted() && m.Running() {
		if err := m.unit().Stop(ctx); err != nil {
			return err
		}
	}
	return m.dir().Stop(ctx)
}

// UseBootstrap says whether upikit's own services still send traffic to the bootstrap node.
func (m Manager) UseBootstrap() bool {
	served, err := m.dir().Config()
	return err == nil && !served.BootstrapDone
}

// WithdrawBootstrap takes the bootstrap node out of the services, or asks for that.
func (m Manager) WithdrawBootstrap(ctx context.Context) error {
	if !OthersServe(m.State) {
		return m.Apply(ctx)
	}
	if err := Stage(m.State); err != nil {
		return err
	}
	if Expected(m.State).Serves(ctx, control.BootstrapFile) {
		m.Report.Warn(warning.BootstrapConfigServed, "your web server still has "+control.BootstrapFile+", which holds the cluster's keys", "Delete it there, and take the bootstrap node out of your balancer.")
	}
	return nil
}

// KeepRunning starts the services again if they die during a wait. systemd, where it runs them, gets the first try.
func (m Manager) KeepRunning(ctx context.Context, stepID engine.ID) {
	if OthersServe(m.State) {
		return
	}
	const grace = 4
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		missed++
		if m.Running() {
			missed = 0
		}
		if missed != grace {
			continue
		}
		// The wait's end must not leave them half started.
		starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		err := m.Apply(starting)
		cancel()
		if err != nil {
			m.Report.Warn(warning.ServicesStopped, "the services have stopped, and could not be started again: "+err.Error(), "Interrupt this and run `upikit up` again, which also repairs the network.")
		} else {
			m.Report.Note(stepID, "the services had stopped, and run again")
		}
	}
}
