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
	// maxDomain leaves room in a DNS name for the console's.
	maxDomain = 253 - len("console-openshift-console.apps.")
)

func (r reader) readNames(top yamldoc.Fields) {
	metadata := fieldsOf(top.Get("metadata"), "name", "creationTimestamp", "namespace", "labels", "annotations")
	name, base := metadata.Get("name"), top.Get("baseDomain")
	c := r.config
	c.Name, c.BaseDomain = dnsName(name, "okd"), dnsName(base, "lab.internal")
	repaired := metadata.Data()
	repaired["name"] = c.Name
	checkMetadata(top.Get("metadata"), repaired)
	r.fields["metadata"], r.fields["baseDomain"] = repaired, c.BaseDomain

	if len(c.Name) > maxName {
		name.Errorf("Choose a shorter name.", "the name has %d characters, and the installer allows %d", len(c.Name), maxName)
	}
	const otherDomain = "Use a domain such as lab.internal."
	domain := c.Name + "." + c.BaseDomain
	last := domain[strings.LastIndexByte(domain, '.')+1:]
	switch {
	case len(domain) > maxDomain:
		base.Errorf(otherDomain, "name and domain have %d characters together, and only %d leave room for the console's name", len(domain), maxDomain)
	case strings.HasSuffix("."+domain, ".cluster.local"):
		base.Errorf(otherDomain, "cluster.local is the domain of the services inside the cluster")
	case last == "local":
		base.Warnf(warning.BaseDomain, otherDomain, "names under .local belong to mDNS, so some computers will not resolve the cluster's")
	case strings.ContainsAny(last, "0123456789"):
		base.Warnf(warning.BaseDomain, otherDomain, "the last label has digits, which some of the cluster's operators refuse in a host name")
	}
}

// checkMetadata reads the metadata as the installer does. It uses only the name, but refuses any field of the wrong type.
func checkMetadata(v yamldoc.Value, repaired map[string]any) {
	data, err := yaml.Marshal(repaired)
	if err == nil {
		err = yaml.Unmarshal(data, new(metav1.ObjectMeta))
	}
	if err != nil {
		v.Errorf("Keep only name, and any labels and annotations as `key: value` lines.", "a field other than name has a value of the wrong type")
	}
}

// dnsName gives a name in lower case with no dot at either end, or "" after an error.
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
		v.Errorf("Use - in place of _.", "%s has a _, which a DNS name cannot hold", yamldoc.Quote(written))
	case !regexp.MustCompile(`^` + label + `(\.` + label + `)*$`).MatchString(name):
		v.Errorf("Use a-z, 0-9 and inner hyphens, at most 63 between dots, as in "+example+".", "%s is not a DNS name", yamldoc.Quote(written))
	default:
		v.Repaired(written, name)
		return name
	}
	return ""
}
