package signature

import (
	"embed"
	"fmt"
)

// The keys come from github.com/openshift/cluster-update-keys. See keys/README.md.
//
//go:embed keys/*.asc
var builtIn embed.FS

// Publisher says who signs the releases of a product, and where the signatures are published.
type Publisher struct {
	Stores   []string
	keyFiles []string
}

// OKD returns the publisher of OKD's releases, which also signs the nightly builds of OKD and OCP.
func OKD() Publisher {
	return Publisher{
		Stores:   []string{"https://storage.googleapis.com/openshift-ci-release/releases/signatures/openshift/release"},
		keyFiles: []string{"openshift-ci-3.asc", "openshift-ci-4.asc"},
	}
}

// OCP returns the publisher of Red Hat's releases.
func OCP() Publisher {
	return Publisher{
		Stores: []string{
			"https://mirror.openshift.com/pub/openshift-v4/signatures/openshift/release",
			"https://storage.googleapis.com/openshift-release/official/signatures/openshift/release",
		},
		keyFiles: []string{"redhat-release.asc"},
	}
}

// Keys returns the publisher's keys that are built into upikit.
func (p Publisher) Keys() (Keys, error) {
	var all Keys
	for _, name := range p.keyFiles {
		data, err := builtIn.ReadFile("keys/" + name)
		if err != nil {
			return nil, err
		}
		keys, err := ParseKeys(data)
		if err != nil {
			return nil, fmt.Errorf("read the built-in key %s: %w", name, err)
		}
		all = append(all, keys...)
	}
	return all, nil
}
