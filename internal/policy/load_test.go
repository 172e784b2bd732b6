package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = It("loads the sample, whose own tests pass, without a warning", func() {
	sample, err := os.ReadFile("../../config/samples/secure-assistant.yaml")
	Expect(err).To(Succeed())
	raw, err := yaml.YAMLToJSON(sample)
	Expect(err).To(Succeed())
	p, errs := policy.Load(raw)
	Expect(errs).To(BeEmpty())
	Expect(p).To(And(HaveField("Name", "ToolPolicy/secure-assistant"), HaveField("Warnings", BeEmpty())))
})

// The expected verdicts in testdata are model-labelled.
var _ = It("gives the verdicts that the cases in testdata expect", func() {
	files, err := filepath.Glob("testdata/*.yaml")
	Expect(files, err).NotTo(BeEmpty())
	for _, file := range files {
		documents, err := os.ReadFile(file)
		Expect(err).To(Succeed())
		for document := range strings.SplitSeq(string(documents), "\n---\n") {
			raw, err := yaml.YAMLToJSON([]byte(document))
			Expect(err).To(Succeed())
			p, errs := policy.Compile(raw)
			Expect(errs).To(BeEmpty(), file)
			total, failures := p.Test()
			Expect(failures).To(BeEmpty(), p.Name)
			Expect(total).To(BeNumerically(">", 0))
		}
	}
})

var _ = DescribeTable("A malformed policy does not load",
	func(spec, field, detail string) {
		p, errs := policy.Admit(object(spec), nil)
		Expect(p).To(BeNil())
		Expect(errs).To(ConsistOf(And(HaveField("Field", HaveSuffix(field)), HaveField("Detail", ContainSubstring(detail)))))
	},
	Entry("a key beside spec", "{}\ngating: {}", "gating", "indented under spec"),
	Entry("an unknown key", "{gatng: {}}", "spec.gatng", `did you mean "gating"?`),
	Entry("an unknown profile", "{profile: read-only}", "spec.profile", `did you mean "readonly"?`),
	Entry("an unknown default", "{gating: {default: deny}}", "spec.gating.default", "use one of allow, approve, block"),
	Entry("a null block", "{gating: null}", "spec.gating", "has no value"),
	Entry("a misspelled condition", rules("{tools: [write_file], action: allow, insde: [a]}"), "rules[0].insde", `did you mean "inside"?`),
	Entry("a null condition", rules("{tools: [write_file], action: allow, inside: null}"), "rules[0].inside", "has no value"),
	Entry("an empty condition", rules("{tools: [write_file], action: allow, outside: []}"), "rules[0].outside", "empty list"),
	Entry("a condition that is no list", rules("{tools: [write_file], action: allow, inside: a}"), "rules[0].inside", "must be a list"),
	Entry("an absolute directory", rules("{tools: [write_file], action: allow, inside: [/a]}"), "inside[0]", "is absolute"),
	Entry("a directory that climbs", rules("{tools: [write_file], action: allow, inside: [a, ../b]}"), "inside[1]", `holds ".."`),
	Entry("an empty directory", rules(`{tools: [write_file], action: allow, inside: [""]}`), "inside[0]", "is empty"),
	Entry("an unknown tool", rules("{tools: [writefile], action: block}"), "tools[0]", `did you mean "write_file"?`),
	Entry("no tools", rules("{action: block}"), "rules[0].tools", "list the tools"),
	Entry("no action", rules("{tools: [write_file]}"), "rules[0].action", "give allow, approve or block"),
	Entry("an unknown action", rules("{tools: [write_file], action: Allow}"), "rules[0].action", `did you mean "allow"?`),
	Entry("pathArg twice", rules("{tools: [write_file], action: allow, pathArg: a, path_arg: a}"), "path_arg", "only one"),
	Entry("a timeout in days", "{approvals: {timeout: 2d}}", "approvals.timeout", "unknown unit"),
	Entry("a timeout of nothing", "{approvals: {timeout: 0s}}", "approvals.timeout", "at least 1s"),
	Entry("a test of no tool", "{tests: [{expect: block}]}", "tests[0].tool", "name the tool"),
	Entry("a test with a list of arguments", "{tests: [{tool: read_file, args: [a], expect: allow}]}", "tests[0].args", "must be a mapping"),
	Entry("an unknown mode", "{permissions: {mode: permisive}}", "permissions.mode", `did you mean "permissive"?`),
	Entry("an unknown tool in a list", "{permissions: {deny: [bsah]}}", "deny[0]", `did you mean "bash"?`),
	Entry("a glob for a tool", "{permissions: {deny: ['read_*']}}", "deny[0]", "tool names are exact"),
	Entry("an empty prefix", `{permissions: {allowPrefixes: [""]}}`, "allowPrefixes[0]", "is empty"),
	Entry("an unknown category", rules("{categories: [exec], action: block}"), "categories[0]", "execute"),
	Entry("a condition that does not parse", rules("{tools: [read_file], action: block, when: 'args.a >'}"), "when", "not valid CEL"),
	Entry("a condition on something unknown", rules("{tools: [read_file], action: block, when: 'arg.a > 1'}"), "when", "undeclared reference to 'arg'"),
	Entry("a condition that is no question", rules("{tools: [read_file], action: block, when: 'tool'}"), "when", "true or false"),
	Entry("a bad glob", "{sandbox: {hidden: ['[a']}}", "hidden[0]", "not a valid glob"),
	Entry("a tool with a taken name", "{customTools: [{name: bash, description: d, command: [x]}]}", "customTools[0].name", "another tool"),
	Entry("a tool with a name that providers refuse", "{customTools: [{name: a.b, description: d, command: [x]}]}", "customTools[0].name", "a letter and then"),
	Entry("a tool with no program", "{customTools: [{name: a, description: d, command: []}]}", "customTools[0].command", "give the program"),
	Entry("a tool with a bad schema", "{customTools: [{name: a, description: d, command: [x], parameters: {}}]}", "parameters", "type: object"),
	Entry("no required people", "{approvals: {required: 0}}", "approvals.required", "from 1 to 10"),
	Entry("more required people than are listed", "{approvals: {required: 2, approvers: {users: [a, a]}}}", "approvals.required", "list more users"),
	Entry("approvers who are nobody", "{approvals: {approvers: {users: []}}}", "approvals.approvers", "names nobody"),
	Entry("a guardrail's key", "{runs: {}}", "spec.runs", "belongs in a ClusterToolPolicy"),
	Entry("too many rules", rules(strings.Repeat("{tools: [read_file], action: allow},", 1001)), "gating.rules", "at most 1000"),
	Entry("too many bytes", rules("{tools: [read_file], action: block, message: "+strings.Repeat("x", policy.MaxBytes)+"}"), "spec", "bytes"),
	Entry("a failing test", "{tests: [{tool: run_python, unattended: true, expect: approve}]}", "tests[0]",
		"expects approve, but the verdict is block (ToolPolicy/p default mode"),
)

