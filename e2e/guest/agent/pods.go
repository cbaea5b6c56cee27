package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Only a guest that was built with UPIKIT_RIG_PODS has these files.
const (
	schedulerPath = "/usr/bin/kube-scheduler"
	imagesPath    = "/usr/share/rig/images.tar"
)

// runScheduler keeps the real scheduler running, if the guest has it.
func runScheduler(j *journal, kubeconfig, server string) {
	if !exists(schedulerPath) {
		return
	}
	supervise(j, "kube-scheduler", "--kubeconfig="+kubeconfig, "--master="+server, "--leader-elect=false", "--secure-port=0")
}

// importImages loads the guest's container images into containerd, if it has any.
// It then deletes the archive, so that later boots skip the work.
func importImages() error {
	if !exists(imagesPath) {
		return nil
	}
	output, err := exec.Command("ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", imagesPath).CombinedOutput()
	if err != nil {
		return fmt.Errorf("import %s: %w: %s", imagesPath, err, output)
	}
	syscall.Sync()
	return os.Remove(imagesPath)
}
