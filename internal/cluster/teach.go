package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/teach"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/report"
)

// Explain returns the lesson for one step of a new installation, or all lessons if id is empty. The id may also be a
// topic that the step covers, such as "dns" or "csr".
func Explain(ctx context.Context, o Options, id string) ([]report.Lesson, error) {
	c := newCommand(ctx, o)
	defer c.close()
	id = resolveStepAlias(id)
	if err := checkStepID(id); err != nil {
		return nil, err
	}
	course, err := c.courseWithStep(ctx, id)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(course.Lessons(), func(l report.Lesson) bool { return id != "" && l.Step != id })
	if len(chosen) == 0 {
		return nil, report.Errorf(report.KindUsage, "step %s does not apply to this cluster now", id).
			WithRemedy("Run `upikit explain` to list the steps for this cluster.")
	}
	return chosen, nil
}

// courseWithStep returns the course for a new installation. For remove-workers, which only an existing cluster can
// have, it returns the course for the cluster as it is now.
func (c *command) courseWithStep(ctx context.Context, id string) (teach.Course, error) {
	if engine.ID(id) == stepid.RemoveWorkers {
		return c.currentCourse(ctx)
	}
	install, err := c.describeFreshInstall(ctx)
	return install.course, err
}

// currentCourse generates the lessons for the cluster as it is now. It changes nothing.
func (c *command) currentCourse(ctx context.Context) (teach.Course, error) {
	record, in, err := c.load(ctx)
	if err != nil {
		return teach.Course{}, err
	}
	built, _, err := in.Plan(record, config.Host{})
	if err != nil {
		return teach.Course{}, err
	}
	paths, err := c.store.Paths(built.Cluster)
	if err != nil {
		return teach.Course{}, err
	}
	in.Pin(&record, built)
	return teach.CurrentCourse(ctx, c.install(state.View(paths, record), in))
}

// freshInstall describes a new, manual installation of the cluster from an exported folder.
type freshInstall struct {
	record state.Record
	course teach.Course
	inputs *export.Inputs
	// localPoolDir is where this host keeps the storage pool, or "" if that is not known. The lessons do not use it.
	localPoolDir string
}

// describeFreshInstall plans a new installation and generates its lessons. It changes nothing. If the cluster exists,
// it keeps what `rebuild` would keep: the nodes, their addresses and the release.
func (c *command) describeFreshInstall(ctx context.Context) (freshInstall, error) {
	actual, exists, err := c.loader.Recorded(ctx)
	if err != nil {
		return freshInstall{}, err
	}
	in, err := c.loader.Load(ctx, actual)
	if err != nil {
		return freshInstall{}, err
	}
	record := state.Record{Plan: actual.Plan, Release: actual.Release}
	if in.Install != nil {
		record.ID = freshID(in.Install.Name)
	}
	if !exists {
		// The exported script may already have created the network. That is not a conflict.
		actual = record
	}
	filesPlan, _, _ := in.Plan(actual, config.Host{})          // PlanDespiteClash reports any errors below.
	taken, _ := c.hostFacts(in, actual, filesPlan).claims(ctx) // After an error, avoid the networks that were found.
	built, _, err := in.PlanAllowingOverlap(record, config.Host{Taken: taken})
	if err != nil && exists {
		// The files may now specify something that the existing cluster cannot change to, such as another subnet.
		record.Plan = report.Plan{}
		built, _, err = in.PlanAllowingOverlap(record, config.Host{Taken: taken})
	}
	if err != nil {
		return freshInstall{}, err
	}
	in.Pin(&record, built)

	install := freshInstall{record: record, localPoolDir: c.localPoolDir(ctx, record)}
	install.inputs, err = export.CollectInputs(in.Lab)
	if err != nil {
		return freshInstall{}, err
	}
	in.Lab = install.inputs.Lab
	install.course, err = teach.FreshCourse(ctx, c.env(), record, in, c.cache(in.Lab.ReleaseURL))
	return install, err
}

// freshID returns the cluster ID that the lessons use. It depends only on the name, so lessons that are read on
// different days are consistent. It differs from the ID of a cluster that upikit created, so no lesson can refer to
// that cluster's disks and delete them.
func freshID(cluster string) string {
	sum := sha256.Sum256([]byte(cluster))
	return hex.EncodeToString(sum[:4])
}

func (c *command) localPoolDir(ctx context.Context, record state.Record) string {
	if !record.Plan.Virtual() || record.Plan.Spread() {
		return ""
	}
	hypervisor, err := c.libvirt.Get(record.Libvirt.URI)
	if err != nil {
		return ""
	}
	info, _ := hypervisor.Host(ctx, record.Libvirt.Pool) // Ignore the error: the directory is only used for a warning.
	return info.PoolDir
}

func multiHostError(command string) error {
	return report.Errorf(report.KindConfig, "`upikit %s` supports only VMs on this host, but lab.yaml places VMs on other hosts", command).
		WithRemedy("Use a lab.yaml without `hosts`, or run `upikit explain` to see what to do on each host.")
}
