package main

import (
	"encoding/base64"
	"fmt"
)

// kubeconfig returns a kubeconfig file. Like the real installer's, it has no apiVersion or kind.
func (s *state) kubeconfig(host, bundle, user, identity string) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `clusters:
- cluster:
    certificate-authority-data: %[1]s
    server: https://%[2]s:6443
  name: %[3]s
contexts:
- context:
    cluster: %[3]s
    user: %[4]s
  name: %[4]s
current-context: %[4]s
preferences: {}
users:
- name: %[4]s
  user:
    client-certificate-data: %[5]s
    client-key-data: %[6]s
`, encode(s.bundle(bundle)), host, yamlText(s.Config.Metadata.Name), user, encode(s.Pairs[identity].Public), encode(s.Pairs[identity].Key))
}
