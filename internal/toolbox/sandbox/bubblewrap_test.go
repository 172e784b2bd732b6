//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

var _ = Describe("A bubblewrap sandbox", func() {
	var f fixture
	BeforeEach(func() { f = newFixture(tree{"README.md": "read me", "secrets/key": "SECRET"}) })

	DescribeTable("runs everyday things",
		func(script, want string) { Expect(f.succeed("w:.", script)).To(Equal(want)) },
		Entry("in the workspace", "pwd", "/workspace\n"),
		Entry("a server on its own loopback",
			`python3 -c 'import socket as s; l = s.create_server(("127.0.0.1", 0)); s.create_connection(("localhost", l.getsockname()[1])); print("ok")'`, "ok\n"),
	)

	It("keeps /tmp and home from one process to the next", func() {
		f.succeed("", "echo a >/tmp/file; echo b >~/file")
		Expect(f.succeed("", "cat /tmp/file ~/file")).To(Equal("a\nb\n"))
	})

	It("shows no more of the machine than the system directories", func() {
		Expect(strings.Fields(f.succeed("", "ls -A /"))).To(HaveEach(BeElementOf(
			"bin", "dev", "etc", "gatehouse", "home", "lib", "lib32", "lib64", "libx32", "proc", "sbin", "tmp", "usr", "workspace")))
	})

	DescribeTable("cannot write",
		func(name string) {
			output, _ := f.run("w:.", "touch "+name)
			Expect(output).To(ContainSubstring("Read-only file system"))
		},
		Entry(nil, "/new"), Entry(nil, "/etc/new"), Entry(nil, "/usr/new"), Entry(nil, "/dev/new"), Entry(nil, "/gatehouse/script"),
	)

	It("passes on no variable that is not listed", func() {
		GinkgoT().Setenv("CLOUD_TOKEN", "SECRET")
		GinkgoT().Setenv("TZ", "Europe/Paris")
		Expect(f.succeed("", "env")).To(And(ContainSubstring("TZ=Europe/Paris"), Not(ContainSubstring("SECRET"))))
	})

	It("passes on no descriptor and no capability", func() {
		inheritable, err := unix.Open(f.dir, unix.O_RDONLY, 0)
		Expect(err).To(Succeed())
		high, err := unix.FcntlInt(uintptr(inheritable), unix.F_DUPFD, 100)
		Expect(err).To(Succeed())
		DeferCleanup(unix.Close, inheritable)
		DeferCleanup(unix.Close, high)
		Expect(f.succeed("w:. r:README.md h:secrets/key r:x/y", "ls /proc/self/fd")).To(Equal("0\n1\n2\n3\n"), "3 is that of ls")
		Expect(f.succeed("", "cat /proc/self/status")).To(MatchRegexp(`(?s)CapPrm:\s0+\n.*NoNewPrivs:\s1`))
	})

	DescribeTable("is refused the system call",
		func(number, flags int, want unix.Errno) {
			script := fmt.Sprintf(`python3 -c 'import ctypes as c; print(c.CDLL(None, use_errno=True).syscall(%d, %d, 0, 0, 0, 0), c.get_errno())'`, number, flags)
			Expect(f.succeed("", script)).To(Equal(fmt.Sprintf("-1 %d\n", want)))
		},
		Entry("unshare", unix.SYS_UNSHARE, unix.CLONE_NEWUSER, unix.EPERM),
		Entry("clone into a namespace", unix.SYS_CLONE, unix.CLONE_NEWUSER|int(unix.SIGCHLD), unix.EPERM),
		Entry("clone3", unix.SYS_CLONE3, 0, unix.ENOSYS),
		Entry("setns", unix.SYS_SETNS, 0, unix.EPERM),
		Entry("mount", unix.SYS_MOUNT, 0, unix.EPERM),
		Entry("umount2", unix.SYS_UMOUNT2, 0, unix.EPERM),
		Entry("pivot_root", unix.SYS_PIVOT_ROOT, 0, unix.EPERM),
	)

	It("cannot reach through /proc into a sandbox that may do more", func() {
		f.start("w:.", "exec 7<secrets/key; read -r pid _ </proc/self/stat; echo $pid >/tmp/pid; echo ready; sleep 600")
		for _, attempt := range []string{"cat $p/root/workspace/secrets/key", "cat $p/cwd/secrets/key", "cat $p/fd/7", "cat $p/environ", "cat $p/mem", "echo x >$p/cwd/new"} {
			output, _ := f.run("h:secrets", "p=/proc/$(</tmp/pid); "+attempt)
			Expect(output).To(ContainSubstring("Permission denied"), attempt)
		}
	})

})

var _ = Describe("The home of approved commands", func() {
	It("is out of another command's reach, even while it is in use", func() {
		f := newFixture(tree{})
		ctx, cancel := context.WithCancel(context.Background())
		cmd := command("", "cd; read -r pid _ </proc/self/stat; echo $pid >/tmp/pid; mv /tmp/pid /tmp/ready; sleep 600")
		cmd.Approved = true
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = f.Run(ctx, cmd)
		}()
		DeferCleanup(func() { cancel(); <-done })
		Eventually(f.scratch + "/tmp/ready").Should(BeARegularFile())
		f.succeed("", `other=/proc/$(cat /tmp/ready); test -d $other
			for way in $other/cwd $other/root$HOME {/tmp,~}/../approved-home `+f.scratch+`/approved-home; do
				if touch $way/planted; then exit 1; fi
			done`)
		Expect(f.scratch + "/approved-home/planted").NotTo(BeAnExistingFile())
	})
})
