package installconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/report"
)

// Mirror is an entry of imageDigestSources.
type Mirror struct {
	Source  string   `json:"source" yaml:"source"`
	Mirrors []string `json:"mirrors,omitempty" yaml:"mirrors,omitempty"`
	// SourcePolicy is NeverContactSource where the source is no fall-back.
	SourcePolicy string `json:"sourcePolicy,omitempty" yaml:"sourcePolicy,omitempty"`
}

// Pulling is how the nodes reach a registry. PullSecret and HTTPSProxy may hold passwords.
type Pulling struct {
	PullSecret  string   `json:"pullSecret"`
	HTTPSProxy  string   `json:"httpsProxy,omitempty"`
	NoProxy     string   `json:"noProxy,omitempty"`
	TrustBundle string   `json:"trustBundle,omitempty"`
	Mirrors     []Mirror `json:"mirrors,omitempty"`
}

// Pulling gathers what the file says about pulling images. Its Mirrors include imageContentSources.
func (c *Config) Pulling() (Pulling, error) {
	fields := c.contents().fields
	p := Pulling{PullSecret: c.PullSecret()}
	p.TrustBundle, _ = fields["additionalTrustBundle"].(string)
	if proxy, ok := fields["proxy"].(map[string]any); ok {
		p.HTTPSProxy, _ = proxy["httpsProxy"].(string)
		p.NoProxy = noProxy(proxy["noProxy"].([]string))
	}
	for _, key := range []string{"imageDigestSources", "imageContentSources"} {
		var entries []Mirror
		if data, err := yaml.Marshal(fields[key]); err != nil || yaml.Unmarshal(data, &entries) != nil {
			return Pulling{}, report.Errorf(report.KindConfig, "%s in %s is not a list of sources and their mirrors", key, c.Path).
				WithRemedy("Write each entry as `- {source: REPOSITORY, mirrors: [REPOSITORY]}`.")
		}
		p.Mirrors = append(p.Mirrors, entries...)
	}
	return p, nil
}

// Places lists the repositories in which a node looks for an image of this one, in order.
func (p Pulling) Places(repository string) []string {
	entry := p.entryFor(repository)
	if entry.SourcePolicy == "NeverContactSource" {
		return entry.Mirrors
	}
	return append(entry.Mirrors, repository)
}

// entryFor spells out for one repository the entries with the most specific source, which alone count.
func (p Pulling) entryFor(repository string) Mirror {
	entry, nearest := Mirror{Source: repository}, ""
	for _, m := range p.Mirrors {
		rest, covered := beneath(m.Source, repository)
		if !covered || len(m.Source) < len(nearest) {
			continue
		}
		if m.Source != nearest {
			entry, nearest = Mirror{Source: repository}, m.Source
		}
		for _, mirror := range m.Mirrors {
			entry.Mirrors = append(entry.Mirrors, mirror+rest)
		}
		if m.SourcePolicy != "" {
			entry.SourcePolicy = m.SourcePolicy
		}
	}
	return entry
}

// beneath gives what a repository adds to a source, which may be a wildcard such as *.example.com.
func beneath(source, repository string) (rest string, covered bool) {
	if domain, wild := strings.CutPrefix(source, "*"); wild {
		host, _, _ := strings.Cut(repository, "/")
		return repository[len(host):], strings.HasSuffix(host, domain)
	}
	rest, covered = strings.CutPrefix(repository, source)
	return rest, covered && (rest == "" || rest[0] == '/')
}

// addMirrors puts the overrides' mirrors ahead of the file's own, and their CA after the file's.
func (c *Config) addMirrors(fields map[string]any, o Overrides) error {
	own, err := c.Pulling()
	if err != nil {
		return err
	}
	var entries []Mirror
	for _, added := range o.Mirrors {
		entry := own.entryFor(added.Source)
		entry.Mirrors = distinct(added.Mirrors, entry.Mirrors)
		entries = append(entries, entry)
	}
	for _, m := range own.Mirrors {
		if !slices.ContainsFunc(o.Mirrors, func(added Mirror) bool { return added.Source == m.Source }) {
			entries = append(entries, m)
		}
	}
	// The installer refuses the old key beside the new.
	delete(fields, "imageContentSources")
	fields["imageDigestSources"] = entries
	if o.MirrorCA != "" {
		fields["additionalTrustBundle"] = strings.TrimSpace(strings.TrimSpace(own.TrustBundle)+"\n"+o.MirrorCA) + "\n"
		// With the default policy and no proxy, only the nodes trust the bundle. Builds use the
		// mirrors too, but get their CAs from the cluster's trusted bundle.
		fields["additionalTrustBundlePolicy"] = "Always"
	}
	return nil
}
