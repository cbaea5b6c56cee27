package teach

import (
	"bytes"
	"context"
	"os"
	"strings"

	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/services/byhand"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// servicesTutor writes the lessons on DNS, the load balancer and the web server.
type servicesTutor struct{ tutor }

const (
	startBalancer = `haproxy -f "$PWD/haproxy.cfg" -p haproxy.pid`
	findLink      = `link=$(ip -o route show %s | awk '{ print $3; exit }')`
	withFirewalld = "if firewall-cmd --state &>/dev/null; then firewall-cmd --zone=libvirt "
)

func (t servicesTutor) teachServices(context.Context) (Tutorial, error) {
	plan := t.record.Plan
	configs := map[string]report.File{}
	for _, name := range []string{export.DNSConfig, export.BalancerConfig, export.WebConfig} {
		config, err := export.Config(name, plan, !t.record.Generation.BootstrapComplete.IsZero())
		if err != nil {
			return Tutorial{}, err
		}
		configs[name] = config
	}
	link, address, rule := shell.Sprintf(findLink, plan.Subnet.String()), plan.Services.String()+"/32", byhand.FirewallRule(plan.Services)
	lesson := report.Lesson{
		Why: "User-provisioned means that these are yours to provide, for as long as the cluster lives: DNS for the API, the routes and the nodes; " +
			"a load balancer, so that one name can lead first to the bootstrap node and later to the control plane; and a web server for the Ignition files.",
		Actions: []report.Action{
			act("Give the host the services' address on the nodes' network, and open it if firewalld runs. Neither outlasts a reboot.", link,
				shell.Sprintf(`ip address replace %s dev "$link"`, address), shell.Sprintf(withFirewalld+"--add-rich-rule=%s; fi", rule)),
			actWith(configs[export.DNSConfig], "Start DNS.", `dnsmasq --conf-file="$PWD/dnsmasq.conf" --pid-file="$PWD/dnsmasq.pid"`),
			actWith(configs[export.BalancerConfig], "Start the balancer. Its backends stay down until the nodes answer.", startBalancer),
			actWith(configs[export.WebConfig], "Start the web server, which Debian calls apache2 and Fedora httpd.",
				"chown -R 65534:65534 www", `"$(command -v apache2 || command -v httpd)" -d "$PWD" -f "$PWD/httpd.conf" -k start`),
		},
		Hints: []string{
			"Ask as a node would: `dig @" + plan.Services.String() + " api-int." + plan.Domain + "`, `dig @" + plan.Services.String() + " -x " + plan.Nodes[1].Address.String() +
				"`, `curl -I http://" + plan.Services.String() + ":81/master.ign`.",
			"dnsmasq reads its file only as it starts: after an edit, run `kill \"$(cat dnsmasq.pid)\"` and start it again.",
			"The packages are dnsmasq-base, haproxy and apache2-bin on Debian and Ubuntu; dnsmasq, haproxy and httpd on Fedora.",
			"Under ufw the nodes need `ufw allow in to " + plan.Services.String() + "`. A server of the host's on *:53 or *:80 is in the way; `ss -lntup` shows it.",
		},
		Undo: []string{
			`for server in dnsmasq haproxy httpd; do pkill --pidfile "$server.pid" 'dnsmasq|haproxy|apache2|httpd'; done`,
			link, shell.Sprintf(`ip address delete %s dev "$link"`, address), shell.Sprintf(withFirewalld+"--remove-rich-rule=%s; fi", rule),
		},
	}
	review := func(ctx context.Context) ([]string, error) { return services.Expected(t.State).Missing(ctx), nil }
	adopt := func(ctx context.Context) error {
		if t.Services.Running() {
			return t.Services.Apply(ctx)
		}
		return t.State.Update(func(r *state.Record) { r.StudentServes = true })
	}
	return Tutorial{Lesson: lesson, Review: review, Adopt: adopt}, nil
}

// withdrawalByHand is nil where upikit runs the services, and so sees to that itself.
func (t servicesTutor) withdrawalByHand() []report.Action {
	if t.Services.Running() && !t.record.Plan.ExternalServices {
		return nil
	}
	return []report.Action{act("Take it out of the balancer, and withdraw its config, which holds the cluster's keys.",
		"sed -i '/server bootstrap /d' haproxy.cfg", startBalancer+` -sf "$(cat haproxy.pid)"`, "rm -f www/"+control.BootstrapFile)}
}

func (t servicesTutor) reviewWithdrawal(ctx context.Context) (missing []string) {
	if !services.OthersServe(t.State) {
		return nil
	}
	if config, _ := os.ReadFile(t.path(export.BalancerConfig)); bytes.Contains(config, []byte("  server bootstrap ")) {
		missing = append(missing, export.BalancerConfig+" still has the bootstrap node")
	}
	if services.Expected(t.State).Serves(ctx, control.BootstrapFile) {
		missing = append(missing, "the web server still has "+control.BootstrapFile)
	}
	return missing
}

func (t servicesTutor) teachResolver(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why: "The nodes ask the cluster's DNS, but this host does not. A browser, and `openshift-install wait-for`, need the cluster's names to resolve here too.",
	}
	if t.lab.Host.NoDNS {
		lesson.Why += " lab.yaml says to leave the host's resolver alone."
		return Tutorial{Lesson: lesson, Review: nothingMissing}, nil
	}
	lesson.Actions = []report.Action{act("/etc/hosts can hold no wildcard, so list the usual routes. The mark on each line is how it is removed again.",
		"cat >>/etc/hosts <<'END'", strings.TrimSuffix(services.Names(t.State).HostsLines(), "\n"), "END")}
	lesson.Hints = []string{"`getent hosts api." + t.record.Plan.Domain + "` asks as other programs do."}
	lesson.Undo = []string{shell.Sprintf(`hosts=$(grep -vF %s /etc/hosts) && echo "$hosts" >/etc/hosts`, services.Names(t.State).Owner.Mark())}
	review := func(context.Context) ([]string, error) {
		var missing []string
		for _, name := range services.Names(t.State).Unlisted() {
			missing = append(missing, "/etc/hosts has no marked line for "+name)
		}
		return missing, nil
	}
	return Tutorial{Lesson: lesson, Review: review}, nil
}

func (t servicesTutor) teachExpose(context.Context) (Tutorial, error) {
	why := "Other machines cannot reach a NAT network, so the balancer must also listen on an address of the host, with the firewall open for it. " +
		"That is no part of an install. upikit does it whenever it runs the services itself."
	return Tutorial{Lesson: report.Lesson{Why: why}, Review: nothingMissing}, nil
}