var _ = DescribeTable("A doubtful policy draws a warning",
	func(spec, warning string) { Expect(load(spec).Warnings).To(ConsistOf(ContainSubstring(warning))) },
	Entry("a rule behind a wider one",
		rules("{tools: [write_file], action: allow, inside: [a]}, {tools: [write_file], action: block, inside: [a/b]}"),
		"spec.gating.rules[1] never applies: gating.rules[0]"),
	Entry("a rule behind two",
		rules("{tools: [read_file], action: allow}, {tools: [edit_file], action: allow}, {tools: [read_file, edit_file], action: block}"),
		"gating.rules[0] or gating.rules[1]"),
	Entry("a path that the tool does not take", rules("{tools: [run_python], action: block, inside: [a]}"), "run_python does not take"),
	Entry("a rule behind a category", rules("{categories: [write], action: approve}, {tools: [file_edit], action: block}"), "never applies"),
	Entry("a tool outside the rule's categories", rules("{tools: [read_file], categories: [write], action: block}"), "must meet both"),
	Entry("a glob for the top alone", rules("{tools: [read_file], action: block, inside: ['*.pem']}"), "write **/*.pem"),
	Entry("a glob for the top only", "{sandbox: {hidden: ['*.pem']}}", "write **/*.pem"),
	Entry("a misspelt tool in a test", "{tests: [{tool: wirte_file, expect: block}]}", `did you mean "write_file"?`),
	Entry("a prefix of nothing", "{permissions: {denyPrefixes: [raed_]}}", "no tool"),
	Entry("commands without a shell", "{commands: {default: allow}}", "run_command does not exist"),
)

var _ = DescribeTable("A sound policy draws none",
	func(spec string) { Expect(load(spec).Warnings).To(BeEmpty()) },
	Entry("an empty one", "null"),
	Entry("a narrow rule first", rules("{tools: [write_file], action: block, inside: [a/b]}, {tools: [write_file], action: allow, inside: [a]}")),
	Entry("a rule left for ambiguous paths", rules("{tools: [write_file], action: allow, inside: [.]}, {tools: [write_file], action: block}")),
	Entry("a rule behind a condition", rules("{tools: [write_file], action: allow, when: 'has(deps.a)'}, {tools: [write_file], action: block}")),
	Entry("no default but a mode", "{permissions: {mode: default}, gating: {}}"),
	Entry("no default and nothing to leave open", "{profile: readonly, gating: {}}"),
)

var _ = Describe("LoadGate", func() {
	It("asks before a write, and waits an hour, when there is no policy", func() {
		g, err := policy.LoadGate(nil, false)
		Expect(err).To(Succeed())
		Expect(g.Judge(policy.Call{Tool: "write_file", Args: path("out/a")}).Action).To(Equal(approve))
		Expect(g.ApprovalTimeout()).To(Equal(time.Hour))
	})

	It("takes the policy's timeout", func() {
		Expect(policy.LoadGate([]json.RawMessage{object("{approvals: {timeout: 90s}}")}, false)).To(
			HaveField("ApprovalTimeout()", 90*time.Second))
	})

	It("returns an error for policies that it cannot enforce", func() {
		Expect(policy.LoadGate([]json.RawMessage{object("{profile: x}")}, false)).Error().To(MatchError(ContainSubstring("spec.profile")))
		Expect(policy.LoadGate([]json.RawMessage{object("{}"), object("{}")}, false)).Error().To(MatchError(ContainSubstring("one policy")))
	})
})
