package steps

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func (w *World) ignition() engine.Step {
	return engine.Step{
		ID: "ignition", Title: "Render the Ignition files", Needs: []string{"manifests"}, Kind: report.KindOther,
		Check: w.checkIgnition, Apply: w.applyIgnition,
	}
}

func (w *World) checkIgnition(ctx context.Context) engine.Result {
	paths := w.State.Current()
	present, err := exists(paths.Configs())
	switch {
	case err != nil:
		return engine.Unknown(err)
	case !present && w.State.Record().Generation.Frozen():
		return engine.Conflict(report.Errorf(report.KindHost, "%s is gone, and the cluster's credentials with it", paths.Configs()).
			WithRemedy("Restore it from a backup, or %s.", newInstall))
	case !present:
		return engine.Pending("run `openshift-install create ignition-configs`, and render a config for each node")
	case w.editedSinceConfigs():
		return engine.Drifted("the manifests were edited, and no node has booted yet")
	}
	w.warnOfLateButane()
	files, err := w.nodeFiles(ctx)
	if err != nil {
		return engine.Unknown(err)
	}
	for name, config := range files {
		if stored, _ := os.ReadFile(filepath.Join(paths.Configs(), name)); !bytes.Equal(stored, config) {
			return engine.Pending("render the configs of the nodes that have not booted")
		}
	}
	return engine.Done()
}

// warnOfLateButane only warns, since the same files still shape the nodes that are added later.
func (w *World) warnOfLateButane() {
	record := w.State.Record()
	var late []string
	for _, node := range record.Plan.Members() {
		then := record.Generation.Boots[node.Name].Butane
		if now, err := digestFiles(node.Butane...); err == nil && then != "" && now != then {
			late = append(late, node.Name)
		}
	}
	if len(late) > 0 {
		w.warn("the Butane files of "+strings.Join(late, ", ")+" have changed, but Ignition runs only at a node's first boot",
			"Make the change with a MachineConfig, or "+newInstall+".")
	}
}

func (w *World) applyIgnition(ctx context.Context) error {
	paths := w.State.Current()
	if present, _ := exists(paths.Configs()); !present || w.editedSinceConfigs() {
		from := w.manifestsDigest()
		if err := os.RemoveAll(paths.Configs()); err != nil {
			return err
		}
		// The installer deletes its inputs, so it works on a copy and a failure loses no edit.
		err := state.BuildDir(paths.Configs(), func(dir string) error {
			if err := os.Mkdir(dir, 0o700); err != nil {
				return err
			}
			if err := os.CopyFS(dir, os.DirFS(paths.Manifests())); err != nil {
				return err
			}
			return w.installer("ignition").CreateConfigs(ctx, dir)
		})
		if err == nil {
			err = w.State.Update(func(r *state.Record) { r.Generation.ConfigsFrom = from })
		}
		if err != nil {
			return err
		}
	}
	if err := w.refreshWorkerConfig(ctx); err != nil {
		return err
	}
	files, err := w.nodeFiles(ctx)
	if err != nil {
		return err
	}
	for name, config := range files {
		path := filepath.Join(paths.Configs(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := state.WriteFile(path, config, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// nodeFiles adds to nodeConfigs what leads a live system to them, and gives each its name on port 81.
func (w *World) nodeFiles(ctx context.Context) (map[string][]byte, error) {
	configs, err := w.nodeConfigs(ctx)
	if err != nil {
		return nil, err
	}
	record, files := w.State.Record(), map[string][]byte{}
	for _, node := range record.Plan.Nodes {
		m := machine{Node: node, record: record}
		config, rendered := configs[node.Name]
		if rendered {
			files[control.NodeFile(node.Name)] = config
		}
		if !node.Installs() {
			continue
		}
		hash := configHash(config)
		if !rendered {
			if hash, err = w.storedHash(m); err != nil {
				return nil, err
			}
		}
		if files[control.LiveFile(node.Name)], err = m.liveConfig(hash); err != nil {
			return nil, err
		}
		if node.External {
			files[control.IPXEFile(node.Name)] = []byte(m.ipxeScript())
		}
	}
	return files, nil
}

// storedHash is the configHash of a node's config as it was rendered.
func (w *World) storedHash(m machine) (string, error) {
	config, err := os.ReadFile(w.State.Current().NodeConfig(m.Name))
	return configHash(config), err
}

// nodeConfigs renders the config of each node that has yet to boot. Ignition runs only once, so the others' stay.
func (w *World) nodeConfigs(ctx context.Context) (map[string][]byte, error) {
	record := w.State.Record()
	configs, snippets := map[string][]byte{}, map[string][]byte{}
	for _, node := range record.Plan.Nodes {
		if _, booted := record.Generation.Boots[node.Name]; booted {
			continue
		}
		role, err := os.ReadFile(w.State.Current().RoleConfig(string(node.Role)))
		if err != nil {
			return nil, err
		}
		if configs[node.Name], err = w.nodeConfig(ctx, node, role, snippets); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// nodeConfig wraps a role's config. snippets keeps translated Butane files for the next node.
func (w *World) nodeConfig(ctx context.Context, node report.Node, role []byte, snippets map[string][]byte) (_ []byte, err error) {
	config := ignition.Node{
		Hostname: node.Hostname, RoleConfig: role,
		RoleURL: machine{Node: node, record: w.State.Record()}.url(string(node.Role) + ".ign"),
		// Even with `storage: false`, since Ignition will not run again when that changes.
		Snippets: [][]byte{addons.Directories()},
	}
	for _, file := range node.Butane {
		if snippets[file] == nil {
			if snippets[file], err = ignition.Snippet(ctx, file, w.maxSpec()); err != nil {
				return nil, err
			}
		}
		config.Snippets = append(config.Snippets, snippets[file])
	}
	return config.Render()
}
