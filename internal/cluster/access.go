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

// Kubeconfig returns an admin kubeconfig that works without DNS. It can be used as soon as the API is up.
func Kubeconfig(ctx context.Context, o Options) ([]byte, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, err
	}
	return kubeconfigOf(cluster)
}

// LANKubeconfig returns an admin kubeconfig for use on another machine. It connects to the exposed address.
func LANKubeconfig(ctx context.Context, o Options) ([]byte, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, err
	}
	plan := cluster.Record().Plan
	if plan.NAT() && (plan.Expose == nil || !slices.Contains(plan.Expose.Ports, layout.PortAPI)) {
		return nil, report.Errorf(report.KindConfig, "the cluster's API is not exposed to the LAN").
			WithRemedy("Add `expose: {address: IP}` to lab.yaml. If you list ports there, include 6443. Then run `upikit up`.")
	}
	admin, err := kubeconfigOf(cluster)
	if err != nil || !plan.NAT() {
		return admin, err // Without NAT, the address of the services is already on the LAN.
	}
	return kubeconfig.ForUser(admin, plan.Expose.Address, nil)
}

// kubeconfigOf returns the cluster's admin kubeconfig. It prefers the user's copy, which includes the ingress CA.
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

// Credentials returns the console login, and the users from lab.yaml with the passwords that upikit generated.
func Credentials(ctx context.Context, o Options) (report.Credentials, []report.Login, error) {
	c := newCommand(ctx, o)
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
	if config.Exists(cluster.Kubeconfig()) {
		credentials.Kubeconfig = cluster.Kubeconfig()
		credentials.LoginCommand = loginCommand(c.store, record.Plan, credentials.Username)
	}
	stored, err := cluster.Logins()
	var logins []report.Login
	for _, login := range stored {
		logins = append(logins, login.ForDisplay())
	}
	return credentials, logins, err
}

// loginCommand returns an `oc login` command that works from any directory. oc prompts for the password.
func loginCommand(store state.Store, plan report.Plan, username string) string {
	command := shell.Sprintf("upikit oc --cluster %s", plan.Cluster)
	if store != state.DefaultStore {
		command += shell.Sprintf(" --state-dir %s", string(store))
	}
	return command + shell.Sprintf(" -- login %s --username %s", apiURL(plan), username)
}

// installedAPI connects to the API of an installed cluster. It fails immediately if the installation is not complete,
// because the caller would otherwise only wait.
func (c *command) installedAPI(ctx context.Context) (*kube.Client, report.Plan, error) {
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return nil, report.Plan{}, err
	}
	if cluster.Record().Generation.InstallComplete.IsZero() {
		return nil, report.Plan{}, report.Errorf(report.KindOther, "the cluster is not installed yet").WithRemedy("Run `upikit up`.")
	}
	return c.selectedClusterAPI(ctx)
}

func apiURL(plan report.Plan) string {
	return fmt.Sprintf("https://api.%s:%d", plan.Domain, layout.PortAPI)
}

// Client is the release's oc, ready to run against the cluster.
type Client struct {
	Path string
	Env  []string
	// Close deletes the temporary kubeconfig, if one was created.
	Close func()
}

// OC prepares to run oc. It uses the oc of the cluster's release, or else the one on PATH.
func OC(ctx context.Context, o Options) (Client, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return Client{}, err
	}
	record := cluster.Record()
	ocPath, err := exec.LookPath(currentClient(ctx, c, cluster))
	if err != nil {
		ocPath, err = exec.LookPath("oc")
	}
	if err != nil {
		return Client{}, report.Errorf(report.KindHost, "oc was not found in the cache or on PATH").
			WithRemedy("Run `upikit up` to download the oc of this release. If you use your own installer, add oc to PATH.")
	}
	client := Client{Path: ocPath, Close: func() {}}
	access.EnableLogin(cluster)
	path := cluster.Kubeconfig()
	if !config.Exists(path) {
		path, err = temporaryKubeconfig(cluster)
		if err != nil {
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
		return "", fmt.Errorf("cannot write a temporary kubeconfig for oc: %w", err)
	}
	return file.Name(), nil
}
