package release

import (
	"net/url"
	"strings"

	"github.com/upikit/upikit/report"
)

// parseURL parses an http or https URL. Its error never includes the URL, because any part of an invalid URL could be a
// password.
func parseURL(what, raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || hasUnescapedPassword(u) {
		return nil, report.Errorf(report.KindConfig, "%s is not a valid http or https URL", what).
			WithRemedy("Use the form https://host/path, and percent-encode any special characters in a password.")
	}
	if u.Path == "" {
		u.Path = "/" // Otherwise JoinPath would return a relative path.
	}
	return u, nil
}

// hasUnescapedPassword detects a URL such as user:123/abc@host, in which the password is parsed as a port and a path.
func hasUnescapedPassword(u *url.URL) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
	return u.User == nil && strings.Contains(u.Host, ":") &&
		(strings.Contains(first, "@") || (u.Path == "" && strings.Contains(u.RawQuery+u.Fragment, "@")))
}

// displayURL returns a URL without the parts that can contain credentials.
func displayURL(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// WithoutCredentials returns a URL without the parts that can contain credentials. It returns a path unchanged.
func WithoutCredentials(location string) string {
	if u, err := parseURL("", location); err == nil {
		return displayURL(u)
	}
	return location
}
