package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/host/program"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

const bootstrapFile = "bootstrap.ign"

func (w *World) services() engine.Step {
	needs := []string{"network", "ignition"}
	if w.State.Record().Plan.NeedsLive() {
		needs = append(needs, "image")
	}
	return engine.Step{
		ID: "services", Title: "Start DNS, the balancer and the Ignition server", Needs: needs, Kind: report.KindHost,
		Check: w.checkServices, Apply: w.applyServices, Undo: w.undoServices,
	}
}

func (w *World) servicesConfig() control.Config {
	record := w.State.Record()
	bridge := record.Names().Bridge()
	if !record.Plan.NAT() {
		// With none, the services bind the host's own address, or say why they cannot.
		bridge, _ = host.BridgeTo(record.Plan.Services)
	}
	return control.Config{Plan: record.Present(), Bridge: bridge, BootstrapDone: !record.Generation.BootstrapComplete.IsZero(), Cache: w.cacheConfig()}
}

// servedFiles maps each name on port 81 to the file behind it.
func (w *World) servedFiles(config control.Config) map[string]string {
	paths := w.State.Current()
	files := map[string]string{"master.ign": paths.RoleConfig("master"), "worker.ign": paths.RoleConfig("worker")}
	if !config.BootstrapDone {
		files[bootstrapFile] = paths.RoleConfig("bootstrap")
	}
	for _, node := range config.Plan.Nodes {
		for _, name := range control.NodeFiles(node) {
			files[name] = filepath.Join(paths.Configs(), name)
		}
	}
	if live := w.State.Record().Live; config.Plan.NeedsLive() {
		files[control.KernelFile], files[control.InitramfsFile], files[control.RootfsFile] = live.Kernel, live.Initramfs, live.Rootfs
	}
	return files
}

func (w *World) checkServices(ctx context.Context) engine.Result {
	if w.othersServe() {
		return engine.Merge(w.checkOthersServices(ctx), w.checkPowerUnit(ctx))
	}
	if systemd.Booted() {
		return engine.Merge(w.checkProcess(ctx), w.checkUnit(ctx, w.unit()), w.checkPowerUnit(ctx))
	}
	return w.checkProcess(ctx)
}

func (w *World) checkProcess(ctx context.Context) engine.Result {
	want := w.servicesConfig()
	_, err := w.serve().Config()
	if errors.Is(err, fs.ErrNotExist) {
		return engine.Pending("run `upikit serve` on %s", want.Plan.Services)
	}
	if errors.Is(err, fs.ErrPermission) {
		return engine.Unknown(err)
	}
	seen, err := w.serve().Observe(ctx)
	if err != nil {
		return engine.Drifted("%v", err)
	}
	if !want.Attached() {
		return engine.Drifted("the services are cut off from the bridge %s", want.Bridge)
	}
	if canExposeMore(seen.Config) {
		return engine.Drifted("a port to expose has come free")
	}
	seen.Config.Unexposed = nil
	if !sameJSON(seen.Config, want) {
		return engine.Drifted("the services run with another plan")
	}
	if !w.cacheIsPublished(want) {
		return engine.Drifted("the image cache has another pull secret, proxy, mirrors or certificate")
	}
	for name, path := range w.servedFiles(want) {
		if slices.Contains(control.BootFiles(), name) {
			if !w.serve().Holds(name, path) {
				return engine.Drifted("the services do not hand out the current live system")
			}
			continue
		}
		rendered, _ := os.ReadFile(path)
		if published, err := w.serve().Published(name); err != nil || !bytes.Equal(published, rendered) {
			return engine.Drifted("the services do not hand out the current Ignition files")
		}
	}
	if _, err := w.serve().Published(bootstrapFile); want.BootstrapDone && err == nil {
		return engine.Drifted("the services still hold %s", bootstrapFile)
	}
	return engine.Done()
}

func sameJSON(a, b control.Config) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

func (w *World) applyServices(ctx context.Context) error {
	if w.State.Record().Plan.ExternalServices {
		if err := w.applyPowerUnit(ctx); err != nil {
			return err
		}
		return w.requireOthersServices(ctx)
	}
	if err := w.dismissStudentsServices(ctx); err != nil {
		return err
	}
	want, dir := w.servicesConfig(), w.serve()
	if err := w.publishCache(want); err != nil {
		return err
	}
	if err := dir.WriteConfig(want); err != nil {
		return err
	}
	if err := w.publish(want); err != nil {
		return err
	}
	if !dir.Running() {
		w.note("services", "the status page is at http://%s:%d", want.Plan.Services, layout.PortStatusPage)
	}
	if systemd.Booted() {
		// The services go first: they must see that the shared copy of upikit is old, to restart on the new one.
		if err := w.runAsUnit(ctx, want); err != nil {
			return err
		}
		return w.applyPowerUnit(ctx)
	}
	if w.reloadable(ctx, want) {
		return dir.Reload(ctx)
	}
	if err := dir.Stop(ctx); err != nil {
		return err
	}
	self, err := program.ToRun(ctx)
	if err != nil {
		return err
	}
	return dir.Start(ctx, []string{self, "serve", "--run-dir", string(dir)})
}

// reloadable says whether the running process will do. A reload cuts no connection, so one is replaced only if it must be.
func (w *World) reloadable(ctx context.Context, want control.Config) bool {
	seen, err := w.serve().Observe(ctx)
	return err == nil && !seen.Config.NeedsRestart(want) && want.Attached() && !canExposeMore(seen.Config)
}

func (w *World) undoServices(ctx context.Context) error {
	if err := errors.Join(w.closeFirewall(ctx), w.powerUnit().Remove(ctx), w.stopOwnServices(ctx), w.stopStudentsServices(ctx)); err != nil {
		return err
	}
	return w.unit().RemoveProgram()
}

// stopOwnServices takes the unit first, which would start the process again.
func (w *World) stopOwnServices(ctx context.Context) error {
	return errors.Join(w.unit().Remove(ctx), w.serve().Stop(ctx))
}

func (w *World) publish(config control.Config) error {
	for name, path := range w.servedFiles(config) {
		if slices.Contains(control.BootFiles(), name) {
			if err := w.serve().PublishLarge(name, path); err != nil {
				return err
			}
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := w.serve().Publish(name, data); err != nil {
			return err
		}
	}
	if config.BootstrapDone {
		return w.serve().Unpublish(bootstrapFile)
	}
	return nil
}
