package runaway

import (
	"context"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

func freeBytes(dir string) int64 {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0
	}
	// Blocks are counted in fragments. Bsize is the best size of a transfer, which on virtiofs is far more.
	return int64(stat.Bfree) * stat.Frsize
}

// walk visits each reachable entry below dirs once, and skips mounts. It ignores errors, because processes
// change the trees during the walk.
func walk(ctx context.Context, dirs []string, visit func(file)) {
	const wanted = unix.STATX_BASIC_STATS | unix.STATX_BTIME | unix.STATX_CTIME
	seen := map[[3]uint64]bool{}
	for _, top := range dirs {
		for pending := []string{"."}; len(pending) > 0 && ctx.Err() == nil; {
			parent := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			dir, err := openDir(top, parent)
			if err != nil {
				continue
			}
			names, _ := dir.Readdirnames(0)
			for _, name := range names {
				var stat unix.Statx_t
				err := unix.Statx(int(dir.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, wanted, &stat)
				if err != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
					continue
				}
				id := [3]uint64{uint64(stat.Dev_major), uint64(stat.Dev_minor), stat.Ino}
				if seen[id] {
					continue
				}
				if stat.Nlink > 1 {
					seen[id] = true
				}
				f := file{
					dir: top, path: path.Join(parent, name), size: int64(stat.Blocks) * 512, regular: stat.Mode&unix.S_IFMT == unix.S_IFREG,
					born: time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), written: time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)),
					changed: time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec)),
				}
				if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
					pending = append(pending, f.path)
				}
				visit(f)
			}
			_ = dir.Close()
		}
	}
}

func remove(f file) error {
	dir, err := openDir(f.dir, path.Dir(f.path))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return unix.Unlinkat(int(dir.Fd()), path.Base(f.path), 0)
}

// openDir opens a directory below top without crossing a mount or a symlink. Through a symlink, a process
// could make the toolbox remove some other file.
func openDir(top, name string) (*os.File, error) {
	root, err := os.Open(top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	fd, err := unix.Openat2(int(root.Fd()), name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
