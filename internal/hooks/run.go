package hooks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/kube/access"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/text/logtext"
)

// hookGracePeriod is how long a hook has to exit after SIGTERM. It is also how long its background processes have to
// close its output.
const hookGracePeriod = 5 * time.Second

func (h *Runner) runHook(ctx context.Context, hook pendingHook) error {
	person := host.InvokingUser()
	// oc creates a lock file next to the kubeconfig, so the kubeconfig must be in a directory that the user owns.
	scratch, err := os.MkdirTemp("", "upikit-hook-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	kubeconfig, err := h.hookKubeconfig(ctx, person, scratch)
	if err != nil {
		return err
	}
	var last string
	output := logtext.NewWriter(h.Redactor(), func(line string) error {
		if strings.TrimSpace(line) != "" {
			last = line
			h.Report.Note(h.stepOf(hook.Hook), "%s: %s", hook.name, line)
		}
		return nil
	})
	command := exec.CommandContext(ctx, hook.Run)
	command.Dir = h.Lab.Dir
	command.Env = h.hookEnv(hook.After, kubeconfig)
	command.Stdout = output
	command.Stderr = output
	// Run the hook in its own session, so that it cannot prompt and its children are terminated with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = hookGracePeriod
	person.RunAs(command)
	err = command.Run()
	_ = output.Flush() // The callback above never fails.
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("the file does not start with an interpreter line such as #!/bin/sh")
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("permission denied: user %d cannot execute the file or cannot enter the directory %s", person.UID, command.Dir)
	case last != "":
		return fmt.Errorf("%w; last output: %.300s", err, last)
	}
	return err
}

// hookKubeconfig writes an admin kubeconfig to dir and returns its path, or "" if the installer has not created one
// yet. It does not use the user's own copy, in which they may have logged in as someone else.
func (h *Runner) hookKubeconfig(ctx context.Context, person host.User, dir string) (string, error) {
	admin, err := os.ReadFile(h.State.Current().Kubeconfig())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var ingressCA []byte
	record := h.State.Record()
	if client, err := h.Connect(); err == nil && !record.Generation.InstallComplete.IsZero() {
		ingressCA, _ = client.IngressCA(ctx) // Ignore the error: only `oc login` needs the CA.
	}
	personal, err := kubeconfig.ForUser(admin, record.Plan.Services, ingressCA)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "kubeconfig")
	return path, errors.Join(person.WriteFile(path, personal, 0o600), os.Chown(dir, person.UID, -1))
}

// hookEnv returns the environment of a hook. It drops the caller's KUBECONFIG, which belongs to another cluster.
func (h *Runner) hookEnv(stepID, kubeconfigPath string) []string {
	record := h.State.Record()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") })
	env = append(env, "UPIKIT_CLUSTER="+record.Plan.Cluster, "UPIKIT_DOMAIN="+record.Plan.Domain, "UPIKIT_STEP="+stepID)
	env = append(env, access.NoProxy(record.Plan)...)
	if kubeconfigPath != "" {
		env = append(env, "KUBECONFIG="+kubeconfigPath)
	}
	if oc := record.Running().Client; filepath.IsAbs(oc) {
		env = append(env, "PATH="+strings.TrimSuffix(filepath.Dir(oc)+":"+os.Getenv("PATH"), ":"))
	}
	return env
}
