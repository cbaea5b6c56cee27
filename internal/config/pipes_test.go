package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// descriptor returns a path like the one that a shell's <(...) produces.
func descriptor(t *testing.T, content []byte) string {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { reader.Close() })
	_, err = writer.Write(content)
	must(t, errors.Join(err, writer.Close()))
	return fmt.Sprintf("/dev/fd/%d", reader.Fd())
}

func namedPipe(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, syscall.Mkfifo(path, 0o600))
	go func() { _ = os.WriteFile(path, content, 0o600) }()
}

func TestPipesAreReadOnceAndRecorded(t *testing.T) {
	install := installconfig.Starter(1, nil)
	lab := []byte("workers: {count: 4}\nmanifests: [extra.yaml]")
	for name, flags := range map[string]func(*testing.T) Flags{
		"both": func(t *testing.T) Flags { return Flags{File: descriptor(t, install), Lab: descriptor(t, lab)} },
		"the install-config, with lab.yaml in the working directory": func(t *testing.T) Flags {
			must(t, os.WriteFile("lab.yaml", lab, 0o600))
			return Flags{File: descriptor(t, install)}
		},
		"lab.yaml": func(t *testing.T) Flags {
			must(t, os.WriteFile("install-config.yaml", install, 0o600))
			return Flags{Lab: descriptor(t, lab)}
		},
		"named pipes in the usual places": func(t *testing.T) Flags {
			namedPipe(t, "install-config.yaml", install)
			namedPipe(t, "lab.yaml", lab)
			return Flags{Lab: "lab.yaml"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			must(t, os.WriteFile("extra.yaml", nil, 0o600))
			first := NewLoader(flags(t), state.Store(t.TempDir()))
			if name, err := first.Name(t.Context()); name != "okd" {
				t.Fatalf("the name is %q, %v", name, err)
			}
			want := save(t, first)
			for _, workingDir := range []string{dir, t.TempDir()} {
				t.Chdir(workingDir)
				later := NewLoader(Flags{}, first.Store)
				record, _, err := later.Recorded(t.Context())
				must(t, err)
				in, built, _, err := planOf(t, later, record)
				must(t, err)
				if len(built.WithRole(report.RoleWorker)) != 4 || in.Sources != want.Sources || !slices.Equal(in.Lab.Manifests, []string{dir + "/extra.yaml"}) {
					t.Errorf("a later command in %s has %d nodes, %+v and %q", workingDir, len(built.Nodes), in.Sources, in.Lab.Manifests)
				}
			}
		})
	}
}

func TestReadingAnIdlePipeStopsWhenTheContextEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _, err := NewLoader(Flags{File: path}, state.Store(t.TempDir())).Recorded(ctx)
	wantError(t, err, "could not finish reading "+path)
	// Opening the pipe for writing lets the abandoned read finish.
	must(t, os.WriteFile(path, nil, 0o600))
}

func TestAPathInLabYAMLCannotBeAPipe(t *testing.T) {
	l, record := recordedLab(t)
	must(t, syscall.Mkfifo(filepath.Join(record.Sources.Dir(), "pipe.yaml"), 0o600))
	must(t, os.WriteFile(record.Sources.Lab, []byte("apply: [pipe.yaml]"), 0o600))
	_, _, _, err := planOf(t, l, record)
	wantError(t, err, "is not a regular file")
}

func TestCreatedFromOtherFiles(t *testing.T) {
	l, record := recordedLab(t)
	must(t, os.CopyFS(".", os.DirFS(record.Sources.Dir())))
	differs := func() bool {
		later := cloneLoader(l)
		in, err := later.Load(t.Context(), record)
		must(t, err)
		return later.CreatedFromOtherFiles(t.Context(), in, record)
	}
	if differs() {
		t.Error("an exact copy was reported as different files")
	}
	must(t, os.WriteFile("lab.yaml", []byte("users: [ann]"), 0o600))
	if !differs() {
		t.Error("a copy with other users was not reported as different files")
	}
	must(t, os.RemoveAll(record.Sources.Dir()))
	if differs() {
		t.Error("files that were moved and edited were reported as different files")
	}
}
