//go:build linux

package toolbox_test

import (
	"context"
	"time"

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

	It("runs in its interpreter, and returns the output and the exit status", func() {
		Expect(run(tool.RunCommand, "echo $0; exit 3")).To(Equal(toolboxrpc.Result{Text: "/gatehouse/script\n[Exit status 3.]", IsError: true}))
		Expect(run(tool.RunPython, "import answer; print(answer.value)")).To(Equal(toolboxrpc.Result{Text: "42\n[Exit status 0.]"}))
	})

	It("answers with a result when the process cannot start", func() {
		Expect(s.failure(tool.RunCommand, "", args{"command": "ec\x00ho x"})).To(ContainSubstring("holds a NUL"))
	})

	It("kills a process at its timeout", func() {
		Expect(s.failure(tool.RunCommand, "", args{"command": "trap '' TERM; sleep 600", "timeout_seconds": 1})).To(ContainSubstring("timeout of 1s"))
	})

	DescribeTable("marks a refused write",
		func(name, script string, want bool) { Expect(run(name, script).WriteRefused).To(Equal(want)) },
		Entry("in bash", tool.RunCommand, "echo x >new", true),
		Entry("in Python", tool.RunPython, "open('new', 'w')", true),
		Entry("not one that is allowed", tool.RunCommand, "echo x >out/new", false),
		Entry("not one that the script survived", tool.RunCommand, "touch new; true", false),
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

var _ = Describe("A custom tool", func() {
	custom := func(script string, timeout time.Duration) toolboxrpc.Call {
		return toolboxrpc.Call{Tool: "custom", Program: &toolboxrpc.Program{Command: []string{"bash", "-c", script}, Input: []byte("input"), Timeout: timeout}}
	}

	It("gets its input and its timeout, and returns its patch of deps", func() {
		s := newSession(nil)
		Expect(s.do(custom("cat; printf {} >$GATEHOUSE_DEPS_PATCH", time.Minute))).To(Equal(toolboxrpc.Result{Text: "input", DepsPatch: []byte("{}")}))
		Expect(s.do(custom("sleep 600", time.Millisecond))).To(Equal(toolboxrpc.Result{Text: "[Killed after its timeout of 1ms.]", IsError: true}))
	})

	It("shares the hidden globs with the built-in processes, which get no patch file", func() {
		s := newSession(tree{"a/.env": "SECRET"})
		builtin, own := newCall(tool.RunCommand, "", args{"command": `echo "[$GATEHOUSE_DEPS_PATCH]"; cat a/.env`}), custom("cat a/.env", time.Minute)
		builtin.Hidden, own.Hidden = workspace.NewGlobs("**/.env"), workspace.NewGlobs("**/.env")
		Expect(s.do(builtin)).To(And(HaveField("IsError", true), HaveField("Text", ContainSubstring("[]\ncat: a/.env: Permission denied"))))
		Expect(s.do(own)).To(And(HaveField("IsError", true), HaveField("Text", ContainSubstring("a/.env: Permission denied"))))
	})
})
