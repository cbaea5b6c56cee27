package cluster

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strconv"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/logtext"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// ServicesLog is the value of LogQuery.Node that selects the log of the services.
const ServicesLog = "services"

// LogQuery selects a log, and how much of it to show.
type LogQuery struct {
	logtext.View
	Node string
	// Journal selects the node's journal instead of its serial log. Units limits the journal to those systemd units.
	Journal bool
	Units   []string
	Ask     AskPassphrase
}

// Logs calls emit for each line of a log. The lines are redacted and safe to print on a terminal.
func Logs(ctx context.Context, o Options, query LogQuery, emit func(line string) error) error {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return err
	}
	if query.Node == ServicesLog {
		return showServicesLog(ctx, cluster, query.View, emit)
	}
	record := cluster.Record()
	node, err := findStartedNode(record, query.Node)
	if err != nil {
		return err
	}
	redactor := config.RecordedRedactor(cluster)
	if query.Journal {
		return withSSH(cluster, node, query.Ask, func(target remote.Node) error {
			lines := logtext.NewWriter(redactor, emit)
			if err := target.Stream(ctx, remoteJournal(query), lines); err != nil {
				failure := report.Classify(err, report.KindOther)
				failure.Message = redactor.String(failure.Message)
				return failure
			}
			return lines.Flush()
		})
	}
	if node.External {
		return report.Errorf(report.KindUsage, "%s is an external machine, so upikit has no serial log for it", node.Name).
			WithRemedy("After the node is installed, run `upikit logs %s --journal`.", node.Name)
	}
	serialLog := vm.SerialLog(record.Names().Domain(node.Name))
	if report.Remote(node.Host) {
		return report.Errorf(report.KindHost, "the serial log of %s is on host %s, at %s", node.Name, record.Plan.HostName(node.Host), serialLog).
			WithRemedy("From this host, run `upikit logs %s --journal` or `upikit console %[1]s`. "+
				"To diagnose a copy of the log, pipe it to `upikit why --log -`.", node.Name)
	}
	err = logtext.Show(ctx, serialLog, query.View, redactor, emit)
	if errors.Is(err, fs.ErrNotExist) {
		return report.Errorf(report.KindHost, "%s has no serial log: %w", node.Name, err).
			WithRemedy("The log is deleted with the VM, for example when the bootstrap node is removed. Run `upikit status` to see which VMs exist.")
	}
	return withSudoRemedy(err)
}

func remoteJournal(query LogQuery) string {
	command := "journalctl"
	for _, arg := range journalArgs(query.View, query.Units) {
		command += " " + shell.Quote(arg)
	}
	return command
}

func journalArgs(view logtext.View, units []string) []string {
	args := []string{"--no-pager", "--output=short-iso", "--lines=all"}
	if view.Tail >= 0 {
		args[2] = "--lines=" + strconv.Itoa(view.Tail)
	}
	if view.Follow {
		args = append(args, "--follow")
	}
	for _, unit := range units {
		args = append(args, "--unit="+unit)
	}
	return args
}

func showServicesLog(ctx context.Context, cluster *state.Cluster, view logtext.View, emit func(line string) error) error {
	record := cluster.Record()
	redactor := config.RecordedRedactor(cluster)
	unit := systemd.Unit{Owner: hostfile.Owner{Cluster: record.Plan.Cluster, ID: record.ID}}
	if systemd.Booted() && config.Exists(unit.Path()) {
		// Without root, journalctl would show an empty journal and no explanation.
		if _, err := os.Stat(cluster.Serve()); errors.Is(err, fs.ErrPermission) {
			return withSudoRemedy(err)
		}
		lines := logtext.NewWriter(redactor, emit)
		var stderr bytes.Buffer
		journal := exec.CommandContext(ctx, "journalctl", journalArgs(view, []string{unit.Name()})...)
		journal.Stdout = lines
		journal.Stderr = &stderr
		if err := journal.Run(); err != nil {
			return report.Errorf(report.KindHost, "cannot read the journal of %s: %w: %s", unit.Name(), err, bytes.TrimSpace(stderr.Bytes()))
		}
		return lines.Flush()
	}
	err := logtext.Show(ctx, control.Dir(cluster.Serve()).LogPath(), view, redactor, emit)
	if errors.Is(err, fs.ErrNotExist) {
		return report.Errorf(report.KindHost, "the services have no log yet").WithRemedy("Run `upikit up` to install the cluster, or `upikit start` if it is stopped.")
	}
	return withSudoRemedy(err)
}
