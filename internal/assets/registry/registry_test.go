package registry

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/upikit/upikit/installconfig"
)

func TestLocations(t *testing.T) {
	pulling := installconfig.Pulling{Mirrors: []installconfig.Mirror{
		{Source: "open.test:5000", Mirrors: []string{"m.test/open"}},
		{Source: "closed.test", Mirrors: []string{"m.test/closed"}, SourcePolicy: "NeverContactSource"},
	}}
	for image, want := range map[string]string{
		"open.test:5000/a@sha256:1":    "[m.test/open/a@sha256:1 open.test:5000/a@sha256:1]",
		"open.test:5000/a:v1@sha256:1": "[m.test/open/a@sha256:1 open.test:5000/a@sha256:1]",
		"open.test:5000/a:v1":          "[open.test:5000/a:v1]",
		"open.test:5000/a":             "[open.test:5000/a:latest]",
		"closed.test/a@sha256:1":       "[m.test/closed/a@sha256:1]",
		"closed.test/a:v1":             "[]",
	} {
		if got := fmt.Sprint(ParseImage(image).Locations(pulling)); got != want {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}

func TestLoginFor(t *testing.T) {
	var entries []string
	for key, user := range map[string]string{
		"r.test": "host", "r.test/okd": "namespace", "https://r.test/v1/": "unused", "https://url.test/v1/": "url",
		"https://index.docker.io/v1/": "hub", "only.test/okd": "only",
	} {
		entries = append(entries, fmt.Sprintf(`%q:{"auth":%q}`, key, base64.StdEncoding.EncodeToString([]byte(user+":password"))))
	}
	secret := `{"auths":{` + strings.Join(entries, ",") + `}}`
	for repository, want := range map[string]string{
		"r.test/okd/release": "namespace", "r.test/okd2/release": "host", "url.test/a": "url", "docker.io/library/a": "hub",
		"r.test:5000/okd/release": "", "only.test/other": "",
	} {
		login, err := loginFor(secret, repository).Authorization()
		if err != nil {
			t.Fatal(err)
		}
		if login.Username != want {
			t.Errorf("%s: logs in as %q, want %q", repository, login.Username, want)
		}
	}
}

func TestRequestGoesOnlyToTheSpecifiedHost(t *testing.T) {
	// The proxy forwards nothing.
	requestedHosts := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestedHosts <- r.Host
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	client := New(installconfig.Pulling{HTTPSProxy: proxy.URL})
	defer client.Close()
	for repository, want := range map[string]string{"mirror/okd": "mirror:443", "mirror.test": ""} {
		_, err := client.Do(t.Context(), Request{Method: http.MethodHead, Repository: repository, Kind: Manifests, Reference: "v1"}) //nolint:bodyclose // It fails.
		got := ""
		if len(requestedHosts) > 0 {
			got = <-requestedHosts
		}
		if err == nil || got != want {
			t.Errorf("%s: the proxy got a request for %q, want %q (%v)", repository, got, want, err)
		}
	}
}
