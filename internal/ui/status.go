package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/upikit/upikit/report"
)

// stageMeaning explains a node's stage in a few words. It returns "" for a stage that needs no explanation.
func stageMeaning(node report.NodeStatus) string {
	if node.Stage == report.StageOff && !isPoweredOff(node) {
		return "down, because the VM is " + node.Power
	}
	return map[report.Stage]string{
		report.StagePlanned:    "not created yet",
		report.StageOff:        "not running",
		report.StageInstalling: "running the live system",
		report.StageBooting:    "running, but no further progress has been seen yet",
		report.StageLease:      "received its IP address",
		report.StageDNS:        "sending DNS queries",
		report.StageConfig:     "fetched its Ignition config",
		report.StageAPI:        "contacting the API to join the cluster",
		report.StageCSR:        "joined the cluster, but is not Ready or not reachable",
		report.StageServing:    "running the temporary control plane",
	}[node.Stage]
}

// isPoweredOff reports whether a node is in the stage off for the usual reason. That stage also includes a paused VM.
func isPoweredOff(node report.NodeStatus) bool {
	return node.Stage == report.StageOff && (node.Power == "off" || node.Power == "")
}

// nameAndDomain shows a cluster's name, which is what --cluster takes, before its domain.
func nameAndDomain(name, domain string) string { return fmt.Sprintf("%s (%s)", name, domain) }

// phaseName tells a suspended cluster from one that was shut down.
func phaseName(c report.Cluster) string {
	return choose(c.Phase == report.PhaseStopped && c.Suspended, "suspended", string(c.Phase))
}

// Status prints the current state of a cluster.
func Status(w io.Writer, s report.Status) {
	phase := phaseName(s.Cluster)
	if s.Phase == report.PhaseInstalled && s.APIUnknown {
		phase += ", health not checked"
	} else if s.Phase == report.PhaseInstalled {
		phase += choose(s.Healthy, ", healthy", ", not healthy")
	}
	rows := [][]string{
		{"Cluster", nameAndDomain(s.Name, s.Domain)},
		{"Phase", phase},
		{"Release", cmp.Or(s.Release, "not selected yet")},
	}
	rows = append(rows, upgradeRows(s)...)
	rows = append(rows, []string{"Services", fmt.Sprintf("%s (%s)", s.Services, shellOf(w).Complete(servicesState(s)))})
	for _, problem := range s.ServiceProblems {
		rows = append(rows, []string{"", fmt.Sprintf("%s: %s", problem.Severity, problem.Message)})
	}
	rows = append(rows, []string{"API", apiState(s)})
	if s.Drill != nil {
		rows = append(rows, []string{"Drill", shellOf(w).Complete(drillState(*s.Drill))})
	}
	if len(s.Operators) > 0 {
		rows = append(rows, []string{"Operators", operatorCount(s)})
	}
	if s.Phase == report.PhaseInstalled && s.APIAnswers && s.RoutersDown() {
		rows = append(rows, []string{"Routers", "no node responds on port 443, so the console and other routes are down"})
	}
	if s.ConsoleURL != "" {
		rows = append(rows, []string{"Console", s.ConsoleURL})
	}
	table(w, append(rows, commandRows(s)...))
	fmt.Fprintln(w)
	rows = [][]string{{"NODE", "ROLE", "ADDRESS", "POWER", "PORTS UP", "STAGE", ""}}
	for _, node := range s.Nodes {
		var ports []string
		for _, backend := range s.Backends {
			// The load balancer needs several seconds to notice that a node has stopped.
			if backend.Node == node.Name && backend.Up && node.Stage != report.StageOff {
				ports = append(ports, fmt.Sprint(backend.Port))
			}
		}
		meaning := choose(node.External && node.Stage == report.StagePlanned, "not seen on the network yet", stageMeaning(node))
		rows = append(rows, []string{
			nodeLabel(node), cmp.Or(node.Pool, string(node.Role)), node.Address.String(), powerState(node),
			cmp.Or(strings.Join(ports, ","), "-"), string(node.Stage), meaning,
		})
	}
	table(w, rows)
	for _, node := range s.Nodes {
		if node.PendingChanges != "" && node.Role != report.RoleBootstrap {
			Advice(w, "%s needs a restart to change %s. Run `upikit node restart %[1]s`.", node.Name, node.PendingChanges)
		}
	}
	if len(s.FailedCommands) > 0 {
		Advice(w, "A command did not finish its work. Run `upikit why` to see what to do.")
	}
	printUnhealthyOperators(w, s.Operators)
	printUnchecked(w, s.Unobserved)
}

