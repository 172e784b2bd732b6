package landlock

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification, response and addFDRequest are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id      uint64
		pid, _  uint32
		call, _ uint32
		_       uint64
		args    [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addFDRequest struct {
		id                               uint64
		flags, from, to, descriptorFlags uint32
	}
)

// request is a system call whose thread is waiting for the supervisor.
type request struct {
	notification
	listener uintptr
}

func ioctl[T any](fd uintptr, op uint, arg *T) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, uintptr(op), uintptr(unsafe.Pointer(arg)))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// checkValid fails if the thread has gone. Its id may then have been reused, and what was read by that id is not valid.
func (r *request) checkValid() error {
	_, err := ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &r.id)
	return err
}

// addFD installs a descriptor in the process, and returns its number there.
func (r *request) addFD(how addFDRequest) (int, error) {
	how.id = r.id
	return ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &how)
}

func (r *request) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", r.pid, name) }

// read returns up to size bytes, at most a page, of the thread's memory. It needs the right to trace the thread, and
// fails with EPERM if Yama or the process itself denies that.
func (r *request) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	// The next page may be missing, and process_vm_readv(2) promises a partial read only between elements.
	page := uint64(os.Getpagesize())
	first := min(size, int(page-address%page))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: size - first}}
	n, err := unix.ProcessVMReadv(int(r.pid), []unix.Iovec{local}, remote, 0)
	return data[:max(n, 0)], err
}

// absent marks an argument that a call does not have.
const absent = -1

// signature gives the positions of the arguments of a system call: the directory, the path, the first of the values,
// and the AT_ flags.
type signature struct {
	dir, name, values, flags int
	noFollow                 bool
	change                   func(r *request, file *os.File, values []uint64) error
}

// resolve opens, with O_PATH, the file that the system call refers to.
func (r *request) resolve(sig signature) (*os.File, error) {
	dir := "cwd"
	if sig.dir != absent && int32(r.args[sig.dir]) != unix.AT_FDCWD {
		dir = "fd/" + strconv.Itoa(int(int32(r.args[sig.dir])))
	}
	var flags uint64
	if sig.flags != absent {
		flags = r.args[sig.flags]
	}
	if sig.name == absent || r.args[sig.name] == 0 {
		return os.OpenFile(r.proc(dir), unix.O_PATH, 0)
	}
	memory, err := r.read(r.args[sig.name], unix.PathMax)
	text, _, ended := bytes.Cut(memory, []byte{0})
	switch {
	case err != nil:
		return nil, err
	case !ended && len(text) == unix.PathMax:
		return nil, unix.ENAMETOOLONG
	case !ended:
		return nil, unix.EFAULT
	}
	name := string(text)
	if rest, own := strings.CutPrefix(name, "/proc/self/fd/"); own {
		// In the toolbox, /proc/self would mean the toolbox.
		fd, below, _ := strings.Cut(rest, "/")
		dir, name, flags = "fd/"+fd, below, flags|unix.AT_EMPTY_PATH
	} else if strings.HasPrefix(name, "/") {
		dir = "root"
	}
	start, err := os.OpenFile(r.proc(dir), unix.O_PATH, 0)
	if err != nil || name == "" && flags&unix.AT_EMPTY_PATH != 0 {
		return start, err
	}
	defer func() { _ = start.Close() }()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if sig.noFollow || flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(int(start.Fd()), name, &how)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// descriptorFlags returns the flags with which one of the thread's descriptors is open.
func (r *request) descriptorFlags(fd uint32) (flags uint32, err error) {
	info, err := os.ReadFile(r.proc(fmt.Sprint("fdinfo/", fd)))
	if err != nil {
		return 0, unix.EBADF
	}
	var position int64
	_, err = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags)
	return flags, err
}
