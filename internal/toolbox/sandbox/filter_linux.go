package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data. That of an argument is of its low half on a little-endian machine.
const (
	numberOffset   = 0
	archOffset     = 4
	firstArgOffset = 16
	argSize        = 8
)

// x32Calls is where the numbers of amd64's second set of system calls begin.
const x32Calls = 0x40000000

var auditArches = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// verdict is what a seccomp filter makes of a system call.
type verdict uint32

const (
	allow     verdict = unix.SECCOMP_RET_ALLOW
	askBroker verdict = unix.SECCOMP_RET_USER_NOTIF
)

func fail(errno unix.Errno) verdict { return unix.SECCOMP_RET_ERRNO | verdict(errno) }

// rule gives its verdict on a call that meets all of its conditions. The first such rule holds.
type rule struct {
	call    uint32
	verdict verdict
	when    []condition
}

// condition holds if the bits of an argument that mask selects are value.
type condition struct{ arg, mask, value uint32 }

func is(arg, value uint32) condition   { return condition{arg, ^uint32(0), value} }
func has(arg, bits uint32) condition   { return condition{arg, bits, bits} }
func lacks(arg, bits uint32) condition { return condition{arg, bits, 0} }

func on(call uint32, v verdict, when ...condition) []rule { return []rule{{call, v, when}} }

func onEach(v verdict, calls ...uint32) (rules []rule) {
	for _, call := range calls {
		rules = append(rules, rule{call: call, verdict: v})
	}
	return rules
}

// onlyIf refuses a call that does not meet the conditions.
func onlyIf(call uint32, when ...condition) []rule {
	return slices.Concat(on(call, allow, when...), on(call, fail(unix.EPERM)))
}

// assemble returns the seccomp program that applies rules and allows the rest.
func assemble(rules []rule) ([]bpf.RawInstruction, error) {
	arch, known := auditArches[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	give := func(v verdict) bpf.Instruction { return bpf.RetConstant{Val: uint32(v)} }
	// require skips rest unless the value that was loaded passes the test.
	require := func(test bpf.JumpTest, value uint32, rest ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(rest))}}, rest...)
	}
	// Another ABI has other numbers for the same calls.
	program := append([]bpf.Instruction{load(archOffset)}, require(bpf.JumpNotEqual, arch, give(fail(unix.ENOSYS)))...)
	program = append(append(program, load(numberOffset)), require(bpf.JumpGreaterOrEqual, x32Calls, give(fail(unix.ENOSYS)))...)
	for _, r := range rules {
		body := []bpf.Instruction{give(r.verdict)}
		for _, c := range r.when {
			masked := []bpf.Instruction{load(firstArgOffset + argSize*c.arg), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: c.mask}}
			body = slices.Concat(masked, require(bpf.JumpEqual, c.value, body...))
		}
		if len(r.when) > 0 {
			body = append(body, load(numberOffset))
		}
		program = append(program, require(bpf.JumpEqual, r.call, body...)...)
	}
	raw, err := bpf.Assemble(append(program, give(allow)))
	if err != nil {
		return nil, fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	return raw, nil
}

// filter returns the seccomp program for bubblewrap to install.
func filter() ([]byte, error) {
	program, err := assemble(namespaceRules())
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, program)
}

// installFilter binds this thread to rules, and returns the descriptor on which the broker is asked.
func installFilter(rules []rule) (int, error) {
	program, err := assemble(rules)
	if err != nil {
		return 0, err
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	// Once the broker has a request, a signal must not restart it.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
