package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"upikit": main}) }

func TestCommands(t *testing.T) {
	runScripts(t, nil, "init", "validate", "plan", "no-cluster", "usage", "about", "complete", "why")
}

func TestNodeCommands(t *testing.T) { runScripts(t, nil, "nodes") }

func TestReleases(t *testing.T) { runScripts(t, nil, "releases") }

func TestUpgradeCommand(t *testing.T) { runScripts(t, nil, "upgrade") }

func TestDNSRecords(t *testing.T) { runScripts(t, nil, "records") }

func TestRender(t *testing.T) {
	runScripts(t, []string{"INSTALLER=" + buildFakeInstaller(t)}, "render")
}

func TestRenderWithRealInstaller(t *testing.T) {
	runScripts(t, []string{"INSTALLER=" + testenv.Optional(t, "UPIKIT_RIG_INSTALLER")}, "render")
}

func TestRealButane(t *testing.T) {
	butane := testenv.Optional(t, "UPIKIT_TEST_BUTANE")
	runScripts(t, []string{"INSTALLER=" + buildFakeInstaller(t), "BUTANE=" + butane}, "butane")
}

func buildFakeInstaller(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short: builds the fake installer")
	}
	installer := filepath.Join(t.TempDir(), "openshift-install")
	// Use the same build flags as the e2e rig, so that both share the build cache.
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", installer, "../../e2e/installer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return installer
}

// runScripts runs the named scripts from testdata. Each gets the sample install-config, and a lab.yaml that points to
// a missing libvirt socket and an empty release site. These settings are appended to a script's own lab.yaml.
func runScripts(t *testing.T, vars []string, names ...string) {
	site := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(site.Close)
	installConfig, err := os.ReadFile("../../testdata/install-config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	params := testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "ignition": validIgnition, "nodes": plannedNodes, "snippets": printSnippets},
		Setup: func(env *testscript.Env) error {
			workPath := func(name string) string { return filepath.Join(env.WorkDir, name) }
			env.Vars = append(append(env.Vars, vars...), "UPIKIT_STATE_DIR="+workPath("state"), "UPIKIT_CACHE_DIR="+workPath("cache"), "GORACE=atexit_sleep_ms=0")
			own, _ := os.ReadFile(workPath("lab.yaml"))
			lab := fmt.Appendf(own, "libvirt: {uri: 'qemu:///system?socket=%s'}\nreleaseURL: %s\n", workPath("absent"), site.URL)
			return errors.Join(os.WriteFile(workPath("lab.yaml"), lab, 0o600), os.WriteFile(workPath("install-config.yaml"), installConfig, 0o600))
		},
	}
	for _, name := range names {
		params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
	}
	testscript.Run(t, params)
}

// exits CODE ARGS... runs upikit and expects that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("upikit", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

// ignition FILES... checks each file with Ignition's validator.
func validIgnition(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		if _, findings, err := config.Parse([]byte(ts.ReadFile(file))); err != nil {
			ts.Fatalf("%s: %v\n%s", file, err, findings)
		}
	}
}

// snippets FILE prints the configs that a node's config embeds.
func printSnippets(ts *testscript.TestScript, _ bool, args []string) {
	node, _, err := config.Parse([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	for _, merged := range node.Ignition.Config.Merge {
		if encoded, ok := strings.CutPrefix(*merged.Source, "data:;base64,"); ok {
			snippet, err := base64.StdEncoding.DecodeString(encoded)
			ts.Check(err)
			fmt.Fprintf(ts.Stdout(), "%s\n", snippet)
		}
	}
}

// nodes NAMES... expects stdout to be a plan of exactly those nodes.
func plannedNodes(ts *testscript.TestScript, _ bool, want []string) {
	var preview report.Preview
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &preview))
	var got []string
	for _, node := range preview.Nodes {
		got = append(got, node.Name)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		ts.Fatalf("the plan has %v, want %v", got, want)
	}
}
