package policy_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const guarded = `{profile: coding, gating: {default: block, rules: [
  {tools: [read_file, write_file], action: block, inside: [secrets], message: Keep out.},
  {tools: [read_file, list_directory, run_python], action: allow},
  {tools: [write_file], action: allow, inside: [./out/], outside: [out/final]},
  {tools: [write_file], action: approve},
  {tools: [edit_file], action: allow, outside: [src]}]}}`

// linked resolves paths in a workspace where one directory is a symbolic link.
func linked(link, target string) policy.Resolver {
	return func(path string) (string, bool, error) {
		rel, inside := workspace.Locate(path)
		if inside && workspace.Within(rel, link) {
			rel, inside = workspace.Locate(target + strings.TrimPrefix(rel, link))
		}
		return rel, inside, nil
	}
}

var _ = DescribeTable("A verdict names the rule that gave it",
	func(spec, name string, given args, action v1alpha1.Action, reason string) {
		v := gate(spec).Judge(policy.Call{Tool: name, Args: given})
		Expect(v.Action).To(Equal(action))
		Expect(v.Reason).To(Equal("ToolPolicy/p " + reason))
	},
	Entry("reading by default", "{}", "read_file", path("a"), allow, "default mode: reading is allowed"),
	Entry("writing by default", "{}", "write_file", path("out/a"), approve, "default mode: all but reading needs approval"),
	Entry("executing by default", "{}", "run_python", nil, approve, "default mode: all but reading needs approval"),
	Entry("a tool beyond the profile", rules("{tools: [run_command], action: allow}"), "run_command", nil,
		block, "profile: secure (run_command needs coding)"),
	Entry("an unknown tool", "{gating: {default: allow}}", "teleport", nil, block, "has no such tool"),
	Entry("no default", "{gating: {}}", "write_file", path("a"), approve, "default mode: all but reading needs approval"),
	Entry("no rule", guarded, "run_command", nil, block, "gating.default"),
	Entry("the first rule", guarded, "read_file", path("secrets/key"), block, "gating.rules[0]"),
	Entry("an absolute path into a block", guarded, "read_file", path("/workspace/secrets/key"), block, "gating.rules[0]"),
	Entry("a detour into a block", guarded, "read_file", path("a/../secrets"), block, "gating.rules[0]"),
	Entry("a longer name", guarded, "read_file", path("secrets2"), allow, "gating.rules[1]"),
	Entry("inside", guarded, "write_file", path("out/a"), allow, "gating.rules[2]"),
	Entry("inside, but not outside", guarded, "write_file", path("out/final/a"), approve, "gating.rules[3]"),
	Entry("a path that is no string", guarded, "write_file", path([]any{"out/a"}), approve, "gating.rules[3]"),
	Entry("outside", guarded, "edit_file", path("a"), allow, "gating.rules[4]"),
	Entry("an ambiguous path and an allow outside", guarded, "edit_file", path("/workspace/a"), block, "gating.default"),
	Entry("an ambiguous path and a block outside", rules("{tools: [write_file], action: block, outside: [out]}"),
		"write_file", path("out/../out/a"), block, "gating.rules[0]"),
	Entry("a path left to its default", rules("{tools: [list_directory], action: approve, inside: [.]}"),
		"list_directory", nil, approve, "gating.rules[0]"),
	Entry("a path in another argument", rules("{tools: [find_files], action: block, inside: [a], path_arg: pattern}"),
		"find_files", args{"pattern": "a/*"}, block, "gating.rules[0]"),
	Entry("escalating", guarded, "run_python", args{"escalate": true}, approve, "escalate: true"),
	Entry("not escalating", guarded, "run_python", args{"escalate": false}, allow, "gating.rules[1]"),
	Entry("escalating a block", guarded, "run_command", args{"escalate": true}, block, "gating.default"),
)

var _ = DescribeTable("The model is told",
	func(unattended bool, name string, given args, message string) {
		v := gateOf(unattended, load(guarded)).Judge(policy.Call{Tool: name, Args: given})
		Expect(v.Action).To(Equal(block))
		Expect(v.Message).To(MatchRegexp(message))
	},
	Entry("the rule", false, "run_command", nil, `blocked by ToolPolicy/p gating.default. Do not retry it.$`),
	Entry("the rule's own message", false, "read_file", path("/workspace/secrets"), `^Keep out.$`),
	Entry("of a missing tool", false, "teleport", nil, `there is no tool "teleport"`),
	Entry("of a path that leaves", false, "read_file", path("../a"), `leads out of the workspace`),
	Entry("a better spelling", false, "edit_file", path("/workspace/a"), `write it as "a"`),
	Entry("no spelling that is as bad", false, "edit_file", path("~/a"), `Do not retry it.$`),
	Entry("that nobody can be asked", true, "write_file", path("a"), `rules\[3\]\). Approval is not available.*Do not retry`),
)

