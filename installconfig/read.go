package installconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// reader fills a Config and the repaired document together.
type reader struct {
	config *Config
	*contents
}

func read(path string, doc *yamldoc.Doc) (*Config, []report.Finding) {
	root, ok := doc.Root()
	if !ok {
		return nil, doc.Findings()
	}
	if !root.Present() {
		root.Errorf("Run `upikit init` in an empty directory to create an example file.", "the file is empty")
		return nil, doc.Findings()
	}
	top := fieldsOf(root, "apiVersion", "kind", "metadata", "baseDomain", "controlPlane", "compute", "networking", "platform",
		"pullSecret", "sshKey", "proxy", "fips", "publish", "credentialsMode", "capabilities", "additionalTrustBundle",
		"additionalTrustBundlePolicy", "imageDigestSources", "imageContentSources", "bootstrapInPlace", "featureSet",
		"featureGates", "cpuPartitioningMode", "operatorPublishingStrategy", "arbiter", "osImageStream")
	if !root.IsMap() {
		return nil, doc.Findings()
	}
	r := reader{&Config{Path: path}, &contents{doc: doc, fields: top.Data()}}
	r.config.hidden = func() *contents { return r.contents }
	r.readNames(top)
	r.readControlPlane(top.Get("controlPlane"))
	r.readCompute(top.Get("compute"))
	rejectArbiter(top.Get("arbiter"))
	r.readNetworking(top.Get("networking"))
	r.readPlatform(top.Get("platform"))
	r.readPullSecret(top.Get("pullSecret"))
	r.readSSHKeys(top.Get("sshKey"))
	r.readProxy(top.Get("proxy"))
	r.readOSImageStream(top.Get("osImageStream"))
	r.readTrustBundle(top.Get("additionalTrustBundle"))
	r.readMirrors(top.Get("imageDigestSources"), top.Get("imageContentSources"))
	r.readCapabilities(top.Get("capabilities"))
	r.readFeatures(top.Get("featureSet"), top.Get("featureGates"))
	r.readFIPS(top.Get("fips"), top.Get("sshKey"))
	r.readOptions(top)
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.secrets = slices.Compact(r.secrets)
	return r.config, doc.Findings()
}

// fieldsOf reads a map. An unknown key is only a warning, because a later release may support it.
func fieldsOf(v yamldoc.Value, known ...string) yamldoc.Fields {
	fields := v.Fields(known...)
	for _, entry := range fields.Unknown {
		entry.Value.Warnf(warning.UnknownKey, fields.UnknownKeyRemedy(entry.Key), "unknown key; the installer ignores it unless the release supports it")
	}
	return fields
}

func (r reader) readPlatform(v yamldoc.Value) {
	const remedy = "Set `platform: {none: {}}`."
	const unsupported = "the platform is %s, but upikit only supports platform none, because it creates the machines itself"
	r.fields["platform"] = map[string]any{"none": map[string]any{}}
	if v.Present() && !v.IsMap() {
		if name, ok := v.Text(); ok && !strings.EqualFold(name, "none") {
			v.Errorf(remedy, unsupported, yamldoc.Quote(name))
		}
		return
	}
	entries := v.Entries()
	if len(entries) == 0 {
		v.Warnf(warning.RepairedInput, remedy, "platform is not set; using none")
	}
	for _, entry := range entries {
		if entry.Key != "none" {
			entry.Value.Errorf(remedy, unsupported, yamldoc.Quote(entry.Key))
		} else if entry.Value.IsMap() && len(entry.Value.Entries()) > 0 {
			entry.Value.Warnf(warning.IgnoredInput, remedy+" Check the indentation of the keys under it.",
				"platform none has no settings, so the keys under it are ignored")
		}
	}
}
