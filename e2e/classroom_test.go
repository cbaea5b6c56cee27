package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
)

// classroom creates a temporary directory for named rigs, and removes the rigs after the test.
func classroom(t *testing.T, names ...string) (home string) {
	testenv.Program(t, "libvirtd")
	// /tmp may be in memory, or may not support an overlay's upper directory.
	home = run(t, "mktemp", "-d", "/var/tmp/upikit-classroom.XXXXXX")
	t.Setenv("UPIKIT_RIG_HOME", home)
	t.Cleanup(func() {
		for _, name := range names {
			_ = exec.Command("./rig", "--remove", name).Run() // the test may have removed it
		}
		if err := os.RemoveAll(home); err != nil {
			t.Error(err)
		}
	})
	return home
}

// runInNamedRig runs a script in a named rig, and starts the rig if necessary.
func runInNamedRig(t *testing.T, name, script string) string {
	t.Helper()
	return run(t, "./rig", "--name", name, "bash", "-euo", "pipefail", "-c", script)
}

// listedRig returns a rig's state and page as --list shows them.
func listedRig(t *testing.T, name string) (state, page string) {
	t.Helper()
	row := regexp.MustCompile(`(?m)^` + name + ` +(\S+) +(\S+)`).FindStringSubmatch(run(t, "./rig", "--list"))
	if row == nil {
		return "", ""
	}
	return row[1], row[2]
}

func getPage(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.Status + "\n" + string(body)
}

// occupyPort listens on a loopback port, 0 for any, until release is called.
func occupyPort(t *testing.T, wanted string) (port string, release func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:"+wanted)
	if err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), func() { _ = listener.Close() }
}

