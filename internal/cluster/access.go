package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/access"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// Kubeconfig returns an admin kubeconfig that needs no resolver. It works as soon as the API does.
func Kubeconfig(ctx context.Context, o Options) ([]byte, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, err
	}
	return kubeconfigOf(cluster)
}

// LANKubeconfig is Kubeconfig for another machine, which dials the exposed address.
func LANKubeconfig(ctx context.Context, o Options) ([]byte, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, err
	}
	plan := cluster.Record().Plan
	if plan.NAT() && (plan.Expose == nil || !slices.Contains(plan.Expose.Ports, layout.PortAPI)) {
		return nil, report.Errorf(report.KindConfig, "the cluster's API is not exposed to the LAN").
			WithRemedy("Put `expose: {address: IP}` in lab.yaml, with 6443 among any ports that it lists, and run `upikit up`.")
	}
	admin, err := kubeconfigOf(cluster)
	if err != nil || !plan.NAT() {
		return admin, err // The services' own address is on the LAN.
	}
	return kubeconfig.ForUser(admin, plan.Expose.Address, nil)
}

// kubeconfigOf starts from the person's copy if there is one, because that has the ingress CA.
func kubeconfigOf(cluster *state.Cluster) ([]byte, error) {
	admin, err := cluster.PersonalAdminKubeconfig()
	if err != nil {
		admin, err = cluster.AdminKubeconfig()
	}
	if err != nil {
		return nil, err
	}
	return kubeconfig.ForUser(admin, cluster.Record().Plan.Services, nil)
}

// Credentials returns what logs in to the console, and lab.yaml's users with the passwords that upikit made.
func Credentials(ctx context.Context, o Options) (report.Credentials, []report.Login, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Credentials{}, nil, err
	}
	password, err := cluster.AdminPassword()
	if err != nil {
		return report.Credentials{}, nil, err
	}
	record := cluster.Record()
	credentials := report.Credentials{
		ConsoleURL: record.Generation.ConsoleURL, APIURL: apiURL(record.Plan),
		Username: "kubeadmin", Password: strings.TrimSpace(string(password)),
	}
	if config.Present(cluster.Kubeconfig()) {
		credentials.Kubeconfig = cluster.Kubeconfig()
		credentials.LoginCommand = loginCommand(c.store, record.Plan, credentials.Username)
	}
	stored, err := cluster.Logins()
	var logins []report.Login
	for _, login := range stored {
		logins = append(logins, login.Shown())
	}
	return credentials, logins, err
}

// loginCommand returns a command that works from any directory. oc asks for the password.
func loginCommand(store state.Store, plan report.Plan, username string) string {
	command := shell.Sprintf("upikit oc --cluster %s", plan.Cluster)
	if store != state.DefaultStore {
		command += shell.Sprintf(" --state-dir %s", string(store))
	}
	return command + shell.Sprintf(" -- login %s --username %s", apiURL(plan), username)
}

// IngressCA returns, as PEM, the certificates that make a browser trust the console and the other routes.
func IngressCA(ctx context.Context, o Options) ([]byte, error) {
	c := begin(ctx, o)
	defer c.close()
	client, _, err := c.installedAPI(ctx)
	if err != nil {
		return nil, err
	}
	bundle, err := client.IngressCA(ctx)
	return kube.Authorities(bundle), err
}

// installedAPI refuses at once a cluster that could only keep its caller waiting.
func (c *command) installedAPI(ctx context.Context) (*kube.Client, report.Plan, error) {
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, report.Plan{}, err
	}
	if cluster.Record().Generation.InstallComplete.IsZero() {
		return nil, report.Plan{}, report.Errorf(report.KindOther, "the cluster is not installed yet").WithRemedy("Run `upikit up`.")
	}
	return c.ownAPI(ctx)
}

func apiURL(plan report.Plan) string {
	return fmt.Sprintf("https://api.%s:%d", plan.Domain, layout.PortAPI)
}

// Client is the release's oc, ready to run against the cluster.
type Client struct {
	Path string
	Env  []string
	// Close removes a kubeconfig that was made for this run.
	Close func()
}

// OC prepares oc. It is the cluster's own, or else the one on PATH.
func OC(ctx context.Context, o Options) (Client, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return Client{}, err
	}
	record := cluster.Record()
	client := Client{Close: func() {}}
	if client.Path, err = exec.LookPath(record.Release.Client); err != nil {
		if client.Path, err = exec.LookPath("oc"); err != nil {
			return Client{}, report.Errorf(report.KindHost, "oc is neither in the cache nor on PATH").
				WithRemedy("`upikit up` fetches the release's oc. With an installer of your own, put oc on PATH.")
		}
	}
	access.EnableLogin(cluster)
	path := cluster.Kubeconfig()
	if !config.Present(path) {
		if path, err = temporaryKubeconfig(cluster); err != nil {
			return Client{}, err
		}
		client.Close = func() { _ = os.Remove(path) }
	}
	client.Env = slices.Concat(os.Environ(), access.NoProxy(record.Plan), []string{"KUBECONFIG=" + path})
	return client, nil
}

func temporaryKubeconfig(cluster *state.Cluster) (string, error) {
	admin, err := kubeconfigOf(cluster)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "upikit-kubeconfig-")
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := file.Write(admin); err != nil {
		_ = os.Remove(file.Name())
		return "", fmt.Errorf("write a kubeconfig for oc: %w", err)
	}
	return file.Name(), nil
}
