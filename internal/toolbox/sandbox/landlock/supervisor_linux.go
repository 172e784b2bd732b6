package landlock

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
)

var (
	openCalls      = merge(olderOpenCalls, map[uint32]signature{unix.SYS_OPENAT: {dir: 0, name: 1, values: 2, flags: absent}})
	attributeCalls = merge(olderAttributeCalls, map[uint32]signature{
		unix.SYS_FCHMOD:    {dir: 0, name: absent, values: 1, flags: absent, change: changeMode},
		unix.SYS_FCHMODAT:  {dir: 0, name: 1, values: 2, flags: absent, change: changeMode},
		unix.SYS_FCHMODAT2: {dir: 0, name: 1, values: 2, flags: 3, change: changeMode},
		unix.SYS_FCHOWN:    {dir: 0, name: absent, values: 1, flags: absent, change: changeOwner},
		unix.SYS_FCHOWNAT:  {dir: 0, name: 1, values: 2, flags: 4, change: changeOwner},
		unix.SYS_UTIMENSAT: {dir: 0, name: 1, values: 2, flags: 3, change: changeTimes},
	})
)

func merge(from, into map[uint32]signature) map[uint32]signature {
	maps.Copy(into, from)
	return into
}

// supervisor runs in the toolbox, and answers the system calls that Landlock cannot judge. See seccomp_unotify(2).
//
// A process can change the arguments of a system call after the supervisor has read them. So the supervisor never
// approves a system call. It performs the operation itself, on the same open file that it has checked.
type supervisor struct {
	paths supervisedPaths
	proxy backend.Forwarder
}

// serve answers requests until ctx ends or no process is left.
func (s *supervisor) serve(ctx context.Context, listener *os.File) {
	done, end, err := os.Pipe()
	if err != nil {
		return
	}
	defer func() { _ = done.Close() }()
	context.AfterFunc(ctx, func() { _ = end.Close() })
	for ctx.Err() == nil {
		ready := []unix.PollFd{{Fd: int32(listener.Fd()), Events: unix.POLLIN}, {Fd: int32(done.Fd()), Events: unix.POLLIN}}
		// The listener reports a bare POLLERR when a signal interrupts the wait for its lock.
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) || ready[0].Revents == unix.POLLERR {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		// Receiving and sending fail if the thread was interrupted or killed meanwhile.
		r := request{listener: listener.Fd()}
		if _, err := ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &r.notification); err == nil {
			answer := s.answer(ctx, &r)
			answer.id = r.id
			_, _ = ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer)
		}
	}
}

func (s *supervisor) answer(ctx context.Context, r *request) response {
	if sig, opens := openCalls[r.call]; opens {
		if fd, err := s.openListing(r, sig); err == nil {
			return response{value: int64(fd)}
		}
		// Continuing approves nothing, because Landlock still checks the system call.
		return response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	}
	var err error
	if sig, changes := attributeCalls[r.call]; changes {
		err = s.changeAttribute(r, sig)
	} else {
		err = s.connect(ctx, r)
	}
	if err == nil {
		return response{}
	}
	errno := unix.EACCES
	errors.As(err, &errno)
	return response{errno: -int32(errno)}
}

// openIf opens the file that a system call refers to, if its real path passes the test.
func openIf(r *request, sig signature, test func(name string) bool) (*os.File, error) {
	file, err := r.resolve(sig)
	if err != nil {
		return nil, err
	}
	name, err := os.Readlink(nofollow.ProcPath(file))
	if err != nil || !test(name) || r.checkValid() != nil {
		_ = file.Close()
		return nil, unix.EACCES
	}
	return file, nil
}

// openListing opens a listable directory for the process. The descriptor shows the names of the entries, and gives no
// access to them.
func (s *supervisor) openListing(r *request, sig signature) (int, error) {
	flags := uint32(r.args[sig.values])
	sig.noFollow = flags&unix.O_NOFOLLOW != 0
	file, err := openIf(r, sig, func(name string) bool { return slices.Contains(s.paths.listable, name) })
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	dir, err := os.OpenFile(nofollow.ProcPath(file), unix.O_DIRECTORY, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = dir.Close() }()
	return r.addFD(addFDRequest{from: uint32(dir.Fd()), descriptorFlags: flags & unix.O_CLOEXEC})
}

func (s *supervisor) changeAttribute(r *request, sig signature) error {
	file, err := openIf(r, sig, func(name string) bool {
		return slices.ContainsFunc(s.paths.writable, func(place string) bool { return workspace.Within(name, place) })
	})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return sig.change(r, file, r.args[sig.values:])
}

// changeMode goes through /proc, which leads to the open file and no further, even if that file is a symlink.
func changeMode(_ *request, file *os.File, values []uint64) error {
	return unix.Chmod(nofollow.ProcPath(file), uint32(values[0]))
}

func changeOwner(_ *request, file *os.File, values []uint64) error {
	return unix.Fchownat(int(file.Fd()), "", int(int32(values[0])), int(int32(values[1])), unix.AT_EMPTY_PATH)
}

func changeTimes(r *request, file *os.File, values []uint64) error {
	var times []unix.Timespec
	if values[0] != 0 {
		times = make([]unix.Timespec, 2)
		memory, err := r.read(values[0], binary.Size(times))
		if err != nil {
			return err
		}
		if _, err := binary.Decode(memory, binary.NativeEndian, times); err != nil {
			return unix.EFAULT
		}
	}
	return unix.UtimesNanoAt(int(file.Fd()), "", times, unix.AT_EMPTY_PATH)
}

// connect handles a connection to the proxy's address, by replacing the process's socket with a connected one.
func (s *supervisor) connect(ctx context.Context, r *request) error {
	address, err := r.read(r.args[1], unix.SizeofSockaddrInet4)
	if err != nil {
		return err
	}
	if len(address) < unix.SizeofSockaddrInet4 || binary.NativeEndian.Uint16(address) != unix.AF_INET ||
		netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), binary.BigEndian.Uint16(address[2:])) != podlayout.ProxyAddress {
		return unix.ENETUNREACH
	}
	fd := uint32(r.args[0])
	flags, err := r.descriptorFlags(fd)
	if err != nil {
		return err
	}
	socket, err := s.proxy.Dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	how := addFDRequest{flags: unix.SECCOMP_ADDFD_FLAG_SETFD, from: uint32(socket.Fd()), to: fd, descriptorFlags: flags & unix.O_CLOEXEC}
	// Fd may switch a socket to blocking mode, so the mode is set after the call of Fd.
	if err := unix.SetNonblock(int(how.from), flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	_, err = r.addFD(how)
	return err
}
