// Package state stores the persistent state of each cluster: its pinned plan, its release, its milestones, and a ledger
// of everything that was created for it.
package state

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// formatVersion is the version of state.json and of the layout of a cluster's directory.
const formatVersion = 1

// Record is a cluster's state.json. The file is world-readable, so it must not contain secrets.
type Record struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Sources Sources   `json:"sources"`
	// Plan pins the subnet, addresses, MACs and placement.
	Plan       report.Plan `json:"plan"`
	Libvirt    Libvirt     `json:"libvirt"`
	Release    Release     `json:"release,omitzero"`
	Image      Image       `json:"image,omitzero"`
	Live       Live        `json:"live,omitzero"`
	Generation Generation  `json:"generation"`
	Ledger     []Object    `json:"ledger,omitempty"`
	// ObjectDownloads lists the names in the cache of the files that `apply` in lab.yaml downloads.
	ObjectDownloads []string `json:"objectDownloads,omitempty"`
	// Layer is the number of the volumes that the nodes write to. It only increases, so a new volume never has the name
	// of a snapshot's volume.
	Layer     int        `json:"layer,omitempty"`
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Leaving lists the workers that were removed from the plan and have not been drained and deleted yet.
	Leaving []report.Node `json:"leaving,omitempty"`
	// Returning lists the workers that were added back during their removal and have not been uncordoned yet.
	Returning []string `json:"returning,omitempty"`
	// Stopped is the time when the cluster was stopped. It is reset to zero when the cluster is started.
	Stopped time.Time `json:"stopped,omitzero"`
	// Memory is the saved memory that the next start resumes, if the disks still match it.
	Memory SavedMemory `json:"memory,omitempty"`
	// ClocksBehind is true from the time that memory is resumed until the guests' clocks have been set.
	ClocksBehind bool `json:"clocksBehind,omitempty"`
	// Resume is true if the cluster was stopped only to take a snapshot.
	Resume   bool     `json:"resume,omitempty"`
	Settings Settings `json:"settings,omitzero"`
	// StudentServes is true if a student started the services manually in a lesson.
	StudentServes bool `json:"studentServes,omitempty"`
	// Destroying is set before anything is deleted, so that `up` never resumes a partially destroyed cluster.
	Destroying bool `json:"destroying,omitempty"`
}

// Sources are the input files, and the flags that overrode them.
type Sources struct {
	InstallConfig string `json:"installConfig"`
	Lab           string `json:"lab,omitempty"`
	Release       string `json:"release,omitempty"`
	Installer     string `json:"installer,omitempty"`
	Piped         Piped  `json:"piped,omitzero"`
}

// Piped says which input files came through a pipe. The state directory keeps a copy of each.
type Piped struct {
	InstallConfig bool `json:"installConfig,omitempty"`
	Lab           bool `json:"lab,omitempty"`
	// Dir is the base directory for relative paths in those files.
	Dir string `json:"dir,omitempty"`
}

// Dir returns the directory that the cluster was created from.
func (s Sources) Dir() string {
	if s.Piped.InstallConfig {
		return s.Piped.Dir
	}
	return filepath.Dir(s.InstallConfig)
}

// Settings are the lab.yaml values that `start` needs. They are saved so that it works without the file.
type Settings struct {
	Emulate   bool `json:"emulate,omitempty"`
	ManualCSR bool `json:"manualCSR,omitempty"`
	NoDNS     bool `json:"noDNS,omitempty"`
	Autostart bool `json:"autostart,omitempty"`

	AcceptWarnings warning.Accepted `json:"acceptWarnings,omitempty"`
	TLS            TLS              `json:"tls,omitzero"`
}

// Libvirt is where the cluster's objects are.
type Libvirt struct {
	URI  string `json:"uri"`
	Pool string `json:"pool"`
}

