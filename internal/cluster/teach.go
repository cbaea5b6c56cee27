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
	c := begin(ctx, o)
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
		return nil, report.Errorf(report.KindUsage, "this cluster has no need of the step %s now", id).
			WithRemedy("`upikit explain` lists the steps that it has.")
	}
	return chosen, nil
}

// courseWithStep is the fresh install's course, except for the one step that only an existing cluster can have.
func (c *command) courseWithStep(ctx context.Context, id string) (teach.Course, error) {
	if engine.ID(id) == stepid.RemoveWorkers {
		return c.currentCourse(ctx)
	}
	install, err := c.describeFreshInstall(ctx)
	return install.course, err
}

// currentCourse writes the lessons for the cluster as it is now, and changes nothing.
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

// freshInstall is the cluster as it would be installed from nothing, by hand, in an exported folder.
type freshInstall struct {
	record state.Record
	course teach.Course
	inputs *export.Inputs
	// localPoolDir is where this host keeps the storage pool, or "" if that is not known. The lessons do not use it.
	localPoolDir string
}

// describeFreshInstall changes nothing. Of a cluster that exists it keeps what `rebuild`
// would keep: the nodes, their addresses and the release.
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
		// The exported script may have made the network already, which is then no clash.
		actual = record
	}
	alone, _, _ := in.Plan(actual, config.Host{})          // The plan below reports the faults.
	taken, _ := c.hostFacts(in, actual, alone).claims(ctx) // what cannot be seen cannot be avoided
	built, _, err := in.PlanDespiteClash(record, config.Host{Taken: taken})
	if err != nil && exists {
		// The files may now ask for what the existing cluster cannot become, such as another subnet.
		record.Plan = report.Plan{}
		built, _, err = in.PlanDespiteClash(record, config.Host{Taken: taken})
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

// freshID depends only on the name, so that lessons read on different days fit together. It is not
// the id of a cluster that upikit made, so no lesson can name, and then delete, that cluster's disks.
func freshID(cluster string) string {
	sum := sha256.Sum256([]byte(cluster))
	return hex.EncodeToString(sum[:4])
}

func (c *command) localPoolDir(ctx context.Context, record state.Record) string {
	if !record.Plan.Virtual() || record.Plan.Spread() {
		return ""
	}
	hypervisor, err := c.libvirt.At(record.Libvirt.URI)
	if err != nil {
		return ""
	}
	info, _ := hypervisor.Host(ctx, record.Libvirt.Pool) // Without an answer there is only no warning.
	return info.PoolDir
}

func errSpread(command string) error {
	return report.Errorf(report.KindConfig, "`upikit %s` is for machines on this host, and lab.yaml puts some on others", command).
		WithRemedy("Use a lab.yaml without `hosts`. `upikit explain` says what is to be done on each.")
}
