package state

import (
	"errors"
	"io/fs"
	"os"

	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/report"
)

// AdminKubeconfig reads the installer's kubeconfig. If permission is denied, it reads the admin entries from the copy
// of the user who ran sudo.
func (c *Cluster) AdminKubeconfig() ([]byte, error) {
	return readSecret(c.Current().Kubeconfig(), c.PersonalAdminKubeconfig)
}

// PersonalAdminKubeconfig reads only the admin entries from the user's copy of the kubeconfig, because the user may
// have logged in as someone else with it.
func (c *Cluster) PersonalAdminKubeconfig() ([]byte, error) {
	personal, err := os.ReadFile(c.Kubeconfig())
	if err != nil {
		return nil, err
	}
	return kubeconfig.AdminOnly(personal)
}

// AdminPassword reads the installer's kubeadmin password. If permission is denied, it reads the copy of the user who
// ran sudo.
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
		return nil, wrapFileError("read the credentials", err)
	}
	return data, nil
}
