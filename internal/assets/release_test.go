package assets

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestReleasePin(t *testing.T) {
	const pinned, other = "4.17.0-okd-scos.0", "4.18.0-okd-scos.1"
	for name, c := range map[string]struct {
		asked, installer string
		booted, pruned   bool
		want             report.StepState
	}{
		"stable is resolved once": {asked: "stable", want: "done"},
		"the pinned release":      {asked: "v" + pinned, booted: true, want: "done"},
		"changed before boot":     {asked: other, want: "drifted"},
		"changed after boot":      {asked: other, booted: true, want: "conflict"},
		"custom installer":        {installer: "mine", want: "drifted"},
		"cache emptied":           {booted: true, pruned: true, want: "drifted"},
	} {
		record := state.Record{Release: state.Release{Asked: "stable", Name: pinned, Installer: t.TempDir()}}
		if c.pruned {
			must(t, os.Remove(record.Release.Installer))
		}
		if c.booted {
			record.Generation.Boots = map[string]state.Boot{"bootstrap": {}}
		}
		w := Release{Sources{State: state.View("", record), Lab: &labconfig.Lab{Release: c.asked, Installer: c.installer}}}
		if got := w.Check(t.Context()); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestChangingTheChannelAfterBootWarns(t *testing.T) {
	for _, c := range []struct {
		first, now string
		warns      bool
	}{
		{"stable", "ocp:stable", true},
		{"4.17.0-okd-scos.0", "stable", true},
		{"", "Stable", false},
		{"ocp:stable", "", false},
		{"stable", "4.17", false},
		{"4.17", "4.18", true},
		{"stable", "4.17.0-okd-scos.0", false},
	} {
		record := state.Record{Release: state.Release{Asked: c.first, Name: "4.17.0-okd-scos.0"}}
		record.Generation.Boots = map[string]state.Boot{"bootstrap": {}}
		warned := false
		w := Release{Sources{State: state.View("", record), Lab: &labconfig.Lab{Release: c.now}, Report: func(e report.Event) { warned = e.Finding != nil }}}
		if got := w.Check(t.Context()); got.State != report.StepDone || warned != c.warns {
			t.Errorf("%+v: got %+v, warned %t", c, got, warned)
		}
	}
}

func TestInstallerMustBeForAnX86Release(t *testing.T) {
	for architecture, rejected := range map[string]bool{"amd64": false, "multi": false, "unknown": false, "arm64": true, "s390x": true} {
		path := filepath.Join(t.TempDir(), "openshift-install")
		script := "#!/bin/sh\necho $0 4.19.3; echo release image example/release; echo release architecture " + architecture + "\n"
		if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := InstallerVersion(t.Context(), path)
		if (err != nil) != rejected || (rejected && !strings.Contains(err.Error(), architecture+" architecture")) {
			t.Errorf("%s: got %v", architecture, err)
		}
	}
}

func TestInPlaceRequiresRelease419(t *testing.T) {
	for version, rejected := range map[string]bool{"4.18.0-okd-scos.1": true, "4.19.0-okd-scos.0": false, "5.0.0-okd-scos.1": false, "unreleased": false} {
		sources := newSources(t, singleNode(report.BootInPlace), state.Release{})
		sources.Lab.Installer = writeTemp(t, "openshift-install", "#!/bin/sh\necho $0 "+version+"; echo release image example/release\n")
		// oc cannot be downloaded from this site, which is only a warning.
		site := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(site.Close)
		sources.Cache.BaseURL = site.URL
		err := Release{sources}.Apply(t.Context())
		pinned := sources.State.Record().Release.Name != ""
		if pinned == rejected || rejected != strings.Contains(fmt.Sprint(err), "requires release 4.19 or later, but the release is "+version) {
			t.Errorf("%s: got %v, pinned %t", version, err, pinned)
		}
	}

	const old = "4.18.0-okd-scos.1"
	sources := newSources(t, singleNode(report.BootInPlace), state.Release{Asked: old, Name: old, Major: 4, Minor: 18})
	sources.Lab.Release = old
	if got := (Release{sources}).Check(t.Context()); got.State != report.StepConflict {
		t.Errorf("a release that was pinned earlier: got %+v", got)
	}
}
