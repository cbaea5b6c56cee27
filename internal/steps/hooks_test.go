package steps

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

func TestAHookCanFollowEveryStep(t *testing.T) {
	var ids []string
	for _, s := range (&World{State: state.View("", state.Record{})}).Up() {
		ids = append(ids, s.ID)
	}
	if !slices.Equal(ids, labconfig.HookPoints()) {
		t.Errorf("the steps are %q, and labconfig.HookPoints has %q", ids, labconfig.HookPoints())
	}
}

func TestHooksRunOnceUnlessTheyChangeOrFail(t *testing.T) {
	t.Setenv("SUDO_UID", "")
	t.Setenv("KUBECONFIG", "another-cluster")
	dir := t.TempDir()
	cluster, err := state.Store(t.TempDir()).Open("okd", "up")
	if !errors.Is(err, state.ErrNoCluster) {
		t.Fatal(err)
	}
	defer cluster.Close()
	if err := cluster.SaveLogins([]state.Login{{Login: report.Login{Username: "dev", Password: "swordfish"}}}); err != nil {
		t.Fatal(err)
	}
	hook, said, renders := filepath.Join(dir, "hook"), "", 0
	w := &World{State: cluster, Emit: func(e report.Event) { said += e.Message + "\n" },
		Lab: &labconfig.Lab{Path: filepath.Join(dir, "lab.yaml"), Hooks: []labconfig.Hook{{After: "release", Run: hook}}}}
	up := func(script string) error {
		if err := os.WriteFile(hook, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := engine.Run(t.Context(), w.withHooks([]engine.Step{
			{ID: "release", Check: func(context.Context) engine.Result { return engine.Done() }},
			{ID: "manifests", Needs: []string{"release"}, Check: func(context.Context) engine.Result { return engine.Pending("render") },
				Apply: func(context.Context) error {
					renders++
					return cluster.Update(func(r *state.Record) { r.Generation = state.Generation{Number: renders} })
				}},
		}), func(report.Step) {})
		return err
	}
	for range 2 {
		if err := up("echo fails >>log; echo swordfish; exit 3"); err == nil || !strings.Contains(err.Error(), "the hook hook failed: exit status 3, after saying: [redacted]") || renders > 0 {
			t.Fatalf("%v, with %d later steps", err, renders)
		}
	}
	err = errors.Join(up(`echo "$UPIKIT_STEP$KUBECONFIG" >>log`), up(`echo "$UPIKIT_STEP$KUBECONFIG" >>log`), up("echo changed >>log"))
	if log, _ := os.ReadFile(filepath.Join(dir, "log")); err != nil || string(log) != "fails\nfails\nrelease\nchanged\n" || strings.Contains(said, "swordfish") {
		t.Errorf("%v; the log is %q, and it said %q", err, log, said)
	}
}

func TestNoProxy(t *testing.T) {
	plan := report.Plan{Domain: "okd.test", Services: netip.MustParseAddr("192.0.2.99")}
	t.Setenv("NO_PROXY", "")
	for before, want := range map[string]string{"": "192.0.2.99,.okd.test", "mine.test": "mine.test,192.0.2.99,.okd.test", "*": "*"} {
		t.Setenv("no_proxy", before)
		if got := NoProxy(plan); !slices.Equal(got, []string{"NO_PROXY=" + want, "no_proxy=" + want}) {
			t.Errorf("from %q: %q", before, got)
		}
	}
}
