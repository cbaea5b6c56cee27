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
	// ControlPlaneReplicas is 3 where the file does not say.
	ControlPlaneReplicas int
	// ComputeReplicas is 0 where the file does not say.
	ComputeReplicas int
	// SSHKeys holds one authorized_keys line each.
	SSHKeys []string
	// MachineNetworks is empty where the file names none. The other two then hold the installer's defaults.
	MachineNetworks, ClusterNetworks, ServiceNetworks []netip.Prefix
	// OVNNetworks are the ranges that OVN-Kubernetes uses internally. It is empty with another network plugin.
	OVNNetworks []netip.Prefix
	// OSImageStream is the nodes' operating system, such as rhel-9, where a release has several. It is empty for the release's default.
	OSImageStream string

	// A function is the one kind of value that no fmt verb looks inside.
	hidden func() *contents
}

// contents is the part of a Config that may hold secrets.
type contents struct {
	doc *yamldoc.Doc
	// fields is the repaired document. It keeps keys of releases to come, so its shape is open.
	fields     map[string]any
	pullSecret string
	secrets    []string
}

// Load reads a file. The Config is nil if any finding is an error.
func Load(path string) (*Config, []report.Finding) { return valid(read(path, yamldoc.Load(path))) }

// Parse is Load for data already read. Findings name path, and the path of a public key starts from its directory.
func Parse(path string, data []byte) (*Config, []report.Finding) {
	return valid(read(path, yamldoc.Parse(path, data)))
}

// Inspect is Load, but despite errors it returns what could be read, so that later checks can report in the same run.
// ForInstaller refuses such a Config. It is nil only if the file is unreadable, empty or not YAML.
func Inspect(path string) (*Config, []report.Finding) { return read(path, yamldoc.Load(path)) }

// InspectData is Inspect for data already read, such as from a pipe. Findings name path, and the path of a public key starts from dir.
func InspectData(dir, path string, data []byte) (*Config, []report.Finding) {
	return read(path, yamldoc.ParseIn(dir, path, data))
}

func valid(c *Config, findings []report.Finding) (*Config, []report.Finding) {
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

// PullSecret is the pull secret as compact JSON.
func (c *Config) PullSecret() string { return c.contents().pullSecret }

// Secrets lists, longest first, every string that must be kept out of logs and errors.
func (c *Config) Secrets() []string { return slices.Clone(c.contents().secrets) }

// Locate gives the line and column of a field such as "compute[0].replicas", or else of the nearest field around it.
func (c *Config) Locate(field string) (line, column int) {
	place := c.contents().doc.Locate(field)
	return place.Line, place.Column
}
