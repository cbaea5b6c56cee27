package steps

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/diagnose/preflight"
	"github.com/upikit/upikit/internal/hooks"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Install extends Runtime with the components that need the input files.
type Install struct {
	Runtime
	Preflight preflight.Checks
	Release   assets.Release
	Images    assets.Images
	Manifests assets.Manifests
	Ignition  assets.Ignition
	Addons    waits.Addons

	hooks       *hooks.Runner
	earlyAddons bool
}

// NewInstall creates the Install for a cluster and its input files.
func NewInstall(env Env, cluster *state.Cluster, in config.Inputs, cache *release.Store) Install {
	runtime := NewRuntime(env, cluster, services.CacheFromFiles{Install: in.Install, Lab: in.Lab})
	sources := assets.Sources{State: cluster, Install: in.Install, InstallDigest: in.Digest, Lab: in.Lab, Cache: cache, Report: env.Report}
	pinned := assets.Release{Sources: sources}
	return Install{
		Runtime:   runtime,
		Preflight: preflight.Checks{Fleet: runtime.Fleet, Release: pinned, Store: env.Store, Skip: env.SkipChecks, Report: env.Report},
		Release:   pinned,
		Images:    assets.Images{Sources: sources, Fleet: runtime.Fleet},
		Manifests: assets.Manifests{Sources: sources, UseImageCache: in.Lab.Cache, RoutesTLS: state.TLS(in.Lab.Addons.TLS)},
		Ignition:  assets.Ignition{Sources: sources, ClusterWorkerConfig: runtime.Waiter.WorkerConfig},
		Addons:    waits.Addons{Waiter: runtime.Waiter, Wanted: in.Lab.Addons, Objects: in.Objects},
		hooks: &hooks.Runner{
			State: cluster, Lab: in.Lab, Connect: runtime.Waiter.Connect, Report: env.Report,
			Redactor: func() *secrets.Redactor { return config.Redactor(cluster, in.Install) },
		},
	}
}

func (i Install) tasks() map[engine.ID]engine.Task {
	tasks := i.Runtime.tasks()
	tasks[stepid.Doctor] = i.Preflight
	tasks[stepid.Release] = funcTask{check: i.Release.Check, apply: func(ctx context.Context) error {
		if err := i.Release.Apply(ctx); err != nil {
			return err
		}
		return i.Preflight.AfterRelease(ctx)
	}}
	tasks[stepid.Image] = i.Images
	tasks[stepid.Manifests] = funcTask{check: i.Manifests.Check, apply: i.readingObjectsFirst(i.Manifests.Apply)}
	tasks[stepid.Ignition] = i.Ignition
	tasks[stepid.WaitInstall] = waits.Operators{Waiter: i.Waiter, Addons: &i.Addons, EarlyAddons: i.earlyAddons}
	tasks[stepid.Addons] = i.Addons
	return tasks
}

// WithEarlyAddons returns an Install that sets up the add-ons while it waits for the operators, if nobody can depend on
// a cluster without them. That requires a run that goes on to the addons step without a pause, and no hook between the
// two steps. until is the id of the run's last step, or "" for all steps.
func (i Install) WithEarlyAddons(until engine.ID) Install {
	reachesAddons := slices.ContainsFunc(Until(UpOutline(i.State.Record()), until), func(s engine.Step) bool { return s.ID == stepid.Addons })
	hookBetween := slices.ContainsFunc(i.hooks.Lab.Hooks, func(hook labconfig.Hook) bool {
		return slices.Contains([]engine.ID{stepid.WaitInstall, stepid.WaitNodes}, engine.ID(hook.After))
	})
	i.earlyAddons = reachesAddons && !hookBetween
	return i
}

// Up lists the steps of an installation, with the user's hooks.
func (i Install) Up() []engine.Step {
	return i.withResume(i.hooks.Wrap(bindTasks(UpOutline(i.State.Record()), i.tasks())))
}

// Prepare lists the steps that can fail because of a download or an invalid input. They do not change any VM.
func (i Install) Prepare() []engine.Step {
	outline := filterSteps(UpOutline(i.State.Record()), stepid.Doctor, stepid.Release, stepid.Image, stepid.Manifests, stepid.Ignition)
	return bindTasks(outline, i.tasks())
}

// Render lists the steps that create the Ignition files for machines on any hypervisor. These steps do not check this
// host or use its image cache, and they work without root and without libvirt.
func (i Install) Render() []engine.Step {
	return bindTasks(filterSteps(UpOutline(i.State.Record()), stepid.Release, stepid.Manifests, stepid.Ignition), map[engine.ID]engine.Task{
		stepid.Release:   i.Release,
		stepid.Manifests: assets.Manifests{Sources: i.Manifests.Sources},
		stepid.Ignition:  i.Ignition,
	})
}

// Fill lists the steps that download a complete release to the cache directory. They work without libvirt.
func (i Install) Fill() []engine.Step {
	const reason = "download what is not cached yet"
	return []engine.Step{
		withTask(filterSteps(UpOutline(i.State.Record()), stepid.Release)[0], alwaysPending(reason, i.Release.Apply)),
		withTask(newStep(stepid.Image, "Download the boot image", report.KindHost, stepid.Release), alwaysPending(reason, i.readingObjectsFirst(i.Images.Download))),
		withTask(newStep(stepid.ContainerImages, "Download the release's container images", report.KindHost, stepid.Release),
			alwaysPending(reason, i.Images.DownloadContainerImages)),
	}
}
