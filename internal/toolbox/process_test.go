//go:build linux

package toolbox_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A process tool", func() {
	var s session
	BeforeEach(func() { s = newSession(tree{"answer.py": "value = 42"}) })
	run := func(name, script string) toolboxrpc.Result {
		return s.call(name, "", args{"command": script, "code": script})
	}

	DescribeTable("returns the output and the exit status",
		func(name, script, want string) {
			Expect(run(name, script)).To(Equal(toolboxrpc.Result{Text: want, IsError: !strings.HasSuffix(want, "status 0.]")}))
		},
		Entry("of silence", tool.RunCommand, "true", "[Exit status 0.]"),
		Entry("of both streams in order", tool.RunCommand, "echo a; echo b >&2; printf c; exit 3", "a\nb\nc\n[Exit status 3.]"),
		Entry("of progress frames", tool.RunCommand, `printf '\r%d' {1..20000}; echo; echo a`,
			"20000\na\n[Left out 19999 frame(s) that a carriage return drew over.]\n[Exit status 0.]"),
		Entry("of bytes that are not text", tool.RunCommand, `printf 'a\xff'`, "a\uFFFD\n[Exit status 0.]"),
		Entry("of a command that reads its input", tool.RunCommand, "cat\necho after", "after\n[Exit status 0.]"),
		Entry("of a command past ARG_MAX", tool.RunCommand, "#"+strings.Repeat("x", 4<<20)+"\necho end", "end\n[Exit status 0.]"),
		Entry("of code past ARG_MAX", tool.RunPython, "print(len('"+strings.Repeat("x", 4<<20)+"'))", "4194304\n[Exit status 0.]"),
		Entry("of code that imports from the workspace", tool.RunPython, "import answer, sys; print(answer.value, __name__, repr(sys.stdin.read()), 'é')", "42 __main__ '' é\n[Exit status 0.]"),
		Entry("of code that spawns workers", tool.RunPython,
			"import multiprocessing as m\ndef f(x): return x + 1\nif __name__ == '__main__':\n  with m.get_context('spawn').Pool(1) as p: print(p.map(f, [1]))", "[2]\n[Exit status 0.]"),
	)

	It("shows the line at which Python failed", func() {
		Expect(run(tool.RunPython, "x = 0\nprint(1 / x)").Text).To(MatchRegexp(`(?s)line 2.*print\(1 / x\).*ZeroDivisionError.*status 1`))
	})

	It("refuses a NUL, which bash would drop", func() {
		Expect(run(tool.RunCommand, "true\nec\x00ho x").Text).To(ContainSubstring("holds a NUL"))
	})

	It("keeps the head and the tail of a long output", func() {
		Expect(run(tool.RunCommand, "seq 1000000").Text).To(MatchRegexp(`(?s)^1\n2\n.*\[Cut 6858176 bytes here.*\n1000000\n\[Exit status 0.\]$`))
		Expect(run(tool.RunCommand, `yes $'\xff' | head -c 1000000`).Text).To(HaveSuffix("[Exit status 0.]"))
	})

	It("kills a process whose output has no end", func() {
		Expect(run(tool.RunCommand, "yes").Text).To(HaveSuffix("[Killed after 256 MiB of output. Print less.]"))
	})

	It("kills a process at its timeout", func() {
		Expect(s.failure(tool.RunCommand, "", args{"command": "trap '' TERM; sleep 600", "timeout_seconds": 1})).To(ContainSubstring("timeout of 1s"))
	})

	DescribeTable("marks a refused write",
		func(name, script string, want bool) { Expect(run(name, script).WriteRefused).To(Equal(want)) },
		Entry("in bash", tool.RunCommand, "echo x >new", true),
		Entry("in Python", tool.RunPython, "open('new', 'w')", true),
		Entry("not one that is allowed", tool.RunCommand, "echo x >out/new", false),
		Entry("not one that was got over", tool.RunCommand, "touch new; true", false),
		Entry("not another failure", tool.RunCommand, "cat missing", false),
	)

	Context("while it runs", func() {
		var cancel func()
		var ended chan error
		BeforeEach(func() {
			var ctx context.Context
			ctx, cancel = context.WithCancel(context.Background())
			DeferCleanup(cancel)
			call := newCall(tool.RunCommand, "", args{"command": "touch out/started; sleep 600"})
			call.Regions = append(call.Regions, workspace.Region{Path: "out/placeholder", Access: workspace.ReadOnly})
			ended = make(chan error, 1)
			go func() {
				_, err := s.Call(ctx, call, nil)
				ended <- err
			}()
			Eventually(s.dir + "/out/started").Should(BeAnExistingFile())
		})
		AfterEach(func() {
			Expect(sandboxtest.Read(s.dir)).To(Equal(tree{"answer.py": "value = 42", "out/started": ""}))
		})

		It("lets other calls run, and has cleaned up when a cancelled call returns", func() {
			Expect(run(tool.RunCommand, "true").IsError).To(BeFalse())
			cancel()
			Expect(<-ended).To(MatchError(context.Canceled))
		})

		It("is killed when the session ends", func() {
			Expect(s.Close()).To(Succeed())
			Eventually(s.served).Should(BeClosed())
			Expect(<-ended).To(MatchError(toolboxrpc.ErrLost))
		})
	})
})
