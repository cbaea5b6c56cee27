package doctor

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/internal/text/shell"
)

type accessFacts struct {
	uid    uint32
	groups []uint32
	// dirs are the pool's directory and all of its parents.
	dirs []directory
}

type directory struct {
	path           string
	uid, gid, mode uint32
	// acl is the raw system.posix_acl_access attribute, if there is one.
	acl []byte
}

func gatherAccess(_ context.Context, s Subject) (accessFacts, error) {
	dir, err := poolDir(s)
	if err != nil {
		return accessFacts{}, err
	}
	info, _ := s.host() // poolDir has already checked the error.
	if info.QEMUUser < 0 {
		return accessFacts{}, errors.New("libvirt does not report which user runs QEMU")
	}
	facts := accessFacts{uid: uint32(info.QEMUUser), groups: append(groupsOf(info.QEMUUser), uint32(info.QEMUGroup))}
	facts.dirs, err = directoriesOnPath(dir)
	return facts, err
}

func groupsOf(uid int) []uint32 {
	account, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	var groups []uint32
	for _, id := range ids {
		if gid, err := strconv.ParseUint(id, 10, 32); err == nil {
			groups = append(groups, uint32(gid))
		}
	}
	return groups
}

// directoriesOnPath describes dir and each of its parents, both before and after symbolic links are resolved.
func directoriesOnPath(dir string) ([]directory, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, path := range []string{dir, resolved} {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	var dirs []directory
	for _, path := range slices.Compact(paths) {
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		acl := make([]byte, 4096)
		length, _ := unix.Getxattr(path, "system.posix_acl_access", acl)
		dirs = append(dirs, directory{path: path, uid: stat.Uid, gid: stat.Gid, mode: stat.Mode, acl: acl[:max(length, 0)]})
	}
	return dirs, nil
}

// canEnter reports whether QEMU's user can enter the directory. It checks in the order of acl(5): owner, named user, groups, others.
func (f accessFacts) canEnter(d directory) bool {
	const header, entrySize, namedUser, owningGroup, namedGroup = 4, 8, 0x02, 0x04, 0x08
	if f.uid == 0 || f.uid == d.uid {
		return f.uid == 0 || d.mode&0o100 != 0
	}
	// If there is an ACL, the group permission bits are its mask.
	mask := d.mode&0o010 != 0
	member := slices.Contains(f.groups, d.gid)
	granted := len(d.acl) == 0
	for i := header; i+entrySize <= len(d.acl); i += entrySize {
		tag := binary.LittleEndian.Uint16(d.acl[i:])
		search := d.acl[i+2]&1 != 0
		id := binary.LittleEndian.Uint32(d.acl[i+4:])
		switch {
		case tag == namedUser && id == f.uid:
			return search && mask
		case tag == owningGroup && slices.Contains(f.groups, d.gid), tag == namedGroup && slices.Contains(f.groups, id):
			member = true
			granted = granted || search
		}
	}
	if member {
		return granted && mask
	}
	return d.mode&0o001 != 0
}

func judgeAccess(_ Subject, f accessFacts) verdict {
	var closed []string
	for _, d := range f.dirs {
		if !f.canEnter(d) {
			closed = append(closed, shell.Quote(d.path))
		}
	}
	if len(closed) == 0 {
		return passed("QEMU (user %d) can access the storage pool", f.uid)
	}
	return failed("QEMU (user %d) does not have permission to enter %s, so it cannot read the nodes' disks", f.uid, strings.Join(closed, ", ")).
		withRemedy("Run `sudo setfacl -m u:%d:x %s`, or set libvirt.pool in lab.yaml to another pool.", f.uid, strings.Join(closed, " "))
}
