package installconfig

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/report"
)

// Overrides is what the plan decides in the installer's copy.
type Overrides struct {
	// MachineNetwork takes the place of the file's first. The zero value keeps the file's.
	MachineNetwork  netip.Prefix
	ComputeReplicas int
	// SSHKeys are added to the file's.
	SSHKeys []string
	// Mirrors are tried ahead of the file's own, and MirrorCA, in PEM, is trusted beside its CAs.
	Mirrors  []Mirror
	MirrorCA string
}

// ForInstaller gives the repaired copy for openshift-install. It holds the pull secret.
// Its bytes depend on what the file means, not on its comments, key order or layout.
func (c *Config) ForInstaller(o Overrides) ([]byte, error) {
	source := c.contents()
	if findings := source.doc.Findings(); source.fields == nil || report.HasErrors(findings) {
		return nil, report.Errorf(report.KindConfig, "%s was not loaded without errors", c.Path).
			WithRemedy("Run `upikit validate`.").WithFindings(findings...)
	}
	fields := maps.Clone(source.fields)

	pool := maps.Clone(fields["compute"].([]map[string]any)[0])
	pool["replicas"] = o.ComputeReplicas
	fields["compute"] = []map[string]any{pool}

	machines := c.machineNetworks(o.MachineNetwork)
	networking := maps.Clone(fields["networking"].(map[string]any))
	delete(networking, "machineNetwork")
	if len(machines) > 0 {
		networking["machineNetwork"] = machines
	}
	fields["networking"] = networking

	delete(fields, "sshKey")
	if keys := distinct(c.SSHKeys, o.SSHKeys); len(keys) > 0 {
		fields["sshKey"] = strings.Join(keys, "\n")
	}

	if proxy, ok := fields["proxy"].(map[string]any); ok {
		own := []string{"." + c.Name + "." + c.BaseDomain}
		if len(machines) > 0 {
			own = append(own, machines[0].CIDR.String())
		}
		proxy = maps.Clone(proxy)
		proxy["noProxy"] = noProxy(proxy["noProxy"].([]string), own...)
		fields["proxy"] = proxy
	}

	if len(o.Mirrors) > 0 {
		if err := c.addMirrors(fields, o); err != nil {
			return nil, err
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(fields); err != nil {
		return nil, fmt.Errorf("write the installer's copy of %s: %w", c.Path, err)
	}
	return out.Bytes(), nil
}

func (c *Config) machineNetworks(subnet netip.Prefix) []networkEntry {
	var entries []networkEntry
	if subnet.IsValid() {
		entries = append(entries, networkEntry{CIDR: subnet})
	}
	for i, network := range c.MachineNetworks {
		if !subnet.IsValid() || i > 0 && !network.Overlaps(subnet) {
			entries = append(entries, networkEntry{CIDR: network})
		}
	}
	return entries
}
