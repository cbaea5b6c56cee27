package steps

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

	"github.com/upikit/upikit/internal/diagnose/gather"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/text/logtext"
	"github.com/upikit/upikit/report"
)

// hookGrace is how long a hook gets to end once told to, and what it leaves running to let go of its output.
const hookGrace = 5 * time.Second

func (w *World) runHook(ctx context.Context, hook dueHook) error {
	person := host.Caller()
	// oc locks a kubeconfig with a file beside it, so it needs a directory of the person's.
	scratch, err := os.MkdirTemp("", "upikit-hook-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	kubeconfig, err := w.hookKubeconfig(ctx, person, scratch)
	if err != nil {
		return err
	}
	var last string
	output := logtext.NewWriter(gather.Redactor(w.State), func(line string) error {
		if strings.TrimSpace(line) != "" {
			last = line
			w.note(hook.After, "%s: %s", hook.name, line)
		}
		return nil
	})
	command := exec.CommandContext(ctx, hook.Run)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.labDir(), w.hookEnv(hook.After, kubeconfig), output, output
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
func (w *World) hookKubeconfig(ctx context.Context, person host.Person, dir string) (string, error) {
	admin, err := os.ReadFile(w.State.Current().Kubeconfig())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var ingressCA []byte
	record := w.State.Record()
	if client, err := w.api(); err == nil && !record.Generation.InstallComplete.IsZero() {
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
func (w *World) hookEnv(stepID, kubeconfigPath string) []string {
	record := w.State.Record()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") })
	env = append(env, "UPIKIT_CLUSTER="+record.Plan.Cluster, "UPIKIT_DOMAIN="+record.Plan.Domain, "UPIKIT_STEP="+stepID)
	env = append(env, NoProxy(record.Plan)...)
	if kubeconfigPath != "" {
		env = append(env, "KUBECONFIG="+kubeconfigPath)
	}
	if oc := record.Release.Client; filepath.IsAbs(oc) {
		env = append(env, "PATH="+strings.TrimSuffix(filepath.Dir(oc)+":"+os.Getenv("PATH"), ":"))
	}
	return env
}

// NoProxy gives the variables with which a program reaches the cluster directly, as no proxy could.
// There are two, since oc prefers the upper-case one and curl the other.
func NoProxy(plan report.Plan) []string {
	direct := strings.FieldsFunc(os.Getenv("NO_PROXY")+","+os.Getenv("no_proxy"), func(r rune) bool { return r == ',' })
	list := strings.Join(append(direct, plan.Services.String(), "."+plan.Domain), ",")
	if slices.Contains(direct, "*") {
		list = "*" // curl takes it only where it stands alone
	}
	return []string{"NO_PROXY=" + list, "no_proxy=" + list}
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
