package landlock

import "golang.org/x/sys/unix"

// amd64 keeps older forms of calls that newer architectures never had.
var (
	olderOpenCalls      = map[uint32]signature{unix.SYS_OPEN: {dir: absent, name: 0, values: 1, flags: absent}}
	olderAttributeCalls = map[uint32]signature{
		unix.SYS_CHMOD:  {dir: absent, name: 0, values: 1, flags: absent, change: changeMode},
		unix.SYS_CHOWN:  {dir: absent, name: 0, values: 1, flags: absent, change: changeOwner},
		unix.SYS_LCHOWN: {dir: absent, name: 0, values: 1, flags: absent, change: changeOwner, noFollow: true},
	}
	// C libraries have long used utimensat in place of these.
	obsoleteCalls = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
)
