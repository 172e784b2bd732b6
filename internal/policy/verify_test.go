package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = Describe("A run's verification", func() {
	const own = `{profile: readonly, permissions: {mode: strict}, sandbox: {writable: [build], hidden: [.env]}}`

	DescribeTable("is judged by guardrails alone, and refused at admission if they block it", func(rules string, want v1alpha1.Action) {
		g := gate(own, rules)
		Expect(g.ForVerify().Judge(run("make test > log")).Action).To(Equal(want))
		Expect(g.Judge(run("make test")).Action).To(Equal(v1alpha1.ActionBlock))

		spec := &v1alpha1.AgentRunSpec{Verify: &v1alpha1.Verify{Command: "make test > log"}}
		refused, _ := g.CheckRun(spec, field.NewPath("spec"))
		Expect(refused).To(HaveLen(map[v1alpha1.Action]int{v1alpha1.ActionBlock: 1}[want]))

		spec.Unattended = new(true)
		refused, _ = g.CheckRun(spec, field.NewPath("spec"))
		Expect(refused).To(HaveLen(map[v1alpha1.Action]int{v1alpha1.ActionBlock: 1, v1alpha1.ActionApprove: 1}[want]))
	},
		Entry(nil, `{}`, v1alpha1.ActionAllow),
		Entry(nil, `{profile: secure}`, v1alpha1.ActionBlock),
		Entry(nil, `{commands: {default: allow, unparseable: block, rules: [{commands: [make], action: block}]}}`, v1alpha1.ActionBlock),
		Entry(nil, `{commands: {default: approve, unparseable: block}}`, v1alpha1.ActionApprove),
	)

	It("is confined as a call that needs no approval", func() {
		g := gate(own)
		Expect(g.ForVerify().RegionsAfter(nil)).To(Equal(g.Regions(false)))
		Expect(g.ForVerify().Hidden()).To(ConsistOf(HaveField("Pattern", ".env")))
	})

	It("cannot run in an image that has no shell", func() {
		g := gate(own).ForImage(policy.Image{Unserved: []string{"run_command"}})
		Expect(g.ForVerify().Judge(run("true")).Reason).To(ContainSubstring("image cannot serve"))
	})
})
