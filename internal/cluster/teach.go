package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/report"
)

// Explain gives the lesson of one step of a fresh install, or with no id of all.
func Explain(ctx context.Context, o Options, id string) ([]report.Lesson, error) {
	if err := checkStepID(id); err != nil {
		return nil, err
	}
	course, err := courseWithStep(ctx, o, id)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(lessons(course), func(l report.Lesson) bool { return id != "" && l.Step != id })
	if len(chosen) == 0 {
		return nil, report.Errorf(report.KindUsage, "this cluster has no need of the step %s now", id).
			WithRemedy("`upikit explain` lists the steps that it has.")
	}
	return chosen, nil
}

// courseWithStep is the fresh install's course, except for the one step that only an existing cluster can have.
func courseWithStep(ctx context.Context, o Options, id string) (steps.Course, error) {
	if id == "remove-workers" {
		return currentCourse(ctx, o)
	}
	install, err := describeFreshInstall(ctx, o)
	return install.course, err
}

// currentCourse writes the lessons for the cluster as it is now, and changes nothing.
func currentCourse(ctx context.Context, o Options) (steps.Course, error) {
	record, _, err := o.recorded()
	if err != nil {
		return steps.Course{}, err
	}
	in, err := o.read(record)
	if err != nil {
		return steps.Course{}, err
	}
	built, _, err := o.plan(in, record, nil)
	if err != nil {
		return steps.Course{}, err
	}
	paths, err := o.store().Paths(built.Cluster)
	if err != nil {
		return steps.Course{}, err
	}
	libvirt := connect(ctx, in.lab.Libvirt.URI)
	defer libvirt.close()
	pin(&record, in, built)
	return o.world(state.View(paths, record), in, libvirt).Course(ctx)
}

func lessons(course steps.Course) []report.Lesson {
	var all []report.Lesson
	for _, tutorial := range course.Tutorials {
		all = append(all, tutorial.Lesson)
	}
	return all
}

// freshInstall is the cluster as it would be installed from nothing, by hand, in an exported folder.
type freshInstall struct {
	record state.Record
	course steps.Course
	inputs *export.Inputs
	// localPoolDir is where this host keeps the storage pool, or "" if that is not known. The lessons do not use it.
	localPoolDir string
}

// describeFreshInstall changes nothing. Of a cluster that exists it keeps what `rebuild`
// would keep: the nodes, their addresses and the release.
func describeFreshInstall(ctx context.Context, o Options) (freshInstall, error) {
	actual, exists, err := o.recorded()
	if err != nil {
		return freshInstall{}, err
	}
	in, err := o.read(actual)
	if err != nil {
		return freshInstall{}, err
	}
	record := state.Record{Plan: actual.Plan, Release: actual.Release}
	if in.install != nil {
		record.ID = freshID(in.install.Name)
	}
	if !exists {
		// The exported script may have made the network already, which is then no clash.
		actual = record
	}
	libvirt := connect(ctx, in.lab.Libvirt.URI)
	defer libvirt.close()
	taken, _ := o.claims(ctx, actual, libvirt) // what cannot be seen cannot be avoided
	built, _, err := o.planDespiteClash(in, record, taken)
	if err != nil && exists {
		// The files may now ask for what the existing cluster cannot become, such as another subnet.
		record.Plan = report.Plan{}
		built, _, err = o.planDespiteClash(in, record, taken)
	}
	if err != nil {
		return freshInstall{}, err
	}
	pin(&record, in, built)

	install := freshInstall{record: record, localPoolDir: localPoolDir(ctx, record, libvirt)}
	install.inputs, err = export.CollectInputs(in.lab)
	if err != nil {
		return freshInstall{}, err
	}
	install.course, err = steps.FreshCourse(ctx, record, in.install, install.inputs.Lab, o.cache(in.lab.ReleaseURL))
	return install, err
}

// freshID depends only on the name, so that lessons read on different days fit together. It is not
// the id of a cluster that upikit made, so no lesson can name, and then delete, that cluster's disks.
func freshID(cluster string) string {
	sum := sha256.Sum256([]byte(cluster))
	return hex.EncodeToString(sum[:4])
}

func localPoolDir(ctx context.Context, record state.Record, libvirt *connection) string {
	if !record.Plan.Virtual() || record.Plan.Spread() {
		return ""
	}
	hypervisor, err := libvirt.get()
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
