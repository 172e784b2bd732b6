package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func withServers(rest string) string {
	return `{mcpServers: [{name: web, url: "https://mcp.example.com/v1", credential: {secretRef: {name: a, key: b}}},
	  {name: fs, command: [files, --stdio]}], ` + rest + `}`
}

var _ = Describe("MCP servers", func() {
	DescribeTable("have their tools judged by name", func(rest, name, want string) {
		Expect(summary(gate(withServers(rest)).Judge(policy.Call{Tool: name, Args: path("out/a")}))).To(MatchRegexp(want))
	},
		EntryDescription("%[2]s under {%[1]s}"),
		Entry(nil, "", "web__get", "^approve .*default mode"),
		Entry(nil, "profile: readonly", "fs__get", "^approve"),
		Entry(nil, "", "other__get", "^block .*no such tool"),
		Entry(nil, "", "web__", "^block"),
		Entry(nil, "gating: {default: block, rules: [{tools: ['web__*'], action: allow}]}", "web__get", "^allow"),
		Entry(nil, "gating: {default: block, rules: [{tools: ['web__*'], action: allow}]}", "fs__get", "^block .*gating.default"),
		Entry(nil, "gating: {default: block, rules: [{categories: [mcp], inside: [out], action: allow}]}", "fs__get", "^allow"),
		Entry(nil, "gating: {default: approve, rules: [{categories: [read, custom], action: allow}]}", "fs__get", "^approve"),
		Entry(nil, "permissions: {deny: [web__drop.all]}", tool.Portable("web__drop.all"), "^block .*permissions.deny"),
		Entry(nil, "permissions: {allow: [web__get]}", "web__get", "^approve"),
		Entry(nil, "permissions: {allow: [web__get]}", "web__put", "^block .*permissions.allow"),
	)

	It("offer just what they list and the policy leaves", func() {
		g := gate(withServers("permissions: {deny: [web__put]}"))
		web, _ := g.Server("web")
		g = g.WithListings(policy.Listings{"web": {web.Unlisted("web__get"), web.Unlisted("web__put")}})
		Expect(tool.Names(g.Tools())).To(And(ContainElement("web__get"), Not(ContainElement("web__put"))))
		Expect(summary(g.Judge(policy.Call{Tool: "web__other"}))).To(Equal("block the MCP server does not list this tool"))
		Expect(g.Credentials()).To(ConsistOf(v1alpha1.SecretKeyReference{Name: "a", Key: "b"}))
	})

	DescribeTable("are used only as far as the guardrails allow", func(guard string, used ...string) {
		g := gate(withServers(""), guard)
		var names []string
		for _, s := range g.Servers() {
			names = append(names, s.Name)
		}
		Expect(names).To(ConsistOf(used))
		Expect(g.WithheldServers()).To(HaveLen(2 - len(used)))
		for _, name := range []string{"web", "fs"} {
			_, isUsed := g.Server(name)
			want := map[bool]v1alpha1.Action{true: approve, false: block}[isUsed]
			Expect(g.Judge(policy.Call{Tool: name + "__get"}).Action).To(Equal(want))
		}
	},
		EntryDescription("%[1]s"),
		Entry(nil, "{}", "web", "fs"),
		Entry(nil, "{gating: {rules: [{categories: [mcp], action: approve}]}}", "web", "fs"),
		Entry(nil, "{profile: secure, runs: {mcpURLs: ['https://*.example.com/*']}}", "web", "fs"),
		Entry(nil, "{commands: {default: block, unparseable: block, rules: [{commands: [files], action: allow}]}}", "web", "fs"),
		Entry(nil, "{profile: readonly}"),
		Entry(nil, "{gating: {rules: [{categories: [mcp], action: block}]}}"),
		Entry(nil, "{permissions: {allow: [run_command]}}"),
		Entry(nil, "{permissions: {deny: ['web__*']}}", "fs"),
		Entry(nil, "{runs: {mcpURLs: []}}", "fs"),
		Entry(nil, "{commands: {default: allow, unparseable: block, rules: [{commands: [files], action: approve}]}}", "web"),
		Entry(nil, "{gating: {rules: [{categories: [execute], action: block}]}}", "web"),
		Entry(nil, "{permissions: {deny: [run_command, run_python]}}", "web"),
		Entry(nil, "{permissions: {mode: strict}}", "web"),
	)

	It("cannot pass for an allowed program by their environment", func() {
		Expect(gate("{mcpServers: [{name: fs, command: [files], env: {PATH: .}}]}",
			"{commands: {default: block, unparseable: block, rules: [{commands: [files], action: allow}]}}").Servers()).To(BeEmpty())
	})

	It("are only noted by a guardrail in Audit", func() {
		v := gate(withServers(""), "{enforcement: Audit, runs: {mcpURLs: []}}").Judge(policy.Call{Tool: "web__get"})
		Expect(v).To(And(HaveField("Action", approve), HaveField("Audit", ConsistOf(ContainSubstring("runs.mcpURLs")))))
	})

	It("can be named in tests, and are linted", func() {
		guardrail("{gating: {rules: [{categories: [mcp], action: approve}]}, tests: [{tool: any__tool, expect: approve}]}")
		Expect(load(withServers("gating: {rules: [{tools: ['web__*'], action: allow}, {tools: [web__put], action: block}]}")).Warnings).
			To(ConsistOf(ContainSubstring("never applies")))
	})

	DescribeTable("are refused when malformed", func(spec, want string) {
		_, errs := policy.Load(object(spec))
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(want)))
	},
		EntryDescription("%[2]s"),
		Entry(nil, "{mcpServers: [{name: a}]}", "url: Required"),
		Entry(nil, "{mcpServers: [{name: a_, command: [x]}]}", `a last "_"`),
		Entry(nil, "{mcpServers: [{name: a__b, command: [x]}]}", `without "__"`),
		Entry(nil, "{mcpServers: [{name: a, command: [x]}, {name: a, command: [x]}]}", "another server"),
		Entry(nil, "{mcpServers: [{name: a, command: [x], url: 'https://a.test'}]}", "both"),
		Entry(nil, "{mcpServers: [{name: a, command: []}]}", "give the program"),
		Entry(nil, "{mcpServers: [{name: a, commands: [x]}]}", `"command"`),
		Entry(nil, "{mcpServers: [{name: a, url: a.test}]}", "HTTP or HTTPS"),
		Entry(nil, "{mcpServers: [{name: a, url: 'https://u:p@a.test'}]}", "password"),
		Entry(nil, "{mcpServers: [{name: a, url: 'http://169.254.169.254/'}]}", "metadata"),
		Entry(nil, "{mcpServers: [{name: a, url: 'https://a.test', env: {A: b}}]}", "only for a server with a command"),
		Entry(nil, "{mcpServers: [{name: a, command: [x], credential: {secretRef: {name: a, key: b}}}]}", "network.allow"),
		Entry(nil, "{mcpServers: [{name: a, url: 'https://a.test', credential: {secretRef: {name: a, key: b}, approvedOnly: true}}]}", "approvalRequired"),
		Entry(nil, withServers("permissions: {deny: [wep__get]}"), `"web"`),
	)
})

