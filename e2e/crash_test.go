package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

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
		revived = revived || strings.Contains(event.Message, "the services stopped unexpectedly and were restarted")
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
		contains(t, run(t, "upikit", "plan"), "drifted", "the VM of compute0 is missing")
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
