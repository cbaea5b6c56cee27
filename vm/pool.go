package vm

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/upikit/upikit/report"
)

// imagesDir and everything beneath it is open to guests under SELinux and AppArmor.
const imagesDir = "/var/lib/libvirt/images"

// EnsurePool makes sure that a directory pool is running. A missing one is made and
// set to start with libvirt: "default" at /var/lib/libvirt/images, any other in a
// directory of its name beneath that. If a pool of another name already has that
// directory, it stands in for the missing one, here and in every method that takes a pool.
func (h *Hypervisor) EnsurePool(ctx context.Context, name string) error {
	return h.do(ctx, fmt.Sprintf("set up pool %q", name), func(s *session) error {
		if p, err := s.openPool(name); p != nil || err != nil {
			return err
		}
		document, err := poolXML(name)
		if err != nil {
			return err
		}
		handle, defineErr := s.StoragePoolDefineXML(document, 0)
		if defineErr == nil {
			if err := s.StoragePoolSetAutostart(handle, 1); err != nil {
				return err
			}
		}
		// If the definition was refused because another creator won, its pool serves.
		if p, err := s.openPool(name); p != nil || err != nil {
			return err
		}
		return defineErr
	})
}

// Pools names the directory pools that are running, in order.
func (h *Hypervisor) Pools(ctx context.Context) ([]string, error) {
	return call(ctx, h, "list pools", func(s *session) ([]string, error) {
		handles, _, err := s.ConnectListAllStoragePools(1, libvirt.ConnectListStoragePoolsActive|libvirt.ConnectListStoragePoolsDir)
		var names []string
		for _, handle := range handles {
			names = append(names, handle.Name)
		}
		slices.Sort(names)
		return names, err
	})
}

// PoolDir is the directory that EnsurePool gives a missing pool.
func PoolDir(name string) string {
	if name == "default" {
		return imagesDir
	}
	return path.Join(imagesDir, name)
}

// poolXML sets no permissions, so that a directory that exists keeps its own.
func poolXML(name string) (string, error) {
	def := libvirtxml.StoragePool{Type: "dir", Name: name, Target: &libvirtxml.StoragePoolTarget{Path: PoolDir(name)}}
	return def.Marshal()
}

// pool is a running directory pool.
type pool struct {
	*session
	handle libvirt.StoragePool
}

// openPool returns nil if there is no such pool, or with an error. It starts a
// stopped pool, whose volumes libvirt would hide, and rereads a running one's directory.
func (s *session) openPool(name string) (*pool, error) {
	if err := checkName("pool", name); err != nil {
		return nil, err
	}
	handle, def, err := s.findPool(name)
	if def == nil {
		return nil, err
	}
	if def.Type != "dir" {
		return nil, report.Errorf(report.KindHost, "pool %q is of type %s, and qcow2 overlays need a directory pool", def.Name, def.Type).
			WithRemedy("set libvirt.pool in lab.yaml to a pool of type dir, or to a new name for upikit to make one")
	}
	err = retryWhileBusy(func() error {
		active, err := s.StoragePoolIsActive(handle)
		switch {
		case err != nil:
			return err
		case active == 1:
			// libvirt declines while someone makes a volume, which can take minutes.
			// Its list then lacks only what was changed behind its back.
			return ignoreCodes(s.StoragePoolRefresh(handle, 0), libvirt.ErrInternalError)
		default:
			return s.StoragePoolCreate(handle, libvirt.StoragePoolCreateWithBuild)
		}
	})
	if err != nil {
		return nil, err
	}
	return &pool{s, handle}, nil
}

// requirePool is openPool for a caller that is about to write.
func (s *session) requirePool(name string) (*pool, error) {
	p, err := s.openPool(name)
	if p == nil && err == nil {
		return nil, report.Errorf(report.KindHost, "there is no pool %q", name).WithRemedy("run `upikit up` again, which makes it")
	}
	return p, err
}

// findPool looks by name, then by directory. The definition is nil if there is no such pool.
func (s *session) findPool(name string) (handle libvirt.StoragePool, found *libvirtxml.StoragePool, err error) {
	candidates, _, err := s.ConnectListAllStoragePools(1, 0)
	if err != nil {
		return handle, nil, err
	}
	for _, candidate := range candidates {
		document, err := s.StoragePoolGetXMLDesc(candidate, 0)
		if hasCode(err, libvirt.ErrNoStoragePool) {
			continue
		} else if err != nil {
			return handle, nil, err
		}
		def := new(libvirtxml.StoragePool)
		if err := def.Unmarshal(document); err != nil {
			return handle, nil, err
		}
		if def.Name == name {
			return candidate, def, nil
		}
		if def.Target != nil && path.Clean(def.Target.Path) == PoolDir(name) {
			handle, found = candidate, def
		}
	}
	return handle, found, nil
}

// retryWhileBusy repeats a storage call that libvirt refuses, rather than queues, while
// another client starts the pool or makes or opens the volume.
func retryWhileBusy(op func() error) error {
	const patience = 10 * time.Second
	for deadline := time.Now().Add(patience); ; time.Sleep(retryInterval) {
		if err := op(); !hasCode(err, libvirt.ErrOperationInvalid) || time.Now().After(deadline) {
			return err
		}
	}
}
