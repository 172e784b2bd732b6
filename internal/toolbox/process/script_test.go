//go:build linux

package process_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
)

var _ = Describe("A script", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture(tree{"answer.py": "value = 42"}) })
	bash, python := interpreters.ShellScript, interpreters.PythonScript
	run := func(language func(string) process.Script, script string) toolboxrpc.Result {
		return f.run(language(script))
	}

	DescribeTable("returns the output and the exit status",
		func(language func(string) process.Script, script, want string) {
			Expect(run(language, script)).To(Equal(toolboxrpc.Result{Text: want, IsError: !strings.HasSuffix(want, "status 0.]")}))
		},
		Entry("of a command that prints nothing", bash, "true", "[Exit status 0.]"),
		Entry("of both streams in order", bash, "echo a; echo b >&2; printf c; exit 3", "a\nb\nc\n[Exit status 3.]"),
		Entry("of a command that a signal ends", bash, "echo before; kill -KILL $$", "before\n[Exit status 137.]"),
		Entry("of code that a signal ends", python, "import os; os.kill(os.getpid(), 15)", "[Exit status 143.]"),
		Entry("of a command that leaves a child holding its output", bash, "sleep 600 & echo done", "done\n[Exit status 0.]"),
		Entry("of progress frames", bash, `printf '\r%d' {1..20000}; echo; echo a`,
			"20000\na\n[Left out 19999 frame(s) that a carriage return drew over.]\n[Exit status 0.]"),
		Entry("of bytes that are not text", bash, `printf 'a\xff'`, "a\uFFFD\n[Exit status 0.]"),
		Entry("of a command that reads its input", bash, "cat\necho after", "after\n[Exit status 0.]"),
		Entry("of a command past ARG_MAX", bash, "#"+strings.Repeat("x", 4<<20)+"\necho end", "end\n[Exit status 0.]"),
		Entry("of code past ARG_MAX", python, "print(len('"+strings.Repeat("x", 4<<20)+"'))", "4194304\n[Exit status 0.]"),
		Entry("of code that imports from the workspace", python, "import answer, sys; print(answer.value, __name__, repr(sys.stdin.read()), 'é')", "42 __main__ '' é\n[Exit status 0.]"),
		Entry("of code that spawns workers", python,
			"import multiprocessing as m\ndef f(x): return x + 1\nif __name__ == '__main__':\n  with m.get_context('spawn').Pool(1) as p: print(p.map(f, [1]))", "[2]\n[Exit status 0.]"),
	)

	It("shows the line at which Python failed", func() {
		Expect(run(python, "x = 0\nprint(1 / x)").Text).To(MatchRegexp(`(?s)line 2.*print\(1 / x\).*ZeroDivisionError.*status 1`))
	})

	It("refuses a NUL, which bash would drop", func() {
		Expect(f.try(bash("true\nec\x00ho x"))).Error().To(MatchError(ContainSubstring("holds a NUL")))
	})

	It("keeps the head and the tail of a long output", func() {
		Expect(run(bash, "seq 1000000").Text).To(MatchRegexp(`(?s)^1\n2\n.*\[Cut 6858176 bytes here.*\n1000000\n\[Exit status 0.\]$`))
		Expect(run(bash, `yes $'\xff' | head -c 1000000`).Text).To(HaveSuffix("[Exit status 0.]"))
	})

	It("kills a process whose output has no end", func() {
		Expect(run(bash, "yes").Text).To(HaveSuffix("[Killed after 256 MiB of output. Print less.]"))
	})

	It("shows 30 KiB of output in full, and cuts one byte more", func() {
		Expect(run(bash, "printf %30720s")).To(Equal(toolboxrpc.Result{Text: strings.Repeat(" ", 30<<10) + "\n[Exit status 0.]"}))
		Expect(run(bash, "printf %30721s")).To(And(
			HaveField("Text", ContainSubstring("[Cut 1 bytes here. read_turn has the rest.]")), HaveField("Whole", HaveLen(30721))))
	})

	It("is killed at its timeout even if it ignores SIGTERM, and the model is told how to get longer", func() {
		f.options.Timeout = 100 * time.Millisecond
		Expect(run(bash, "trap '' TERM; sleep 600")).To(Equal(toolboxrpc.Result{
			Text: "[Killed after its timeout of 100ms. Raise timeout_seconds if it needs longer.]", IsError: true,
		}))
	})

	It("returns the error of a context that ends, which is not a timeout of the tool", func() {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		Expect(bash("sleep 600").Run(ctx, f.box, f.options)).Error().To(MatchError(context.DeadlineExceeded))
	})

	It("is stopped before the container runs out of memory", func() {
		f.options.Watch = fullMemory()
		Expect(run(bash, "sleep 600")).To(And(HaveField("IsError", true), HaveField("Text", ContainSubstring("1024 MiB of memory"))))
	})

	It("fails, though it exits with 0, if the sandbox undid its change to a git hook", func() {
		Expect(run(bash, "git init -q --template= out/repo").IsError).To(BeFalse())
		f.options.Base.GuardGit = true
		result := run(bash, "mkdir -p out/repo/.git/hooks; echo true >out/repo/.git/hooks/pre-commit")
		Expect(result).To(And(HaveField("IsError", true), HaveField("WriteRefused", true)))
		Expect(result.Text).To(MatchRegexp(`was undone: .*pre-commit.*\n\[Exit status 0.\]$`))
	})

	It("does not start without its interpreter", func() {
		Expect(f.try(process.Interpreters{Shell: "bash"}.PythonScript("1"))).Error().To(MatchError(ContainSubstring("no interpreter")))
	})
})

// fullMemory returns a watch on a cgroup that has no memory left.
func fullMemory() runaway.Watch {
	return runaway.Watch{Memory: runaway.FindMemory(tree{"memory.max": "1073741824", "memory.current": "1073741824"}.Create())}
}
