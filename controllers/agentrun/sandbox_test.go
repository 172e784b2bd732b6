package agentrun

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

var _ = Describe("An installation that has only Landlock", func() {
	observe := func(ctx context.Context, allowed ...v1alpha1.Sandbox) (seen observed) {
		r := Reconciler{Pods: podspec.Config{LandlockOnly: true}}
		Expect(r.observeNodes(ctx, &v1alpha1.AgentRun{}, allowed, &seen)).To(Succeed())
		return seen
	}

	It("uses it for a run that prefers bubblewrap", func(ctx context.Context) {
		Expect(observe(ctx, v1alpha1.SandboxBubblewrap, v1alpha1.SandboxLandlock)).To(Equal(observed{sandbox: nodes.Landlock}))
	})

	It("gives no sandbox to a run that may not use it", func(ctx context.Context) {
		seen := observe(ctx, v1alpha1.SandboxBubblewrap)
		Expect(seen.sandbox).To(BeEmpty())
		Expect(seen.policyProblem.reason).To(Equal(v1alpha1.ReasonSandboxUnavailable))
		Expect(seen.policyProblem.message).To(ContainSubstring("toolbox.landlockOnly"))
	})
})
