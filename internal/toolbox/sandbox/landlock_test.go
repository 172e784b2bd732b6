//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A Landlock sandbox", func() {
	var f fixture
	BeforeEach(func() {
		f = newFixtureWith(sandbox.Config{Backend: sandbox.Landlock}, tree{"README.md": "", ".env": "SECRET", "src/a": "", "a/keep/file": "", "a/free/": ""})
	})

	DescribeTable("keeps work possible, and notes where it grants less",
		func(regions, script, where string) {
			var note string
			cmd := command(regions, "set -e; "+script)
			cmd.Note = func(text string) { note = text }
			output, status := f.runCommand(cmd)
			Expect(status).To(BeZero(), output)
			if where == "" {
				Expect(note).To(BeEmpty())
			} else {
				Expect(note).To(ContainSubstring("directly in " + where + ", because"))
			}
		},
		Entry("all writable", "w:.", "touch new; mv src lib", ""),
		Entry("a missing writable directory", "w:x/y h:.env", "touch x/y/new; ls", ""),
		Entry("a hidden file", "w:. h:.env", "echo x >README.md; chmod +x README.md; touch src/b; rm src/a; ls", `"."`),
		Entry("a deep read-only directory", "w:. r:a/keep", "touch a/free/new; cat a/keep/file", `".", "a"`),
		Entry("a missing hidden directory", "w:src h:src/secrets", "echo x >src/a; ls . src", `"src"`),
		Entry("regions below a hidden one", "h:. w:a/free r:src", "touch a/free/new; ls src", ""),
	)

	DescribeTable("is refused what namespaces would make harmless",
		func(code string) {
			output, _ := f.run("", python(code))
			Expect(output).To(MatchRegexp(`\[Errno (1|38|97)\]`))
		},
		Entry("UDP", "socket(AF_INET, SOCK_DGRAM)"),
		Entry("IPv6", "socket(AF_INET6)"),
		Entry("netlink", "socket(AF_NETLINK, SOCK_RAW)"),
		Entry("listening", "socket().listen()"),
		Entry("io_uring", fmt.Sprintf("call(%d, 1, bytes(120))", unix.SYS_IO_URING_SETUP)),
		Entry("a listener of its own for system calls", fmt.Sprintf("call(%d, %d, %d, 0)",
			unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
		Entry("System V memory", fmt.Sprintf("call(%d, 1, 0, 0)", unix.SYS_SHMGET)),
		Entry("signalling its reaper", `os.kill(int(open("/proc/%d/stat" % os.getppid()).read().split()[3]), 0)`),
	)

	DescribeTable("answers a change of mode by name",
		func(code, want string) {
			// chmod puts the name at the very end of what is mapped.
			const chmod = `import errno, mmap
libc, page = ctypes.CDLL(None, use_errno=True), mmap.PAGESIZE
def chmod(name):
    memory = mmap.mmap(-1, 2 * page)
    end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + page
    libc.munmap(ctypes.c_void_p(end), ctypes.c_size_t(page))
    memory[page - len(name):page] = name
    failed = libc.chmod(ctypes.c_void_p(end - len(name)), 0o600)
    print(errno.errorcode[ctypes.get_errno()] if failed else "OK", oct(os.stat("src/a").st_mode & 0o777))
`
			Expect(f.succeed("w:src", "chmod 644 src/a\n"+python(chmod+code))).To(Equal(want + "\n"))
		},
		Entry("that ends with its page", `chmod(b"src/a\0")`, "OK 0o600"),
		Entry("that has no end", `chmod(b"src/a")`, "EFAULT 0o644"),
		Entry("that is too long", `chmod(b"a/" * 2048)`, "ENAMETOOLONG 0o644"),
		Entry("of a process that may not be traced", fmt.Sprintf(`libc.prctl(%d, 0, 0, 0, 0); chmod(b"src/a\0")`, unix.PR_SET_DUMPABLE), "EPERM 0o644"),
	)

	It("grants no more than bubblewrap, and as much to files that exist", func() {
		const attempts = `exec 2>/dev/null
			for f in f a/f a/b/f c/f; do true <$f && echo read:$f; true >>$f && echo write:$f; done
			for d in . a a/b c; do ls $d >/dev/null && echo list:$d; done
			for n in new a/new a/b/new c/new; do mkdir -p $n/x && echo make:$n; done
			for f in f a/f a/b/f c/f; do rm $f && echo remove:$f; done`
		regions := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return rapid.SampledFrom([]string{"w:", "r:", "h:"}).Draw(t, "access") +
				rapid.SampledFrom([]string{".", "a", "a/b", "c", "f", "a/f", "a/b/f", "new", "a/new"}).Draw(t, "path")
		}), 2, 5)
		for seed := range 40 {
			drawn := strings.Join(regions.Example(seed), " ")
			achieved := func(backend string) []string {
				output, _ := newFixtureWith(sandbox.Config{Backend: backend}, tree{"f": "", "a/f": "", "a/b/f": "", "c/f": ""}).run(drawn, attempts)
				return strings.Fields(output)
			}
			most, got := achieved(sandbox.Bubblewrap), achieved(sandbox.Landlock)
			Expect(most).To(ContainElements(got), drawn)
			Expect(got).To(ContainElements(slices.DeleteFunc(most, func(action string) bool {
				return !strings.HasPrefix(action, "read:") && !strings.HasPrefix(action, "write:")
			})), drawn)
		}
	})

	It("shares the temporary directory that it is given", func() {
		tmp := tree{}.Create()
		newFixtureWith(sandbox.Config{Backend: sandbox.Landlock, Tmp: tmp}, nil).succeed("", "printf x >$TMPDIR/file")
		Expect(sandboxtest.Read(tmp)).To(Equal(tree{"file": "x"}))
	})

	It("refuses a temporary directory that holds the workspace", func(ctx context.Context) {
		f := newFixtureWith(sandbox.Config{Backend: sandbox.Landlock, Tmp: f.dir + "/.."}, nil)
		Expect(f.Run(ctx, command("", "true"))).Error().To(MatchError(ContainSubstring("neither the workspace nor scratch")))
	})

	It("says that it cannot rehearse", func(ctx context.Context) {
		Expect(f.Rehearse(ctx, command("w:.", "touch new"), time.Minute)).Error().To(MatchError(ContainSubstring("rehearsals need sandbox.backends")))
		Expect(f.dir + "/new").NotTo(BeAnExistingFile())
	})
})
