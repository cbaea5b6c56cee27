package vm

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Usage is libvirt's storage, and what rests on each file of it.
type Usage struct {
	// Volumes are those of the running pools.
	Volumes []PoolVolume

	local bool
	users map[string][]string
}

// PoolVolume is a volume, with the room that it takes.
type PoolVolume struct {
	VolumeInfo
	Pool  string
	Bytes int64
}

// Users names the domains and volumes, upikit's or not, that have a file as a disk or beneath one.
func (u Usage) Users(path string) []string { return slices.Clone(u.users[u.resolve(path)]) }

// Usage looks at every pool and domain. On another host it cannot see beneath a disk that is in no running pool.
func (h *Hypervisor) Usage(ctx context.Context) (Usage, error) {
	return call(ctx, h, "find what uses each volume", func(s *session) (Usage, error) {
		u := Usage{local: s.local, users: map[string][]string{}}
		pools, _, err := s.ConnectListAllStoragePools(1, 0)
		for i := 0; i < len(pools) && err == nil; i++ {
			err = u.addPool(s, pools[i])
		}
		if err != nil {
			return Usage{}, err
		}
		domains, _, err := s.ConnectListAllDomains(1, 0)
		for i := 0; i < len(domains) && err == nil; i++ {
			err = ignore(u.addDomain(s, domains[i]), libvirt.ErrNoDomain)
		}
		return u, err
	})
}

func (u *Usage) addPool(s *session, pool libvirt.StoragePool) error {
	if active, err := s.StoragePoolIsActive(pool); err != nil {
		return err
	} else if active == 0 {
		return u.addStoppedPool(s, pool)
	}
	_ = s.StoragePoolRefresh(pool, 0) // libvirt declines while a volume is being made
	volumes, _, err := s.StoragePoolListAllVolumes(pool, 1, 0)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		var def libvirtxml.StorageVolume
		document, err := s.StorageVolGetXMLDesc(volume, 0)
		if hasCode(err, libvirt.ErrNoStorageVol) {
			continue
		} else if err != nil {
			return err
		} else if err := def.Unmarshal(document); err != nil {
			return err
		}
		found := PoolVolume{VolumeInfo: VolumeInfo{Name: volume.Name, Path: volume.Key}, Pool: pool.Name}
		if def.Allocation != nil {
			found.Bytes = int64(def.Allocation.Value)
		}
		u.Volumes = append(u.Volumes, found)
		if def.BackingStore != nil {
			if err := u.add(def.BackingStore.Path, "volume "+volume.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// addStoppedPool reads the directory, since libvirt hides the volumes.
func (u *Usage) addStoppedPool(s *session, pool libvirt.StoragePool) error {
	var def libvirtxml.StoragePool
	document, err := s.StoragePoolGetXMLDesc(pool, 0)
	if err == nil {
		err = def.Unmarshal(document)
	}
	if err != nil {
		return err
	}
	if !u.local || def.Type != "dir" || def.Target == nil {
		return fmt.Errorf("pool %q is stopped, which hides its volumes", pool.Name)
	}
	entries, err := os.ReadDir(def.Target.Path)
	if os.IsNotExist(err) {
		return nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = u.add(filepath.Join(def.Target.Path, entries[i].Name()), "volume "+entries[i].Name())
	}
	return err
}

// addDomain takes every source at any depth, both as the domain runs and as it would start.
func (u *Usage) addDomain(s *session, domain libvirt.Domain) error {
	for _, flags := range []libvirt.DomainXMLFlags{0, libvirt.DomainXMLInactive} {
		document, err := s.DomainGetXMLDesc(domain, flags)
		if err != nil {
			return err
		}
		decoder := xml.NewDecoder(strings.NewReader(document))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if element, ok := token.(xml.StartElement); ok && element.Name.Local == "source" {
				if err := u.add(u.sourcePath(element), "domain "+domain.Name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (u *Usage) sourcePath(source xml.StartElement) string {
	attributes := map[string]string{}
	for _, attribute := range source.Attr {
		attributes[attribute.Name.Local] = attribute.Value
	}
	for _, volume := range u.Volumes {
		if volume.Pool == attributes["pool"] && volume.Name == attributes["volume"] {
			return volume.Path
		}
	}
	return attributes["file"]
}

// add notes a user of a file and, on this host, of each file beneath it.
func (u *Usage) add(path, user string) (err error) {
	for path != "" && err == nil {
		key := u.resolve(path)
		if slices.Contains(u.users[key], user) {
			break
		}
		if u.users[key] = append(u.users[key], user); !u.local {
			break
		}
		path, err = backingFile(path)
	}
	return err
}

func (u Usage) resolve(path string) string {
	if u.local {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	return filepath.Clean(path)
}
