package cluster

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// ErrNothingAtHand is wrapped by the error of a command run with no install-config and no cluster.
var ErrNothingAtHand = errors.New("there is no install-config.yaml here, and no cluster on this host")

// findYAML returns the file of that stem in dir, with either ending, or "".
func findYAML(dir, stem string) string {
	for _, ending := range []string{".yaml", ".yml"} {
		if path := filepath.Join(dir, stem+ending); present(path) {
			return path
		}
	}
	return ""
}

// fileAtHand is the install-config that was named, or else the one in the working directory.
func (o Options) fileAtHand() string {
	if o.File != "" {
		return o.File
	}
	return findYAML(".", "install-config")
}

// name picks the cluster: the one named, else that of the install-config at hand, else the only one.
func (o Options) name() (string, error) {
	if o.Cluster != "" {
		return o.Cluster, nil
	}
	names, err := o.store().Names()
	if err != nil {
		return "", err
	}
	if file := o.fileAtHand(); file != "" {
		return o.nameIn(file, names)
	}
	switch len(names) {
	case 0:
		return "", report.Errorf(report.KindConfig, "%w", ErrNothingAtHand).
			WithRemedy("`upikit init` writes one to start from; -f names one elsewhere.")
	case 1:
		return names[0], nil
	default:
		return "", report.Errorf(report.KindUsage, "this host has several clusters: %s", strings.Join(names, ", ")).
			WithRemedy("Choose one with --cluster NAME, or run the command beside its install-config.yaml.")
	}
}

// nameIn is the name in a file. A file that was broken by an edit still leads to the cluster made from it.
func (o Options) nameIn(file string, names []string) (string, error) {
	config, findings := installconfig.Inspect(file)
	if config != nil {
		if _, err := o.store().Paths(config.Name); err == nil {
			return config.Name, nil
		}
	}
	for _, name := range names {
		if cluster, err := o.store().Read(name); err == nil && cluster.Record().Sources.InstallConfig == absolute(file) {
			return name, nil
		}
	}
	return "", invalid(findings)
}

// existing reads the chosen cluster without its lock.
func (o Options) existing() (*state.Cluster, error) {
	name, err := o.name()
	if err != nil {
		return nil, err
	}
	return o.store().Read(name)
}

// recorded is the chosen cluster's record, or a new one where there is no such cluster yet.
func (o Options) recorded() (record state.Record, exists bool, err error) {
	cluster, err := o.existing()
	if err == nil {
		return cluster.Record(), true, nil
	}
	if o.Cluster == "" && o.fileAtHand() != "" && report.Classify(err, report.KindOther).Kind == report.KindConfig {
		// Reading the files reports this again, together with lab.yaml's faults.
		return state.New(), false, nil
	}
	if errors.Is(err, state.ErrNoCluster) {
		return state.New(), false, nil
	}
	return state.Record{}, false, err
}
