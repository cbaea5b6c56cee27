package installconfig

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

// readMirrors checks imageDigestSources and its older form, imageContentSources.
func (r reader) readMirrors(current, old yamldoc.Value) {
	entries := mirrorEntries(current, "source", "mirrors", "sourcePolicy")
	oldEntries := mirrorEntries(old, "source", "mirrors")
	if len(entries) > 0 && len(oldEntries) > 0 {
		old.Warnf(warning.RepairedInput, "Move its entries to imageDigestSources.",
			"these entries are added to imageDigestSources, because the installer rejects a file with both keys")
		entries = slices.Concat(entries, oldEntries)
		oldEntries = nil
		delete(r.fields, "imageContentSources")
	}
	if len(entries) > 0 {
		r.fields["imageDigestSources"] = entries
	}
	if len(oldEntries) > 0 {
		r.fields["imageContentSources"] = oldEntries
	}
}

// mirrorEntries reads a list of mirror entries. It returns maps, so that an entry keeps keys that only a later release
// knows.
func mirrorEntries(v yamldoc.Value, keys ...string) []map[string]any {
	var entries []map[string]any
	for _, item := range v.Items() {
		if !item.IsMap() {
			item.Errorf("Write each entry as `- {source: REPOSITORY, mirrors: [REPOSITORY]}`.", "expected a source with its mirrors")
			continue
		}
		fields := fieldsOf(item, keys...)
		entry := fields.Data()
		entry["source"] = readSource(fields.Get("source"))

		var mirrors []string
		for _, mirror := range fields.Get("mirrors").Items() {
			mirrors = append(mirrors, readRepository(mirror))
		}
		if len(mirrors) > 0 {
			entry["mirrors"] = mirrors
		}

		if policy, ok := fields.Get("sourcePolicy").OneOf("NeverContactSource", "AllowContactingSource"); ok {
			entry["sourcePolicy"] = policy
			if len(mirrors) == 0 {
				fields.Get("sourcePolicy").Errorf("Add mirrors, or remove sourcePolicy.", "sourcePolicy needs at least one mirror")
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

func readSource(v yamldoc.Value) string {
	if !v.Present() {
		v.Errorf("Add source to the same list item as the entry's mirrors.", "the entry has no source")
		return ""
	}
	written, _ := v.Data().(string)
	domain, wildcard := strings.CutPrefix(written, "*.")
	if wildcard && isDomain(domain) {
		v.Warnf(warning.WildcardMirror,
			"If the installer rejects it, list each registry separately, or move the entry to an ImageDigestMirrorSet under `manifests` in lab.yaml.",
			"the installer of release 4.19 rejects a wildcard source, and the installer of your release may reject it too")
		return written
	}
	return readRepository(v)
}

// readRepository accepts the same values as the installer: a registry, or a repository with its registry and without a
// tag.
func readRepository(v yamldoc.Value) string {
	const remedy = "Use a registry or a repository, such as mirror.example.com:5000/okd/release."
	written, ok := v.Text()
	if !ok {
		return ""
	}
	repository := strings.TrimRight(written, "/")
	for _, scheme := range []string{"https://", "http://", "docker://"} {
		repository = strings.TrimPrefix(repository, scheme)
	}
	named, err := reference.ParseNamed(repository)
	switch {
	case errors.Is(err, reference.ErrNameNotCanonical) && isRegistry(repository):
	case errors.Is(err, reference.ErrNameNotCanonical):
		v.Errorf(remedy+" Official Docker Hub images are under docker.io/library.", "%s is not a full repository name", yamldoc.Quote(written))
		return ""
	case err != nil || strings.HasPrefix(repository, "["):
		v.Errorf(remedy, "%s is not a valid repository name", yamldoc.Quote(written))
		return ""
	case !reference.IsNameOnly(named):
		v.Errorf("Remove the tag or digest.", "%s refers to a single image, not a repository", yamldoc.Quote(written))
		return ""
	}
	v.Repaired(written, repository)
	return repository
}

// isRegistry reports whether text is a host, with or without a port.
func isRegistry(text string) bool {
	host, _, err := net.SplitHostPort(text)
	if err != nil {
		host = text
	}
	_, err = netip.ParseAddr(host)
	return err == nil || isDomain(host)
}

func isDomain(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }
