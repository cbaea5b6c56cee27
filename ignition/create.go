package ignition

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/report"
)

// CreateManifests runs `create manifests` on a copy of installConfig, and adds the extra
// manifests to the result. It makes dir private. dir must be new or empty: the installer would
// reuse an earlier run's certificates, which last a day. A failure leaves the redacted log there.
func (i Installer) CreateManifests(ctx context.Context, dir string, installConfig []byte, extra []Manifest) error {
	if err := makeAssetDir(dir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "install-config.yaml"), installConfig, 0o600); err != nil {
		return err
	}
	if _, err := i.run(ctx, dir, "create", "manifests"); err != nil {
		return err
	}
	taken, err := generatedManifests(dir)
	if err != nil {
		return err
	}
	for _, manifest := range extra {
		if err := taken.add(manifest, manifest.Name); err != nil {
			return err
		}
	}
	// Only now: the installer may leave out a file that was there before its first step.
	for _, manifest := range extra {
		if err := os.WriteFile(filepath.Join(dir, "openshift", manifest.Name), manifest.Data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// CreateConfigs runs `create ignition-configs` after CreateManifests, and checks what it wrote.
func (i Installer) CreateConfigs(ctx context.Context, dir string) error {
	if err := refuseIgnored(dir); err != nil {
		return err
	}
	if _, err := i.run(ctx, dir, "create", "ignition-configs"); err != nil {
		return err
	}
	for _, name := range []string{"bootstrap.ign", "master.ign", "worker.ign", "metadata.json", "auth/kubeconfig", "auth/kubeadmin-password"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || len(data) == 0 {
			return report.Errorf(report.KindOther, "openshift-install ended well but wrote no %s in %s", name, dir).WithRemedy(installerRemedy)
		}
		if filepath.Ext(name) == ".ign" && !newerThanValidator(data) {
			if err := validate(data); err != nil {
				return report.Errorf(report.KindOther, "the installer's %s is not valid: %w", name, err).WithRemedy(installerRemedy)
			}
		}
	}
	return nil
}

func makeAssetDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the installer's directory: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return report.Errorf(report.KindUsage, "%s is not empty: it holds %q", dir, entries[0].Name()).
			WithRemedy("Use a new directory. In a used one, the installer would reuse old certificates.")
	}
	return os.Chmod(dir, 0o700)
}

// refuseIgnored finds what was added by hand and the installer would skip without a word.
func refuseIgnored(dir string) error {
	for _, sub := range []string{"manifests", "openshift"} {
		entries, _ := os.ReadDir(filepath.Join(dir, sub)) // both are gone after a finished run
		for _, entry := range entries {
			if name := entry.Name(); !incidental(name) && (entry.IsDir() || !installerReads(name)) {
				return report.Errorf(report.KindConfig, "openshift-install would ignore %s", filepath.Join(dir, sub, name)).
					WithRemedy("Keep only .yaml, .yml and .json files there, or list it under `manifests` in lab.yaml instead.")
			}
		}
	}
	return nil
}

func installerReads(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

// incidental reports whether a file is one that nobody means as a manifest: hidden, an editor's backup, or a README.
func incidental(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") ||
		(strings.HasPrefix(strings.ToUpper(name), "README") && !installerReads(strings.ToLower(name)) && !isButane(name))
}
