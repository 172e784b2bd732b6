//go:build linux

package main

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/elastic/go-seccomp-bpf/arch"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// profileFilter compiles the node's profile for bubblewrap's --seccomp. Unlike a runtime, it goes by
// the name of a call alone, and not by its arguments.
func profileFilter() *os.File {
	var profile specs.LinuxSeccomp
	Expect(json.Unmarshal(must(nodeprofile.Seccomp()), &profile)).To(Succeed())
	numbers := must(arch.GetInfo("")).SyscallNames

	program := []bpf.Instruction{bpf.LoadAbsolute{Off: 0, Size: 4}}
	for _, rule := range profile.Syscalls {
		verdict := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
		if rule.Action != specs.ActAllow {
			verdict.Val = unix.SECCOMP_RET_ERRNO | uint32(*rule.ErrnoRet)
		}
		for _, name := range rule.Names {
			if number, known := numbers[name]; known {
				program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(number), SkipFalse: 1}, verdict)
			}
		}
	}
	program = append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(*profile.DefaultErrnoRet)})

	name := filepath.Join(GinkgoT().TempDir(), "filter")
	Expect(os.WriteFile(name, must(binary.Append(nil, binary.NativeEndian, must(bpf.Assemble(program)))), 0o600)).To(Succeed())
	file := must(os.Open(name))
	DeferCleanup(file.Close)
	return file
}