// nodeLabel returns a node's name, and its hostname if lab.yaml gives it a different one.
func nodeLabel(node report.NodeStatus) string {
	if node.Hostname == "" {
		return node.Name
	}
	return node.Name + " (" + node.Hostname + ")"
}

// commandRows returns a row for the running command, and rows for each command that did not finish its work.
func commandRows(s report.Status) [][]string {
	var rows [][]string
	if running := s.RunningCommand; running != nil {
		rows = append(rows, []string{"Command", fmt.Sprintf("%s (since %s)", running, running.Started.Local().Format(timeLayout))})
	}
	for _, command := range s.FailedCommands {
		when := choose(command.Ended.IsZero(), "started ", "") + command.LastKnown().Local().Format(timeLayout)
		rows = append(rows, []string{"Command", fmt.Sprintf("%s (%s)", command, when)})
		if firstLine, _, _ := strings.Cut(command.Error, "\n"); firstLine != "" {
			rows = append(rows, []string{"", firstLine})
		}
	}
	return rows
}

func servicesState(s report.Status) string {
	switch {
	case s.ServicesRunning:
		return "running"
	case s.ServicesFrozen:
		return "frozen; run `upikit " + choose(s.Unfinished, "up", "start") + "` to restart them"
	case s.ServicesUnknown:
		return "could not check"
	case s.Phase == report.PhaseInstalled, s.Phase == report.PhaseStopped && !s.Unfinished:
		return "not running; run `upikit start` to start the cluster"
	default:
		return "not running; run `upikit up` to continue the install"
	}
}

func apiState(s report.Status) string {
	switch {
	case s.APIAnswers:
		return "responding"
	case s.APIUnknown:
		return "could not check"
	default:
		return "not responding"
	}
}

func powerState(node report.NodeStatus) string {
	switch {
	case node.Power != "":
		return node.Power
	case node.External:
		return "external"
	case node.PowerUnknown:
		return "unknown"
	default:
		return "-"
	}
}

func printUnhealthyOperators(w io.Writer, operators []report.Operator) {
	rows := [][]string{{"OPERATOR", "STATE", "MESSAGE"}}
	for _, o := range operators {
		if !o.Settled || o.Degraded {
			rows = append(rows, []string{o.Name, choose(o.Degraded, "degraded", choose(o.Available, "progressing", "unavailable")), o.Message})
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(w)
		table(w, rows)
	}
}

func operatorCount(s report.Status) string {
	return fmt.Sprintf("%d of %d ready", s.SettledOperators(), len(s.Operators))
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Clusters prints the clusters of a host.
func Clusters(w io.Writer, clusters []report.Cluster) {
	if len(clusters) == 0 {
		Line(w, "There are no clusters.")
		return
	}
	rows := [][]string{{"CLUSTER", "PHASE", "CONTROL PLANE", "WORKERS", "RELEASE", "SUBNET", "CREATED"}}
	for _, c := range clusters {
		row := []string{c.Name, phaseName(c)}
		if c.Phase != report.PhaseDamaged {
			row = append(row, fmt.Sprint(c.ControlPlane), fmt.Sprint(c.Workers), listedRelease(c), c.Subnet.String(), c.Created.Local().Format(timeLayout))
		}
		rows = append(rows, row)
	}
	table(w, rows)
}
