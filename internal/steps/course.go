package steps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Tutorial is a step as a person does it. The lesson comes from the values that the step applies.
type Tutorial struct {
	engine.Step
	Lesson report.Lesson
	// Review says what is missing from work done by hand. It is called only while the step is not done.
	Review func(context.Context) ([]string, error)
	// Adopt records work in which Review finds nothing missing.
	Adopt func(context.Context) error
}

// Course is the steps of an install as tutorials.
type Course struct {
	Tutorials []Tutorial
	// Given holds the files that the lessons expect to find, by name. They may hold secrets.
	Given map[string][]byte
}

// tutor writes the tutorials. Lessons name files relative to the working directory, in which
// install/ is laid out like a generation's directory.
type tutor struct {
	*World
	record  state.Record
	poolDir string
	given   map[string][]byte
}

func newTutor(w *World) tutor {
	record := w.State.Record()
	return tutor{World: w, record: record, poolDir: vm.PoolDir(record.Libvirt.Pool), given: map[string][]byte{}}
}

// FreshCourse writes the lessons of an install that has not begun, to be run in an exported folder on any host.
// The lab must name the files of that folder. Only the lessons can be used, not the steps or their reviews.
func FreshCourse(ctx context.Context, record state.Record, install *installconfig.Config, lab *labconfig.Lab, cache *release.Store) (Course, error) {
	// No file can exist under this directory, so no lesson finds a key, a student's work or running services.
	nowhere := state.Paths(os.DevNull)
	t := newTutor(&World{State: state.View(nowhere, record), Install: install, Lab: lab, Cache: cache})
	course, err := t.writeCourse(ctx)
	for i := range course.Tutorials {
		lesson := &course.Tutorials[i].Lesson
		lesson.Actions = append(lesson.Actions, t.hooksByHand(lesson.Step)...)
	}
	return course, err
}

// Course writes the lessons for the cluster as it is now, on this host. They leave the hooks to upikit.
// It needs neither root nor libvirt, but uses libvirt's answer for the pool's place if there is one.
func (w *World) Course(ctx context.Context) (Course, error) {
	t := newTutor(w)
	if t.record.Plan.Virtual() && !t.record.Plan.Spread() {
		if hypervisor, err := w.home(); err == nil {
			info, _ := hypervisor.Host(ctx, t.record.Libvirt.Pool)
			t.poolDir = cmp.Or(info.PoolDir, t.poolDir)
		}
	}
	return t.writeCourse(ctx)
}

func (t tutor) writeCourse(ctx context.Context) (Course, error) {
	machines := func(role report.Role) func(context.Context) (Tutorial, error) {
		return func(context.Context) (Tutorial, error) { return t.teachMachines(role) }
	}
	teachers := map[string]func(context.Context) (Tutorial, error){
		"doctor": t.teachDoctor, "release": t.teachRelease, "image": t.teachImage, "network": t.teachNetwork,
		"manifests": t.teachManifests, "ignition": t.teachIgnition, "services": t.teachServices, "resolver": t.teachResolver,
		"bootstrap": machines(report.RoleBootstrap), "control-plane": machines(report.RoleMaster), "workers": machines(report.RoleWorker),
		"wait-bootstrap": t.teachWaitBootstrap, "remove-bootstrap": t.teachRemoval, "wait-install": t.teachWaitInstall, "wait-nodes": t.teachWaitNodes,
		"remove-workers": t.teachLeaving, "addons": t.teachAddons, "expose": t.teachExpose,
	}
	course := Course{Given: t.given}
	for _, s := range t.Up() {
		tutorial, err := teachers[s.ID](ctx)
		if err != nil {
			return Course{}, fmt.Errorf("write the lesson for %s: %w", s.ID, err)
		}
		tutorial.Step, tutorial.Lesson.Step, tutorial.Lesson.Title = s, s.ID, s.Title
		// Where the work leaves nothing for upikit to keep, applying the step only records it.
		if tutorial.Adopt == nil {
			tutorial.Adopt = s.Apply
		}
		course.Tutorials = append(course.Tutorials, tutorial)
	}
	return course, nil
}

func (t tutor) inPool(volume string) string { return filepath.Join(t.poolDir, volume) }

// atHand is the real path of a file that a lesson names.
func (t tutor) atHand(name string) string { return filepath.Join(t.State.Hand(), name) }

// absent says which of the lesson's files are not there.
func (t tutor) absent(names ...string) (missing []string) {
	for _, name := range names {
		if _, err := os.Stat(t.atHand(name)); err != nil {
			missing = append(missing, "there is no "+name)
		}
	}
	return missing
}

// reviewing makes a Review of a function that needs libvirt.
func (t tutor) reviewing(review func(context.Context, *fleet.Fleet) ([]string, error)) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (missing []string, err error) {
		err = t.acting(func(ctx context.Context, hypervisor *fleet.Fleet) (err error) {
			missing, err = review(ctx, hypervisor)
			return err
		})(ctx)
		return missing, err
	}
}

func nothingMissing(context.Context) ([]string, error) { return nil, nil }

func act(purpose string, commands ...string) report.Action {
	return report.Action{Purpose: purpose, Commands: commands}
}

func actWith(file report.File, purpose string, commands ...string) report.Action {
	return report.Action{Purpose: purpose, Files: []report.File{file}, Commands: commands}
}
