package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("A model behind a gateway", func() {
	It("is asked over the Responses API with the repository's instructions, and its secret header stays with the agent", func() {
		const secret = "gw-e2e-0123456789abcdef"
		r := newRun(shell("env; grep -rs gw-e2e /proc/[0-9]*/environ /run /var/run /etc")).
			inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).withFiles(map[string]string{"AGENTS.md": "Use tabs.\n"})
		r.spec.Model.API = v1alpha1.ModelAPIResponses
		r.spec.Model.Headers = []v1alpha1.ModelHeader{{Name: "X-Gateway-Key", SecretKeyRef: &v1alpha1.SecretKeyReference{Name: "gateway", Key: "key"}}}
		r.start().stalls(v1alpha1.ReasonSecretNotFound, "gateway")

		createSecret("gateway", "key", secret)
		Expect(r.succeeds().results()).To(ConsistOf(And(ContainSubstring("PATH="), Not(ContainSubstring(secret)))))
		last := r.requests()[1]
		Expect(last.Protocol).To(Equal("responses"))
		Expect(last.Messages).To(HaveExactElements(
			HaveField("Text", ContainSubstring("Use tabs.")), HaveField("Reasoned", true), HaveField("Role", "tool")))
		Expect(pluginPrints("logs", r.name)).To(ContainSubstring("AGENTS.md is given to the model"))
	})

	It("is refused at once with an unknown API, or a header that would replace the key", func() {
		r := newRun()
		r.spec.Model.API = "completions"
		Expect(refusal(r.manifest(), "apply", "-f", "-")).To(And(ContainSubstring("spec.model.api"), ContainSubstring("use one of chat, responses, messages")))
		r.spec.Model.API, r.spec.Model.Headers = "", []v1alpha1.ModelHeader{{Name: "authorization", Value: "Bearer x"}}
		Expect(refusal(r.manifest(), "apply", "-f", "-")).To(MatchRegexp(`spec.model.headers\[0\].name.*would replace the model's key`))
	})
})
