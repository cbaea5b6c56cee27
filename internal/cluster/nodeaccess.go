package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// AskPassphrase prompts for the passphrase of the user's SSH key. It is nil if the command is not interactive.
type AskPassphrase func(path string) ([]byte, error)

// SSH runs a shell or a command on a node, and returns its exit status.
func SSH(ctx context.Context, o Options, name string, shell remote.Shell, ask AskPassphrase) (status int, err error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, node, err := c.startedNode(ctx, name)
	if err != nil {
		return 0, err
	}
	err = withSSH(cluster, node, ask, func(target remote.Node) (err error) {
		status, err = target.Run(ctx, shell)
		return err
	})
	return status, err
}

// Console connects in and out to a node's serial console.
func Console(ctx context.Context, o Options, name string, force bool, in io.Reader, out io.Writer) error {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, node, err := c.startedNode(ctx, name)
	if err != nil {
		return err
	}
	if node.External {
		return report.Errorf(report.KindUsage, "%s is an external machine, so upikit cannot connect to its console", node.Name).
			WithRemedy("Use the machine's own console, or run `upikit ssh %s` after the node is installed.", node.Name)
	}
	record := cluster.Record()
	hypervisor, err := c.libvirt.Get(node.Host)
	if err != nil {
		return err
	}
	err = hypervisor.Console(ctx, record.Names().Domain(node.Name), nodeboot.Owner(record), force, in, out)
	if err == nil {
		return nil
	}
	switch failure := report.Classify(err, report.KindHost); {
	case failure.Kind == report.KindBusy:
		return failure.WithRemedy("Add --force to take over the console, or run `upikit logs %s --follow` to watch its output.", node.Name)
	case failure.Remedy == "":
		return failure.WithRemedy("Run `upikit status` to see which nodes are running. To start the cluster, run `upikit start`.")
	}
	return err
}

// startedNode finds a node as findNode does. It fails if the node has never been started.
func (c *command) startedNode(ctx context.Context, name string) (*state.Cluster, report.Node, error) {
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, report.Node{}, err
	}
	node, err := findStartedNode(cluster.Record(), name)
	return cluster, node, err
}

func findStartedNode(record state.Record, name string) (report.Node, error) {
	node, err := findNode(record, name)
	if _, booted := record.Generation.Boots[node.Name]; err == nil && !booted {
		return node, report.Errorf(report.KindHost, "%s has not been started yet", node.Name).
			WithRemedy("Run `upikit up` to continue the installation. Workers start after bootstrap is complete.")
	}
	return node, err
}

// withSSH calls use with an SSH target for the node. It authenticates with upikit's key or, if the user cannot read
// that key, with the user's own keys.
func withSSH(cluster *state.Cluster, node report.Node, ask AskPassphrase, use func(remote.Node) error) error {
	target := remote.Node{Address: node.Address, KeyFile: cluster.SSHKey()}
	if _, err := os.Stat(target.KeyFile); err != nil {
		keyring := remote.Keyring{Agent: os.Getenv("SSH_AUTH_SOCK"), Ask: ask}
		if home, err := os.UserHomeDir(); err == nil {
			keyring.Dir = filepath.Join(home, ".ssh")
		}
		signers, release := keyring.Signers()
		defer release()
		target.KeyFile = ""
		target.Signers = signers
	}
	switch err := use(target); {
	case errors.Is(err, remote.ErrRefused) && target.KeyFile == "":
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).
			WithRemedy("Run this command with sudo to use upikit's own key, or use ssh-add to load the private key for sshKey in the install-config.")
	case errors.Is(err, remote.ErrRefused):
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).
			WithRemedy("A MachineConfig may have replaced the SSH keys of the core user. To read the serial log without a key, run `upikit logs %s`.", node.Name)
	case errors.Is(err, remote.ErrUnreachable):
		return report.Errorf(report.KindHost, "%s: %w", node.Name, err).WithRemedy("%s", unreachableRemedy(cluster.Record(), node))
	default:
		return err
	}
}

// unreachableRemedy returns the likely reason why a started node is not reachable over SSH, and what to do.
func unreachableRemedy(record state.Record, node report.Node) string {
	if node.Role == report.RoleBootstrap && !record.Generation.BootstrapComplete.IsZero() {
		return "The bootstrap node and its logs are deleted after bootstrap is complete."
	}
	if !record.Stopped.IsZero() && record.Summary().Unfinished {
		return "The cluster is stopped, and its install has not finished. Run `upikit up`."
	}
	if record.Suspended() {
		return "The cluster is suspended. Run `upikit start`."
	}
	if !record.Stopped.IsZero() {
		return "The cluster is stopped. Run `upikit start`."
	}
	if !record.Generation.NodesComplete.IsZero() {
		return "The node may be off, still booting, or disconnected from the network. Run `upikit why` to look for the cause."
	}
	if node.InPlace() {
		return "SSH starts after Ignition has finished, and it stops while the node reboots from its live system to its disk. " +
			"Run `upikit status` or `upikit logs " + node.Name + "` to see the node's progress."
	}
	return "SSH starts after Ignition has finished. Run `upikit status` or `upikit logs " + node.Name + "` to see the node's progress."
}

// withSudoRemedy adds the advice to use sudo to a permission error. It returns other errors unchanged.
func withSudoRemedy(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return report.Errorf(report.KindHost, "%w", err).WithRemedy("Run this command with sudo.")
	}
	return err
}
