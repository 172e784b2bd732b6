//go:build linux

package toolbox_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A session", func() {
	It("tells the client when the toolbox is gone", func(ctx context.Context) {
		s := newSession(nil)
		Expect(s.Probe(ctx)).To(Succeed())
		Expect(s.Done()).NotTo(BeClosed())
		s.stopServer()
		Eventually(s.Done()).Should(BeClosed())
		Eventually(s.served).Should(BeClosed())
		Expect(s.Probe(ctx)).To(MatchError(toolboxrpc.ErrLost))
	})

	It("refuses a second session", func(ctx context.Context) {
		s := newSession(nil)
		Expect(toolboxrpc.Connect(ctx, s.socket)).Error().To(MatchError(ContainSubstring("already has a session")))
		Expect(s.Resolve(ctx, ".")).To(HaveField("Inside", true))
	})

	It("seeds the workspace, and nothing outside it", func(ctx context.Context) {
		s := newSession(nil)
		Expect(s.Seed(ctx, map[string]string{"./notes/todo.md": "$(x)", "empty": ""})).To(Succeed())
		Expect(s.Seed(ctx, map[string]string{"../x": ""})).To(MatchError(ContainSubstring("../x: not a clean path inside the workspace")))
		Expect(sandboxtest.Read(s.dir)).To(Equal(tree{"notes/todo.md": "$(x)", "empty": ""}))
	})

	It("answers an unknown tool with a result", func(ctx context.Context) {
		Expect(newSession(nil).Call(ctx, toolboxrpc.Call{Tool: "nope"}, nil)).To(Equal(toolboxrpc.Result{Text: `the toolbox has no tool "nope"`, IsError: true}))
	})
})
