package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// TestFullCrashes kills `up` twice inside every step of one install: as the step begins,
// and shortly afterwards. During a wait it also kills serve and restarts libvirtd.
func TestFullCrashes(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	edit(t, "lab.yaml", "storage: false\n", "")
	kills := map[string]int{}
	servicesKilled := false
	servicesRestarted := false
	shouldKill := func(event report.Event) bool {
		servicesRestarted = servicesRestarted || strings.Contains(event.Message, "the services stopped unexpectedly and were restarted")
		if event.Type == report.EventWaiting && kills["wait-bootstrap"] == 2 && !servicesKilled {
			servicesKilled = true
			shell(t, `kill -9 $(pgrep -f '^[^ ]* serve --run-dir'); stop-libvirtd KILL; start-libvirtd`)
		}
		// The network step runs in parallel with the release step and is faster, so kill it first.
		if !isStepStart(event) || kills[event.StepID] == 2 || (event.StepID == "release" && kills["network"] == 0) {
			return false
		}
		time.Sleep(time.Duration(kills[event.StepID]) * 150 * time.Millisecond)
		kills[event.StepID]++
		return true
	}
	runs := 1
	for ; upUntil(t, shouldKill, "--workers", "1"); runs++ {
		if kills["resolver"] < 2 {
			// The resolver step is fast, and may have finished in parallel with the step that was killed.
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
	if !servicesRestarted {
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
			t.Errorf("%s printed %s, want %s", script, got, want)
		}
	}

	t.Run("a deleted domain is recreated with its disk", func(t *testing.T) {
		shell(t, `virsh destroy openshift-compute0; virsh undefine openshift-compute0`)
		contains(t, run(t, "upikit", "plan"), "drifted", "recreate the missing VM of compute0")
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

// TestFullDestroyAfterKill kills an install in each step that creates something, and then destroys the cluster.
func TestFullDestroyAfterKill(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	for _, id := range []string{"doctor", "release", "image", "network", "manifests", "ignition", "services", "resolver", "bootstrap", "control-plane", "wait-bootstrap"} {
		delays := []time.Duration{30 * time.Millisecond}
		if slices.Contains([]string{"network", "bootstrap"}, id) {
			delays = append(delays, 150*time.Millisecond, 600*time.Millisecond)
		}
		for _, delay := range delays {
			killed := upUntil(t, func(event report.Event) bool {
				if isStepStart(event) && event.StepID == id {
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
