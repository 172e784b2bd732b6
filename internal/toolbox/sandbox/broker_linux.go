package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var (
	openCalls      = merge(olderOpenCalls, map[uint32]form{unix.SYS_OPENAT: {dir: 0, name: 1, values: 2, flags: absent}})
	attributeCalls = merge(olderAttributeCalls, map[uint32]form{
		unix.SYS_FCHMOD:    {dir: 0, name: absent, values: 1, flags: absent, change: changeMode},
		unix.SYS_FCHMODAT:  {dir: 0, name: 1, values: 2, flags: absent, change: changeMode},
		unix.SYS_FCHMODAT2: {dir: 0, name: 1, values: 2, flags: 3, change: changeMode},
		unix.SYS_FCHOWN:    {dir: 0, name: absent, values: 1, flags: absent, change: changeOwner},
		unix.SYS_FCHOWNAT:  {dir: 0, name: 1, values: 2, flags: 4, change: changeOwner},
		unix.SYS_UTIMENSAT: {dir: 0, name: 1, values: 2, flags: 3, change: changeTimes},
	})
)

func merge(from, into map[uint32]form) map[uint32]form {
	maps.Copy(into, from)
	return into
}

// broker answers, in the toolbox, the system calls that Landlock cannot judge.
//
// A process can change a call's arguments after they were read. So the broker never approves a call:
// it does the work itself, on the very file that it has checked.
type broker struct {
	places
	proxy proxy
}

// serve answers requests until ctx ends or no process is left.
func (b *broker) serve(ctx context.Context, listener *os.File) {
	done, end, err := os.Pipe()
	if err != nil {
		return
	}
	defer func() { _ = done.Close() }()
	context.AfterFunc(ctx, func() { _ = end.Close() })
	for ctx.Err() == nil {
		ready := []unix.PollFd{{Fd: int32(listener.Fd()), Events: unix.POLLIN}, {Fd: int32(done.Fd()), Events: unix.POLLIN}}
		// The listener gives a bare POLLERR when a signal interrupts its lock.
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) || ready[0].Revents == unix.POLLERR {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		// Receiving and sending fail if the thread was interrupted or killed meanwhile.
		r := request{listener: listener.Fd()}
		if _, err := ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &r.notification); err == nil {
			answer := b.answer(ctx, &r)
			answer.id = r.id
			_, _ = ioctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer)
		}
	}
}

func (b *broker) answer(ctx context.Context, r *request) response {
	if f, opens := openCalls[r.call]; opens {
		if fd, err := b.openListing(r, f); err == nil {
			return response{value: int64(fd)}
		}
		// This approves nothing: Landlock has yet to judge.
		return response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	}
	var err error
	if f, changes := attributeCalls[r.call]; changes {
		err = b.changeAttribute(r, f)
	} else {
		err = b.connect(ctx, r)
	}
	if err == nil {
		return response{}
	}
	errno := unix.EACCES
	errors.As(err, &errno)
	return response{errno: -int32(errno)}
}

// check opens the file that a call means, if its real name passes the test.
func check(r *request, f form, test func(name string) bool) (*os.File, error) {
	file, err := r.resolve(f)
	if err != nil {
		return nil, err
	}
	if name, err := os.Readlink(descriptorPath(file)); err != nil || !test(name) || r.stillWaits() != nil {
		_ = file.Close()
		return nil, unix.EACCES
	}
	return file, nil
}

// openListing opens a listable directory. Its descriptor gives the names in it, and no right to what they name.
func (b *broker) openListing(r *request, f form) (int, error) {
	flags := uint32(r.args[f.values])
	f.noFollow = flags&unix.O_NOFOLLOW != 0
	file, err := check(r, f, func(name string) bool { return slices.Contains(b.listable, name) })
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	dir, err := os.OpenFile(descriptorPath(file), unix.O_DIRECTORY, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = dir.Close() }()
	return r.give(addition{from: uint32(dir.Fd()), descriptorFlags: flags & unix.O_CLOEXEC})
}

func (b *broker) changeAttribute(r *request, f form) error {
	file, err := check(r, f, func(name string) bool {
		return slices.ContainsFunc(b.writable, func(place string) bool { return workspace.Within(name, place) })
	})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return f.change(r, file, r.args[f.values:])
}

// A descriptor's name in /proc leads to its file and no further, even if that is a symlink.
func changeMode(_ *request, file *os.File, values []uint64) error {
	return unix.Chmod(descriptorPath(file), uint32(values[0]))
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

// connect answers a connection to the proxy's address by swapping the socket for one that is connected.
func (b *broker) connect(ctx context.Context, r *request) error {
	address, err := r.read(r.args[1], unix.SizeofSockaddrInet4)
	if err != nil {
		return err
	}
	if b.proxy.handle == nil || len(address) < unix.SizeofSockaddrInet4 || binary.NativeEndian.Uint16(address) != unix.AF_INET ||
		netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), binary.BigEndian.Uint16(address[2:])) != proxyAddress {
		return unix.ENETUNREACH
	}
	fd := uint32(r.args[0])
	flags, err := r.descriptorFlags(fd)
	if err != nil {
		return err
	}
	socket, err := b.proxy.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	how := addition{flags: unix.SECCOMP_ADDFD_FLAG_SETFD, from: uint32(socket.Fd()), to: fd, descriptorFlags: flags & unix.O_CLOEXEC}
	// Fd may make a socket blocking, so this comes after it.
	if err := unix.SetNonblock(int(how.from), flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	_, err = r.give(how)
	return err
}
