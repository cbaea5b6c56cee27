package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T) (Store, *Cluster) {
	t.Helper()
	store := Store(t.TempDir())
	cluster, err := store.Open("okd", "up")
	if !errors.Is(err, ErrNoCluster) {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	must(t, cluster.Update(func(r *Record) { r.Plan.Cluster = "okd" }))
	return store, cluster
}

func storeWithRecord(t *testing.T, content []byte) (Store, string) {
	t.Helper()
	store, cluster := create(t)
	cluster.Close()
	must(t, os.WriteFile(cluster.Paths.record(), content, 0o644))
	return store, cluster.Paths.record()
}

func TestFormat1LosesNothing(t *testing.T) {
	fixture, err := os.ReadFile("testdata/format-1.json")
	must(t, err)
	store, _ := storeWithRecord(t, fixture)
	cluster, err := store.Read("okd")
	must(t, err)
	record := cluster.Record()
	var want bytes.Buffer
	must(t, json.Compact(&want, fixture))
	if got, _ := json.Marshal(record); string(got) != want.String() {
		t.Errorf("got  %s\nwant %s", got, &want)
	}
	// These names are used to find an existing cluster's objects, so they are part of the format.
	names := strings.Join([]string{
		record.Names().Bridge(), record.Names().Network(), record.Names().Domain("control0"), record.Names().VolumePrefix(),
		filepath.Base(string(cluster.Current())),
	}, " ")
	if names != "upk0a1b2c3d upikit-okd okd-control0 okd-0a1b2c3d- generation-2" || record.Summary().Phase != report.PhaseInstalled {
		t.Errorf("names %q, phase %s", names, record.Summary().Phase)
	}
}

func TestUnreadableRecordIsRejectedAndNotModified(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 2, "id": 7}`: "has format version 2",
		`{"version": 1, "id": "0`: "is damaged",
		``:                        "is damaged",
		`{"version": 1, "id": "", "plan": {"cluster": "okd"}}`:           "is damaged",
		`{"version": 1, "id": "0a1b2c3d", "plan": {"cluster": "other"}}`: "is damaged",
	} {
		store, path := storeWithRecord(t, []byte(content))
		cluster, err := store.Open("okd", "up")
		if cluster != nil {
			cluster.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
		if after, err := os.ReadFile(path); err != nil || string(after) != content {
			t.Errorf("%s became %s (%v)", content, after, err)
		}
	}
}

func TestLockAllowsOneWriterAndManyReaders(t *testing.T) {
	store, first := create(t)
	if _, err := store.Open("okd", "destroy"); err == nil || report.Classify(err, report.KindOther).Kind.ExitCode() != 10 || !strings.Contains(err.Error(), "`upikit up`") {
		t.Fatalf("got %v", err)
	}
	view, err := store.Read("okd")
	must(t, err)
	if view.Update(func(*Record) {}) == nil {
		t.Error("a reader could write")
	}
	first.Close()
	second, err := store.Open("okd", "destroy")
	must(t, err)
	must(t, second.Remove())
	second.Close()
	third, _ := store.Open("okd", "up")
	third.Close()
	if names, err := store.Names(); err != nil || len(names) > 0 {
		t.Errorf("the store still contains %v (error %v)", names, err)
	}
}

func TestSubnetLock(t *testing.T) {
	store, _ := create(t)
	unlock, err := store.LockSubnets(t.Context())
	must(t, err)
	shortCtx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := store.LockSubnets(shortCtx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while the lock is held: got %v, want a timeout", err)
	}
	unlock()
	unlock, err = store.LockSubnets(t.Context())
	must(t, err)
	unlock()
}

func TestReadersSeeOnlyWholeRecords(t *testing.T) {
	store, cluster := create(t)
	var work sync.WaitGroup
	for range 10 {
		work.Go(func() {
			err := cluster.Update(func(r *Record) { r.Generation.Number++ })
			for i := 0; i < 20 && err == nil; i++ {
				_, err = store.Read("okd")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	work.Wait()
	if view, err := store.Read("okd"); err != nil || view.Record().Generation.Number != 11 {
		t.Errorf("an update was lost (%v)", err)
	}
}

func TestFailedUpdateLeavesTheOldRecord(t *testing.T) {
	_, cluster := create(t)
	must(t, os.RemoveAll(string(cluster.Paths)))
	if err := cluster.Update(func(r *Record) { r.Generation.Boots["control0"] = Boot{} }); err == nil || cluster.Record().Generation.AnyNodeBooted() {
		t.Errorf("got %v and %+v", err, cluster.Record())
	}
}

func TestFailedBuildLeavesNoDirectory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "configs")
	cause := errors.New("interrupted")
	err := BuildDir(path, func(dir string) error { return errors.Join(os.Mkdir(dir, 0o700), cause) })
	if _, statErr := os.Stat(path); !errors.Is(err, cause) || statErr == nil {
		t.Fatalf("got %v and %v", err, statErr)
	}
	must(t, BuildDir(path, func(dir string) error { return os.Mkdir(dir, 0o700) }))
	_, err = os.Stat(path)
	must(t, err)
}

func TestNameCannotLeaveTheStore(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "a/b"} {
		if path, err := Store("state").Paths(name); err == nil {
			t.Errorf("%q returned %s", name, path)
		}
	}
}
