package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
)

// TestFullFirewalls installs a single node on a host that has a firewall, and servers of its own on *:53 and *:80.
func TestFullFirewalls(t *testing.T) {
	for _, firewall := range []struct {
		name          string
		enable        func(*testing.T)
		state, reload string
		want          string
	}{
		{"firewalld", enableFirewalld, "firewall-cmd --get-zone-of-interface $bridge", "firewall-cmd --reload", "libvirt"},
		{"ufw", enableUFW, "ufw status verbose", "ufw reload", "deny (incoming), allow (outgoing), deny (routed)"},
	} {
		t.Run(firewall.name, func(t *testing.T) {
			testenv.Program(t, firewall.name)
			if !inRig(t) {
				return
			}
			moveSiteOutside(t)
			startHostServers(t)
			firewall.enable(t)
			if httpStatus(t, inMachine("outside"), "--connect-timeout", "5", hostOutside) != "000" {
				t.Fatal("the firewall lets the outside reach the host's web server")
			}

			edit(t, "install-config.yaml", "replicas: 3", "replicas: 1")
			up(t, "--workers", "0")
			checkReady(t, "control0")

			const bridge = `bridge=$(virsh net-info upikit-openshift | awk '/^Bridge/ { print $2 }'); `
			shell(t, bridge+addMachine+`machine neighbour 192.168.100.50 192.168.100.1; ip link set neighbour master $bridge`)
			contains(t, shell(t, bridge+firewall.state), firewall.want)
			checkFromNeighbour(t)
			shell(t, firewall.reload)
			eventually(t, "outbound access after a reload", func() bool { return httpStatus(t, inMachine("neighbour"), siteOutside) != "000" })
			checkFromNeighbour(t)
			checkReady(t, "control0")

			shell(t, "ip link delete neighbour")
			expect(t, 0, "upikit", "destroy", "--yes")
			checkHostServers(t)
		})
	}
}

const (
	hostOutside = "198.51.100.1"
	siteOutside = "198.51.100.2"
)

// moveSiteOutside frees ports 53 and 80, which the rig's release site and upstream DNS use on loopback.
func moveSiteOutside(t *testing.T) {
	shell(t, addMachine+`machine outside `+siteOutside+` `+hostOutside+`; ip addr add `+hostOutside+`/24 dev outside
		pid=$(ss -Hltnp 'sport = :80' | grep -oP 'pid=\K\d+')
		mapfile -d '' site <"/proc/$pid/cmdline"
		kill "$pid"
		while kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
		setsid --fork ip netns exec outside "${site[@]}" --address `+siteOutside+` --upstream-dns `+siteOutside+` &>>"$UPIKIT_RIG_DIR/logs/site.log"`)
	eventually(t, "the site outside", func() bool { return httpStatus(t, nil, siteOutside) != "000" })
}

// startHostServers runs dnsmasq as the host's resolver, as Pi-hole does, and a web server.
func startHostServers(t *testing.T) {
	shell(t, `mkdir www; echo mine >www/index.html; echo nameserver 127.0.0.1 >/etc/resolv.conf`)
	start(t, "dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--no-resolv", "--server="+siteOutside)
	start(t, "busybox", "httpd", "-f", "-p", "0.0.0.0:80", "-h", "www")
	eventually(t, "the host's servers", func() bool {
		return httpStatus(t, inMachine("outside"), hostOutside) == "200" && httpStatus(t, nil, "releases.rig.test") != "000"
	})
	checkHostServers(t)
}

func checkHostServers(t *testing.T) {
	t.Helper()
	contains(t, shell(t, `ss -Hlntu | awk '{ print $1, $5 }'`), "udp 0.0.0.0:53", "tcp 0.0.0.0:53", "tcp 0.0.0.0:80")
	contains(t, shell(t, `curl -sS 127.0.0.1; dig +short releases.rig.test`), "mine", siteOutside)
}

func enableFirewalld(t *testing.T) {
	shell(t, "mkdir -p /run/dbus; dbus-daemon --system --fork")
	start(t, "firewalld", "--nofork", "--nopid", "--log-file", os.Getenv("UPIKIT_RIG_DIR")+"/logs/firewalld.log")
	eventually(t, "firewalld running", func() bool { return try(t, "firewall-cmd", "--state").status == 0 })
	// libvirtd looks for firewalld only as it starts.
	shell(t, "stop-libvirtd; start-libvirtd")
}

func enableUFW(t *testing.T) {
	shell(t, "ufw default deny incoming; ufw default deny routed; ufw --force enable")
}

// checkFromNeighbour checks from the nodes' network that the host's own ports are closed,
// and that the services and the outside network are reachable.
func checkFromNeighbour(t *testing.T) {
	t.Helper()
	for _, c := range []struct {
		url  string
		open bool
	}{
		{"http://192.168.100.1", false},
		{"http://" + services + ":81/master.ign", true},
		{"https://" + services + ":6443/readyz", true},
		{"https://" + services, true},
		{"http://" + siteOutside, true},
	} {
		if status := httpStatus(t, inMachine("neighbour"), "--connect-timeout", "5", c.url); (status != "000") != c.open {
			t.Errorf("%s returned status %s", c.url, status)
		}
	}
	answers := shell(t, "ip netns exec neighbour dig +short @"+services+" api.openshift.local releases.rig.test")
	if got := strings.Fields(answers); len(got) != 2 || got[0] != services || got[1] != siteOutside {
		t.Errorf("the cluster's DNS answers %q", answers)
	}
}
