package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/assets/release"
)

func TestUpgradePathOfOCP(t *testing.T) {
	channels := map[string]string{"stable": "4.20.5", "stable-4.18": "4.18.30", "stable-4.19": "4.19.12", "stable-4.20": "4.20.5"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(path.Dir(r.URL.Path))
		if strings.HasPrefix(name, "stable") {
			name = channels[name]
		}
		if name == "" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "Name: %s\nPull From: %s\n", name, imageOf(name))
	}))
	defer server.Close()
	site := releaseSite{store: &release.Store{Dir: t.TempDir(), BaseURL: server.URL}}
	for _, c := range []struct{ version, to, want string }{
		{"4.18.1", "", "4.19.12"},
		{"4.18.1", "4.18", "4.18.30"},
		{"4.18.1", "stable", "4.19.12 4.20.5"},
		{"4.18.1", "4.20.2", "4.19.12 4.20.2"},
		{"4.20.1", "", "4.20.5"},
		{"4.20.5", "", ""},
		{"4.20.9", "stable", ""},
	} {
		from := releaseOf(c.version)
		goal, err := site.goal(t.Context(), from, c.to)
		must(t, err)
		hops, err := site.path(t.Context(), from, goal)
		must(t, err)
		var versions []string
		for _, hop := range hops {
			versions = append(versions, hop.target().Version)
		}
		if got := strings.Join(versions, " "); got != c.want {
			t.Errorf("from %s with --to %q: got %q, want %q", c.version, c.to, got, c.want)
		}
	}
}
