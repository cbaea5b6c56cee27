package kubetest

import (
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/upikit/upikit/internal/testenv"
)

// Controllers runs the named controllers of kube-controller-manager until the test ends.
func (s *Server) Controllers(t testing.TB, names ...string) {
	t.Helper()
	config, err := clientcmd.Load(s.Kubeconfig(t, s.address))
	must(t, err)
	config.Clusters["okd"].Server = "https://" + s.address
	config.Clusters["okd"].TLSServerName = APIName
	data, err := clientcmd.Write(*config)
	must(t, err)
	must(t, os.WriteFile(s.path("kubeconfig"), data, 0o600))
	manager := s.run(t, testenv.Program(t, "kube-controller-manager"), "--kubeconfig="+s.path("kubeconfig"),
		"--controllers="+strings.Join(names, ","), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500")
	t.Cleanup(manager.kill)
}
