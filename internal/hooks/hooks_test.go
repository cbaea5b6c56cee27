package hooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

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
	hook := filepath.Join(dir, "hook")
	output := ""
	renders := 0
	runner := &Runner{
		State:    cluster,
		Redactor: func() *secrets.Redactor { return config.Redactor(cluster, nil) },
		Report:   func(e report.Event) { output += e.Message + "\n" },
		Lab:      &labconfig.Lab{Dir: dir, Hooks: []labconfig.Hook{{After: "release", Run: hook}}},
	}
	up := func(script string) error {
		if err := os.WriteFile(hook, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := engine.Run(t.Context(), runner.Wrap([]engine.Step{
			{ID: "release", Check: func(context.Context) engine.Result { return engine.Done() }},
			{ID: "manifests", Needs: []engine.ID{"release"}, Check: func(context.Context) engine.Result { return engine.Pending("render") },
				Apply: func(context.Context) error {
					renders++
					return cluster.Update(func(r *state.Record) { r.Generation = state.Generation{Number: renders} })
				}},
		}), func(report.Step) {})
		return err
	}
	for range 2 {
		err := up("echo fails >>log; echo swordfish; exit 3")
		if err == nil || !strings.Contains(err.Error(), "hook hook failed: exit status 3; last output: [redacted]") || renders > 0 {
			t.Fatalf("got the error %v, and the next step ran %d times", err, renders)
		}
	}
	err = errors.Join(up(`echo "$UPIKIT_STEP$KUBECONFIG" >>log`), up(`echo "$UPIKIT_STEP$KUBECONFIG" >>log`), up("echo changed >>log"))
	if log, _ := os.ReadFile(filepath.Join(dir, "log")); err != nil || string(log) != "fails\nfails\nrelease\nchanged\n" || strings.Contains(output, "swordfish") {
		t.Errorf("%v; the log is %q, and the output is %q", err, log, output)
	}
}