// TestClassroom tests the lifecycle of two named rigs. It boots no guest.
func TestClassroom(t *testing.T) {
	home := classroom(t, "ann", "ben")
	port, release := occupyPort(t, "0")
	contains(t, expect(t, 1, "./rig", "--name", "ben", "--port", port, "true").stderr, "port "+port+" is in use", "did not start")
	release()
	benPage := "http://127.0.0.1:" + port + "/"
	contains(t, expect(t, 0, "./rig", "--name", "ben", "--port", port, "true").stderr, benPage)
	first := expect(t, 0, "./rig", "--name", "ann", "env")
	_, annPage := listedRig(t, "ann")
	contains(t, first.stderr, annPage)

	runInNamedRig(t, "ann", `echo mine >notes; echo '# mine' | tee -a lab.yaml /etc/hosts /etc/classroom /var/{lib,cache}/upikit/classroom
		virsh net-define <(echo '<network><name>lesson</name><bridge name="lesson"/></network>'); virsh net-autostart lesson
		virsh pool-define-as lesson dir --target /var/lib/libvirt/images; virsh pool-autostart lesson; virsh pool-start lesson
		virsh vol-create-as lesson disk 1M; touch /run/this-boot`)

	t.Run("a second terminal", func(t *testing.T) {
		t.Setenv("KUBECONFIG", "/elsewhere")
		if second := expect(t, 0, "./rig", "--name", "ann", "env"); second.stdout != first.stdout || second.stderr != "" {
			t.Errorf("the environment was\n%s\nand is\n%s%s", first.stdout, second.stdout, second.stderr)
		}
		start(t, "./rig", "--name", "ann", "sh", "-c", "mkfifo /run/talk; cat /run/talk >/run/heard")
		contains(t, runInNamedRig(t, "ann", `until [[ -p /run/talk ]]; do sleep 0.05; done; echo hello >/run/talk
			until [[ -s /run/heard ]]; do sleep 0.05; done; pwd; cat notes /run/heard`), home+"/ann/work\nmine\nhello")
		expect(t, 42, "./rig", "--name", "ann", "sh", "-c", "exit 42")
		expect(t, 127, "./rig", "--name", "ann", "no-such-program")
		contains(t, expect(t, 1, "./rig", "--name", "ann", "--port", port, "true").stderr, "is already running", annPage)
	})

	t.Run("side by side", func(t *testing.T) {
		if state, page := listedRig(t, "ben"); state != "running" || page != benPage {
			t.Errorf("the other rig is listed as %q at %q", state, page)
		}
		runInNamedRig(t, "ben", `[[ ! -e notes && ! -e /etc/classroom && ! -e /run/this-boot && -z $(virsh -q net-list --all) ]]`)
		if _, err := os.Stat("/etc/classroom"); err == nil {
			t.Error("the rig changed the real host's /etc")
		}
	})

	t.Run("the page", func(t *testing.T) {
		contains(t, getPage(t, annPage), "503", "No cluster is up", `http-equiv="refresh"`)
		const serve = `page() {
			ip address add "$1/32" dev lo; mkdir "/run/$1"; echo "the page at $1" >"/run/$1/index.html"
			setsid --fork busybox httpd -f -p "$1:8080" -h "/run/$1" </dev/null &>/dev/null
			until curl -so /dev/null "http://$1:8080"; do sleep 0.05; done
		}
		page ` + services + "\n"
		runInNamedRig(t, "ann", serve)
		runInNamedRig(t, "ben", serve+`page 192.168.77.9; mkdir -p /var/lib/upikit/clusters/lab
			echo '{"version": 1, "id": "0123abcd", "plan": {"cluster": "lab", "services": "192.168.77.9"}}' >/var/lib/upikit/clusters/lab/state.json`)
		contains(t, getPage(t, annPage), "200", "the page at "+services)
		contains(t, getPage(t, benPage), "200", "the page at 192.168.77.9")
		if links := runInNamedRig(t, "ben", `ip -o link show up; ip route`); strings.Contains(links, "\n") {
			t.Errorf("the rig has more than loopback:\n%s", links)
		}
	})

	checkKept := func(t *testing.T) {
		runInNamedRig(t, "ann", `set -x; [[ ! -e /run/this-boot && $(<notes) == mine ]]; touch /run/this-boot
			for file in lab.yaml /etc/hosts /etc/classroom /var/{lib,cache}/upikit/classroom; do grep -x '# mine' "$file"; done
			virsh net-info lesson; virsh vol-info --pool lesson disk`)
		_, page := listedRig(t, "ann")
		contains(t, getPage(t, page), "No cluster is up")
	}

	t.Run("stop", func(t *testing.T) {
		for range 2 {
			run(t, "./rig", "--stop", "ann")
		}
		if state, _ := listedRig(t, "ann"); state != "stopped" {
			t.Errorf("the rig is %q", state)
		}
		newer := filepath.Join(t.TempDir(), "upikit")
		if err := os.WriteFile(newer, []byte("#!/bin/sh\necho newer\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("UPIKIT_RIG_BINARY", newer)
		checkKept(t)
		contains(t, runInNamedRig(t, "ann", "upikit"), "newer")
		// The build cache is hidden in this rig only.
		contains(t, runInNamedRig(t, "ann", `mount -t tmpfs empty "$UPIKIT_TOOLS/rig"; curl -fsSL http://releases.rig.test/okd/latest`), "Pull From")
	})

	t.Run("kill -9", func(t *testing.T) {
		shell(t, `source ../hack/lib.sh; as_root kill -KILL "$(<"$UPIKIT_RIG_HOME/ann/pid")"`)
		eventually(t, "the rig to stop", func() bool { state, _ := listedRig(t, "ann"); return state == "stopped" })
		checkKept(t)
		contains(t, getPage(t, benPage), "200")
	})

	t.Run("remove", func(t *testing.T) {
		namespace := runInNamedRig(t, "ben", "readlink /proc/self/ns/pid")
		run(t, "./rig", "--stop", "ann")
		run(t, "./rig", "--remove", "ben")
		if left := shell(t, `source ../hack/lib.sh; as_root ps -e -o pidns=,args=`); strings.Contains(left, strings.Trim(namespace, "pid:[]")+" ") || strings.Contains(left, home) {
			t.Errorf("processes are left:\n%s", left)
		}
		run(t, "./rig", "--remove", "ann")
		if left, err := os.ReadDir(home); err != nil || len(left) > 0 {
			t.Errorf("left: %v, %v", left, err)
		}
		_, release := occupyPort(t, port)
		release()
	})
}

func TestClassroomRefusals(t *testing.T) {
	home := classroom(t)
	shell(t, `cd "$UPIKIT_RIG_HOME"; mkdir photos newer; touch photos/cat; echo 'upikit-rig 2' >newer/format; ln -s newer link`)
	before := run(t, "find", home)
	for args, want := range map[string]string{
		"--name":                   "needs a name",
		"--name Ann":               "needs a name",
		"--remove ../x":            "needs a name",
		"--stop nobody":            "no rig named nobody",
		"--name photos":            "is not a rig",
		"--remove photos":          "is not a rig",
		"--remove link":            "is not a rig",
		"--remove newer":           "unsupported format",
		"--name a --port 80":       "from 1024",
		"--name a --remove photos": "cannot be used together",
		"--list x":                 "takes no command",
		"--colour a":               "unknown option",
	} {
		contains(t, expect(t, 1, append([]string{"./rig"}, strings.Fields(args)...)...).stderr, want)
	}
	if after := run(t, "find", home); after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

// TestFullClassroomNextWeek stops a rig that contains a cluster, and then resumes it.
func TestFullClassroomNextWeek(t *testing.T) {
	classroom(t, "lesson")
	// This guest has no operating system, so it ignores the power button.
	contains(t, runInNamedRig(t, "lesson", `virsh create <(echo '<domain type="qemu"><name>deaf</name><memory unit="MiB">32</memory>
		<os><type>hvm</type></os><features><acpi/></features></domain>'); stop-guests 3 2>&1; [[ -z $(virsh -q list) ]]`), "deaf has not shut down in 3 s")

	runInNamedRig(t, "lesson", "upikit up --timeout 20m; upikit oc -- create configmap homework")
	stopped := expect(t, 0, "./rig", "--stop", "lesson")
	if strings.Contains(stopped.stderr, "power") {
		t.Errorf("the guests did not shut down by themselves:\n%s", stopped.stderr)
	}
	resumed := expect(t, 0, "./rig", "--name", "lesson", "upikit", "up", "--timeout", "10m")
	runInNamedRig(t, "lesson", "upikit oc -- get configmap homework")
	t.Logf("--stop took %s and the next up %s; disk: %s\n%s", stopped.took, resumed.took, runInNamedRig(t, "lesson", `du -shx "$UPIKIT_RIG_DIR"`), resumed.stderr)
}
