package main

import (
	"context"
	"sync"
	"time"
)

const (
	localAPIServer    = "localhost:" + apiServerPort
	etcdDataDir       = "/var/lib/etcd"
	etcdURL           = "http://127.0.0.1:2379"
	volumeControllers = "persistentvolume-binder-controller,persistentvolume-protection-controller,persistentvolumeclaim-protection-controller"
)

// apiServer is a running API server with its etcd.
type apiServer struct {
	log       unit
	admin     *api
	processes sync.WaitGroup
}

// startAPIServer runs etcd and the API server until ctx ends.
func startAPIServer(ctx context.Context, j *journal, c *cluster) (*apiServer, error) {
	admin, err := connect(c.path(loopbackKubeconfig))
	if err != nil {
		return nil, err
	}
	admin.server = "https://" + localAPIServer
	// A client that sends no server name, such as a health check, gets an elliptic-curve
	// certificate: an RSA signature takes an emulated CPU tens of milliseconds.
	if err := createCertificate(c.tls("nameless"), "kube-apiserver", "kubernetes.default.svc"); err != nil {
		return nil, err
	}
	server := &apiServer{log: j.unit("kube-apiserver"), admin: admin}
	server.processes.Go(func() {
		superviseUntil(ctx, j, "etcd", "--data-dir="+etcdDataDir, "--logger=zap", "--log-level=warn",
			"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--heartbeat-interval=250", "--election-timeout=1250")
	})
	server.processes.Go(func() { superviseUntil(ctx, j, "kube-apiserver", apiServerFlags(c)...) })
	return server, nil
}

func (s *apiServer) awaitReady() {
	s.log.untilEvery(3*time.Second, "readiness", func() error { return s.admin.probe("/readyz") })
	s.log.printf("The API server is ready")
}

// startControlPlane runs the cluster's only etcd, API server and signer, and the operators.
func startControlPlane(j *journal, c *cluster) error {
	server, err := startAPIServer(context.Background(), j, c)
	if err != nil {
		return err
	}
	kubeconfig := c.path(loopbackKubeconfig)
	admin := server.admin
	go func() {
		preload("kube-controller-manager")
		server.awaitReady()
		server.log.until("its port", func() error { return acceptProbes(apiStartedPort) })
		go runControllerManager(j, "certificatesigningrequest-signing-controller,"+volumeControllers,
			"--kubeconfig="+kubeconfig, "--master="+admin.server, "--leader-elect=false", "--secure-port=0",
			"--cluster-signing-cert-file="+c.tls("kubelet-signer.crt"), "--cluster-signing-key-file="+c.tls("kubelet-signer.key"))
		go runScheduler(j, kubeconfig, admin.server)
		go runHousekeeping(admin, c)
		runOperators(j, admin, c)
	}()
	return nil
}

func apiServerFlags(c *cluster) []string {
	flags := []string{
		"--secure-port=" + apiServerPort,
		"--etcd-servers=" + etcdURL,
		"--service-cluster-ip-range=" + c.serviceNetwork,
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--client-ca-file=" + c.tls("kube-apiserver-complete-client-ca-bundle.crt"),
		"--tls-cert-file=" + c.tls("nameless.crt"),
		"--tls-private-key-file=" + c.tls("nameless.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.tls("service-account.pub"),
		"--service-account-signing-key-file=" + c.tls("service-account.key"),
		"--kubelet-client-certificate=" + c.tls("kube-apiserver-to-kubelet-client.crt"),
		"--kubelet-client-key=" + c.tls("kube-apiserver-to-kubelet-client.key"),
		"--kubelet-certificate-authority=" + c.tls("kubelet-signer.crt"),
		"--kubelet-preferred-address-types=InternalIP",
		// No controller here would remove the not-ready taint. The other settings save emulated CPU time, or allow
		// for a slow CPU.
		"--disable-admission-plugins=TaintNodesByCondition,MutatingAdmissionWebhook,ValidatingAdmissionWebhook,MutatingAdmissionPolicy,ValidatingAdmissionPolicy,ResourceQuota",
		"--enable-priority-and-fairness=false",
		"--watch-cache=false",
		"--endpoint-reconciler-type=none",
		"--runtime-config=autoscaling/v1=false,autoscaling/v2=false,flowcontrol.apiserver.k8s.io/v1=false,admissionregistration.k8s.io/v1=false",
		"--etcd-count-metric-poll-period=0",
		"--etcd-healthcheck-timeout=15s",
		"--etcd-readycheck-timeout=15s",
	}
	for _, name := range []string{"lb", "internal-lb", "localhost", "service-network"} {
		pair := c.tls("kube-apiserver-" + name + "-server")
		flags = append(flags, "--tls-sni-cert-key="+pair+".crt,"+pair+".key")
	}
	return flags
}