// Release is the pinned release. Its installer generates the configs. [Image] and [Live] say which release the nodes
// boot from, and [Record.Running] says which one they run.
type Release struct {
	// Asked is the release as the user specified it, such as "stable".
	Asked string `json:"asked"`
	Name  string `json:"name"`
	// Major and Minor are 0 if the installer's version is not a release version.
	Major     int    `json:"major"`
	Minor     int    `json:"minor"`
	Image     string `json:"image"`
	Installer string `json:"installer"`
	// OwnInstaller marks an installer that the user supplied.
	OwnInstaller bool   `json:"ownInstaller,omitempty"`
	Client       string `json:"client,omitempty"`
}

// Image is the base volume that backs the nodes' disks.
type Image struct {
	// Source is a digest of the inputs that selected the image.
	Source string `json:"source"`
	// Release is the release that the image belongs to. It is empty for the user's own image, and in older records.
	Release string `json:"release,omitempty"`
	Volume  string `json:"volume"`
	SizeGiB int    `json:"sizeGiB"`
}

// Live is the live system that installs nodes, as paths in the cache.
type Live struct {
	// Source is a digest of the release that the live system belongs to.
	Source string `json:"source"`
	// Release is the name of that release. It is empty in older records.
	Release   string `json:"release,omitempty"`
	Kernel    string `json:"kernel"`
	Initramfs string `json:"initramfs"`
	Rootfs    string `json:"rootfs"`
	// ISO is the URL of the same system as an ISO image.
	ISO string `json:"iso,omitempty"`
	// ISOFile is that image in the cache, and ISOLabel is its volume label. Only an install in place needs them.
	ISOFile  string `json:"isoFile,omitempty"`
	ISOLabel string `json:"isoLabel,omitempty"`
}

// New returns the record of a new cluster.
func New() Record {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // never fails
	return Record{Version: formatVersion, ID: hex.EncodeToString(id), Created: time.Now().UTC(), Generation: Generation{Number: 1}}
}

// PlanWithLeaving returns the plan plus the workers that are being removed, which still need their names and addresses.
func (r Record) PlanWithLeaving() report.Plan {
	plan := r.Plan
	plan.Nodes = slices.Concat(plan.Nodes, r.Leaving)
	return plan
}

// RequireNoneLeaving returns an error if a worker is being removed.
func (r Record) RequireNoneLeaving() error {
	if len(r.Leaving) > 0 {
		return report.Errorf(report.KindUsage, "%s is being removed", r.Leaving[0].Name).WithRemedy("Run `upikit up` to finish removing it.")
	}
	return nil
}

// Names returns the names of the cluster's objects in libvirt.
func (r Record) Names() layout.Names { return layout.Names{Cluster: r.Plan.Cluster, ID: r.ID} }

// RunningVersion returns the release that the nodes run or, if they have not booted yet, will run.
func (r Record) RunningVersion() string { return cmp.Or(r.Generation.Version, r.Release.Name) }

// Summary returns the record as `list` and `status` show it.
func (r Record) Summary() report.Cluster {
	return report.Cluster{
		Name: r.Plan.Cluster, ID: r.ID, Domain: r.Plan.Domain, Phase: r.phase(), Release: r.RunningVersion(),
		Subnet: r.Plan.Subnet, Services: r.Plan.Services, Created: r.Created, ConsoleURL: r.Generation.ConsoleURL,
		ControlPlane: len(r.Plan.WithRole(report.RoleMaster)), Workers: len(r.Plan.WithRole(report.RoleWorker)),
		Unfinished: r.Generation.NodesComplete.IsZero(), Suspended: r.Suspended(), UpgradingTo: r.upgradingTo(),
	}
}

func (r Record) phase() report.Phase {
	switch g := r.Generation; {
	case r.Destroying:
		return report.PhaseDestroying
	case !r.Stopped.IsZero() || r.Suspended():
		return report.PhaseStopped
	case !g.NodesComplete.IsZero():
		return report.PhaseInstalled
	case !g.BootstrapComplete.IsZero():
		return report.PhaseInstalling
	case g.AnyNodeBooted():
		return report.PhaseBootstrapping
	default:
		return report.PhasePreparing
	}
}
