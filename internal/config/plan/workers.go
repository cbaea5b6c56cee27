package plan

import (
	"fmt"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

const (
	sourceDefault = "default"
	sourceFlag    = "--workers"
)

// countWorkers reports false where the nodes cannot be listed.
func (b *builder) countWorkers() (int, bool) {
	count, source, at := b.filesWorkers()
	stated := source != sourceDefault
	override := &report.WorkersOverride{}
	flagSource := sourceFlag
	if stated {
		override.InFiles = new(count)
		flagSource = fmt.Sprintf("%s, over the files' %d", sourceFlag, count)
	}
	earlier := pinnedOverride(b.Pinned)
	switch {
	case b.Workers != nil:
		count = *b.Workers
		source = flagSource
		at = yamldoc.Place{Field: sourceFlag}
		b.plan.WorkersOverride = override
	case earlier != nil && (!stated || earlier.InFiles != nil && *earlier.InFiles == count):
		count = len(b.Pinned.WithRole(report.RoleWorker))
		source = flagSource
		b.plan.WorkersOverride = override
	case b.Pinned != nil && !stated:
		count = len(b.Pinned.WithRole(report.RoleWorker))
		source = b.Pinned.WorkersSource
	}
	b.plan.WorkersSource = source

	switch control := b.controlPlane(); {
	case count < 0:
		b.add(at.Errorf("Ask for 0 or more.", "%d is not a number of workers", count))
	case count > labconfig.MaxNodes-control:
		b.add(at.Errorf("Ask for fewer.", "%d control-plane nodes and %d workers are more than %d nodes", control, count, labconfig.MaxNodes))
	default:
		return count, true
	}
	return 0, false
}

// pinnedOverride also reads the sentence that older records have in place of the field.
func pinnedOverride(pinned *report.Plan) *report.WorkersOverride {
	if pinned == nil {
		return nil
	}
	if pinned.WorkersOverride != nil || !strings.HasPrefix(pinned.WorkersSource, "--workers") {
		return pinned.WorkersOverride
	}
	var inFiles int
	if _, err := fmt.Sscanf(pinned.WorkersSource, "--workers, over the files' %d", &inFiles); err != nil {
		return &report.WorkersOverride{}
	}
	return &report.WorkersOverride{InFiles: &inFiles}
}

// controlPlane assumes three nodes where the file's count is faulty, so that the other checks still run.
func (b *builder) controlPlane() int {
	if b.Install.ControlPlaneReplicas < 1 {
		return 3
	}
	return b.Install.ControlPlaneReplicas
}

func (b *builder) filesWorkers() (count int, source string, at yamldoc.Place) {
	switch {
	case b.Lab.WorkerCount != nil:
		return *b.Lab.WorkerCount, "workers.count in lab.yaml", b.Lab.Locate("workers.count")
	case b.Install.ComputeReplicas > 0:
		return b.Install.ComputeReplicas, "compute.replicas in install-config.yaml", b.inInstall("compute[0].replicas")
	case b.controlPlane() == 1:
		return 0, sourceDefault, b.inInstall("controlPlane.replicas")
	}
	return 2, sourceDefault, b.inInstall("controlPlane.replicas")
}

func (b *builder) decideSchedulable(workers int) {
	b.plan.Schedulable = true
	if b.Lab.Schedulable == nil || *b.Lab.Schedulable {
		return
	}
	switch at := b.Lab.Locate("controlPlane.schedulable"); {
	case b.controlPlane() == 1:
		b.add(at.Errorf("Remove the key, or use three control-plane nodes.", "with one control-plane node the routers run on it, so it must be schedulable"))
	case workers == 0:
		b.add(at.Errorf("Remove the key, or add workers.", "with no worker the routers could run nowhere"))
	default:
		b.plan.Schedulable = false
	}
}
