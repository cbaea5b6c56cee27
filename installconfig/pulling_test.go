package installconfig_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/installconfig"
)

func parseWith(t *testing.T, more string) *installconfig.Config {
	t.Helper()
	config, findings := installconfig.Parse("install-config.yaml", []byte("apiVersion: v1\nbaseDomain: lab.test\nmetadata: {name: a}\nplatform: {none: {}}\n"+more))
	if config == nil {
		t.Fatal(findings)
	}
	return config
}

func TestAddedMirrorsComeBeforeTheMirrorsInTheFile(t *testing.T) {
	own, err := os.ReadFile("../testdata/ca.pem")
	if err != nil {
		t.Fatal(err)
	}
	config := parseWith(t, `additionalTrustBundle: `+strconv.Quote(string(own))+`
imageContentSources:
- {source: r.test/okd, mirrors: [wide.test/all]}
- {source: r.test/okd/release, mirrors: [near.test/release]}
- {source: r.test/okd/con, mirrors: [no.test/prefix]}
`)
	data, err := config.ForInstaller(installconfig.Overrides{MirrorCA: "ADDED\n", Mirrors: []installconfig.Mirror{
		{Source: "r.test/okd/release", Mirrors: []string{"cache.test/release"}}, {Source: "r.test/okd/content", Mirrors: []string{"cache.test/content"}},
	}})
	var got struct {
		Trust   string                 `yaml:"additionalTrustBundle"`
		Sources []installconfig.Mirror `yaml:"imageDigestSources"`
	}
	if err != nil || yaml.Unmarshal(data, &got) != nil || got.Trust != string(own)+"ADDED\n" || strings.Contains(string(data), "imageContentSources") {
		t.Fatalf("%v:\n%s", err, data)
	}
	want := []installconfig.Mirror{
		{Source: "r.test/okd/release", Mirrors: []string{"cache.test/release", "near.test/release"}},
		{Source: "r.test/okd/content", Mirrors: []string{"cache.test/content", "wide.test/all/content"}},
		{Source: "r.test/okd", Mirrors: []string{"wide.test/all"}},
		{Source: "r.test/okd/con", Mirrors: []string{"no.test/prefix"}},
	}
	if diff := cmp.Diff(want, got.Sources); diff != "" {
		t.Error(diff)
	}
}

func TestAnAddedCAIsTrustedByTheWholeCluster(t *testing.T) {
	cache := installconfig.Overrides{
		MirrorCA: "ADDED\n",
		Mirrors:  []installconfig.Mirror{{Source: "r.test/okd/release", Mirrors: []string{"cache.test/release"}}},
	}
	const own = "additionalTrustBundlePolicy: Proxyonly\n"
	for name, c := range map[string]struct {
		file      string
		overrides installconfig.Overrides
		want      string
	}{
		"with the cache":                 {"", cache, "Always"},
		"with the cache and a policy":    {own, cache, "Always"},
		"without the cache":              {"", installconfig.Overrides{}, ""},
		"without the cache, with policy": {own, installconfig.Overrides{}, "Proxyonly"},
	} {
		data, err := parseWith(t, c.file).ForInstaller(c.overrides)
		if err != nil {
			t.Fatal(err)
		}
		var got struct {
			Policy string `yaml:"additionalTrustBundlePolicy"`
		}
		if err := yaml.Unmarshal(data, &got); err != nil || got.Policy != c.want {
			t.Errorf("%s: the policy is %q, want %q (%v)", name, got.Policy, c.want, err)
		}
	}
}

// The expected values follow containers/image's rules for registries.conf, and the way that the installer fills that file.
func TestPlaces(t *testing.T) {
	const never = "NeverContactSource"
	pulling := installconfig.Pulling{Mirrors: []installconfig.Mirror{
		{Source: "b.wild.test", Mirrors: []string{"m.test/as-long"}},
		{Source: "*.wild.test", Mirrors: []string{"m.test"}},
		{Source: "a.wild.test/near", Mirrors: []string{"m.test/near-mirror"}},
		{Source: "closed.test", Mirrors: []string{"m.test/c", "closed.test"}, SourcePolicy: never},
		{Source: "closed.test", Mirrors: []string{"n.test/c"}, SourcePolicy: "AllowContactingSource"},
		{Source: "r.test/okd", Mirrors: []string{"m.test/1", "m.test/2"}},
		{Source: "r.test/okd", Mirrors: []string{"m.test/2", "m.test/3"}},
		{Source: "r.test/okd/bare"},
		{Source: "first.test", Mirrors: []string{"first.test", "m.test/f"}},
	}}
	for repository, want := range map[string][]string{
		"other.test/x":       {"other.test/x"},
		"a.wild.test/x":      {"m.test/x", "a.wild.test/x"},
		"a.b.wild.test/x":    {"m.test/x", "a.b.wild.test/x"},
		"a.wild.test:5000/x": {"m.test:5000/x", "a.wild.test:5000/x"},
		"b.wild.test/x":      {"m.test/x", "b.wild.test/x"},
		"a.wild.test/near/x": {"m.test/near-mirror/x", "a.wild.test/near/x"},
		"wild.test/x":        {"wild.test/x"},
		"r.test/a.wild.test": {"r.test/a.wild.test"},
		"closed.test/x":      {"m.test/c/x", "n.test/c/x"},
		"r.test/okd/bare":    {"m.test/1/bare", "m.test/2/bare", "m.test/3/bare", "r.test/okd/bare"},
		"r.test/okd-more/x":  {"r.test/okd-more/x"},
		"first.test/x":       {"first.test/x", "m.test/f/x"},
	} {
		if got := pulling.Places(repository); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", repository, got, want)
		}
	}
}
