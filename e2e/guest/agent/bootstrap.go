package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	// registryHost is outside the cluster's zone, so it resolves only if the nodes' resolver forwards.
	registryHost = "registry.rig.test"
	// etcdMemberPort accepts connections while the bootstrap node's etcd member is running.
	etcdMemberPort       = "2380"
	etcdMemberAnnotation = "alpha.installer.openshift.io/etcd-bootstrap"
)

func runBootstrap(log *journal, firstBoot bool) error {
	if !firstBoot {
		// From 4.19 the pull runs at each boot, and fails because of the ref that the first boot created.
		log.unit("node-image-pull.sh").printf("error: ref coreos/node-image already exists")
		log.systemd().printf("node-image-pull.service: Failed with result 'exit-code'.")
		log.systemd().printf("Failed to start Node Image Pull.")
		return nil
	}
	c, err := prepareBootstrap(log)
	if err != nil {
		return err
	}
	c.bootstrapAddress, err = defaultRouteAddress()
	if err != nil {
		return err
	}
	member, err := startBootstrapMember(c)
	if err != nil {
		return err
	}
	return bootkube(log, c, member)
}

// prepareBootstrap waits for the registry, and reads the installer's files.
func prepareBootstrap(log *journal) (*cluster, error) {
	log.unit("node-image-pull.sh").until("the registry", func() error {
		_, err := net.LookupHost(registryHost)
		return err
	})
	if err := os.Symlink("/usr/local/bin/"+releaseScript, bootstrapAssets+"/"+releaseScript); err != nil {
		return nil, err
	}
	c, err := loadCluster(bootstrapAssets)
	if err != nil {
		return nil, err
	}
	return c, createCertificate(c.tls("ingress"), "ingress-operator", "*.apps."+c.domain)
}

// bootkube runs the temporary control plane, from its start to its teardown.
func bootkube(j *journal, c *cluster, member *bootstrapMember) error {
	log := j.unit("bootkube.sh")
	running, tearDown := context.WithCancel(context.Background())
	defer tearDown()
	admin, err := connect(c.path(adminKubeconfig))
	if err != nil {
		return err
	}
	if err := serveConfigs(running, j, c, master); err != nil {
		return err
	}
	log.printf("Starting temporary bootstrap control plane...")
	release, err := loadPayload(c)
	if err != nil {
		return err
	}
	server := awaitAPIServer(log, member.apiServerHost)
	if err := forwardAPI(running, func() string { return server }); err != nil {
		return err
	}
	log.until("the API", func() error { return admin.probe("/readyz") })
	go approveAll(running, j.unit("approve-csr.sh"), admin)
	createManifests(log, admin, c, release)
	log.until("etcd's endpoints", func() error {
		return admin.create(configMapsPath("openshift-etcd"), object{Metadata: metadata{
			Name: "etcd-endpoints", Annotations: map[string]string{etcdMemberAnnotation: c.bootstrapAddress},
		}})
	})
	log.untilEvery(2*time.Second, "the control plane", func() error { return checkMastersReady(admin, c) })
	restoreOverrides(log, admin)
	log.printf("Tearing down temporary bootstrap control plane...")
	tearDown()
	log.printf("bootkube.service complete")

	progress := j.unit("report-progress.sh")
	progress.printf("Reporting install progress...")
	progress.until("the API", func() error { return reportBootstrapComplete(admin) })
	return nil
}

func reportBootstrapComplete(admin *api) error {
	return admin.create(configMapsPath("kube-system"), object{Metadata: metadata{Name: "bootstrap"}, Data: map[string]string{"status": "complete"}})
}

func checkMastersReady(admin *api, c *cluster) error {
	nodes, err := admin.list(nodesPath + "?labelSelector=" + roleLabel + "%3D" + string(master))
	if err != nil {
		return err
	}
	if len(nodes) < c.masters {
		return fmt.Errorf("%d of %d masters have joined", len(nodes), c.masters)
	}
	for _, node := range nodes {
		name := node.Metadata.Name
		if !node.hasCondition("Ready") {
			return fmt.Errorf("%s is not ready", name)
		}
		if err := probeTCP(net.JoinHostPort(name, apiPort)); err != nil {
			return err
		}
		if err := admin.probe(nodesPath + "/" + name + "/proxy/healthz"); err != nil {
			return err
		}
	}
	return nil
}

// approveAll approves every CSR without checks, like the real script, but runs ten times as often.
func approveAll(ctx context.Context, log unit, admin *api) {
	for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
		requests, _ := admin.list(csrsPath)
		for _, request := range requests {
			if len(request.Status.Conditions) > 0 || ctx.Err() != nil {
				continue
			}
			approved := newCondition("Approved", true, "This CSR was approved by kubectl certificate approve.")
			approved.Reason = "KubectlApprove"
			err := admin.patch(csrsPath+"/"+request.Metadata.Name+"/approval", object{Status: status{Conditions: []condition{approved}}})
			if err == nil {
				log.printf("certificatesigningrequest.certificates.k8s.io/%s approved", request.Metadata.Name)
			} else if !hasStatus(err, http.StatusConflict) {
				log.printf("%v", err)
			}
		}
	}
}
