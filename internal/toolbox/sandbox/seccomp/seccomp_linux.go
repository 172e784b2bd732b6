// Package seccomp builds seccomp filters from rules, for amd64 and arm64.
package seccomp

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data. On a little-endian machine, an argument's offset is that of its low half.
const (
	numberOffset   = 0
	archOffset     = 4
	firstArgOffset = 16
	argSize        = 8
)

// x32Calls is the first system call number of amd64's x32 ABI.
const x32Calls = 0x40000000

var auditArches = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// Action is what a filter does with a system call.
type Action uint32

// Allow lets a system call run. Notify suspends it until the supervisor answers.
const (
	Allow  Action = unix.SECCOMP_RET_ALLOW
	Notify Action = unix.SECCOMP_RET_USER_NOTIF
)

// Fail fails a system call with errno.
func Fail(errno unix.Errno) Action { return unix.SECCOMP_RET_ERRNO | Action(errno) }

// Rule applies an Action to a system call that meets all of its conditions. The first rule that matches decides.
type Rule struct {
	call   uint32
	action Action
	when   []Condition
}

// Condition is met if the bits that Mask selects from the argument numbered Arg equal Value.
type Condition struct{ Arg, Mask, Value uint32 }

// ArgIs is met if an argument equals value.
func ArgIs(arg, value uint32) Condition { return Condition{arg, ^uint32(0), value} }

// ArgHas is met if an argument has all of the bits set.
func ArgHas(arg, bits uint32) Condition { return Condition{arg, bits, bits} }

// ArgLacks is met if an argument has none of the bits set.
func ArgLacks(arg, bits uint32) Condition { return Condition{arg, bits, 0} }

// On returns the rule for one system call, as a slice for slices.Concat.
func On(call uint32, action Action, when ...Condition) []Rule { return []Rule{{call, action, when}} }

// OnEach returns an unconditional rule for each system call.
func OnEach(action Action, calls ...uint32) (rules []Rule) {
	for _, call := range calls {
		rules = append(rules, Rule{call: call, action: action})
	}
	return rules
}

// OnlyIf allows a system call that meets the conditions, and otherwise fails it with EPERM.
func OnlyIf(call uint32, when ...Condition) []Rule {
	return slices.Concat(On(call, Allow, when...), On(call, Fail(unix.EPERM)))
}

// assemble returns the seccomp program that applies rules and allows the rest.
func assemble(rules []Rule) ([]bpf.RawInstruction, error) {
	arch, known := auditArches[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	ret := func(action Action) bpf.Instruction { return bpf.RetConstant{Val: uint32(action)} }
	// require skips rest unless the value that was loaded passes the test.
	require := func(test bpf.JumpTest, value uint32, rest ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(rest))}}, rest...)
	}
	// Another ABI has other numbers for the same calls.
	program := append([]bpf.Instruction{load(archOffset)}, require(bpf.JumpNotEqual, arch, ret(Fail(unix.ENOSYS)))...)
	program = append(append(program, load(numberOffset)), require(bpf.JumpGreaterOrEqual, x32Calls, ret(Fail(unix.ENOSYS)))...)
	for _, r := range rules {
		body := []bpf.Instruction{ret(r.action)}
		for _, c := range r.when {
			masked := []bpf.Instruction{load(firstArgOffset + argSize*c.Arg), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: c.Mask}}
			body = slices.Concat(masked, require(bpf.JumpEqual, c.Value, body...))
		}
		if len(r.when) > 0 {
			body = append(body, load(numberOffset))
		}
		program = append(program, require(bpf.JumpEqual, r.call, body...)...)
	}
	raw, err := bpf.Assemble(append(program, ret(Allow)))
	if err != nil {
		return nil, fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	return raw, nil
}

// Compile returns the filter for rules, in the form that bubblewrap reads.
func Compile(rules []Rule) ([]byte, error) {
	program, err := assemble(rules)
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, program)
}

// Install applies rules to the calling thread. It returns the descriptor on which a supervisor receives notifications.
func Install(rules []Rule) (int, error) {
	program, err := assemble(rules)
	if err != nil {
		return 0, err
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	// A signal must not restart a system call that the supervisor has already received.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// NamespaceRules refuse the system calls that the pod's profile allows only because bubblewrap needs them.
func NamespaceRules() []Rule {
	return slices.Concat(
		// A filter cannot read the flags of clone3. ENOSYS makes a C library fall back to clone.
		On(unix.SYS_CLONE3, Fail(unix.ENOSYS)),
		OnlyIf(unix.SYS_CLONE, ArgLacks(0, namespaceFlags)),
		OnEach(Fail(unix.EPERM), unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT,
			unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR),
	)
}
