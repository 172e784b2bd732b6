//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// python runs code with the usual modules. call makes a system call, and raises its error.
func python(code string) string {
	return `python3 - <<'END'
import ctypes, fcntl, os, resource, sys
from socket import *
env = os.environ
def call(*args):
    if ctypes.CDLL(None, use_errno=True).syscall(*args) < 0: raise OSError(ctypes.get_errno(), "refused")
` + code + "\nEND"
}

func listen(network, address string) string {
	listener, err := net.Listen(network, address)
	Expect(err).To(Succeed())
	DeferCleanup(listener.Close)
	return listener.Addr().String()
}

var _ = DescribeTableSubtree("Under", func(backend string) {
	var f fixture
	BeforeEach(func() {
		f = newFixtureWith(sandbox.Config{Backend: backend}, tree{"README.md": "read me", "secrets/key": "SECRET", "out/old": "old"})
	})

	DescribeTable("ordinary work succeeds:",
		func(script, want string) { Expect(f.succeed("w:out h:secrets", script)).To(Equal(want)) },
		Entry("an empty input", "wc -c", "0\n"),
		Entry("listing beside a hidden directory", "ls; echo *", "README.md\nout\nsecrets\nREADME.md out secrets\n"),
		Entry("searching there", "grep -rls me . || true", "./README.md\n"),
		Entry("process substitution", "cat <(echo x)", "x\n"),
		Entry("/dev/stderr", "echo x >/dev/stderr; echo y >/dev/stdout; echo z >/dev/null", "x\ny\n"),
		Entry("git commit", "cd out; git init -q -b main; git add .; git commit -qm first; git log --format=%s", "first\n"),
		Entry("a virtual environment", `cd $TMPDIR; python3 -m venv v; v/bin/python -c 'import pip; print("ok")'`, "ok\n"),
		Entry("compiling and running", `echo 'int main() { return 7; }' | cc -xc -o out/a -; out/a || echo $?`, "7\n"),
		Entry("process pools", "python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'", "[1]\n"),
		Entry("an event loop", "python3 -c 'import asyncio as a; print(a.run(a.sleep(0, 1)))'", "1\n"),
		Entry("modes and times", "cd out; chmod 751 old; touch -d @5 old; chown $UID old; cp -a old ~/new; stat -c '%a %Y' ~/new", "751 5\n"),
		Entry("an archive with a link", "cd out; ln -s ../README.md l; touch -hd @5 l; tar c . | tar xpC ~; stat -c %Y ~/l", "5\n"),
		Entry("moving between directories", "mkdir out/a; "+python(`os.rename("out/old", "out/a/new")`)+"\ncat out/a/new", "old"),
		Entry("signalling its own child", "sleep 600 & kill $!; wait $! || echo $?", "143\n"),
		Entry("lowering its own limits", "ulimit -n 64; nice sh -c 'ulimit -n'", "64\n"),
	)

	DescribeTable("a process is refused",
		func(script string) {
			packets, err := net.ListenPacket("unixgram", f.scratch+"/packets")
			Expect(err).To(Succeed())
			DeferCleanup(packets.Close)
			outbox, err := f.NewOutbox()
			Expect(err).To(Succeed())
			DeferCleanup(outbox.Discard)
			cmd := command("w:out h:secrets", script)
			cmd.Env = map[string]string{
				"PORT":     strings.TrimPrefix(listen("tcp", "127.0.0.1:0"), "127.0.0.1:"),
				"SOCKET":   listen("unix", f.scratch+"/socket"),
				"ABSTRACT": listen("unix", "@"+f.scratch)[1:],
				"SCRATCH":  f.scratch,
				"TOOLBOX":  strconv.Itoa(os.Getpid()),
			}
			// Having a proxy must not open any other connection.
			cmd.Proxy = func(conn net.Conn) { _ = conn.Close() }
			output, status := f.runCommand(cmd)
			Expect(status).NotTo(BeZero())
			Expect(output).To(MatchRegexp(`Errno \d|denied|not permitted|Read-only|No such|cross-device`))
			Expect(output).NotTo(ContainSubstring("SECRET"))
		},
		Entry("a write to the workspace", "echo x >README.md"),
		Entry("truncating", python(`os.truncate("README.md", 0)`)),
		Entry("a mode", "chmod 777 README.md"),
		Entry("a mode by descriptor", python(`os.fchmod(os.open("README.md", 0), 0o777)`)),
		Entry("a mode through /proc", python(`os.chmod("/proc/self/fd/%d" % os.open("README.md", 0), 0o777)`)),
		Entry("a mode through a link", "ln -s ../README.md out/l; chmod 777 out/l"),
		Entry("an owner", "chown $UID README.md"),
		Entry("a time", python(`os.utime("README.md", (1, 1))`)),
		Entry("an extended attribute", python(`os.setxattr("README.md", "user.a", b"b")`)),
		Entry("a file flag", python(fmt.Sprintf(`fcntl.ioctl(os.open("README.md", 0), %d, bytes(8))`, unix.FS_IOC_SETFLAGS))),
		Entry("a hidden file", "cat secrets/key"),
		Entry("a hidden directory", "ls secrets"),
		Entry("a hidden file by way of its parent", python(`os.open("secrets/key", 0, dir_fd=os.open(".", os.O_DIRECTORY))`)),
		Entry("a hard link to a hidden file", "ln secrets/key out/key"),
		Entry("a system directory", "touch /etc/new"),
		Entry("its own script", "chmod 700 $0"),
		Entry("the home of approved calls", "cat $SCRATCH/approved-home/.gitconfig"),
		Entry("changing the mode of that home", "chmod 0 $SCRATCH/approved-home"),
		Entry("finding other outboxes", "ls $SCRATCH"),
		Entry("TCP", python(`create_connection(("127.0.0.1", env["PORT"]))`)),
		Entry("TCP Fast Open", python(`socket().sendto(b"x", MSG_FASTOPEN, ("127.0.0.1", int(env["PORT"])))`)),
		Entry("multipath TCP", python(`socket(AF_INET, SOCK_STREAM, 262).connect(("127.0.0.1", int(env["PORT"])))`)),
		Entry("a raw socket", python(`socket(AF_INET, SOCK_RAW, IPPROTO_ICMP)`)),
		Entry("a unix socket", python(`socket(AF_UNIX).connect(env["SOCKET"])`)),
		Entry("an abstract socket", python(`socket(AF_UNIX).connect("\0" + env["ABSTRACT"])`)),
		Entry("a datagram from a pair", python(`socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", env["SCRATCH"] + "/packets")`)),
		Entry("a user namespace", "unshare -U true"),
		Entry("signalling the toolbox", python(`import signal; signal.pidfd_send_signal(os.open("/proc/" + env["TOOLBOX"], 0), 0)`)),
		Entry("the toolbox's environment", "cat /proc/$TOOLBOX/environ"),
		Entry("escaping the OOM killer", "grep -qx 1000 /proc/self/oom_score_adj || exit 0; echo 0 >/proc/self/oom_score_adj"),
	)

	DescribeTable("another call is safe from",
		func(script string) {
			f.start("w:.", "exec 7<secrets/key; read -r pid _ </proc/self/stat; echo $pid >$TMPDIR/pid; echo ready; sleep 600")
			output, status := f.run("h:secrets", `export P=$(<$TMPDIR/pid); test -d /proc/$P || exit 0; `+script)
			Expect(status).NotTo(BeZero(), output)
			Expect(output).To(MatchRegexp(`Errno \d|denied|not permitted|No such process`))
		},
		Entry("signals", "kill $P"),
		Entry("tracing", python(fmt.Sprintf(`call(%d, %d, int(env["P"]), 0, 0)`, unix.SYS_PTRACE, unix.PTRACE_SEIZE))),
		Entry("limits", python(`resource.prlimit(int(env["P"]), resource.RLIMIT_NOFILE, (1, 1))`)),
		Entry("priorities", python(`os.setpriority(os.PRIO_PROCESS, int(env["P"]), 19)`)),
		Entry("affinity", python(`os.sched_setaffinity(int(env["P"]), [0])`)),
		Entry("reading its files", "cat /proc/$P/fd/7"),
	)

	DescribeTable("the exit status is reported",
		func(script string, want int) {
			_, status := f.run("", script)
			Expect(status).To(Equal(want))
		},
		Entry("of a failure", "exit 3", 3),
		Entry("of a signal", "kill -KILL $$", 137),
		Entry("of a command that imitates bubblewrap's errors", "echo 'bwrap: failed' >&2; exit 1", 1),
	)

	It("a process gets its input, variables and outbox, and no descriptor", func() {
		outbox, err := f.NewOutbox()
		Expect(err).To(Succeed())
		DeferCleanup(outbox.Discard)
		cmd := command("", `cat >$OUT; echo $LANG; test -w $HOME && ls /proc/self/fd`)
		cmd.Input, cmd.Outbox, cmd.Proxy = strings.NewReader("in"), outbox, func(conn net.Conn) { _ = conn.Close() }
		cmd.Env = map[string]string{"OUT": sandbox.OutboxPath + "/file", "LANG": "C", "HOME": "/etc"}
		output, _ := f.runCommand(cmd)
		Expect(output).To(Equal("C\n0\n1\n2\n3\n"), "3 is that of ls")
		Expect(outbox.Read("file", 9)).To(BeEquivalentTo("in"))
	})

	DescribeTable("nothing starts",
		func(ctx context.Context, spoil func(*sandbox.Command), message string) {
			cmd := command("", "true")
			spoil(&cmd)
			Expect(f.Run(ctx, cmd)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("without its program", func(c *sandbox.Command) { c.Argv = []string{"missing"} }, "missing: No such file"),
		Entry("without its program, when it has a proxy", func(c *sandbox.Command) { c.Argv, c.Proxy = []string{"missing"}, func(net.Conn) {} }, "missing: No such file"),
		Entry("with a NUL in a variable", func(c *sandbox.Command) { c.Env = map[string]string{"A": "\x00--share-net"} }, "without NUL"),
	)

	Describe("no process is left", func() {
		// The lock is free only once every process that shares it is gone.
		const stubborn = "exec 9>~/lock; flock 9; trap '' TERM HUP; (setsid sleep 600 &); echo ready;"
		AfterEach(func() {
			lock, err := os.Open(f.scratch + "/home/lock")
			Expect(err).To(Succeed())
			DeferCleanup(lock.Close)
			Expect(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)).To(Succeed())
		})
		It("when the command exits", func() { f.succeed("", stubborn) })
		It("when it is cancelled", func() {
			_, stop := f.start("", stubborn+"sleep 600")
			Expect(stop()).To(MatchError(context.Canceled))
		})
		It("when it has forked too much", func() {
			const forks = `int main() { for (int i = 0; i < 1500; i++) switch (fork()) { case 0: pause(); case -1: perror("fork"); return 1; } sleep(30); }`
			output, status := f.run("", stubborn+"cc -include unistd.h -include stdio.h -xc -o ~/forks - <<<'"+forks+"' && ~/forks")
			Expect(status).NotTo(BeZero())
			Expect(output).To(MatchRegexp("fork: Resource temporarily|more than 1024 processes"))
		})
	})
}, EntryDescription("%s"), Entry(nil, sandbox.Bubblewrap), Entry(nil, sandbox.Landlock))
