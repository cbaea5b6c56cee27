package e2e

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

const powerUnit = "upikit_power-openshift.service"

func TestPowerUnit(t *testing.T) {
	if !underSystemd(t) {
		return
	}
	t.Setenv("UPIKIT_STATE_DIR", `/home/my "lab's" 100%h $HOME é`)
	const invocation = "systemctl is-active " + powerUnit + "; systemctl show --value -p InvocationID " + powerUnit
	before := hostFiles(t)
	checkPlanned(t, "services", report.StepPending, powerUnit)
	prepareHost(t)
	checkPlanned(t, "services", report.StepDone)
	if complaints := onSystemd(t, "systemd-analyze verify /etc/systemd/system/"+powerUnit+" 2>&1"); complaints != "" {
		t.Errorf("systemd-analyze verify: %s", complaints)
	}

	t.Log("no update, repair or restart stops it")
	first := onSystemd(t, invocation)
	for _, change := range []string{
		"systemctl restart " + unitName + " libvirtd.service virt-guest-shutdown.target",
		"rm /usr/local/libexec/upikit/*",
		"rm /etc/systemd/system/" + powerUnit + "; systemctl daemon-reload",
	} {
		onSystemd(t, change)
		prepareHost(t)
		checkPlanned(t, "services", report.StepDone)
		if onSystemd(t, invocation) != first {
			t.Errorf("the unit was restarted after: %s", change)
		}
	}

	t.Log("it stays when the services become external")
	shell(t, "echo 'services: external' >>lab.yaml")
	onSystemd(t, "rm /etc/systemd/system/"+powerUnit)
	contains(t, expect(t, 4, "on-systemd", "upikit", "up").stderr, "the external services on "+services+" are not ready")
	onSystemd(t, "test ! -e "+unitPath+"; test -x /usr/local/libexec/upikit/upikit-*; systemctl is-enabled "+powerUnit)
	if onSystemd(t, invocation) != first {
		t.Error("the unit was restarted")
	}
	edit(t, "lab.yaml", "services: external", "")
	prepareHost(t)

	t.Log("at a shutdown it finds its cluster, and stops before the services and libvirt do")
	onSystemd(t, "journalctl --sync; journalctl --rotate; journalctl --vacuum-time=1us")
	shutDownHost(t)
	journal := onSystemd(t, "journalctl --sync; journalctl --no-pager -o cat")
	earlier, later, _ := strings.Cut(journal, "Stopped "+powerUnit)
	contains(t, later, "Stopping "+unitName, "Stopping libvirtd.service", "Stopped target virt-guest-shutdown.target")
	if !strings.Contains(earlier, powerUnit+": Deactivated successfully") {
		t.Errorf("the unit did not stop cleanly:\n%s", earlier)
	}

	t.Log("a boot activates it again, and without autostart does nothing else")
	run(t, "boot-systemd")
	eventuallyOnSystemd(t, "systemctl show -p SubState "+powerUnit+" | grep =exited")
	contains(t, onSystemd(t, "systemctl show -p ExecStart "+powerUnit), "code=exited ; status=0")
	checkDestroyRestores(t, before)
}

// shutDownHost stops the same units as a shutdown, in the same order, but leaves process 1 and the journal running.
func shutDownHost(t *testing.T) {
	t.Helper()
	onSystemd(t, `printf '[Unit]\nDefaultDependencies=no\nRequires=shutdown.target\nAfter=shutdown.target\n' >/run/systemd/system/almost-off.target
		systemctl daemon-reload; systemctl start almost-off.target`)
}
