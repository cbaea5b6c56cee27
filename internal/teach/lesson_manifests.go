package teach

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// manifestsTutor writes the lessons on the manifests.
type manifestsTutor struct{ tutor }

const (
	configFile = export.InstallConfig
	// installerState holds the certificates, so its age is theirs.
	installerState = "install/manifests/.openshift_install_state.json"
)

func (t manifestsTutor) teachManifests(ctx context.Context) (Tutorial, error) {
	var keys []string
	if key, err := assets.OwnKey(t.State.Paths); err == nil {
		keys = []string{key}
	}
	config, err := t.Manifests.InstallerCopy(keys...)
	if err != nil {
		return Tutorial{}, err
	}
	t.given[configFile] = config
	lesson := report.Lesson{
		Why: "The installer turns the install-config into Kubernetes objects, which the bootstrap node will load into the new cluster. " +
			"This is the last moment to change or add one. It also makes certificates, some of which last only a day.",
		Actions: []report.Action{act("The install-config here is yours with the real machineNetwork. The installer deletes its input, so give it a copy, "+
			"in a new directory: in a used one it would reuse old certificates.",
			append(t.clearing("install/manifests", "install/configs"), "mkdir -p install", "mkdir install/manifests", "cp "+configFile+" install/manifests",
				"openshift-install create manifests --dir install/manifests")...)},
		Hints: []string{"install/manifests/manifests/cluster-scheduler-02-config.yml says whether the control plane runs workloads too."},
	}
	extra, err := ignition.ReadManifests(ctx, t.lab.Manifests, t.Manifests.MaxSpec())
	// Each is named, because extra/ may still hold manifests that lab.yaml no longer lists.
	var copies []string
	for _, manifest := range extra {
		name := "extra/" + manifest.Name
		t.given[name] = manifest.Data
		copies = append(copies, shell.Sprintf("cp %s install/manifests/openshift", name))
	}
	if len(extra) > 0 {
		lesson.Actions = append(lesson.Actions, act("Add the manifests that lab.yaml lists.", copies...))
	}
	if t.record.Generation.AnyNodeBooted() && t.hasWork("install") {
		lesson.Actions = []report.Action{act("Nodes have booted with these certificates, so this step must not be repeated.")}
	}
	review := func(context.Context) ([]string, error) { return t.reviewManifests(extra), nil }
	return Tutorial{Lesson: lesson, Review: review, Adopt: t.adoptManifests}, err
}

func (t tutor) hasWork(name string) bool { return !t.written(name).IsZero() }

// clearing removes a student's earlier attempt. No lesson does so once a node has booted, nor in a script, which cannot know.
func (t tutor) clearing(dirs ...string) []string {
	if t.record.Generation.AnyNodeBooted() || !t.hasWork(dirs[0]) {
		return nil
	}
	return []string{"rm -rf " + strings.Join(dirs, " ")}
}

// written is zero for a file that is not there.
func (t tutor) written(name string) time.Time {
	info, err := os.Stat(t.path(name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (t manifestsTutor) reviewManifests(extra []ignition.Manifest) []string {
	if missing := t.absent("install/manifests/manifests", "install/manifests/openshift"); len(missing) > 0 {
		return missing
	}
	switch made := t.written(installerState); {
	case made.IsZero():
		return t.absent(installerState)
	case time.Since(made) > assets.FreshFor:
		return []string{"the certificates in install/manifests are over 12 hours old, so the step must be repeated"}
	case made.Before(t.written(configFile)):
		return []string{configFile + " has changed since the manifests were made"}
	}
	var names []string
	for _, manifest := range extra {
		names = append(names, "install/manifests/openshift/"+manifest.Name)
	}
	return t.absent(names...)
}

func (t manifestsTutor) adoptManifests(context.Context) error {
	_, inputs, err := t.Manifests.Inputs()
	if err != nil {
		return err
	}
	// upikit did not see these manifests unedited.
	if err := os.RemoveAll(t.State.Current().Sums()); err != nil {
		return err
	}
	return t.State.Update(func(r *state.Record) {
		r.Generation = state.Generation{Number: r.Generation.Number, Rendered: t.written(installerState).UTC(), Inputs: inputs}
	})
}