var _ = DescribeTable("A path through a symbolic link",
	func(link, target, written string, action v1alpha1.Action, opened string) {
		v := gate(guarded).Judge(policy.Call{Tool: tool.WriteFile, Args: path(written), Resolve: linked(link, target)})
		Expect(v.Action).To(Equal(action))
		Expect(v.Path).To(Equal(opened))
		Expect(v.Message).NotTo(ContainSubstring("spelling"))
	},
	Entry("is judged where it leads", "out/l", "secrets", "out/l/a", block, "secrets/a"),
	Entry("is judged as it is written", "l", "out", "l/a", approve, "out/a"),
	Entry("cannot leave the workspace", "out/l", "/etc", "out/l/a", block, ""),
	Entry("stays under a block on the link", "secrets", "out", "secrets/a", block, "out/a"),
	Entry("stays under it however it is spelled", "secrets", "out", "/workspace/secrets/a", block, "out/a"),
)

var _ = It("resolves a path once, so that the one judged is the one opened", func() {
	answers := []string{"out/a", "secrets/a"}
	v := gate(guarded).Judge(policy.Call{Tool: tool.WriteFile, Args: path("out/a"), Resolve: func(string) (rel string, inside bool, err error) {
		rel, answers = answers[0], answers[1:]
		return rel, true, nil
	}})
	Expect(v).To(And(HaveField("Action", allow), HaveField("Path", "out/a")))
})

var _ = It("blocks a call whose path cannot be resolved", func() {
	v := gate("{}").Judge(policy.Call{Tool: tool.ReadFile, Args: path("a"), Resolve: func(string) (string, bool, error) {
		return "a", true, errors.New("no answer")
	}})
	Expect(v).To(And(HaveField("Action", block), HaveField("Message", ContainSubstring("no answer"))))
})

var _ = DescribeTable("A profile holds the ones before it",
	func(profile string, more ...string) {
		reading := []string{"read_file", "list_directory", "file_info", "search_files", "find_files", "search_conversation_history", "read_turn"}
		Expect(tool.Names(gate("{profile: " + profile + "}").Tools())).To(Equal(append(append(reading, more...), "ask_user")))
	},
	Entry(nil, "readonly"),
	Entry(nil, "secure", "write_file", "edit_file", "create_directory", "run_python"),
	Entry(nil, "coding", "write_file", "edit_file", "create_directory", "run_python", "run_command"),
	Entry(nil, "full", "write_file", "edit_file", "create_directory", "run_python", "run_command", "fetch_url"),
)

var _ = Describe("A policy with one block rule and no default", func() {
	const blocksCI = "gating: {rules: [{categories: [write], inside: [ci], action: block}]}"

	It("judges all other calls as an empty policy does", func() {
		with, without := gate("{profile: coding, "+blocksCI+"}"), gate("{profile: coding}")
		for _, t := range without.Tools() {
			Expect(with.Judge(on(t.Name, "a"))).To(Equal(without.Judge(on(t.Name, "a"))))
		}
		Expect(with.Regions(false)).To(Equal(without.Regions(false)))
	})

	It("leaves a command to the commands block, and its redirect to the mode", func() {
		g := gate("{profile: coding, commands: {default: allow}, " + blocksCI + "}")
		Expect(g.Judge(run("make")).Action).To(Equal(allow))
		Expect(g.Judge(run("make > log")).Action).To(Equal(approve))
	})

	It("restricts nothing else as a guardrail", func() {
		g := gate("{gating: {default: allow}}", "{"+blocksCI+"}")
		Expect(g.Judge(on(tool.WriteFile, "a")).Action).To(Equal(allow))
		Expect(g.Regions(false)).To(HaveExactElements(writable("."), readOnly("ci")))
	})

	It("is told how to pass a test that expects the rest to be allowed", func() {
		_, errs := policy.Admit(object("{tests: [{tool: write_file, args: {path: a}, expect: allow}], "+blocksCI+"}"), nil)
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring("set gating.default: allow")))
	})
})
