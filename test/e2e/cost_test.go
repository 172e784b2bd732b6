package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("Cost", func() {
	look := call("list_directory", args{"path": "."})

	// priced charges whole dollars for each token, so that the cost can be read off the usage.
	priced := func(spec *v1alpha1.AgentRunSpec) {
		spec.Model.Price = &v1alpha1.Price{Input: "2000000", CachedInput: "1000000", Output: "5000000"}
	}
	costOf := func(input, cached, output int64) string { return fmt.Sprint(2*(input-cached) + cached + 5*output) }

	It("is shown for a run with a price", func() {
		r := newRun(look, look).with(priced).start().succeeds()
		used := r.get().Status.Usage
		Expect(used.InputTokens).To(BeNumerically(">", 0))
		Expect(used.Spending).To(Equal(v1alpha1.Spending{Cost: costOf(used.InputTokens, used.CachedInputTokens, used.OutputTokens)}))
		Expect(kubectl("get", "agentrun", r.name, "-o", "wide")).To(MatchRegexp(`(?s)COST.* %s `, used.Cost))
	})

	It("stops a run at its limit", func() {
		r := newRun(look, look).with(priced)
		r.spec.Limits.Cost = "2.50"
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonCostLimit).get().Status.Usage.Turns).To(BeEquivalentTo(1))
	})

	It("stops a batch at its budget", func() {
		r := newRun().with(priced)
		kubectlWith(toYAML(r.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
		apply(toYAML(v1alpha1.AgentBatch{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind},
			ObjectMeta: metav1.ObjectMeta{Name: r.name},
			Spec: v1alpha1.AgentBatchSpec{
				Template: v1alpha1.RunTemplate{Spec: r.spec}, Items: []v1alpha1.BatchItem{{"name": "a"}, {"name": "b"}, {"name": "c"}},
				Parallelism: 1, Limits: v1alpha1.BatchLimits{Cost: "2.50"},
			},
		}))
		kubectl("wait", "agentbatch", r.name, "--for=condition=Finished", "--timeout=90s")

		status := get[v1alpha1.AgentBatch]("agentbatch", r.name).Status
		Expect(status.Conditions).To(ContainElement(HaveField("Reason", v1alpha1.ReasonCostLimit)))
		Expect(status.Usage.Cost).To(Equal(costOf(status.Usage.InputTokens, status.Usage.CachedInputTokens, status.Usage.OutputTokens)))
		Expect(get[v1alpha1.AgentRunList]("agentruns", "-l", v1alpha1.BatchLabel+"="+r.name).Items).To(ConsistOf(HaveField("Status.Usage.Cost", status.Usage.Cost)))
	})
})
