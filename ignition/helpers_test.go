package ignition_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, parts ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(parts...))
	must(t, err)
	return string(data)
}

// writeTree writes files into a new directory.
func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o755))
	}
	return dir
}

// script creates an executable shell script.
func script(t *testing.T, name, commands string) string {
	t.Helper()
	return filepath.Join(writeTree(t, map[string]string{name: "#!/bin/sh\nPATH=/usr/bin:/bin\n" + commands + "\n"}), name)
}

// wantError checks that the error has the given kind and a remedy, contains the words, and contains no test secret.
func wantError(t *testing.T, err error, kind report.Kind, words ...string) {
	t.Helper()
	got, ok := errors.AsType[*report.Error](err)
	if !ok || got.Kind != kind || (got.Remedy == "" && kind != report.KindOther) {
		t.Fatalf("got %#v, want kind %s with a remedy", err, kind)
	}
	text := err.Error() + "\n" + got.Remedy
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %s", word, text)
		}
	}
	if strings.Contains(text, "hunter") || strings.Contains(text, "\x1b") {
		t.Errorf("the error contains a secret or an escape sequence: %q", text)
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: default}\n"
}

func machineConfig(spec string) string {
	return `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-mine, labels: {machineconfiguration.openshift.io/role: worker}}
spec: ` + spec + "\n"
}
