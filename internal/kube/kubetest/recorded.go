package kubetest

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"
)

// ReadRecorded reads the output of `oc get -o yaml`, which is a list or one object.
func ReadRecorded[T any](t testing.TB, path string) []T {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	var list struct{ Items []T }
	must(t, yaml.Unmarshal(data, &list))
	if len(list.Items) > 0 {
		return list.Items
	}
	var object T
	must(t, yaml.Unmarshal(data, &object))
	return []T{object}
}
