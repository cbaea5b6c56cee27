package kubetest

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/internal/kubetest/kinds"
	"github.com/upikit/upikit/internal/testenv"
)

// OpenShiftKinds adds the kinds that upikit writes, unless they are there. They stay.
func (s *Server) OpenShiftKinds(t testing.TB) {
	t.Helper()
	for document := range strings.SplitSeq(kinds.Definitions, "---\n") {
		body, err := yaml.YAMLToJSON([]byte(document))
		must(t, err)
		var definition struct{ Metadata struct{ Name string } }
		must(t, json.Unmarshal(body, &definition))
		plural, group, _ := strings.Cut(definition.Metadata.Name, ".")
		if collection := "/apis/" + group + "/v1/" + plural; !s.Has(collection) {
			s.Do(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", string(body))
			Eventually(t, plural+" are served", func() bool { return s.Has(collection) })
		}
	}
}

// Has says whether a path can be read.
func (s *Server) Has(path string) bool {
	_, err := s.try(Identity{}, http.MethodGet, path, "")
	return err == nil
}

// Controllers runs some of kube-controller-manager's until the test ends.
func (s *Server) Controllers(t testing.TB, names ...string) {
	t.Helper()
	config, err := clientcmd.Load(s.Kubeconfig(t, s.address))
	must(t, err)
	config.Clusters["okd"].Server, config.Clusters["okd"].TLSServerName = "https://"+s.address, APIName
	data, err := clientcmd.Write(*config)
	must(t, err)
	must(t, os.WriteFile(s.path("kubeconfig"), data, 0o600))
	manager := s.run(t, testenv.Program(t, "kube-controller-manager"), "--kubeconfig="+s.path("kubeconfig"),
		"--controllers="+strings.Join(names, ","), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500")
	t.Cleanup(manager.kill)
}
