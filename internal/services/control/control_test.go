package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/upikit/upikit/report"
)

// TestMain lets Start run the test binary as a fake services process. In the mode "ignores-stop", it ignores Stop.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || (os.Args[1] != "normal" && os.Args[1] != "ignores-stop") {
		goleak.VerifyTestMain(m)
	}
	endpoint, err := Dir(os.Args[2]).Acquire()
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	defer stop()
	started := time.Now()
	handler := Handler{Stop: stop, Observe: func() Observations { return Observations{Started: started} }}
	handler.Reload = func() error { return report.Errorf(report.KindConfig, "bad zone").WithRemedy("Fix it.") }
	if os.Args[1] == "ignores-stop" {
		handler.Stop = func() {}
	}
	_ = endpoint.Serve(ctx, handler, slog.Default())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDir(t *testing.T) Dir { return Dir(filepath.Join(t.TempDir(), strings.Repeat("long", 40))) }

func TestSymlinkForAnOlderUnitIsKeptWhileTheCacheIsOn(t *testing.T) {
	dir := newDir(t)
	link := string(dir) + "-images"
	must(t, os.Symlink(t.TempDir(), link))
	must(t, dir.WriteCache(CacheSecrets{}))
	_, err := os.Stat(link)
	must(t, err)
	must(t, dir.RemoveCache())
	if _, err := os.Lstat(link); err == nil {
		t.Error("the link still exists after the cache was turned off")
	}
}

func TestProcessLifecycle(t *testing.T) {
	for _, mode := range []string{"normal", "ignores-stop"} {
		t.Run(mode, func(t *testing.T) {
			if mode == "ignores-stop" && testing.Short() {
				t.Skip("-short: waits for the grace period")
			}
			ctx := t.Context()
			dir := newDir(t)
			must(t, dir.Stop(ctx))
			must(t, dir.Start(ctx, []string{os.Args[0], mode, string(dir)}))
			must(t, dir.Start(ctx, []string{"false"}))
			if seen, err := dir.Observe(ctx); err != nil || seen.Started.IsZero() || !dir.Running() {
				t.Errorf("observed %+v, %v", seen, err)
			}
			if _, err := dir.Acquire(); err == nil || report.Classify(err, "").Kind != report.KindBusy {
				t.Errorf("a second process got %v", err)
			}
			if err, ok := errors.AsType[*report.Error](dir.Reload(ctx)); !ok || err.Kind != report.KindConfig || err.Remedy != "Fix it." {
				t.Errorf("reload: %+v", err)
			}
			must(t, dir.Stop(ctx))
			if err := dir.Reload(ctx); !errors.Is(err, ErrNotRunning) {
				t.Errorf("after Stop: %v", err)
			}
		})
	}
}

func TestStartReportsOnlyThisRunsOutput(t *testing.T) {
	dir := newDir(t)
	for _, words := range []string{"first", "second"} {
		err := dir.Start(t.Context(), []string{"sh", "-c", "echo $0 >&2; exit 4", words})
		if err == nil || !strings.HasSuffix(err.Error(), "(exit status 4): "+words) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPublish(t *testing.T) {
	dir := newDir(t)
	for _, name := range []string{"../x.ign", "config.json", "nodes/../../x.ign", "auth/x.ign", ""} {
		if dir.Publish(name, nil) == nil || dir.Unpublish(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	must(t, dir.Publish("nodes/a.ign", []byte("{}")))
	if data, err := dir.Published("nodes/a.ign"); err != nil || string(data) != "{}" {
		t.Errorf("read %q, %v", data, err)
	}
	if info, err := os.Stat(string(dir)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the directory is %v, %v", info, err)
	}
	must(t, dir.Unpublish("nodes/a.ign"))
	must(t, dir.Unpublish("nodes/a.ign"))
	if _, err := dir.Published("nodes/a.ign"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Unpublish: %v", err)
	}
}

func TestConfigFormats(t *testing.T) {
	dir := newDir(t)
	if _, err := dir.Config(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no config file: %v", err)
	}
	for stored, replaceable := range map[string]bool{`{"version":2,"plan":[]}`: false, `{"vers`: true, `{}`: true} {
		must(t, dir.writeShared(configName, []byte(stored)))
		if _, err := dir.Config(); err == nil {
			t.Errorf("%s was read", stored)
		}
		err := dir.WriteConfig(Config{Bridge: "br0"})
		if cfg, _ := dir.Config(); (err == nil) != replaceable || (cfg.Bridge == "br0") != replaceable {
			t.Errorf("writing over %s: %+v, %v", stored, cfg, err)
		}
	}
}

func TestLogKeepsItsLastLines(t *testing.T) {
	log, err := Dir(t.TempDir()).openLog()
	must(t, err)
	defer log.Close()
	fmt.Fprint(log, strings.Repeat("some line\n", logLimit/5), "last\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	limitLogSize(ctx, log)
	data, err := os.ReadFile(log.Name())
	must(t, err)
	if len(data) > logKept || !bytes.HasPrefix(data, []byte("some line\n")) || !bytes.HasSuffix(data, []byte("last\n")) {
		t.Errorf("kept %d bytes, from %.20q", len(data), data)
	}
}
