package installconfig

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

const (
	maxName = 54
	// maxDomain leaves room in a DNS name for the prefix of the console's host name.
	maxDomain = 253 - len("console-openshift-console.apps.")
)

func (r reader) readNames(top yamldoc.Fields) {
	metadata := fieldsOf(top.Get("metadata"), "name", "creationTimestamp", "namespace", "labels", "annotations")
	name := metadata.Get("name")
	base := top.Get("baseDomain")
	c := r.config
	c.Name = dnsName(name, "okd")
	c.BaseDomain = dnsName(base, "lab.internal")
	repaired := metadata.Data()
	repaired["name"] = c.Name
	checkMetadata(top.Get("metadata"), repaired)
	r.fields["metadata"] = repaired
	r.fields["baseDomain"] = c.BaseDomain

	if len(c.Name) > maxName {
		name.Errorf("Choose a shorter name.", "the name has %d characters, but the installer allows at most %d", len(c.Name), maxName)
	}
	const otherDomain = "Use a domain such as lab.internal."
	domain := c.Name + "." + c.BaseDomain
	last := domain[strings.LastIndexByte(domain, '.')+1:]
	switch {
	case len(domain) > maxDomain:
		base.Errorf(otherDomain,
			"the cluster name and base domain have %d characters together; the limit is %d, so that the console's host name fits", len(domain), maxDomain)
	case strings.HasSuffix("."+domain, ".cluster.local"):
		base.Errorf(otherDomain, "cluster.local is reserved for Kubernetes services inside the cluster")
	case last == "local":
		base.Warnf(warning.BaseDomain, otherDomain,
			".local is reserved for mDNS, so some computers will not resolve the cluster's names")
	case strings.ContainsAny(last, "0123456789"):
		base.Warnf(warning.BaseDomain, otherDomain,
			"the last part of the domain contains digits, which some cluster operators reject in a host name")
	}
}

// checkMetadata reads the metadata as the installer does. The installer uses only the name, but rejects any field of the wrong type.
func checkMetadata(v yamldoc.Value, repaired map[string]any) {
	data, err := yaml.Marshal(repaired)
	if err == nil {
		err = yaml.Unmarshal(data, new(metav1.ObjectMeta))
	}
	if err != nil {
		v.Errorf("Keep only name, and any labels and annotations as `key: value` lines.", "a field other than name has a value of the wrong type")
	}
}

// dnsName reads a DNS name and returns it in lower case, without leading or trailing dots. It returns "" after an
// error.
func dnsName(v yamldoc.Value, example string) string {
	if !v.Present() {
		v.Errorf("Set it, for example to "+example+".", "%s is missing", v.Place().Field)
	}
	written, ok := v.Text()
	if !ok {
		return ""
	}
	name := strings.ToLower(strings.Trim(written, "."))
	const label = `[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?`
	switch {
	case strings.Contains(name, "_"):
		v.Errorf("Replace each underscore with a hyphen.", "%s contains an underscore, which is not allowed in a DNS name", yamldoc.Quote(written))
	case !regexp.MustCompile(`^` + label + `(\.` + label + `)*$`).MatchString(name):
		v.Errorf("Use only a-z, 0-9, hyphens and dots, as in "+example+". "+
			"Each part between dots must have at most 63 characters, and must not start or end with a hyphen.",
			"%s is not a valid DNS name", yamldoc.Quote(written))
	default:
		v.Repaired(written, name)
		return name
	}
	return ""
}
