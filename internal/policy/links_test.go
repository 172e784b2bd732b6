package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = It("does not apply the links of a guardrail in Audit to the enforced policies", func() {
	g := gate(`{sandbox: {hidden: ["keys/*"]}}`, `{enforcement: Audit, gating: {rules: [{tools: [read_file], inside: [keys], action: block}]}}`)
	inForce, _ := g.Protected()
	inAudit, _ := g.ProtectedInAudit()
	Expect(inForce).To(BeEmpty())
	Expect(inAudit).To(ConsistOf("keys"))

	call := on("read_file", "vault/a")
	call.AuditLinks = []workspace.Link{{Name: "keys", Target: "vault"}}
	Expect(g.Judge(call)).To(And(HaveField("Action", v1alpha1.ActionAllow), HaveField("Audit", ConsistOf(HavePrefix("would be block")))))
})

var _ = DescribeTable("A git directory whose history is unknown", func(spec string, call policy.Call, want v1alpha1.Action) {
	call.Links = []workspace.Link{{Name: workspace.AnyName, Target: "data/.git"}}
	Expect(gate(spec).Judge(call).Action).To(Equal(want))
},
	Entry("is not read beside hidden files", `{sandbox: {hidden: ["**/.env"]}}`, on("read_file", "data/.git/lfs/objects/a"), v1alpha1.ActionBlock),
	Entry("is not searched beside a blocked place", rules("{tools: [read_file], inside: [data/keys], action: block}"), on("search_files", "data/.git"), v1alpha1.ActionBlock),
	Entry("is read if only writes are blocked", rules("{tools: [write_file], inside: [data/keys], action: block}"), on("read_file", "data/.git/HEAD"), v1alpha1.ActionAllow),
	Entry("hides nothing beside it", `{sandbox: {hidden: ["**/.env"]}}`, on("read_file", "data/a"), v1alpha1.ActionAllow),
)
