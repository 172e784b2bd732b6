//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/sandbox/sandboxtest"
)

var _ = Describe("A sandbox", func() {
	var f fixture
	BeforeEach(func() { f = newFixture(tree{"README.md": "read me", "secrets/key": "SECRET"}) })

	DescribeTable("runs everyday things",
		func(script, want string) { Expect(f.succeed("w:.", script)).To(Equal(want)) },
		Entry("in the workspace", "pwd", "/workspace\n"),
		Entry("with an empty input", "wc -c", "0\n"),
		Entry("process substitution", "cat <(echo x)", "x\n"),
		Entry("/dev/stderr", "echo x >/dev/stderr; echo y >/dev/stdout; echo z >/dev/null", "x\ny\n"),
		Entry("git commit", "git init -q -b main; git add .; git commit -qm first; git log --format=%s", "first\n"),
		Entry("a virtual environment", "python3 -m venv /tmp/v; /tmp/v/bin/python -c 'import pip, sys; print(sys.prefix)'", "/tmp/v\n"),
		Entry("threads and process pools", "python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'", "[1]\n"),
		Entry("a server on its own loopback",
			`python3 -c 'import socket as s; l = s.create_server(("127.0.0.1", 0)); s.create_connection(("localhost", l.getsockname()[1])); print("ok")'`, "ok\n"),
	)

	DescribeTable("reports the exit status",
		func(script string, want int) {
			_, status := f.run("", script)
			Expect(status).To(Equal(want))
		},
		Entry("of a failure", "exit 3", 3),
		Entry("of a signal", "kill -KILL $$", 137),
		Entry("of one that poses as bubblewrap", "echo 'bwrap: failed' >&2; exit 1", 1),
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

	It("cannot reach a server outside", func() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).To(Succeed())
		DeferCleanup(listener.Close)
		output, _ := f.run("", ": <>/dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1))
		Expect(output).To(ContainSubstring("Connection refused"))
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

	Describe("leaves no process behind", func() {
		// The lock is free only once every process that shares it is gone.
		const stubborn = "exec 9>/tmp/lock; flock 9; trap '' TERM HUP; setsid sleep 600 >/dev/null 2>&1 & echo ready;"
		AfterEach(func() {
			lock, err := os.Open(f.scratch + "/tmp/lock")
			Expect(err).To(Succeed())
			DeferCleanup(lock.Close)
			Expect(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)).To(Succeed())
		})
		It("when its command exits", func() { f.succeed("", stubborn) })
		It("when it is cancelled", func() {
			_, stop := f.start("", stubborn+"sleep 600")
			Expect(stop()).To(MatchError(context.Canceled))
		})
	})

	It("says why a program cannot start", func() {
		cmd := command("", "")
		cmd.Argv = []string{"no-such-program"}
		_, err := f.Run(context.Background(), cmd)
		Expect(err).To(MatchError(ContainSubstring("no-such-program: No such file")))
	})
})

var _ = Describe("The probe", func() {
	It("passes with bubblewrap", func(ctx context.Context) {
		Expect(newFixture(nil).Probe(ctx)).To(Succeed())
	})

	DescribeTable("gives cause and remedy",
		func(ctx context.Context, bwrap string, want string) {
			f := newFixture(nil)
			bin := tree{}.Create()
			if bwrap != "" {
				Expect(os.WriteFile(bin+"/bwrap", []byte("#!/bin/bash\ncd "+f.dir+"\n"+bwrap), 0o755)).To(Succeed())
			}
			GinkgoT().Setenv("PATH", bin)
			Expect(f.Probe(ctx)).To(MatchError(MatchRegexp(want)))
			Expect(sandboxtest.Read(f.dir)).To(BeEmpty())
		},
		Entry("without bubblewrap", "", "not found.*image that has bubblewrap"),
		Entry("under the default seccomp profile", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "No permissions.*seccomp profile"),
		Entry("under AppArmor", "echo 'bwrap: Failed to make / slave: Permission denied' >&2; exit 1", "slave.*AppArmor"),
		Entry("when the script runs unconfined", `
			mapfile -d '' options <&"$2"
			for i in "${!options[@]}"; do
				case ${options[i]} in --file) script=${options[i+1]} ;; --json-status-fd) status=${options[i+1]} ;; esac
			done
			/bin/bash -s "${@:6}" <&"$script"
			echo "{\"child-pid\": $$} {\"exit-code\": 0}" >&"$status"`, "could write to the workspace and reach the pod's network"),
	)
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
