package state

import (
	"errors"
	"io/fs"
	"os"

	"github.com/upikit/upikit/report"
)

// AdminKubeconfig reads the installer's kubeconfig or, for the person who ran sudo, their copy.
func (c *Cluster) AdminKubeconfig() ([]byte, error) {
	return readSecret(c.Current().Kubeconfig(), c.Kubeconfig())
}

// AdminPassword reads the kubeadmin password in the same way.
func (c *Cluster) AdminPassword() ([]byte, error) {
	return readSecret(c.Current().Password(), c.Password())
}

func readSecret(original, personal string) ([]byte, error) {
	data, err := os.ReadFile(original)
	if errors.Is(err, fs.ErrPermission) {
		if data, err := os.ReadFile(personal); err == nil {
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
