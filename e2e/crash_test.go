package e2e

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// upUntil runs `upikit up`, and sends it SIGKILL once fatal says so. It returns whether it did.
func upUntil(t *testing.T, fatal func(report.Event) bool, args ...string) (killed bool) {
	t.Helper()
	return runUntil(t, fatal, append([]string{"up"}, args...)...)
}

func runUntil(t *testing.T, fatal func(report.Event) bool, args ...string) (killed bool) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "upikit", append([]string{"-o", "json", "--timeout", "20m"}, args...)...)
	var result strings.Builder
	command.Stdout = &result
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for lines.Buffer(nil, 1<<20); !killed && lines.Scan(); {
		var event report.Event
		if killed = json.Unmarshal(lines.Bytes(), &event) == nil && fatal(event); killed {
			_ = command.Process.Kill()
		}
	}
	if err := command.Wait(); err != nil && !killed {
		t.Fatalf("%s: %v\n%s", args, err, result.String())
	}
	return killed
}

func begins(event report.Event) bool {
	return event.Step != nil && event.Step.State == report.StepRunning
}

// TestFullCrashes kills `up` twice inside every step of one install: as the step begins,
// and some way into it. During a wait it also kills serve and restarts libvirtd.
func TestFullCrashes(t *testing.T) {
	if !inRig(t) {
		return
	}
	single(t)
	edit(t, "lab.yaml", "storage: false\n", "")
	kills := map[string]int{}
	sabotaged, revived := false, false
	fatal := func(event report.Event) bool {
		revived = revived || strings.Contains(event.Message, "the services had stopped")
		if event.Type == report.EventWaiting && kills["wait-bootstrap"] == 2 && !sabotaged {
			sabotaged = true
			shell(t, `kill -9 $(pgrep -f '^[^ ]* serve --run-dir'); stop-libvirtd KILL; start-libvirtd`)
		}
		// The network begins beside the release and is quicker, so its turn comes first.
		if !begins(event) || kills[event.StepID] == 2 || event.StepID == "release" && kills["network"] == 0 {
			return false
		}
		time.Sleep(time.Duration(kills[event.StepID]) * 150 * time.Millisecond)
		kills[event.StepID]++
		return true
	}
	runs := 1
	for ; upUntil(t, fatal, "--workers", "1"); runs++ {
		if kills["resolver"] < 2 {
			// It is quick, and may have finished beside the step that was killed.
			shell(t, "sed -i /upikit/d /etc/hosts")
		}
		if runs > 60 {
			t.Fatalf("up makes no progress: %v", kills)
		}
	}
	t.Logf("%d runs of up; kills in each step: %v", runs, kills)
	summary, _ := up(t)
	for _, step := range summary.Steps {
		if kills[step.ID] == 0 {
			t.Errorf("up was never killed in %s", step.ID)
		}
	}
	if !revived {
		t.Error("up did not start the killed services again")
	}
	checkReady(t, "control0", "compute0")
	for script, want := range map[string]string{
		`virsh list --all --name | grep -c .`:         "2",
		`virsh net-list --all --name | grep -c .`:     "1",
		`ls /var/lib/libvirt/images | wc -l`:          "5",
		`pgrep -cf '^[^ ]* serve --run-dir'`:          "1",
		`ls -d ` + stateDir + `/private/gen* | wc -l`: "1",
	} {
		if got := shell(t, script); got != want {
			t.Errorf("%s gives %s, want %s", script, got, want)
		}
	}

	t.Run("a deleted domain is made again on its disk", func(t *testing.T) {
		shell(t, `virsh destroy openshift-compute0; virsh undefine openshift-compute0`)
		contains(t, run(t, "upikit", "plan"), "drifted", "the domain of compute0 is gone")
		up(t)
		checkReady(t, "control0", "compute0")
	})
	t.Run("a killed destroy is finished by the next", func(t *testing.T) {
		destroy := start(t, "upikit", "destroy", "--yes")
		for !strings.Contains(try(t, "cat", stateDir+"/state.json").stdout, `"destroying"`) && try(t, "test", "-d", stateDir).status == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		_ = destroy.Process.Kill()
		_ = destroy.Wait()
		run(t, "upikit", "destroy", "--yes")
		checkNothingLeft(t)
	})
}

// TestFullDestroyAfterKill stops an install dead in each step that makes something.
func TestFullDestroyAfterKill(t *testing.T) {
	if !inRig(t) {
		return
	}
	single(t)
	for _, id := range []string{"doctor", "release", "image", "network", "manifests", "ignition", "services", "resolver", "bootstrap", "control-plane", "wait-bootstrap"} {
		delays := []time.Duration{30 * time.Millisecond}
		if slices.Contains([]string{"network", "bootstrap"}, id) {
			delays = append(delays, 150*time.Millisecond, 600*time.Millisecond)
		}
		for _, delay := range delays {
			killed := upUntil(t, func(event report.Event) bool {
				if begins(event) && event.StepID == id {
					time.Sleep(delay)
					return true
				}
				return false
			})
			t.Run(id+" "+delay.String(), func(t *testing.T) {
				if !killed {
					t.Error("the step never ran")
				}
				run(t, "upikit", "destroy", "--yes")
				checkNothingLeft(t)
			})
		}
	}
}

// TestFullTwoClusters starts two installs at the same moment, on cold caches.
func TestFullTwoClusters(t *testing.T) {
	if !inRig(t) {
		return
	}
	single(t)
	shell(t, `mkdir other; cp lab.yaml other; sed 's/name: openshift/name: other/' install-config.yaml >other/install-config.yaml
		upikit up --timeout 25m 2>first.log & first=$!
		upikit up --timeout 25m -f other/install-config.yaml 2>second.log || { cat second.log; exit 1; }
		wait $first || { cat first.log; exit 1; }`)
	clusters := decode[[]report.Cluster](t, run(t, "upikit", "list", "-o", "json"))
	if len(clusters) != 2 || clusters[0].Subnet.Overlaps(clusters[1].Subnet) {
		t.Errorf("the clusters are %+v", clusters)
	}
	if bases := shell(t, `ls /var/lib/libvirt/images | grep -c upikit-base`); bases != "1" {
		t.Errorf("there are %s base volumes, want one for both", bases)
	}
	contains(t, run(t, "upikit", "oc", "--cluster", "other", "--", "get", "nodes"), "control0.other.local")
	run(t, "upikit", "destroy", "--yes", "--cluster", "other")
	checkReady(t, "control0")
	contains(t, run(t, "getent", "hosts", "api.openshift.local"), clusters[0].Services.String())
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}
