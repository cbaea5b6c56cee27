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

// ServicesLog names the log of the services where a node's name would stand.
const ServicesLog = "services"

// LogQuery says which log to show, and how much of it.
type LogQuery struct {
	logtext.View
	Node string
	// Journal asks for a node's journal instead of its serial log, and Units for a part of that.
	Journal bool
	Units   []string
	Ask     AskPassphrase
}

// Logs hands a log to emit line by line, redacted and harmless to a terminal.
func Logs(ctx context.Context, o Options, query LogQuery, emit func(line string) error) error {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return err
	}
	if query.Node == ServicesLog {
		return showServicesLog(ctx, cluster, query.View, emit)
	}
	record := cluster.Record()
	node, err := pickStartedNode(record, query.Node)
	if err != nil {
		return err
	}
	redactor := config.RecordedRedactor(cluster)
	if query.Journal {
		return overSSH(cluster, node, query.Ask, func(target remote.Node) error {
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
		return report.Errorf(report.KindUsage, "%s is external, so upikit has no serial log of it", node.Name).
			WithRemedy("`upikit logs %s --journal` works once it is installed.", node.Name)
	}
	if report.Remote(node.Host) {
		return report.Errorf(report.KindHost, "the serial log of %s is on the host %s, at %s", node.Name, record.Plan.HostName(node.Host), vm.SerialLog(record.Names().Domain(node.Name))).
			WithRemedy("`upikit logs %s --journal` and `upikit console %[1]s` work from here, and `upikit why --log -` reads a copy.", node.Name)
	}
	err = logtext.Show(ctx, vm.SerialLog(record.Names().Domain(node.Name)), query.View, redactor, emit)
	if errors.Is(err, fs.ErrNotExist) {
		return report.Errorf(report.KindHost, "%s has no serial log: %w", node.Name, err).
			WithRemedy("The log goes with the machine, as the bootstrap node's does once its work is done. See `upikit status`.")
	}
	return forRootOnly(err)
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
	record, redactor := cluster.Record(), config.RecordedRedactor(cluster)
	unit := systemd.Unit{Owner: hostfile.Owner{Cluster: record.Plan.Cluster, ID: record.ID}}
	if systemd.Booted() && config.Present(unit.Path()) {
		// Anyone else would be shown an empty journal, and not told why.
		if _, err := os.Stat(cluster.Serve()); errors.Is(err, fs.ErrPermission) {
			return forRootOnly(err)
		}
		lines := logtext.NewWriter(redactor, emit)
		var complaint bytes.Buffer
		journal := exec.CommandContext(ctx, "journalctl", journalArgs(view, []string{unit.Name()})...)
		journal.Stdout, journal.Stderr = lines, &complaint
		if err := journal.Run(); err != nil {
			return report.Errorf(report.KindHost, "read the journal of %s: %w: %s", unit.Name(), err, bytes.TrimSpace(complaint.Bytes()))
		}
		return lines.Flush()
	}
	err := logtext.Show(ctx, control.Dir(cluster.Serve()).LogPath(), view, redactor, emit)
	if errors.Is(err, fs.ErrNotExist) {
		return report.Errorf(report.KindHost, "the services have no log yet").WithRemedy("`upikit up` starts them.")
	}
	return forRootOnly(err)
}
