package state

import (
	"errors"
	"io/fs"
	"os"

	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/report"
)

// AdminKubeconfig reads the installer's kubeconfig or, for the person who ran sudo, the admin's part of their copy.
func (c *Cluster) AdminKubeconfig() ([]byte, error) {
	return readSecret(c.Current().Kubeconfig(), c.PersonalAdminKubeconfig)
}

// PersonalAdminKubeconfig reads the admin's part of the person's copy, in which they may have logged in as someone else.
func (c *Cluster) PersonalAdminKubeconfig() ([]byte, error) {
	personal, err := os.ReadFile(c.Kubeconfig())
	if err != nil {
		return nil, err
	}
	return kubeconfig.AdminOnly(personal)
}

// AdminPassword reads the installer's kubeadmin password or, for the person who ran sudo, their copy.
func (c *Cluster) AdminPassword() ([]byte, error) {
	return readSecret(c.Current().Password(), func() ([]byte, error) { return os.ReadFile(c.Password()) })
}

func readSecret(original string, readPersonal func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(original)
	if errors.Is(err, fs.ErrPermission) {
		if data, err := readPersonal(); err == nil {
			return data, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, report.Errorf(report.KindOther, "the cluster has no credentials yet").WithRemedy("Run `upikit up`.")
	}
	if err != nil {
		return nil, explain("read the credentials", err)
	}
	return data, nil
}
