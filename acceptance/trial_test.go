package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

const (
	password   = "aaaaa-bbbbb-ccccc-ddddd"
	pullSecret = "dXNlcjpodW50ZXIyLWh1bnRlcjI="
)

// script is a fake upikit. It chooses a response by the start of the command line, and records what was run.
type script struct {
	responses map[string]string
	// These commands fail, boot a node, and bring back the old release.
	failing, booting, undoing string
	ran                       []string
}

func (s *script) run(_ context.Context, args ...string) ([]byte, error) {
	line := strings.Replace(strings.Join(args, " "), "-- --namespace default --request-timeout 1m ", "", 1)
	s.ran = append(s.ran, line)
	if line == s.failing {
		return nil, errors.New("the command printed " + password + " and " + pullSecret + "\n# \x1b[2J")
	}
	if strings.Contains(line, "bootID") && slices.Contains(s.ran, s.booting) {
		return []byte("another boot"), nil
	}
	if strings.HasPrefix(line, "oc get clusterversion") && slices.Contains(s.ran, s.undoing) {
		return []byte("4.20.0 Completed"), nil
	}
	for start, response := range s.responses {
		if strings.HasPrefix(line+" ", start+" ") {
			return []byte(response), nil
		}
	}
	return []byte("{}"), nil
}

func TestTrial(t *testing.T) {
	upgrade := upgradeOptions{"4.21", []string{"ack-a"}}
	for name, c := range map[string]struct {
		responses                 map[string]string
		failing, booting, undoing string
		upgrade                   upgradeOptions
		want                      []string
	}{
		"every stage passes":    {want: []string{"run: passed", "wait-install", "1m30s", "bootstrap.tar.gz", "restarted.tar.gz", "libvirt                        9.0.0"}},
		"a command fails":       {failing: "start", want: []string{"failed at start", "snapshot                       not run", "upikit why: etcd is down"}},
		"the install fails":     {failing: "up", want: []string{"failed at up", "the command printed"}},
		"it never gets healthy": {responses: map[string]string{"status": "{}"}, want: []string{"failed at up", "still reports that the cluster is not healthy"}},
		"a login has no effect": {responses: map[string]string{"oc auth whoami": "system:admin"}, want: []string{"failed at login", "is authenticated as"}},
		"a node stays on": {
			responses: map[string]string{"status": `{"healthy": true, "nodes": [{"name": "control1", "power": "running"}]}`},
			want:      []string{"failed at stop", "control1 is still running"},
		},
		"a resume boots":              {booting: "suspend", want: []string{"failed at suspend", "booted instead of resuming"}},
		"a restore with memory boots": {booting: "snapshot restore acceptance-memory --yes", want: []string{"failed at memory-restore"}},
		"an upgrade passes":           {upgrade: upgrade, undoing: "snapshot restore before --yes", want: []string{"run: passed", "undo-upgrade", "4.21.0"}},
		"there is no way back":        {upgrade: upgrade, want: []string{"failed at undo-upgrade"}},
		"an upgrade is partial":       {upgrade: upgrade, responses: map[string]string{"oc get clusterversion": "4.21.0 Partial"}, want: []string{"failed at upgrade"}},
		"there is no newer release":   {upgrade: upgradeOptions{to: "4.20"}, want: []string{"failed at upgrade", "nothing was upgraded"}},
		"a restore loses data":        {responses: map[string]string{"oc get configmaps": ""}, want: []string{"failed at restore"}},
		"a restore keeps data":        {responses: map[string]string{"oc get configmaps": markBefore + " " + markAfter}, want: []string{"failed at restore"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				upikit := &script{failing: c.failing, booting: c.booting, undoing: c.undoing, responses: map[string]string{
					"list":                  "[]",
					"doctor":                `{"checks": [{"status": "ok", "summary": "libvirt 9.0.0 is responding at /home/someone/sock"}]}`,
					"up":                    `{"steps": [{"id": "wait-install", "state": "applied", "seconds": 90}]}`,
					"status":                `{"healthy": true}`,
					"credentials":           `{"username": "kubeadmin", "password": "` + password + `"}`,
					"oc auth whoami":        "kube:admin",
					"why":                   `{"summary": "etcd is down"}`,
					"oc get configmaps":     markBefore,
					"oc get clusterversion": "4.21.0 Completed",
					"upgrade --to 4.21 --yes --acknowledge ack-a": `{"to": "4.21.0", "path": [{"from": "4.20.0", "snapshot": "before"}]}`,
				}}
				maps.Copy(upikit.responses, c.responses)
				var saved []string
				run := &trial{upikit: upikit.run, cluster: "okd", upgrade: c.upgrade, secrets: []string{pullSecret}, save: func(text string) error {
					saved = append(saved, text)
					return nil
				}}
				err := run.run(t.Context())
				passed := c.want[0] == "run: passed"
				if destroyed := slices.Contains(upikit.ran, "destroy --cluster okd --yes"); (err == nil) != passed || destroyed != passed {
					t.Errorf("the run returned %v after the commands %q", err, upikit.ran)
				}
				checkReport(t, saved[0], "run: unfinished")
				checkReport(t, saved[len(saved)-1], c.want...)
			})
		})
	}
}

func checkReport(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
	for _, unwanted := range []string{password, pullSecret, "someone", "\x1b", "\n#"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the report must not contain %q:\n%s", unwanted, text)
		}
	}
}

func TestAnExistingClusterIsNotTouched(t *testing.T) {
	dir := t.TempDir()
	upikit := filepath.Join(dir, "upikit")
	log := filepath.Join(dir, "log")
	out := filepath.Join(dir, "report.md")
	if err := os.WriteFile(upikit, []byte("#!/bin/sh\necho \"$5\" >>'"+log+"'\necho '[{\"cluster\": \"acceptance\"}]'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := runAcceptance(upikit, "install-config.yaml", out, filepath.Join(dir, "logs"), upgradeOptions{})
	if ran := read(log); err == nil || !strings.Contains(err.Error(), "has a cluster named acceptance") || ran != "list" {
		t.Errorf("got the error %v after the commands %q", err, ran)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("the last run's report would have been replaced")
	}
}
