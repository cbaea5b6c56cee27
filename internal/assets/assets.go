// Package assets prepares what the nodes boot from: the release's programs, the boot images, the manifests and the
// Ignition configs.
package assets

import (
	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
)

// Sources are the inputs from which a cluster's assets are created. Every task in this package embeds them.
type Sources struct {
	State   *state.Cluster
	Install *installconfig.Config
	// InstallDigest is the SHA-256 of the install-config as the user saved it.
	InstallDigest string
	Lab           *labconfig.Lab
	Cache         *release.Store
	Report        engine.Reporter
}

// installer returns the pinned installer. Its warnings are reported as notes of the given step.
func (s Sources) installer(stepID engine.ID) ignition.Installer {
	return ignition.Installer{
		Path: s.State.Record().Release.Installer, Secrets: s.Install.Secrets(),
		Warn: func(message string) { s.Report.Note(stepID, "openshift-install: %s", message) },
	}
}

// MaxSpec returns the newest Ignition spec version that the pinned release supports.
func (s Sources) MaxSpec() string {
	pinned := s.State.Record().Release
	return ignition.MaxSpec(pinned.Major, pinned.Minor)
}

const rebuildAdvice = "run `upikit rebuild` to delete the cluster and install it again"
