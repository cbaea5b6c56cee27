// Package installconfig reads, repairs and checks install-config.yaml, and
// writes the normalised copy that openshift-install is given.
package installconfig

import (
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

// Config is an install-config.yaml with its defaults filled in. Printing or encoding it shows no secret.
type Config struct {
	Path, Name, BaseDomain string
	// ControlPlaneReplicas is 3 if the file does not set it.
	ControlPlaneReplicas int
	// ComputeReplicas is 0 if the file does not set it.
	ComputeReplicas int
	// SSHKeys contains one authorized_keys line for each key.
	SSHKeys []string
	// MachineNetworks is empty if the file sets none. ClusterNetworks and ServiceNetworks have the installer's defaults if
	// they are not set.
	MachineNetworks, ClusterNetworks, ServiceNetworks []netip.Prefix
	// OVNNetworks are the ranges that OVN-Kubernetes uses internally. It is empty with another network plugin.
	OVNNetworks []netip.Prefix
	// OSImageStream is the nodes' operating system, such as rhel-9, where a release has several. It is empty for the release's default.
	OSImageStream string

	// hidden is a function because fmt never prints what is inside a function, so the secrets cannot be printed.
	hidden func() *contents
}

// contents is the part of a Config that may contain secrets.
type contents struct {
	doc *yamldoc.Doc
	// fields is the repaired document. It is a map so that it can keep keys that only future releases know.
	fields     map[string]any
	pullSecret string
	secrets    []string
}

// Load reads a file. The Config is nil if any finding is an error.
func Load(path string) (*Config, []report.Finding) {
	return nilIfErrors(read(path, yamldoc.Load(path)))
}

// Parse is like Load, for data that was already read. Findings refer to path, and a relative path to a public key
// starts from the directory of path.
func Parse(path string, data []byte) (*Config, []report.Finding) {
	return nilIfErrors(read(path, yamldoc.Parse(path, data)))
}

// Inspect is like Load, but after errors it still returns what could be read, so that later checks can report their
// errors in the same run. ForInstaller rejects such a Config. The Config is nil only if the file is unreadable, empty
// or not YAML.
func Inspect(path string) (*Config, []report.Finding) { return read(path, yamldoc.Load(path)) }

// InspectData is like Inspect, for data that was already read, such as from a pipe. Findings refer to path, and a
// relative path to a public key starts from dir.
func InspectData(dir, path string, data []byte) (*Config, []report.Finding) {
	return read(path, yamldoc.ParseIn(dir, path, data))
}

func nilIfErrors(c *Config, findings []report.Finding) (*Config, []report.Finding) {
	if report.HasErrors(findings) {
		return nil, findings
	}
	return c, findings
}

func (c *Config) contents() *contents {
	if c.hidden == nil {
		return &contents{doc: &yamldoc.Doc{}}
	}
	return c.hidden()
}

// PullSecret returns the pull secret as compact JSON.
func (c *Config) PullSecret() string { return c.contents().pullSecret }

// Secrets lists, longest first, every string that must be kept out of logs and errors.
func (c *Config) Secrets() []string { return slices.Clone(c.contents().secrets) }

// Locate returns the line and column of a field such as "compute[0].replicas", or of its nearest parent if it is
// absent.
func (c *Config) Locate(field string) (line, column int) {
	place := c.contents().doc.Locate(field)
	return place.Line, place.Column
}
