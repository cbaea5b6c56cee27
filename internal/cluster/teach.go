package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/internal/export"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// Explain gives the lesson of one step, or with no id of all.
func Explain(ctx context.Context, o Options, id string) ([]report.Lesson, error) {
	if err := checkStepID(id); err != nil {
		return nil, err
	}
	_, course, err := o.course(ctx)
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

func lessons(course steps.Course) []report.Lesson {
	var all []report.Lesson
	for _, tutorial := range course.Tutorials {
		all = append(all, tutorial.Lesson)
	}
	return all
}

// course writes the lessons for the cluster as `plan` sees it, and changes nothing.
func (o Options) course(ctx context.Context) (report.Plan, steps.Course, error) {
	record, exists, err := o.recorded()
	if err != nil {
		return report.Plan{}, steps.Course{}, err
	}
	in, err := o.read(record)
	if err != nil {
		return report.Plan{}, steps.Course{}, err
	}
	libvirt := connect(ctx, in.lab.Libvirt.URI)
	defer libvirt.close()
	if !exists && in.install != nil {
		// Each call must give the same names, so that lessons read on different days fit together.
		sum := sha256.Sum256([]byte(in.install.Name))
		record.ID = hex.EncodeToString(sum[:4])
	}
	taken, _ := o.claims(ctx, record, libvirt) // what cannot be seen cannot be avoided
	built, _, err := o.planDespiteClash(in, record, taken)
	if err != nil {
		return report.Plan{}, steps.Course{}, err
	}
	paths, err := o.store().Paths(built.Cluster)
	if err != nil {
		return report.Plan{}, steps.Course{}, err
	}
	pin(&record, in, built)
	course, err := o.world(state.View(paths, record), in, libvirt).Course(ctx)
	return built, course, err
}

// Export writes into out the configs, the XML and the script that do by hand what Up does,
// and returns their paths. Only with replace does it overwrite earlier ones.
func Export(ctx context.Context, o Options, out string, replace bool) ([]string, error) {
	built, course, err := o.course(ctx)
	if err != nil {
		return nil, err
	}
	if built.Spread() {
		return nil, errSpread("export")
	}
	files := maps.Clone(course.Given)
	files[export.ScriptName] = []byte(export.Script(built, lessons(course)))
	for _, lesson := range lessons(course) {
		for _, action := range lesson.Actions {
			for _, file := range action.Files {
				files[file.Name] = []byte(file.Content)
			}
		}
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(out, name)
		if present(path) && !replace {
			return nil, report.Errorf(report.KindUsage, "%s exists", path).WithRemedy("Choose another --out, or add --yes to replace the files.")
		}
		paths = append(paths, path)
	}
	return paths, writeAll(host.Caller(), out, files)
}

func errSpread(command string) error {
	return report.Errorf(report.KindConfig, "`upikit %s` is for machines on this host, and lab.yaml puts some on others", command).
		WithRemedy("Use a lab.yaml without `hosts`. `upikit explain` says what is to be done on each.")
}
