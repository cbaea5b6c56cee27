package hooks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/kube/access"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/text/logtext"
)

// hookGrace is how long a hook gets to end once told to, and what it leaves running to let go of its output.
const hookGrace = 5 * time.Second

func (h *Runner) runHook(ctx context.Context, hook dueHook) error {
	person := host.Caller()
	// oc locks a kubeconfig with a file beside it, so it needs a directory of the person's.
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
			h.Report.Note(engine.ID(hook.After), "%s: %s", hook.name, line)
		}
		return nil
	})
	command := exec.CommandContext(ctx, hook.Run)
	command.Dir, command.Env, command.Stdout, command.Stderr = h.Lab.Dir, h.hookEnv(hook.After, kubeconfig), output, output
	// In a session of its own, it cannot prompt, and its children end with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = hookGrace
	if person.UID != os.Geteuid() {
		runAs(person, command)
	}
	err = command.Run()
	_ = output.Flush() // its emit never fails
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it does not begin with a line such as #!/bin/sh")
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("user %d may not run it, or not in %s", person.UID, command.Dir)
	case last != "":
		return fmt.Errorf("%w, after saying: %.300s", err, last)
	}
	return err
}

// hookKubeconfig is "" until the installer has made one. It is not the person's own copy,
// with which they may have logged in as someone else.
func (h *Runner) hookKubeconfig(ctx context.Context, person host.Person, dir string) (string, error) {
	admin, err := os.ReadFile(h.State.Current().Kubeconfig())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var ingressCA []byte
	record := h.State.Record()
	if client, err := h.Connect(); err == nil && !record.Generation.InstallComplete.IsZero() {
		ingressCA, _ = client.IngressCA(ctx) // only `oc login` needs it
	}
	personal, err := kubeconfig.ForUser(admin, record.Plan.Services, ingressCA)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "kubeconfig")
	return path, errors.Join(person.WriteFile(path, personal, 0o600), os.Chown(dir, person.UID, -1))
}

// hookEnv never passes on the caller's KUBECONFIG, which is another cluster's.
func (h *Runner) hookEnv(stepID, kubeconfigPath string) []string {
	record := h.State.Record()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") })
	env = append(env, "UPIKIT_CLUSTER="+record.Plan.Cluster, "UPIKIT_DOMAIN="+record.Plan.Domain, "UPIKIT_STEP="+stepID)
	env = append(env, access.NoProxy(record.Plan)...)
	if kubeconfigPath != "" {
		env = append(env, "KUBECONFIG="+kubeconfigPath)
	}
	if oc := record.Release.Client; filepath.IsAbs(oc) {
		env = append(env, "PATH="+strings.TrimSuffix(filepath.Dir(oc)+":"+os.Getenv("PATH"), ":"))
	}
	return env
}

// runAs gives a command the person's ids, groups and home in place of root's.
func runAs(person host.Person, command *exec.Cmd) {
	credential := &syscall.Credential{Uid: uint32(person.UID), Gid: uint32(person.GID)}
	account, err := user.LookupId(strconv.Itoa(person.UID))
	if err != nil {
		account = &user.User{Username: os.Getenv("SUDO_USER"), HomeDir: command.Dir}
	} else if groups, err := account.GroupIds(); err == nil {
		for _, group := range groups {
			if id, err := strconv.ParseUint(group, 10, 32); err == nil {
				credential.Groups = append(credential.Groups, uint32(id))
			}
		}
	}
	command.SysProcAttr.Credential = credential
	command.Env = append(command.Env, "HOME="+account.HomeDir, "USER="+account.Username, "LOGNAME="+account.Username)
}
