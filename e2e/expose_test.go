package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/vishvananda/netns"

	"github.com/upikit/upikit/internal/testenv"
)

const hostOnLAN = "203.0.113.1"

// TestExpose checks a cluster's services from a laptop, through a real firewall. It boots no guest.
func TestExpose(t *testing.T) {
	t.Parallel()
	for _, firewall := range []struct {
		name                       string
		enable                     func(*testing.T)
		usersRule, listing, reload string
	}{
		{
			"firewalld", enableFirewalld,
			`for config in --permanent ''; do firewall-cmd $config --add-rich-rule='rule family=ipv4 destination address=` + hostOnLAN + ` port port=443 protocol=tcp accept'; done`,
			"firewall-cmd --zone=public --list-rich-rules; firewall-cmd --zone=public --permanent --list-rich-rules", "firewall-cmd --reload",
		},
		{"ufw", enableUFW, "ufw allow proto tcp to " + hostOnLAN + " port 443", "ufw status", "ufw reload"},
	} {
		t.Run(firewall.name, func(t *testing.T) {
			testenv.Program(t, firewall.name)
			if !inRig(t) {
				return
			}
			shell(t, addMachine+"machine laptop 203.0.113.2 "+hostOnLAN+"; ip addr add "+hostOnLAN+"/24 dev laptop")
			firewall.enable(t)
			shell(t, firewall.usersRule)
			before := shell(t, firewall.listing)
			useSingleNode(t)
			shell(t, "echo 'expose: {address: "+hostOnLAN+", ports: [53, 443, 6443, 8080]}' >>lab.yaml")
			prepare := []string{"upikit", "up", "--workers", "0", "--until", "resolver"}
			contains(t, try(t, "upikit", "plan").stdout, "open "+hostOnLAN+":6443/tcp in "+firewall.name)

			t.Log("a port that is in use is reported, and stays closed")
			occupied, err := net.Listen("tcp4", hostOnLAN+":8080")
			if err != nil {
				t.Fatal(err)
			}
			refused := try(t, prepare...)
			contains(t, refused.stderr, "port 8080 cannot be exposed")
			if refused.status == 0 || httpStatus(t, nil, services+":81/master.ign") != "200" || strings.Contains(shell(t, firewall.listing), "8080") {
				t.Fatalf("with a port in use: %+v", refused)
			}
			occupied.Close()
			done := expect(t, 0, prepare...)
			contains(t, done.stdout+done.stderr, "address=/api.openshift.local/apps.openshift.local/"+hostOnLAN)

			startFakeAPI(t)
			shell(t, firewall.reload)
			checkFromLaptop(t)

			t.Log("a port that is removed from lab.yaml is closed, and destroy closes the rest without a state file")
			edit(t, "lab.yaml", ", 8080]", "]")
			run(t, prepare...)
			if rules := shell(t, firewall.listing); strings.Contains(rules, "8080") || !strings.Contains(rules, "6443") {
				t.Errorf("the firewall has:\n%s", rules)
			}
			shell(t, `ip link delete control0; echo '{' >"$(find /var/lib/upikit -name state.json)"`)
			run(t, "upikit", "destroy", "--yes")
			if after := shell(t, firewall.listing); after != before {
				t.Errorf("the firewall had:\n%s\nand has:\n%s", before, after)
			}
		})
	}
}

func checkFromLaptop(t *testing.T) {
	t.Helper()
	const dig = "ip netns exec laptop dig @" + hostOnLAN
	answers := shell(t, dig+" +short api.openshift.local x.apps.openshift.local +tcp api-int.openshift.local control0.openshift.local")
	if got := strings.Join(strings.Fields(answers), " "); got != hostOnLAN+" "+hostOnLAN {
		t.Errorf("DNS answers %q", got)
	}
	contains(t, shell(t, dig+" releases.rig.test"), "status: REFUSED")
	shell(t, "upikit kubeconfig --lan >lan.kubeconfig")
	eventually(t, "oc on the laptop", func() bool {
		return strings.Contains(try(t, append(inMachine("laptop"), "upikit", "oc", "--", "--kubeconfig=lan.kubeconfig", "--request-timeout=5s", "get", "--raw", "/who")...).stdout, "system:admin")
	})
	if status := httpStatus(t, inMachine("laptop"), hostOnLAN+":8080"); status != "200" {
		t.Errorf("the status page returned %s", status)
	}
	// The laptop's route leads through the host, so it can try the services' own address too.
	shell(t, `for to in {`+hostOnLAN+`,`+services+`}/{81,5000,22623}; do
		if ip netns exec laptop timeout 1 bash -c ": </dev/tcp/$to"; then echo "$to answers"; exit 1; fi; done`)
	if listening := shell(t, "ss -Hltn src "+hostOnLAN); strings.Count(listening, "LISTEN") != 4 {
		t.Errorf("the host listens on:\n%s", listening)
	}
}

// startFakeAPI serves at control0's address with the install's certificate, and responds with the client's name.
func startFakeAPI(t *testing.T) {
	t.Helper()
	shell(t, addMachine+`machine control0 192.168.100.100 192.168.100.1
		ip link set control0 master "$(virsh net-info upikit-openshift | awk '/^Bridge/ { print $2 }')"`)
	config := decode[struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}](t, shell(t, `cat "$(find /var/lib/upikit -path "*/configs/bootstrap.ign")"`))
	files := map[string][]byte{}
	for _, file := range config.Storage.Files {
		_, encoded, _ := strings.Cut(file.Contents.Source, "base64,")
		files[file.Path], _ = base64.StdEncoding.DecodeString(encoded)
	}
	const pair = "/opt/openshift/tls/kube-apiserver-lb-server"
	certificate, err := tls.X509KeyPair(files[pair+".crt"], files[pair+".key"])
	if err != nil {
		t.Fatal(err)
	}
	var listener net.Listener
	opened := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine, in the node's namespace.
		node, err := netns.GetFromName("control0")
		if err == nil {
			defer node.Close()
			err = netns.Set(node)
		}
		if err == nil {
			listener, err = tls.Listen("tcp4", "192.168.100.100:6443", &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert})
		}
		opened <- err
	}()
	if err := <-opened; err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for _, client := range r.TLS.PeerCertificates {
				fmt.Fprintln(w, client.Subject.CommonName)
			}
		}))
	}()
}
