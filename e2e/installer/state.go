package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	utilrand "k8s.io/apimachinery/pkg/util/rand"
)

const (
	stateFile   = ".openshift_install_state.json"
	stateFormat = 1
)

// state contains all random values and consumed inputs, with secrets in plain text. The outputs depend only on the
// state, so a second run reproduces them byte for byte, including old certificates.
type state struct {
	Format       int
	Config       *config
	ClusterID    string
	InfraID      string
	Password     string
	PasswordHash []byte
	Pairs        map[string]pair
	Manifests    map[string]files // by directory
}

func loadState(dir string) (*state, error) {
	s := &state{Format: stateFormat, Pairs: map[string]pair{}, Manifests: map[string]files{}}
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err == nil && s.Format != stateFormat {
		err = fmt.Errorf("unknown format %d", s.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("failed to create asset store: failed to load state file %s: %w", stateFile, err)
	}
	return s, nil
}

// setConfig stores a new config, and resets everything that depends on it. The CAs and the password are kept.
func (s *state) setConfig(c *config) {
	s.Config = c
	id := make([]byte, 16)
	rand.Read(id)
	id[6] = id[6]&0x0f | 0x40 // UUID version 4
	id[8] = id[8]&0x3f | 0x80 // UUID variant
	s.ClusterID = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	name := strings.ReplaceAll(c.Metadata.Name, ".", "-")
	s.InfraID = strings.TrimRight(name[:min(len(name), 21)], "-") + "-" + utilrand.String(5)
	clear(s.Manifests)
	for _, name := range []string{"machine-config-server", "kube-apiserver-lb-server", "kube-apiserver-internal-lb-server", "kube-apiserver-service-network-server"} {
		delete(s.Pairs, name)
	}
}

// sameJSON compares values in the form in which the state file stores them.
func sameJSON[T any](a, b T) bool {
	return string(mustJSON(a)) == string(mustJSON(b))
}

// mustJSON encodes this program's own types, which cannot fail.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
