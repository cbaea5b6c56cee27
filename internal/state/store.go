package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/upikit/upikit/report"
)

// ErrNoCluster is wrapped by the error for a cluster that has no record.
var ErrNoCluster = errors.New("there is no cluster")

// ErrDamaged is wrapped by the error for a record that cannot be understood.
var ErrDamaged = errors.New("is damaged")

var (
	clusterName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	clusterID   = regexp.MustCompile(`^[0-9a-f]{8}$`)
)

// Store is a state directory.
type Store string

// DefaultStore is where clusters are recorded unless the user says otherwise.
const DefaultStore Store = "/var/lib/upikit"

func (s Store) clusters() string { return filepath.Join(string(s), "clusters") }

// Paths is a cluster's directory. The name is checked, since the directory may be deleted.
func (s Store) Paths(name string) (Paths, error) {
	if !clusterName.MatchString(name) {
		return "", report.Errorf(report.KindUsage, "%q is not a cluster name", name).
			WithRemedy("Give the install-config's metadata.name; `upikit list` shows the clusters.")
	}
	return Paths(filepath.Join(s.clusters(), name)), nil
}

// Names lists the clusters that have a directory, in order.
func (s Store) Names() ([]string, error) {
	entries, err := os.ReadDir(s.clusters())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, explain("list the clusters", err)
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && clusterName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// Read returns a cluster as it stands, without its lock. It cannot be updated.
func (s Store) Read(name string) (*Cluster, error) {
	paths, err := s.Paths(name)
	if err != nil {
		return nil, err
	}
	record, err := load(paths, name)
	if err != nil {
		return nil, err
	}
	return View(paths, record), nil
}

func load(paths Paths, name string) (Record, error) {
	data, err := os.ReadFile(paths.record())
	if errors.Is(err, fs.ErrNotExist) && paths.SpareID() != "" {
		return Record{}, damaged(paths, name, errors.New("the file is gone"))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, report.Errorf(report.KindOther, "%w named %s", ErrNoCluster, name).
			WithRemedy("`upikit up` makes it, and `upikit list` shows those that exist.")
	}
	if err != nil {
		return Record{}, explain("read the state", err)
	}
	// The version is read alone, since a newer format may give other fields other types.
	var header struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &header) == nil && header.Version > formatVersion {
		return Record{}, report.Errorf(report.KindHost, "%s has format %d, and this upikit reads up to %d", paths.record(), header.Version, formatVersion).
			WithRemedy("Use the newer upikit that made this cluster.")
	}
	var record Record
	err = json.Unmarshal(data, &record)
	if err == nil && (record.Version < 1 || !clusterID.MatchString(record.ID) || record.Plan.Cluster != name) {
		err = errors.New("its version, id or name is wrong")
	}
	if err != nil {
		return Record{}, damaged(paths, name, err)
	}
	return record, nil
}

func damaged(paths Paths, name string, cause error) error {
	return report.Errorf(report.KindHost, "%s %w: %w", paths.record(), ErrDamaged, cause).
		WithRemedy("Restore it from a backup, and run `upikit adopt` if the disks have changed since. Or run `upikit destroy --cluster %s`, which finds the cluster's objects by their owner metadata.", name)
}

// SpareID is the cluster's id as kept outside its record, or "" if that is lost too.
func (p Paths) SpareID() string {
	data, _ := os.ReadFile(p.id())
	if id := strings.TrimSpace(string(data)); clusterID.MatchString(id) {
		return id
	}
	return ""
}

// SpareHosts lists the cluster's hypervisors as kept outside its record. It is empty for a cluster on this host alone.
func (p Paths) SpareHosts() []string {
	data, _ := os.ReadFile(p.hosts())
	return strings.Fields(string(data))
}

// explain gives a file error in the state directory its cure.
func explain(doing string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return report.Errorf(report.KindHost, "%s: %w", doing, err).WithRemedy("Run this command with sudo.")
	case isFull(err):
		return report.Errorf(report.KindHost, "%s: %w", doing, err).
			WithRemedy("Free some space on that disk and run the command again; the earlier state is intact.")
	default:
		return fmt.Errorf("%s: %w", doing, err)
	}
}
