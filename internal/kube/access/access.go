// Package access gives the person who ran sudo what they need to reach the cluster.
package access

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// HandOver gives the person who ran sudo a kubeconfig and the password.
func HandOver(cluster *state.Cluster, ingressCA []byte) error {
	paths := cluster.Current()
	admin, adminErr := os.ReadFile(paths.Kubeconfig())
	password, passwordErr := os.ReadFile(paths.Password())
	if err := errors.Join(adminErr, passwordErr); err != nil {
		return err
	}
	personal, err := kubeconfig.ForUser(admin, cluster.Record().Plan.Services, ingressCA)
	if err != nil {
		return err
	}
	person := host.Caller()
	if err := person.MakeDir(cluster.Access()); err != nil {
		return err
	}
	if err := person.WriteFile(cluster.Password(), password, 0o600); err != nil {
		return err
	}
	present, err := state.Exists(cluster.Kubeconfig())
	if err != nil {
		return err
	}
	if present {
		// It may hold the person's logins and their choice of project, so it is not replaced.
		EnableLogin(cluster)
		return nil
	}
	return person.WriteFile(cluster.Kubeconfig(), personal, 0o600)
}

// EnableLogin adds the entry that `oc login` needs to the person's kubeconfig, if it lacks one.
// The file is theirs: it keeps its owner and mode, and is left alone if it is a link or cannot be used.
func EnableLogin(cluster *state.Cluster) {
	file, err := os.OpenFile(cluster.Kubeconfig(), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	personal, err := io.ReadAll(file)
	if err != nil {
		return
	}
	updated, err := kubeconfig.WithLoginEntry(personal)
	if err != nil || updated == nil {
		return
	}
	stat := info.Sys().(*syscall.Stat_t)
	owner := host.Person{UID: int(stat.Uid), GID: int(stat.Gid)}
	// After a failure the old file is still there, and works for everything but `oc login`.
	_ = owner.WriteFile(cluster.Kubeconfig(), updated, info.Mode().Perm())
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
