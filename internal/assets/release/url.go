package release

import (
	"net/url"
	"strings"

	"github.com/upikit/upikit/report"
)

// parseURL never repeats a bad URL, since there is no telling which part is the password.
func parseURL(what, raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || splitsPassword(u) {
		return nil, report.Errorf(report.KindConfig, "%s is not a valid http or https URL", what).
			WithRemedy("Write it as https://host/path, and percent-encode any special character of a password.")
	}
	if u.Path == "" {
		u.Path = "/" // or JoinPath would give a relative one
	}
	return u, nil
}

// splitsPassword spots user:123/abc@host, which parses as a port and a path.
func splitsPassword(u *url.URL) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
	return u.User == nil && strings.Contains(u.Host, ":") &&
		(strings.Contains(first, "@") || (u.Path == "" && strings.Contains(u.RawQuery+u.Fragment, "@")))
}

// shown is a URL without the parts that can hold credentials.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// Public is a path as it is, or a URL without the parts that can hold credentials.
func Public(location string) string {
	if u, err := parseURL("", location); err == nil {
		return shown(u)
	}
	return location
}
