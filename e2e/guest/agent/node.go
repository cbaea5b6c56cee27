package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	nodeSettingsPath    = "/etc/kubernetes/rig-node.json"
	bootstrapKubeconfig = "/etc/kubernetes/kubeconfig"
	kubeletCertificate  = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	// roleLabel carries a node's role, since only OpenShift's kubelet may set node-role labels.
	roleLabel = "rig.test/role"
)

type role string

const (
	master role = "master"
	worker role = "worker"
)

type nodeSettings struct {
	Role        role
	Domain      string
	Schedulable bool
	Router      bool
	// RouterCount is the number of routers in the cluster.
	RouterCount int
	// Bootstrap is the address of the bootstrap node, if that node served the config.
	Bootstrap string
}

// settingsFor returns the settings for a pool's nodes. The routers run where they do after a real install: on the
// masters if those can run them, because no worker has joined yet, and otherwise on the workers.
func settingsFor(c *cluster, pool role) nodeSettings {
	onMasters := c.mastersSchedulable || c.masters == 1
	return nodeSettings{pool, c.domain, pool == worker || c.mastersSchedulable, onMasters == (pool == master), c.routerCount(), c.bootstrapAddress}
}

func runNode(log *journal, hostname string) error {
	var settings nodeSettings
	data, err := os.ReadFile(nodeSettingsPath)
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", nodeSettingsPath, err)
	}
	bootstrapper, err := connect(bootstrapKubeconfig)
	if err != nil {
		return err
	}
	if err := startConfigDaemon(log, hostname, bootstrapper); err != nil {
		return err
	}
	if settings.Role == master {
		return runMaster(log, hostname, settings, bootstrapper)
	}
	join(log, settings, bootstrapper)
	if settings.Router {
		go runRouter(log, settings, bootstrapper)
	}
	return nil
}

func runMaster(log *journal, hostname string, settings nodeSettings, bootstrapper *api) error {
	c, err := loadCluster(masterAssets)
	if err != nil {
		return err
	}
	host := apiServerNode + "." + c.domain
	first := c.masters == 1 || strings.HasPrefix(hostname, apiServerNode)
	if first {
		host = "127.0.0.1"
		if err := startControlPlane(log, c); err != nil {
			return err
		}
		go introduce(log.unit("etcd"), hostname, settings)
	}
	if exists(postRebootKubeconfig) {
		// There is no bootstrap node, so the kubelet needs this node's own API.
		go join(log, settings, bootstrapper)
		go finishInPlace(log, c)
	} else {
		join(log, settings, bootstrapper)
	}
	server := awaitAPIServer(log.unit("kube-apiserver"), func() string { return host })
	if err := serveLoginProxy(c, server); err != nil {
		return err
	}
	target := func() string {
		if exists(loginProxyFlagFile) {
			return loginProxyAddress
		}
		return server
	}
	if err := forwardAPI(context.Background(), target); err != nil {
		return err
	}
	// There are two routers, so one of three masters has none.
	if settings.Router && (!first || c.masters == 1) {
		go runRouter(log, settings, bootstrapper)
	}
	admin, err := connect(c.path(adminKubeconfig))
	if err != nil {
		return err
	}
	log.unit("machine-config-operator").untilEvery(2*time.Second, "bootstrap to complete", func() error { return bootstrapComplete(admin) })
	return serveConfigs(context.Background(), log, c, master, worker)
}

// join starts the kubelet, and waits until its client certificate is signed.
func join(j *journal, settings nodeSettings, bootstrapper *api) {
	args := []string{
		"--config=/etc/kubernetes/kubelet.conf",
		"--bootstrap-kubeconfig=" + bootstrapKubeconfig,
		"--kubeconfig=/var/lib/kubelet/kubeconfig",
		"--node-ip=" + awaitNodeIP(j),
		"--node-labels=" + roleLabel + "=" + string(settings.Role),
	}
	if !settings.Schedulable {
		args = append(args, "--register-with-taints=node-role.kubernetes.io/master=:NoSchedule")
	}
	log := j.unit("kubelet")
	go supervise(j, "containerd")
	go func() {
		if settings.Role == master {
			preload("kubelet")
		}
		// A kubelet that starts before the API backs off for up to half a minute.
		log.until("the API", func() error { return bootstrapper.probe(csrsPath + "?limit=1") })
		log.until("the container runtime", func() error {
			_, err := os.Stat("/run/containerd/containerd.sock")
			return err
		})
		log.until("the container images", importImages)
		supervise(j, "kubelet", args...)
	}()
	log.until("a client certificate", func() error {
		_, err := os.Stat(kubeletCertificate)
		return err
	})
	syscall.Sync()
	log.printf("The client certificate is signed")
}

func bootstrapComplete(admin *api) error {
	return admin.probe(configMapsPath("kube-system") + "/bootstrap")
}