var _ = It("holds all of a run's addresses and models to a guardrail's lists", func() {
	model := v1alpha1.Model{Name: "custom:a", BaseURL: "https://in.test/v1"}
	refusedFields := func(g *policy.Gate) (fields []string) {
		refused, _ := g.CheckRun(&v1alpha1.AgentRunSpec{
			Model: model, FallbackModels: []v1alpha1.Model{model, {Name: "custom:b", BaseURL: "https://out.test"}},
			Workspace: &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: "https://out.test/in.test/a.git"}},
			Outputs:   &v1alpha1.Outputs{S3: &v1alpha1.S3Store{Endpoint: "https://out.test"}},
		}, field.NewPath("spec"))
		for _, err := range refused {
			fields = append(fields, err.Field)
		}
		return fields
	}
	lists := func(models, urls string) string {
		return "{runs: {models: " + models + ", baseURLs: " + urls + ", mcpURLs: " + urls + ", gitURLs: " + urls + ", outputEndpoints: " + urls + "}}"
	}
	Expect(refusedFields(gate(withServers(""), lists("['custom:a']", "['https://in.test/*']")))).To(ConsistOf(
		"spec.fallbackModels[1].name", "spec.fallbackModels[1].baseURL", "spec.workspace.git.url", "spec.outputs.s3.endpoint", "spec.policyRef"))
	Expect(refusedFields(gate(withServers(""), lists("['custom:*']", "['https://*.test/*', 'https://mcp.example.com/*']")))).To(BeEmpty())
})
