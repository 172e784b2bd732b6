package sandbox

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// Constants of the kernel that the unix package lacks.
const (
	ioprioWhoProcess = 1
	socketTypeMask   = 0xf
	fsIocFSSetXattr  = 0x401c5820
)

// namespaceRules take from a process the calls that the pod's profile allows only for bubblewrap's sake.
func namespaceRules() []rule {
	return slices.Concat(
		// The flags of clone3 are out of a filter's reach. ENOSYS makes a C library fall back to clone.
		on(unix.SYS_CLONE3, fail(unix.ENOSYS)),
		onlyIf(unix.SYS_CLONE, lacks(0, namespaceFlags)),
		onEach(fail(unix.EPERM), unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT,
			unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR),
	)
}

// landlockRules close what namespaces and read-only mounts would, and Landlock does not.
func landlockRules(listings bool) []rule {
	rules := slices.Concat(namespaceRules(), networkRules(), neighbourRules(), attributeRules(),
		// Once the broker's listener is closed, a process with one of its own could answer in the broker's place.
		on(unix.SYS_SECCOMP, fail(unix.EPERM), has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)))
	if listings {
		for call, form := range openCalls {
			// To ask about every open would slow all work. GNU's grep and tar open what may be a directory with O_NOCTTY.
			for _, hint := range []uint32{unix.O_DIRECTORY, unix.O_NOCTTY} {
				flags := uint32(form.values)
				rules = append(rules, on(call, askBroker, has(flags, hint), lacks(flags, unix.O_PATH|unix.O_ACCMODE|unix.O_CREAT))...)
			}
		}
	}
	return rules
}

// networkRules leave a process pairs of connected sockets, and TCP sockets that only the broker can connect.
func networkRules() []rule {
	ofType := func(kind uint32) condition { return condition{1, socketTypeMask, kind} }
	return slices.Concat(
		on(unix.SYS_SOCKET, allow, is(0, unix.AF_INET), ofType(unix.SOCK_STREAM), is(2, 0)),
		on(unix.SYS_SOCKET, allow, is(0, unix.AF_INET), ofType(unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP)),
		on(unix.SYS_SOCKET, fail(unix.EAFNOSUPPORT), is(0, unix.AF_INET6)),
		on(unix.SYS_SOCKET, fail(unix.EPERM)),
		// One of a pair of datagram sockets could still send to any address.
		on(unix.SYS_SOCKETPAIR, allow, is(0, unix.AF_UNIX), ofType(unix.SOCK_SEQPACKET)),
		onlyIf(unix.SYS_SOCKETPAIR, is(0, unix.AF_UNIX), ofType(unix.SOCK_STREAM)),
		on(unix.SYS_CONNECT, askBroker),
		// listen binds a port unasked, and Fast Open connects.
		onEach(fail(unix.EPERM), unix.SYS_BIND, unix.SYS_LISTEN),
		onlyIf(unix.SYS_SENDTO, lacks(3, unix.MSG_FASTOPEN)),
		onlyIf(unix.SYS_SENDMSG, lacks(2, unix.MSG_FASTOPEN)),
		onlyIf(unix.SYS_SENDMMSG, lacks(3, unix.MSG_FASTOPEN)),
		// What goes through a ring passes no filter.
		onEach(fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
	)
}

// neighbourRules keep a process from what the kernel lets it do to others of the same user.
func neighbourRules() []rule {
	itself := is(0, 0)
	return slices.Concat(
		onlyIf(unix.SYS_PRLIMIT64, itself),
		onlyIf(unix.SYS_SCHED_SETAFFINITY, itself), onlyIf(unix.SYS_SCHED_SETATTR, itself),
		onlyIf(unix.SYS_SCHED_SETPARAM, itself), onlyIf(unix.SYS_SCHED_SETSCHEDULER, itself),
		onlyIf(unix.SYS_SETPRIORITY, is(0, unix.PRIO_PROCESS), is(1, 0)),
		onlyIf(unix.SYS_IOPRIO_SET, is(0, ioprioWhoProcess), is(1, 0)),
		onEach(fail(unix.EPERM),
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_FANOTIFY_INIT),
	)
}

// attributeRules send changes of mode, owner and time to the broker. Other attributes are refused as
// by a file system that has none, which programs expect.
func attributeRules() []rule {
	return slices.Concat(
		onEach(askBroker, slices.Sorted(maps.Keys(attributeCalls))...),
		onEach(fail(unix.ENOSYS), obsoleteCalls...),
		onEach(fail(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR),
		on(unix.SYS_IOCTL, fail(unix.EOPNOTSUPP), is(1, unix.FS_IOC_SETFLAGS)),
		on(unix.SYS_IOCTL, fail(unix.EOPNOTSUPP), is(1, fsIocFSSetXattr)),
		on(unix.SYS_IOCTL, fail(unix.EOPNOTSUPP), is(1, unix.FS_IOC_ENABLE_VERITY)),
		on(unix.SYS_IOCTL, fail(unix.EOPNOTSUPP), is(1, unix.FS_IOC_SET_ENCRYPTION_POLICY)),
	)
}
