// Package addons makes a cluster ready to use: it sets up a storage class, the image registry, users, and the user's
// own objects. Each part compares the cluster with lab.yaml and returns a list of changes. Checking and applying use
// the same list, so they always agree.
package addons

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/objectsource"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
)

// retryLimit is how long one part may retry without progress, for example while an API server restarts or an
// operator installs its CRDs.
const retryLimit = 5 * time.Minute

// managedLabel marks the objects that upikit created, and may therefore change or delete.
const managedLabel = "app.kubernetes.io/managed-by: upikit"

// Installer makes one cluster match lab.yaml. Pending needs only the first four fields.
type Installer struct {
	Client *kube.Client
	State  *state.Cluster
	Wanted labconfig.Addons
	// Objects reads what Wanted lists under `apply`.
	Objects objectsource.Source
	// OnChange is called with a description of each change after it is made.
	OnChange func(what string)
	Progress kube.Progress
	Warn     func(id warning.ID, message, remedy string)
}

// earlyParts lists the parts that configure the cluster's own operators, in the order in which they are set up.
func (in Installer) earlyParts() []EarlyPart { return in.partsAfter(storagePart{in}) }

// installParts lists the early parts as they are set up during an install.
func (in Installer) installParts() []EarlyPart {
	return in.partsAfter(installStoragePart{storagePart{in}})
}

// partsAfter lists the early parts, beginning with this part for the storage.
func (in Installer) partsAfter(storage EarlyPart) []EarlyPart {
	return []EarlyPart{storage, registryPart{in}, newCertificatePart(in, state.TLS(in.Wanted.TLS)), usersPart{in}}
}

// lateParts lists the parts that need a settled cluster, and that the user's objects depend on.
func (in Installer) lateParts(objects []Object) []Part {
	return []Part{operatorsPart{in, objects}}
}

// Pending lists what Apply would do first, and changes nothing. If a part cannot be checked, it returns that error
// together with the changes of the other parts.
func (in Installer) Pending(ctx context.Context) ([]Change, error) {
	set, readErr := in.Objects.Read(ctx)
	var parts []Part
	for _, part := range in.earlyParts() {
		parts = append(parts, part)
	}
	parts = append(parts, in.lateParts(set.Objects)...)
	found := make([][]Change, len(parts))
	errs := make([]error, len(parts))
	var checks sync.WaitGroup
	for i, part := range parts {
		checks.Go(func() { found[i], errs[i] = part.Changes(ctx) })
	}
	checks.Wait()
	all := listSteps(slices.Concat(found...))
	recorded := in.recorded()
	if len(recorded.Early) > 0 {
		all = append(all, Change{What: "check the add-ons that were set up during the install", Internal: true})
	}
	if len(recorded.Rollouts) > 0 {
		all = append(all, Change{What: "wait for the operators to finish their rollouts", Internal: true})
	}
	if readErr == nil {
		all = append(all, in.objectChanges(set)...)
	}
	return all, cmp.Or(readErr, cmp.Or(errs...))
}

// Apply makes every change, and waits until the operators have rolled the changes out. If a part fails, it goes on
// with the parts that do not depend on it, and then returns all the errors.
func (in Installer) Apply(ctx context.Context) error {
	run := &applyRun{Installer: in}
	objects, readErr := in.Objects.ReadAll(ctx)
	run.fail("", readErr)
	early := in.recorded().Early
	for _, part := range in.earlyParts() {
		if fault := early[part.Name()].Fault; fault != "" {
			run.reportFault(ctx, part, fault)
		}
	}
	// Set up the registry before the user's objects: pods that are created before it runs get no pull secret for it.
	run.configureOperators(ctx)
	if readErr == nil && run.setUpAll(ctx, in.lateParts(objects)) {
		run.applyNewObjects(ctx, objects)
	}
	if ctx.Err() != nil {
		return cmp.Or(run.result(), ctx.Err())
	}
	// This comes last, so that an interrupted run still reports a fault when it is resumed.
	run.fail("", in.record(func(a *state.Addons) { a.Early = nil }))
	if err := run.result(); err != nil {
		return err
	}
	return in.warnIfIncomplete(ctx, objects)
}

func (in Installer) recorded() state.Addons { return in.State.Record().Generation.Addons }

func (in Installer) record(change func(*state.Addons)) error {
	return in.State.Update(func(r *state.Record) { change(&r.Generation.Addons) })
}
