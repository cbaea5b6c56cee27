package installconfig

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/upikit/upikit/internal/yamldoc"
)

func (r reader) readProxy(v yamldoc.Value) {
	fields := fieldsOf(v, "httpProxy", "httpsProxy", "noProxy")
	plain, secure := fields.Get("httpProxy"), fields.Get("httpsProxy")
	if !plain.Present() && !secure.Present() {
		delete(r.fields, "proxy")
		if fields.Get("noProxy").Present() {
			v.Warnf("Set httpProxy or httpsProxy, or remove proxy.", "left out, since it names no proxy")
		}
		return
	}
	proxy := fields.Data()
	if text, ok := plain.Text(); ok {
		proxy["httpProxy"] = r.proxyURL(plain, text, "http")
	}
	if text, ok := secure.Text(); ok {
		proxy["httpsProxy"] = r.proxyURL(secure, text, "http", "https")
	}
	var direct []string
	for _, item := range fields.Get("noProxy").Items() {
		text, _ := item.Text()
		direct = append(direct, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	}
	proxy["noProxy"] = direct
	r.fields["proxy"] = proxy
}

// proxyURL never quotes the URL, which may hold a password.
func (r reader) proxyURL(v yamldoc.Value, text string, schemes ...string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) {
		v.Errorf("Write it as http://host:port, with any special character of a password percent-encoded.",
			"not an %s URL", strings.Join(schemes, " or "))
		return ""
	}
	if password, _ := parsed.User.Password(); password != "" {
		_, written, _ := strings.Cut(text[len(parsed.Scheme)+len("://"):strings.LastIndexByte(text, '@')], ":")
		_, escaped, _ := strings.Cut(parsed.User.String(), ":")
		r.secrets = append(r.secrets, password, written, escaped)
	}
	return text
}

// noProxy adds the cluster's own names and addresses to those that are reached directly.
func noProxy(direct []string, own ...string) string {
	if slices.Contains(direct, "*") {
		return "*"
	}
	return strings.Join(distinct(direct, own), ",")
}
