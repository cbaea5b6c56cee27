package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// AskPassphrase gets the passphrase of the caller's key. It is nil where nobody can be asked.
type AskPassphrase func(path string) ([]byte, error)

// SSH runs a shell or a command on a node, and returns its exit status.
func SSH(ctx context.Context, o Options, name string, shell remote.Shell, ask AskPassphrase) (status int, err error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, node, err := c.startedNode(ctx, name)
	if err != nil {
		return 0, err
	}
	err = overSSH(cluster, node, ask, func(target remote.Node) (err error) {
		status, err = target.Run(ctx, shell)
		return err
	})
	return status, err
}

// Console joins two streams to a node's serial console.
func Console(ctx context.Context, o Options, name string, force bool, in io.Reader, out io.Writer) error {
	c := begin(ctx, o)
	defer c.close()
	cluster, node, err := c.startedNode(ctx, name)
	if err != nil {
		return err
	}
	if node.External {
		return report.Errorf(report.KindUsage, "%s is external, so upikit cannot reach its console", node.Name).
			WithRemedy("Use the machine's own, or `upikit ssh %s` once it is installed.", node.Name)
	}
	record := cluster.Record()
	hypervisor, err := c.libvirt.At(node.Host)
	if err != nil {
		return err
	}
	err = hypervisor.Console(ctx, record.Names().Domain(node.Name), nodeboot.Owner(record), force, in, out)
	if err == nil {
		return nil
	}
	switch failure := report.Classify(err, report.KindHost); {
	case failure.Kind == report.KindBusy:
		return failure.WithRemedy("Add --force to take it over, or watch with `upikit logs %s --follow`.", node.Name)
	case failure.Remedy == "":
		return failure.WithRemedy("Run `upikit status` to see which nodes are running. To start the cluster, run `upikit start`.")
	}
	return err
}

// startedNode finds a node that has been started, by its name, its hostname or its domain's.
func (c *command) startedNode(ctx context.Context, name string) (*state.Cluster, report.Node, error) {
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, report.Node{}, err
	}
	node, err := pickStartedNode(cluster.Record(), name)
	return cluster, node, err
}

func pickStartedNode(record state.Record, name string) (report.Node, error) {
	node, err := pickNode(record, name)
	if _, booted := record.Generation.Boots[node.Name]; err == nil && !booted {
		return node, report.Errorf(report.KindHost, "%s has not been started", node.Name).
			WithRemedy("`upikit up` starts it; workers start once the bootstrap node is gone.")
	}
	return node, err
}

func pickNode(record state.Record, name string) (report.Node, error) {
	var names []string
	for _, node := range record.Present().Nodes {
		names = append(names, node.Name)
		if lower := strings.ToLower(name); lower == node.Name || lower == node.Hostname || lower == record.Names().Domain(node.Name) {
			return node, nil
		}
	}
	remedy := "The cluster's nodes are " + strings.Join(names, ", ") + "."
	if nearest, ok := plan.NearestNode(name, names); ok {
		remedy = "Did you mean " + nearest + "? " + remedy
	}
	return report.Node{}, report.Errorf(report.KindUsage, "the cluster %s has no node %q", record.Plan.Cluster, name).WithRemedy("%s", remedy)
}

// overSSH gives use the node with upikit's key or, for someone who cannot read that, with their own keys.
func overSSH(cluster *state.Cluster, node report.Node, ask AskPassphrase, use func(remote.Node) error) error {
	target := remote.Node{Address: node.Address, KeyFile: cluster.SSHKey()}
	if _, err := os.Stat(target.KeyFile); err != nil {
		keyring := remote.Keyring{Agent: os.Getenv("SSH_AUTH_SOCK"), Ask: ask}
		if home, err := os.UserHomeDir(); err == nil {
			keyring.Dir = filepath.Join(home, ".ssh")
		}
		signers, release := keyring.Signers()
		defer release()
		target.KeyFile, target.Signers = "", signers
	}
	switch err := use(target); {
	case errors.Is(err, remote.ErrRefused) && target.KeyFile == "":
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).
			WithRemedy("Run it with sudo to use upikit's own key, or ssh-add the key that the install-config names as sshKey.")
	case errors.Is(err, remote.ErrRefused):
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).
			WithRemedy("A MachineConfig may have replaced the keys of the user core. `upikit logs %s` needs no key.", node.Name)
	case errors.Is(err, remote.ErrUnreachable):
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).WithRemedy("%s", absence(cluster.Record(), node))
	default:
		return err
	}
}

// absence is the likely reason why a node that was started gives no sign of itself.
func absence(record state.Record, node report.Node) string {
	if node.Role == report.RoleBootstrap && !record.Generation.BootstrapComplete.IsZero() {
		return "The bootstrap node is removed, with its logs, once its work is done."
	}
	if !record.Stopped.IsZero() {
		return "The cluster is stopped. Run `upikit start`."
	}
	return "SSH starts once Ignition has finished. `upikit status` and `upikit logs " + node.Name + "` show how far the node has come."
}

// forRootOnly explains a log or a file that the caller may not read.
func forRootOnly(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return report.Errorf(report.KindHost, "%w", err).WithRemedy("Run it with sudo.")
	}
	return err
}
