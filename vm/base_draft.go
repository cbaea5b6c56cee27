package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sys/unix"
)

// BaseDraft is a file without a name in a pool's directory. An image can be written to it before its name and size are
// known. Nothing else can see or use the file until Publish, and the kernel deletes it if it is closed before that, even
// by a kill or a power failure.
type BaseDraft struct {
	// File is where the caller writes the image. The caller must close it.
	File *os.File

	hypervisor *Hypervisor
	pool, dir  string
}

// DraftBase creates an empty draft in a pool. It fails if the pool is on another host, if the user cannot write to its
// directory, or if its file system has no unnamed files. [Hypervisor.EnsureBase] works in all of these cases.
func (h *Hypervisor) DraftBase(ctx context.Context, pool string) (*BaseDraft, error) {
	dir, err := call(ctx, h, fmt.Sprintf("find the directory of pool %q", pool), func(s *session) (string, error) {
		_, def, err := s.findPool(pool)
		if err != nil {
			return "", err
		}
		if !s.local || def == nil || def.Type != "dir" || def.Target == nil {
			return "", errors.New("the pool is not a directory on this host")
		}
		return def.Target.Path, nil
	})
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil, err
	}
	return &BaseDraft{File: file, hypervisor: h, pool: pool, dir: dir}, nil
}

// Publish makes the draft a base volume like those of [Hypervisor.EnsureBase]. The caller must have verified the image.
// Publish fails and changes nothing if the volume exists, even as an interrupted upload.
func (d *BaseDraft) Publish(ctx context.Context, name string) error {
	if err := checkName("volume", name); err != nil {
		return err
	}
	// Sync first, so that a power failure cannot leave the name on disk without the data.
	if err := errors.Join(d.File.Chmod(0o444), d.File.Sync()); err != nil {
		return err
	}
	return d.hypervisor.do(ctx, fmt.Sprintf("add volume %q to pool %q", name, d.pool), func(s *session) error {
		p, err := s.requirePool(d.pool)
		if err != nil {
			return err
		}
		// Only a refresh shows the file to libvirt, so make sure that libvirt is not too busy for one.
		if err := s.StoragePoolRefresh(p.handle, 0); err != nil {
			return err
		}
		path := filepath.Join(d.dir, name)
		if err := d.link(path); err != nil {
			return err
		}
		if err := s.StoragePoolRefresh(p.handle, 0); err != nil {
			return err
		}
		_, err = s.StorageVolLookupByName(p.handle, name)
		if hasCode(err, libvirt.ErrNoStorageVol) {
			// libvirt has another directory at this path, for example because one of the two programs runs in a container.
			return errors.Join(err, os.Remove(path))
		}
		return err
	})
}

// link gives the draft a name. It fails if the name exists.
func (d *BaseDraft) link(path string) error {
	// A cancelled call may still be running when the caller closes the file. Control keeps the descriptor from being reused.
	raw, err := d.File.SyscallConn()
	if err != nil {
		return err
	}
	closedErr := raw.Control(func(fd uintptr) {
		err = unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	})
	return errors.Join(closedErr, err)
}
