package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data. That of the argument is of its low half on a little-endian machine.
const (
	numberOffset   = 0
	archOffset     = 4
	firstArgOffset = 16
)

const (
	// x32Calls is where the numbers of amd64's second set of system calls begin.
	x32Calls       = 0x40000000
	namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

var auditArches = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

var refusedCalls = []uint32{
	unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR,
}

// filter returns the seccomp program that takes from a process the calls that the pod's profile
// allows only for bubblewrap's sake.
func filter() ([]byte, error) {
	arch, known := auditArches[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	var (
		allow   = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
		refuse  = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
		unknown = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	)
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	// when guards the instruction that follows it.
	when := func(test bpf.JumpTest, value uint32) bpf.Instruction {
		return bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}
	}

	program := []bpf.Instruction{
		// Another ABI has other numbers for the same calls.
		load(archOffset), when(bpf.JumpNotEqual, arch), unknown,
		load(numberOffset), when(bpf.JumpGreaterOrEqual, x32Calls), unknown,
		// The flags of clone3 are out of a filter's reach. ENOSYS makes a C library fall back to clone.
		when(bpf.JumpEqual, unix.SYS_CLONE3), unknown,
	}
	for _, call := range refusedCalls {
		program = append(program, when(bpf.JumpEqual, call), refuse)
	}
	program = append(program,
		when(bpf.JumpNotEqual, unix.SYS_CLONE), allow,
		load(firstArgOffset), when(bpf.JumpBitsSet, namespaceFlags), refuse,
		allow,
	)
	raw, err := bpf.Assemble(program)
	if err != nil {
		return nil, fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
