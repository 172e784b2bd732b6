package policy_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	open   = "{profile: full, permissions: {mode: permissive}, " + customTools + "}"
	noPush = "commands: {default: allow, unparseable: approve, rules: [{commands: [git], subcommands: [push], action: block}]}"
)

var _ = Describe("A ClusterToolPolicy", func() {
	DescribeTable("tightens an open ToolPolicy", func(spec string, c policy.Call, want string) {
		Expect(summary(gate(open, spec).Judge(c))).To(HavePrefix(want))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "{}", run("rm a"), "allow ToolPolicy/p"),
		Entry(nil, "{profile: secure}", run("ls"), "block ClusterToolPolicy/c profile"),
		Entry(nil, "{profile: readonly}", call("deploy"), "block ClusterToolPolicy/c profile"),
		Entry(nil, "{permissions: {mode: default}}", call("write_file"), "approve ClusterToolPolicy/c default mode"),
		Entry(nil, "{permissions: {deny: [deploy]}}", call("deploy"), "block ClusterToolPolicy/c permissions.deny"),
		Entry(nil, "{"+noPush+"}", run("git -C x push"), "block ClusterToolPolicy/c commands.rules[0]"),
		Entry(nil, "{"+noPush+"}", call("deploy"), "block ClusterToolPolicy/c commands.rules[0], for `git push`"),
	)

	It("takes the tools that it denies out of the model's list, and has the shortest timeout", func() {
		g := gate(open, "{permissions: {denyPrefixes: [run_]}, approvals: {timeout: 5m}}")
		Expect(tool.Names(g.Tools())).To(And(ContainElement("deploy"), Not(ContainElement("run_python"))))
		Expect(g.ApprovalTimeout()).To(Equal(5 * time.Minute))
	})

	It("judges the redirects that a ToolPolicy's commands find", func() {
		g := gate("{profile: coding, permissions: {mode: permissive}, commands: {default: allow}}", rules("{tools: [write_file], inside: [ci], action: block}"))
		Expect(summary(g.Judge(run("ls > ci/a")))).To(HavePrefix("block ClusterToolPolicy/c"))
	})

	It("in Audit, records what it would have done and changes nothing", func() {
		g := gate(open, "{enforcement: Audit, permissions: {deny: [run_python]}, "+noPush+"}")
		Expect(g.Judge(run("git push"))).To(And(HaveField("Action", allow),
			HaveField("Audit", ConsistOf("would be block: ClusterToolPolicy/c commands.rules[0], for `git push`"))))
		Expect(g.Judge(call("run_python"))).To(And(HaveField("Action", allow), HaveField("Audit", HaveLen(1))))
		Expect(g.Judge(run("ls")).Audit).To(BeEmpty())
	})

	It("stops runs by being invalid, unless it is in Audit", func() {
		Expect(policy.LoadGate([]json.RawMessage{clusterObject("{gatng: {}}")}, false)).Error().To(MatchError(ContainSubstring("ClusterToolPolicy/c")))
		Expect(policy.LoadGate([]json.RawMessage{clusterObject("{gatng: {}, enforcement: Audit}")}, false)).Error().To(Succeed())
	})

	It("warns of a name that it cannot verify, and can test it", func() {
		p := guardrail(`{enforcement: Audit, gating: {rules: [{tools: [deplyo], action: approve}]},
			tests: [{tool: deplyo, expect: approve}, {tool: bash, args: {command: ls}, expect: allow}]}`)
		Expect(p.Warnings).To(ConsistOf(ContainSubstring("cannot be verified")))
	})

	DescribeTable("does not load", func(spec, field, detail string) {
		_, errs := policy.Load(clusterObject(spec))
		Expect(errs).To(ConsistOf(And(HaveField("Field", field), HaveField("Detail", ContainSubstring(detail)))))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "{customTools: []}", "spec.customTools", "belongs in a ToolPolicy"),
		Entry(nil, "{commands: {default: allow}}", "spec.commands.unparseable", ""),
		Entry(nil, "{enforcement: audit}", "spec.enforcement", `did you mean "Audit"?`),
		Entry(nil, "{namespaceSelector: {matchLables: {a: b}}}", "spec.namespaceSelector.matchLables", "matchLabels"),
		Entry(nil, "{namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}", "spec.namespaceSelector", "values"),
		Entry(nil, "{runs: {baseURLs: [example.com]}}", "spec.runs.baseURLs[0]", "must be a URL"),
		Entry(nil, "{runs: {limits: {turns: 0}}}", "spec.runs.limits.turns", "at least 1"),
	)

	DescribeTable("selects a namespace labelled team=a", func(selector string, want bool) {
		Expect(policy.Selects(clusterObject(selector), map[string]string{"team": "a"})).To(Equal(want))
	},
		EntryDescription("%s: %v"),
		Entry(nil, "{}", true),
		Entry(nil, "{namespaceSelector: {matchLabels: {team: a}}}", true),
		Entry(nil, "{namespaceSelector: {matchLabels: {team: b}}, gatng: {}}", false),
		Entry(nil, "{namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}}", false),
		Entry(nil, "{namespaceSelector: {matchLabels: {team: b}, typo: 1}}", true),
	)

	DescribeTable("lists the models and servers that runs may use", func(name, baseURL string, allowed bool) {
		g := gate("{}", `{runs: {models: ["openai:gpt-4*", "custom:*", "anthropic:*"],
			baseURLs: ["https://*.example.com/*", "http://llm:8000/v1", "https://api.anthropic.com*"]}}`)
		refused, _ := g.CheckRun(&v1alpha1.AgentRunSpec{Model: v1alpha1.Model{Name: name, BaseURL: baseURL}}, field.NewPath("spec"))
		admitted := len(refused) == 0
		Expect(admitted).To(Equal(allowed), "%v", refused)
	},
		EntryDescription("%s at %s: %v"),
		Entry(nil, "custom:meta/llama", "https://a.b.EXAMPLE.com/v1", true),
		Entry(nil, "custom:m", "https://a.example.com", true),
		Entry(nil, "openai:gpt-4o", "http://llm:8000/v1/", true),
		Entry(nil, "anthropic:m", "", true),
		Entry(nil, "openai:o3", "http://llm:8000/v1", false),
		Entry(nil, "openai:gpt-4o", "", false),
		Entry(nil, "custom:m", "https://other.test/.example.com/", false),
		Entry(nil, "custom:m", "https://a.example.com.other.test/", false),
		Entry(nil, "custom:m", "https://a.example.com/%2e%2e/x", false),
		Entry(nil, "custom:m", "http://llm:8000/v1/admin", false),
	)

	DescribeTable("lists the headers that runs may send to a model", func(rules string, allowed bool) {
		model := v1alpha1.Model{Name: "custom:m", BaseURL: "http://llm", Headers: []v1alpha1.ModelHeader{{Name: "x-TEAM"}}}
		refused, _ := gate("{}", "{runs: {"+rules+"}}").CheckRun(&v1alpha1.AgentRunSpec{Model: model}, field.NewPath("spec"))
		admitted := len(refused) == 0
		Expect(admitted).To(Equal(allowed), "%v", refused)
	},
		Entry(nil, "limits: {turns: 5}", true),
		Entry(nil, `baseURLs: ["http://llm"]`, false),
		Entry(nil, `models: ["custom:m"]`, false),
		Entry(nil, `models: ["custom:m"], headers: [X-T*]`, true),
		Entry(nil, "headers: [X-Other]", false),
	)

	DescribeTable("bounds cost by the lowest ceiling", func(asked, held string, refusals int) {
		g := gate("{}", `{runs: {limits: {cost: "10"}}}`, `{runs: {limits: {cost: "9.50"}}}`, `{enforcement: Audit, runs: {limits: {cost: "1"}}}`)
		refused, _ := g.CheckLimits(v1alpha1.Limits{Cost: asked}, field.NewPath("limits"))
		Expect(refused).To(HaveLen(refusals))
		Expect(g.Limits(v1alpha1.Limits{Cost: asked}).Cost).To(Equal(held))
	},
		Entry("when it is unset", "", "9.50", 0),
		Entry("when it is lower", "2", "2", 0),
		Entry("when it is the same", "9.5", "9.5", 0),
		Entry("when it is just above", "9.500000000001", "9.50", 1),
		Entry("when it is far above", "100", "9.50", 2),
	)

	It("refuses limits above its ceilings, and lowers the defaults to them", func() {
		const ceilings = "runs: {limits: {turns: 10, tokens: 9000000, activeTime: 1m}}"
		asked := v1alpha1.Limits{Turns: 11, ActiveTime: &metav1.Duration{Duration: time.Hour}}
		refused, _ := gate("{}", "{"+ceilings+"}").CheckLimits(asked, field.NewPath("limits"))
		Expect(refused).To(ConsistOf(HaveField("Detail", HaveSuffix("lower it to 10")), HaveField("Detail", HaveSuffix("lower it to 1m0s"))))
		Expect(gate("{}", "{"+ceilings+"}").Limits(v1alpha1.Limits{})).To(Equal(
			v1alpha1.Limits{Turns: 10, Tokens: v1alpha1.DefaultTokens, ActiveTime: &metav1.Duration{Duration: time.Minute}}))

		refused, audited := gate("{}", "{enforcement: Audit, "+ceilings+"}").CheckLimits(asked, field.NewPath("limits"))
		Expect(refused).To(BeEmpty())
		Expect(audited).To(HaveLen(2))
	})
})
