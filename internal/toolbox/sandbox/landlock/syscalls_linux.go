package landlock

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/seccomp"
)

// Constants of the kernel that the unix package lacks.
const (
	ioprioWhoProcess = 1
	socketTypeMask   = 0xf
	fsIocFSSetXattr  = 0x401c5820
)

// filterRules refuse the operations that bubblewrap prevents with namespaces and read-only mounts, and Landlock allows.
func filterRules(opensDirs bool) []seccomp.Rule {
	rules := slices.Concat(seccomp.NamespaceRules(), networkRules(), otherProcessRules(), attributeRules(),
		// After the supervisor's listener is closed, a process with a listener of its own could answer in the
		// supervisor's place.
		seccomp.On(unix.SYS_SECCOMP, seccomp.Fail(unix.EPERM), seccomp.ArgHas(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)))
	if opensDirs {
		for call, sig := range openCalls {
			// Notifying on every open would slow all work, so only likely directories are sent. GNU grep and tar open
			// those with O_NOCTTY.
			for _, hint := range []uint32{unix.O_DIRECTORY, unix.O_NOCTTY} {
				flags := uint32(sig.values)
				rules = append(rules, seccomp.On(call, seccomp.Notify, seccomp.ArgHas(flags, hint), seccomp.ArgLacks(flags, unix.O_PATH|unix.O_ACCMODE|unix.O_CREAT))...)
			}
		}
	}
	return rules
}

// networkRules allow only socket pairs, and TCP sockets that only the supervisor can connect.
func networkRules() []seccomp.Rule {
	ofType := func(kind uint32) seccomp.Condition {
		return seccomp.Condition{Arg: 1, Mask: socketTypeMask, Value: kind}
	}
	return slices.Concat(
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.ArgIs(0, unix.AF_INET), ofType(unix.SOCK_STREAM), seccomp.ArgIs(2, 0)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.ArgIs(0, unix.AF_INET), ofType(unix.SOCK_STREAM), seccomp.ArgIs(2, unix.IPPROTO_TCP)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Fail(unix.EAFNOSUPPORT), seccomp.ArgIs(0, unix.AF_INET6)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Fail(unix.EPERM)),
		// A datagram socket could send to any address, even if it is one of a pair.
		seccomp.On(unix.SYS_SOCKETPAIR, seccomp.Allow, seccomp.ArgIs(0, unix.AF_UNIX), ofType(unix.SOCK_SEQPACKET)),
		seccomp.OnlyIf(unix.SYS_SOCKETPAIR, seccomp.ArgIs(0, unix.AF_UNIX), ofType(unix.SOCK_STREAM)),
		seccomp.On(unix.SYS_CONNECT, seccomp.Notify),
		// listen implicitly binds a port, and sending with TCP Fast Open implicitly connects.
		seccomp.OnEach(seccomp.Fail(unix.EPERM), unix.SYS_BIND, unix.SYS_LISTEN),
		seccomp.OnlyIf(unix.SYS_SENDTO, seccomp.ArgLacks(3, unix.MSG_FASTOPEN)),
		seccomp.OnlyIf(unix.SYS_SENDMSG, seccomp.ArgLacks(2, unix.MSG_FASTOPEN)),
		seccomp.OnlyIf(unix.SYS_SENDMMSG, seccomp.ArgLacks(3, unix.MSG_FASTOPEN)),
		// Operations on an io_uring bypass seccomp.
		seccomp.OnEach(seccomp.Fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
	)
}

// otherProcessRules refuse what the kernel lets a process do to other processes of the same user.
func otherProcessRules() []seccomp.Rule {
	itself := seccomp.ArgIs(0, 0)
	return slices.Concat(
		seccomp.OnlyIf(unix.SYS_PRLIMIT64, itself),
		seccomp.OnlyIf(unix.SYS_SCHED_SETAFFINITY, itself), seccomp.OnlyIf(unix.SYS_SCHED_SETATTR, itself),
		seccomp.OnlyIf(unix.SYS_SCHED_SETPARAM, itself), seccomp.OnlyIf(unix.SYS_SCHED_SETSCHEDULER, itself),
		seccomp.OnlyIf(unix.SYS_SETPRIORITY, seccomp.ArgIs(0, unix.PRIO_PROCESS), seccomp.ArgIs(1, 0)),
		seccomp.OnlyIf(unix.SYS_IOPRIO_SET, seccomp.ArgIs(0, ioprioWhoProcess), seccomp.ArgIs(1, 0)),
		seccomp.OnEach(seccomp.Fail(unix.EPERM),
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_FANOTIFY_INIT),
	)
}

// attributeRules send changes of mode, owner and time to the supervisor. Changes of other attributes fail as they would
// on a file system without them, which programs know how to handle.
func attributeRules() []seccomp.Rule {
	return slices.Concat(
		seccomp.OnEach(seccomp.Notify, slices.Sorted(maps.Keys(attributeCalls))...),
		seccomp.OnEach(seccomp.Fail(unix.ENOSYS), obsoleteCalls...),
		seccomp.OnEach(seccomp.Fail(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR),
		seccomp.On(unix.SYS_IOCTL, seccomp.Fail(unix.EOPNOTSUPP), seccomp.ArgIs(1, unix.FS_IOC_SETFLAGS)),
		seccomp.On(unix.SYS_IOCTL, seccomp.Fail(unix.EOPNOTSUPP), seccomp.ArgIs(1, fsIocFSSetXattr)),
		seccomp.On(unix.SYS_IOCTL, seccomp.Fail(unix.EOPNOTSUPP), seccomp.ArgIs(1, unix.FS_IOC_ENABLE_VERITY)),
		seccomp.On(unix.SYS_IOCTL, seccomp.Fail(unix.EOPNOTSUPP), seccomp.ArgIs(1, unix.FS_IOC_SET_ENCRYPTION_POLICY)),
	)
}
