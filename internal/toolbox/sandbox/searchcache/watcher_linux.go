package searchcache

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const (
	events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	// In a directory with FS_ENCRYPT_FL, a new key changes the names without an event. With FS_CASEFOLD_FL, an event may
	// spell a name differently.
	unwatchableFlags = 0x800 | 0x40000000
	// maxReads ends the reading of events if they come faster than they are read.
	maxReads = 256
)

// localFileSystems change only through this kernel, which reports each change. Network and FUSE file systems accept
// watches too, but do not report what others do. Nor does an overlay report changes to its layers.
var localFileSystems = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC}

// These are replaced in tests, which must not use up the host's limits.
var (
	addWatch       = unix.InotifyAddWatch
	watchLimitFile = "/proc/sys/fs/inotify/max_user_watches"
)

// watcher learns of changes from inotify. The kernel queues an event before the system call that caused it returns, so
// reading the queue yields every change that is complete. fsnotify is not used, as it delivers events some time later.
type watcher struct {
	top *os.File
	// mounts is the open mount table, as inotify does not report a new mount.
	inotify, mounts int
	maxWatches      int
	// exhausted is set once the user has no watches left.
	exhausted bool
	buffer    [16 << 10]byte
}

func newWatcher(root *os.Root) (*watcher, error) {
	text, err := os.ReadFile(watchLimitFile)
	if err != nil {
		return nil, err
	}
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, err
	}
	// All of the user's processes on the node share the limit. Each watch also keeps about 1 kB of kernel memory.
	w := &watcher{maxWatches: min(limit/4, 50_000)}
	var topErr, inotifyErr, mountsErr error
	w.top, topErr = root.Open(".")
	w.inotify, inotifyErr = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	// With os.Open, Go's poller would consume the notice of a change.
	w.mounts, mountsErr = unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err := errors.Join(topErr, inotifyErr, mountsErr); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *watcher) close() {
	_, _, _ = w.top.Close(), unix.Close(w.inotify), unix.Close(w.mounts)
}

// add watches a directory. It returns 0 if it cannot, or if a change there might go unreported.
func (w *watcher) add(name string) int {
	dir, err := nofollow.OpenBeneath(w.top, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return 0
	}
	defer func() { _ = dir.Close() }()
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(dir.Fd()), &system); err != nil || !slices.Contains(localFileSystems, uint32(system.Type)) {
		return 0
	}
	flags, err := unix.IoctlGetUint32(int(dir.Fd()), unix.FS_IOC_GETFLAGS)
	if err != nil && !errors.Is(err, unix.ENOTTY) || flags&unwatchableFlags != 0 {
		return 0
	}
	watch, err := addWatch(w.inotify, nofollow.ProcPath(dir), events)
	if err != nil {
		w.exhausted = w.exhausted || errors.Is(err, unix.ENOSPC)
		return 0
	}
	return watch
}

func (w *watcher) remove(watch int) {
	_, _ = unix.InotifyRmWatch(w.inotify, uint32(watch)) // The watch of a removed directory is already gone.
}

// readChanges passes on the changes since its last call. It returns false if there may have been others.
func (w *watcher) readChanges(changed func(watch int, name string)) (complete bool) {
	mounts := []unix.PollFd{{Fd: int32(w.mounts), Events: unix.POLLPRI}}
	ready, err := unix.Poll(mounts, 0)
	for errors.Is(err, unix.EINTR) {
		ready, err = unix.Poll(mounts, 0)
	}
	if err != nil || ready > 0 {
		return false
	}
	for range maxReads {
		n, err := unix.Read(w.inotify, w.buffer[:])
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		// Each event is a unix.InotifyEvent, followed by a padded name.
		for rest := w.buffer[:n]; len(rest) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			if mask&unix.IN_Q_OVERFLOW != 0 {
				return false
			}
			changed(int(watch), unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end]))
			rest = rest[end:]
		}
	}
	return false
}
