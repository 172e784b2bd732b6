package quarantine

import (
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// openDir opens a directory of the tree with O_PATH, which needs no right to the directory itself.
func (m *Mover) openDir(name string) (*os.File, error) {
	top, err := os.OpenFile(m.Top, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil || name == "." { // Looking up "." would need the right to search the top.
		return top, err
	}
	defer func() { _ = top.Close() }()
	return nofollow.OpenBeneath(top, name, unix.O_PATH|unix.O_DIRECTORY)
}

// withDir calls use if name is a directory that can be opened.
func (m *Mover) withDir(name string, use func(info fs.FileInfo, chmod func(fs.FileMode) error)) {
	dir, err := m.openDir(name)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	if info, err := dir.Stat(); err == nil {
		use(info, func(mode fs.FileMode) error { return os.Chmod(nofollow.ProcPath(dir), mode) })
	}
}

// rename fails with fs.ErrExist if to exists.
func (m *Mover) rename(from, to string) error {
	var dirs [2]int
	for i, name := range []string{from, to} {
		dir, err := m.openDir(path.Dir(name))
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		dirs[i] = int(dir.Fd())
	}
	// NFS has no RENAME_NOREPLACE.
	if unix.Fstatat(dirs[1], path.Base(to), &unix.Stat_t{}, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return fs.ErrExist
	}
	return unix.Renameat(dirs[0], path.Base(from), dirs[1], path.Base(to))
}
