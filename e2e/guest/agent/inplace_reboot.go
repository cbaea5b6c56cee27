package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// postRebootKubeconfig exists on a node that was installed in place, until the install is complete.
const postRebootKubeconfig = "/etc/kubernetes/bootstrap-secrets/kubeconfig"

// finishInPlace does the work of the second bootkube, which runs from the disk.
func finishInPlace(j *journal, c *cluster) {
	log := j.unit("bootstrap-in-place-post-reboot.sh")
	log.printf("Running bootkube bootstrap-in-place post reboot")
	var admin *api
	log.until("its kubeconfig", func() (err error) {
		admin, err = connect(postRebootKubeconfig)
		return err
	})
	log.until("the API", func() error { return admin.probe(csrsPath) })
	restoreOverrides(log, admin)
	log.printf("Creating bootstrap configmap ...")
	log.until("the API", func() error { return reportBootstrapComplete(admin) })

	// A real node becomes Ready minutes after it has made both of its requests. Here that takes seconds, so the
	// approvals continue until the kubelet also serves.
	approving, stopApproving := context.WithCancel(context.Background())
	go approveAll(approving, log, admin)
	log.untilEvery(2*time.Second, "the node", func() error { return checkMastersReady(admin, c) })
	stopApproving()
	log.printf("node is ready")

	log.untilEvery(5*time.Second, "cvo", func() error {
		current, err := get[object](admin, versionPath)
		if err == nil && !current.hasCondition("Available") {
			return errors.New("the ClusterVersion is not available")
		}
		return err
	})
	log.until("the cleanup", func() error {
		return errors.Join(os.RemoveAll(bootstrapAssets), os.RemoveAll(filepath.Dir(postRebootKubeconfig)))
	})
}
