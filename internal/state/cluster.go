package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// Cluster is a cluster's record and directory. It is safe for concurrent use.
type Cluster struct {
	Paths
	mu     sync.Mutex
	record Record
	lock   *os.File
	draft  bool
}

// View wraps a record that is only to be looked at.
func View(paths Paths, record Record) *Cluster { return &Cluster{Paths: paths, record: record} }

// Draft is the locked cluster with another record, whose updates are not stored.
func (c *Cluster) Draft(record Record) *Cluster {
	return &Cluster{Paths: c.Paths, record: record, lock: c.lock, draft: true}
}

// Record returns a copy of the record as last stored.
func (c *Cluster) Record() Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record.clone()
}

// Current is the directory of the current generation.
func (c *Cluster) Current() GenerationPaths { return c.Generation(c.Record().Generation.Number) }

// clone copies what an update may change in place. A plan is only ever replaced whole.
func (r Record) clone() Record {
	r.Ledger, r.Snapshots, r.Leaving = slices.Clone(r.Ledger), slices.Clone(r.Snapshots), slices.Clone(r.Leaving)
	r.Generation.Below = maps.Clone(r.Generation.Below)
	r.Generation.Boots = maps.Clone(r.Generation.Boots)
	return r
}

// Update changes the record and stores it durably. After an error the old record
// stands, on disk and in memory. A change that changes nothing writes nothing.
func (c *Cluster) Update(change func(*Record)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return errors.New("the cluster's state was opened without its lock")
	}
	next := c.record.clone()
	if next.Generation.Boots == nil {
		next.Generation.Boots = map[string]Boot{}
	}
	if change(&next); c.draft {
		c.record = next
		return nil
	}
	data, err := json.MarshalIndent(next, "", "  ")
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if stored, _ := os.ReadFile(c.Paths.record()); !bytes.Equal(stored, data) {
		if err := WriteFile(c.Paths.record(), data, 0o644); err != nil {
			return err
		}
	}
	c.record = next
	if uris := next.Hypervisors(); slices.ContainsFunc(uris, report.Remote) && !slices.Equal(uris, c.SpareHosts()) {
		if err := WriteFile(c.hosts(), []byte(strings.Join(uris, "\n")+"\n"), 0o644); err != nil {
			return err
		}
	}
	if c.SpareID() == "" {
		return WriteFile(c.id(), []byte(next.ID+"\n"), 0o644)
	}
	return nil
}

// Remove deletes the cluster's directory. The record goes after the rest, so that an
// interrupted removal can be finished.
func (c *Cluster) Remove() error {
	entries, err := os.ReadDir(string(c.Paths))
	for _, entry := range entries {
		if path := filepath.Join(string(c.Paths), entry.Name()); path != c.Paths.record() && path != c.Paths.lock() {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	if err == nil {
		err = os.RemoveAll(string(c.Paths))
	}
	if err != nil {
		return explain("remove the state", err)
	}
	return nil
}

// Close gives up the lock. A directory in which nothing was ever stored goes with it.
func (c *Cluster) Close() {
	if c.lock == nil {
		return
	}
	if _, err := os.Stat(c.Paths.record()); errors.Is(err, os.ErrNotExist) && os.Remove(c.private()) == nil {
		_ = os.Remove(c.Paths.lock())
		_ = os.Remove(string(c.Paths))
	}
	// A program that another goroutine is just starting shares the descriptor, and would keep the lock for a moment.
	_ = unix.Flock(int(c.lock.Fd()), unix.LOCK_UN)
	_ = c.lock.Close()
}
