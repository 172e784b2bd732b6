package policy_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("Publishing", func() {
	const allowing = "{publishing: {action: allow}}"
	type change = policy.TreeChange
	file := func(path string) change { return change{Path: path, OldMode: "100644", Mode: "100644"} }
	link := func(path, target string) change { return change{Path: path, Mode: "120000", Target: target} }
	of := func(changes ...change) policy.Publication {
		return policy.Publication{Repository: "https://git.example.com/a/b.git", Changes: changes}
	}
	plain := of(file("main.go"))

	DescribeTable("of a plain file", func(want, spec string, guardrails ...string) {
		Expect(summary(gate(spec, guardrails...).JudgePublication(plain))).To(HavePrefix(want))
	},
		Entry(nil, "approve ToolPolicy/p publishing.action (approve by default)", "{}"),
		Entry(nil, "approve", "{permissions: {mode: permissive}, gating: {default: allow}}"),
		Entry(nil, "approve ToolPolicy/p permissions.mode: strict", "{permissions: {mode: strict}, publishing: {action: allow}}"),
		Entry(nil, "allow", allowing, "{}", "{publishing: {}}", "{runs: {forges: ['https://git.example.com/a/*']}}"),
		Entry(nil, "approve ClusterToolPolicy/c publishing.action", allowing, "{publishing: {action: approve}}"),
		Entry(nil, "block ToolPolicy/p publishing.action", "{publishing: {action: block}}", allowing),
		Entry(nil, "block ClusterToolPolicy/c runs.forges", allowing, "{runs: {forges: ['https://git.example.com/other/*']}}"),
		Entry(nil, "block ClusterToolPolicy/c runs.forges", allowing, "{runs: {forges: []}}"),
	)

	DescribeTable("under allow", func(c change, want v1alpha1.Action) {
		Expect(gate(allowing).JudgePublication(of(file("a"), c)).Action).To(Equal(want))
	},
		EntryDescription("%+v gets %s"),
		Entry(nil, file(".github/workflows/ci.yml"), approve),
		Entry(nil, file(".gitlab-ci.yml"), approve),
		Entry(nil, file("ci/Jenkinsfile.release"), approve),
		Entry(nil, file("a/b/.claude/settings.json"), approve),
		Entry(nil, change{Path: "docs/CODEOWNERS", OldMode: "100644"}, approve),
		Entry(nil, change{Path: ".husky/pre-commit", OldMode: "100644", Mode: "100755"}, approve),
		Entry(nil, file(".GitHub/x"), approve),
		Entry(nil, file("agentſ.md"), approve),
		Entry(nil, file(".git\u200chub/x"), approve),
		Entry(nil, file(".github. /x"), approve),
		Entry(nil, file(`.github\x`), approve),
		Entry(nil, file("AGENTS.md::$DATA"), approve),
		Entry(nil, file("GITHUB~1/x"), approve),
		Entry(nil, link(".vscode", "other"), approve),
		Entry(nil, change{Path: "vendor/x", OldMode: "160000", Mode: "160000"}, approve),
		Entry(nil, change{Path: "vendor/x", OldMode: "160000"}, approve),
		Entry(nil, change{Path: "docs/rules.md", Mode: "100644", LinkedFrom: []string{"CLAUDE.md"}}, approve),
		Entry(nil, link("a/l", "../../x"), approve),
		Entry(nil, link("l", "/etc/passwd"), approve),
		Entry(nil, link("l", "a/up/.."), approve),
		Entry(nil, link("l", ".GIT/config"), approve),
		Entry(nil, link("a/l", "../b/c"), allow),
		Entry(nil, change{Path: "docs/a.md", Mode: "100644", LinkedFrom: []string{"README.md"}}, allow),
		Entry(nil, file("docs/.github/x"), allow),
		Entry(nil, file(".githubx"), allow),
		Entry(nil, file("notes.txt~"), allow),
	)

	It("lets a list replace the default, which a guardrail's block keeps", func() {
		const own = "{publishing: {action: allow, protected: [.github/**, /Déploy/*/app.yaml]}}"
		Expect(gate(own).JudgePublication(of(file("AGENTS.md"))).Action).To(Equal(allow))
		Expect(gate(own).JudgePublication(of(file("de\u0301ploy/eu/app.yaml"))).Action).To(Equal(approve))
		Expect(gate(own).JudgePublication(of(link("déploy/eu", "../x"))).Action).To(Equal(approve))
		Expect(summary(gate(own, "{publishing: {}}").JudgePublication(of(file("AGENTS.md"))))).To(Equal("approve ClusterToolPolicy/c publishing.protected, for `AGENTS.md`"))
		Expect(load("{publishing: {action: allow, protected: [deploy]}}").Warnings).To(ConsistOf(ContainSubstring("replaces the default list")))
	})

	It("asks each policy's approvers, never for the run, and nobody in an unattended run", func() {
		v := gate("{approvals: {approvers: {users: [a]}}}", "{publishing: {action: approve}, approvals: {required: 2, approvers: {groups: [g]}}}").JudgePublication(plain)
		Expect(v.Questions).To(HaveExactElements(HaveField("Approvers.Users", ConsistOf("a")), HaveField("Required", BeEquivalentTo(2))))
		Expect(v.Questions[0].Scope.Describe()).To(BeEmpty())
		Expect(gateOf(true).JudgePublication(plain).NeedsPerson()).To(BeTrue())
	})

	It("notes what a guardrail in Audit and a candidate would do", func() {
		g := gate(allowing, "{enforcement: Audit, publishing: {action: block}}").WithCandidates([]*policy.Policy{load("{enforcement: Audit}")})
		Expect(g.JudgePublication(plain)).To(And(HaveField("Action", allow), HaveField("Audit", HaveExactElements(HavePrefix("would be block"), HavePrefix("would be approve")))))
	})

	It("is no tool of the model's", func() {
		Expect(summary(gate(allowing).Judge(policy.Call{Tool: tool.Publish}))).To(Equal("block ToolPolicy/p has no such tool"))
	})

	It("limits the API's address too, at admission and later", func() {
		g := gate(allowing, "{runs: {forges: ['https://git.example.com/*']}}")
		p := plain
		p.APIURL = "https://other.example.com/api"
		Expect(g.JudgePublication(p).Action).To(Equal(block))
		refused, _ := g.CheckRun(&v1alpha1.AgentRunSpec{
			Workspace: &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: p.Repository}},
			Outputs:   &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{APIURL: p.APIURL}},
		}, field.NewPath("spec"))
		Expect(refused).To(ConsistOf(HaveField("Field", "spec.outputs.pullRequest.apiURL")))
	})

	It("is tried by tests, and held to a stored test that fails", func() {
		guardrail(`{publishing: {protected: [a]}, tests: [{tool: gatehouse.publish, args: {paths: [a/b]}, expect: approve}, {tool: gatehouse.publish, args: {paths: [AGENTS.md]}, expect: allow}]}`)
		stored, errs := policy.Load(object("{publishing: {action: allow}, tests: [{tool: gatehouse.publish, args: {paths: [a]}, expect: approve}]}"))
		Expect(errs).To(BeEmpty())
		Expect(summary(gateOf(false, stored).JudgePublication(of(file("b"), file("a"))))).To(Equal("approve ToolPolicy/p tests[0]"))
		Expect(gateOf(false, stored).JudgePublication(plain).Action).To(Equal(allow))
	})

	DescribeTable("refuses a mistake", func(spec, fix string) {
		_, errs := policy.Admit(object(spec), nil)
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(fix)))
	},
		Entry(nil, "{publishing: {action: alow}}", "allow"),
		Entry(nil, "{publishing: {protect: [a]}}", "protected"),
		Entry(nil, "{publishing: {protected: ['!a']}}", "is an exception"),
		Entry(nil, "{publishing: {protected: ['.github/**, CODEOWNERS']}}", `"CODEOWNERS"`),
		Entry(nil, "{permissions: {deny: [gatehouse.publish]}}", "publishing.action"),
		Entry(nil, "{tests: [{tool: gatehouse.publish, args: {path: a}, expect: approve}]}", "takes the list paths"),
	)

	It("notices a restriction that an update drops", func() {
		dropped := func(of func(string) json.RawMessage, before string) string {
			return fmt.Sprint(policy.DroppedKeys(of(before), of("{}")))
		}
		Expect(dropped(object, "{publishing: {action: block, protected: [a]}}")).To(Equal("[spec.publishing.action spec.publishing.protected]"))
		Expect(dropped(object, "{publishing: {action: approve}}")).To(Equal("[]"))
		Expect(dropped(clusterObject, "{publishing: {action: approve}}")).To(Equal("[spec.publishing.action]"))
		Expect(dropped(clusterObject, "{publishing: {}, runs: {forges: []}}")).To(Equal("[spec.publishing spec.runs.forges]"))
	})
})
