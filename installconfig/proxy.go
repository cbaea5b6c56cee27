package installconfig

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

func (r reader) readProxy(v yamldoc.Value) {
	fields := fieldsOf(v, "httpProxy", "httpsProxy", "noProxy")
	httpProxy := fields.Get("httpProxy")
	httpsProxy := fields.Get("httpsProxy")
	if !httpProxy.Present() && !httpsProxy.Present() {
		delete(r.fields, "proxy")
		if fields.Get("noProxy").Present() {
			v.Warnf(warning.IgnoredInput, "Set httpProxy or httpsProxy, or remove proxy.",
				"proxy is ignored, because neither httpProxy nor httpsProxy is set")
		}
		return
	}
	proxy := fields.Data()
	if text, ok := httpProxy.Verbatim(); ok {
		proxy["httpProxy"] = r.proxyURL(httpProxy, text, "http")
	}
	if text, ok := httpsProxy.Verbatim(); ok {
		proxy["httpsProxy"] = r.proxyURL(httpsProxy, text, "http", "https")
	}
	var direct []string
	for _, item := range fields.Get("noProxy").Items() {
		text, _ := item.Text()
		for _, written := range splitList(text) {
			direct = append(direct, noProxyEntry(item, written))
		}
	}
	proxy["noProxy"] = direct
	r.fields["proxy"] = proxy
}

// proxyURL validates a proxy URL and records its password as a secret. Its findings never quote the URL, because it may
// contain a password.
func (r reader) proxyURL(v yamldoc.Value, text string, schemes ...string) string {
	text = strings.TrimSpace(text)
	parsed, err := url.ParseRequestURI(text)
	if err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) {
		if !v.RefusePlaceholder() {
			v.Errorf("Use the form http://host:port. Percent-encode any special characters in a password.",
				"the value is not an %s URL", strings.Join(schemes, " or "))
		}
		return ""
	}
	if strings.Contains(parsed.Host, "$") && v.RefusePlaceholder() {
		return ""
	}
	r.checkProxyAddress(v, parsed.Hostname())
	if password, _ := parsed.User.Password(); password != "" {
		_, written, _ := strings.Cut(text[len(parsed.Scheme)+len("://"):strings.LastIndexByte(text, '@')], ":")
		_, escaped, _ := strings.Cut(parsed.User.String(), ":")
		r.secrets = append(r.secrets, password, written, escaped)
	}
	return text
}

// checkProxyAddress rejects a proxy address that is in one of the cluster's internal networks. It must be called after
// readNetworking.
func (r reader) checkProxyAddress(v yamldoc.Value, host string) {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return
	}
	for _, network := range slices.Concat(r.config.ClusterNetworks, r.config.ServiceNetworks, r.config.OVNNetworks) {
		if network.Contains(address.Unmap()) {
			v.Errorf("Change that network under `networking`, or use a different address for the proxy.",
				"the proxy's address %s is in %s, which the cluster uses internally", address, network)
		}
	}
}

// noProxyEntry returns an entry in a form that the installer accepts: *, an address, a network or a domain.
func noProxyEntry(v yamldoc.Value, written string) string {
	_, _, notNetwork := net.ParseCIDR(written)
	if written == "*" || notNetwork == nil || net.ParseIP(written) != nil {
		return written
	}
	entry := strings.ToLower(written)
	// A leading dot is how noProxy matches every name in a domain.
	if strings.HasPrefix(entry, "*.") {
		entry = entry[1:]
	}
	if !isDomain(strings.TrimSuffix(strings.TrimPrefix(entry, "."), ".")) {
		v.Errorf("Use entries such as registry.example.com, .example.com, 192.168.1.5 or 10.0.0.0/8, without a port or a wildcard.",
			"%s is not a domain, an address or a network", yamldoc.Quote(written))
		return ""
	}
	v.Repaired(written, entry)
	return entry
}

// noProxy adds the cluster's own names and addresses to those that are reached directly.
func noProxy(direct []string, own ...string) string {
	if slices.Contains(direct, "*") {
		return "*"
	}
	return strings.Join(distinct(direct, own), ",")
}
