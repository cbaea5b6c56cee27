package steps

import (
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/nodeclock"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Suspend lists the steps that save the nodes' memory and then stop the services.
func (r Runtime) Suspend() []engine.Step {
	return []engine.Step{r.saveMemory(), r.stopServices(stepid.SaveMemory)}
}

// MemorySnapshot lists the steps that save the nodes' memory and take a snapshot of it together with their disks. They
// leave the cluster suspended.
func (r Runtime) MemorySnapshot(name string, startBy time.Time) []engine.Step {
	freeze := alwaysPending("save every disk and the memory as snapshot "+name, func(ctx context.Context) error { return r.Memory.Freeze(ctx, name, startBy) })
	return []engine.Step{
		r.saveMemory(),
		withTask(newStep(stepid.Snapshot, "Take a snapshot of the disks and the memory", report.KindHost, stepid.SaveMemory), freeze),
	}
}

// discardMemory lists the step that deletes the memory of a suspended cluster. It lists none for any other cluster.
func (r Runtime) discardMemory(after engine.ID) []engine.Step {
	if !r.State.Record().Suspended() {
		return nil
	}
	discard := alwaysPending("discard the saved memory, so that the nodes boot from their disks", r.Memory.Discard)
	return []engine.Step{withTask(newStep(stepid.DiscardMemory, "Discard the saved memory", report.KindHost, after), discard)}
}

func (r Runtime) saveMemory() engine.Step {
	return withTask(newStep(stepid.SaveMemory, "Save the nodes' memory", report.KindHost), memorySave{r})
}

// memorySave is the task that pauses the nodes and saves their memory.
type memorySave struct{ Runtime }

func (t memorySave) Check(ctx context.Context) engine.Result {
	if t.State.Record().Suspended() {
		// After an error or with unusable memory, Apply says what is wrong.
		on, powerErr := t.nodesInState(ctx, "running", "paused")
		reason, memoryErr := t.Memory.ColdReason(ctx)
		if len(on) == 0 && reason == "" && powerErr == nil && memoryErr == nil {
			return engine.Done()
		}
	}
	return engine.Pending("pause all nodes and save their memory")
}

func (t memorySave) Apply(ctx context.Context) error {
	// Keep an earlier time if the clocks have not been set since then.
	if record := t.State.Record(); !record.Suspended() && !record.ClocksBehind {
		if err := t.State.Update(func(r *state.Record) { r.Generation.Paused = time.Now().UTC() }); err != nil {
			return err
		}
	}
	return t.Memory.Save(ctx)
}

// withResume adds the steps that deal with saved memory, if there is any, to a list that starts the nodes. They come
// after the services, which a node uses as soon as it wakes up. The usual steps then boot any node that is still off.
func (r Runtime) withResume(list []engine.Step) []engine.Step {
	record := r.State.Record()
	if !record.Suspended() && !record.ClocksBehind {
		return list
	}
	added := r.discardMemory(stepid.Services)
	// Once the memory is used up, there is nothing to discard, and a node that is still paused needs its clock set.
	if !r.cold || !record.Suspended() {
		added = []engine.Step{withTask(newStep(stepid.Resume, "Resume the nodes from their saved memory", report.KindHost, stepid.Services), memoryResume{r})}
	}
	setClocks := newStep(stepid.SetClocks, "Set the nodes' clocks", report.KindHost, stepid.Services, stepid.Resume, stepid.DiscardMemory)
	added = append(added, withTask(setClocks, clockSetting{r}))
	for i, s := range list {
		if s.ID == stepid.ControlPlane || s.ID == stepid.Workers {
			list[i].Needs = append(slices.Clip(s.Needs), stepid.SetClocks)
		}
	}
	return slices.Insert(list, slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == stepid.ControlPlane }), added...)
}

// memoryResume is the task that resumes the nodes, or says why they must boot instead.
type memoryResume struct{ Runtime }

func (t memoryResume) Check(ctx context.Context) engine.Result {
	if t.State.Record().Suspended() {
		// Ignore the error: Apply checks again, and `plan` works without libvirt.
		if reason, _ := t.Memory.ColdReason(ctx); reason != "" {
			return engine.Drifted("discard the saved memory, because %s", reason)
		}
		return engine.Pending("resume the nodes from their saved memory")
	}
	if paused, err := t.nodesInState(ctx, "paused"); err != nil || len(paused) > 0 {
		return engine.Pending("finish resuming the nodes")
	}
	return engine.Done()
}

func (t memoryResume) Apply(ctx context.Context) error {
	if !t.State.Record().Suspended() {
		// An earlier command was killed between loading the memory and unpausing the last node.
		if err := t.Group(report.RoleMaster).Apply(ctx); err != nil {
			return err
		}
		return t.Group(report.RoleWorker).Apply(ctx)
	}
	reason, err := t.Memory.Resume(ctx)
	if reason != "" {
		t.Report.Warn(warning.ColdStart, "booting the nodes from their disks instead of resuming them: "+reason,
			"The nodes start as they would after a power failure. Check any application that had not written its data to disk.")
	}
	return err
}

// clockSetting is the task that sets the clocks of the nodes that were resumed.
type clockSetting struct{ Runtime }

func (t clockSetting) Check(context.Context) engine.Result {
	if record := t.State.Record(); record.ClocksBehind || (record.Suspended() && !t.cold) {
		return engine.Pending("set the nodes' clocks to this host's time")
	}
	return engine.Done()
}

func (t clockSetting) Apply(ctx context.Context) error {
	running, err := t.nodesInState(ctx, "running")
	if err != nil {
		return err
	}
	var nodes []nodeclock.Node
	for _, node := range running {
		nodes = append(nodes, nodeclock.Node{Name: node.Name, Guest: t.guest(t.State, node)})
	}
	if err := nodeclock.CatchUp(ctx, nodes, t.State.Record().Generation.Paused, t.Report); err != nil {
		return err
	}
	return t.State.Update(func(r *state.Record) {
		r.ClocksBehind = false
		// The waits accept only a heartbeat that is newer than this, and so not one from a kubelet that was restarted.
		for _, node := range running {
			boot := r.Generation.Boots[node.Name]
			boot.At = time.Now().UTC()
			r.Generation.Boots[node.Name] = boot
		}
	})
}

// nodesInState lists the nodes whose VM is in one of the states, including those that are being removed.
func (r Runtime) nodesInState(ctx context.Context, states ...string) ([]report.Node, error) {
	domains, err := r.Fleet.Domains(ctx)
	plan := r.State.Record().PlanWithLeaving()
	var nodes []report.Node
	for _, domain := range domains {
		if node, planned := plan.Node(domain.Node); planned && slices.Contains(states, domain.State) {
			nodes = append(nodes, node)
		}
	}
	return nodes, err
}
