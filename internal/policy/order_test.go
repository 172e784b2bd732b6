package policy_test

import (
	"runtime"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const customTools = `customTools: [
  {name: lookup, description: d, command: [cat], category: read},
  {name: deploy, description: d, command: [git, push]},
  {name: refund, description: d, command: [pay], category: read, requiresApproval: true}]`

func call(name string) policy.Call { return policy.Call{Tool: name} }

var _ = DescribeTable("The blocks of a policy combine",
	func(spec string, c policy.Call, want string) {
		Expect(strings.Replace(summary(gate(spec).Judge(c)), "ToolPolicy/p ", "", 1)).To(HavePrefix(want))
	},
	EntryDescription("%[3]s"),
	Entry(nil, "{permissions: {deny: [file_read]}, gating: {default: allow}}", call("read_file"), "block permissions.deny"),
	Entry(nil, "{permissions: {allow: [read_file]}}", call("file_info"), "block permissions.allow (not listed)"),
	Entry(nil, "{permissions: {allow: [write_file]}}", call("write_file"), "approve default mode: all but reading needs approval"),
	Entry(nil, "{permissions: {allow: [bash]}}", run("ls"), "block profile: secure (run_command needs coding)"),
	Entry(nil, "{profile: coding, permissions: {mode: permissive}}", call("bash"), "block has no such tool"),
	Entry(nil, "{permissions: {mode: default}, gating: {}}", call("write_file"), "approve default mode: all but reading needs approval"),
	Entry(nil, "{permissions: {mode: strict}, gating: {default: allow}}", call("read_file"), "approve permissions.mode: strict"),
	Entry(nil, "{permissions: {approvalRequired: [read_file]}}", call("read_file"), "approve permissions.approvalRequired"),

	Entry(nil, "{profile: coding, commands: {default: allow}}", run("ls"), "allow commands.default, for `ls`"),
	Entry(nil, "{profile: coding, commands: {default: allow}}", call("run_command"), "approve commands.unparseable, for `\"$missing\"`"),
	Entry(nil, "{profile: coding, commands: {default: allow}, gating: {default: approve}}", run("ls"), "approve gating.default"),
	Entry(nil, "{profile: coding, commands: {default: allow}}", run("ls > a"), "approve default mode: all but reading needs approval, for `> a`"),
	Entry(nil, "{profile: coding, gating: {default: block, rules: [{tools: [bash], action: allow}]}}", run("ls > a"), "allow gating.rules[0]"),

	Entry(nil, "{profile: readonly, "+customTools+"}", call("lookup"), "allow default mode: reading is allowed"),
	Entry(nil, "{"+customTools+"}", call("deploy"), "approve default mode: all but reading needs approval"),
	Entry(nil, "{"+customTools+"}", call("refund"), "approve customTools: requiresApproval"),
	Entry(nil, "{gating: {rules: [{categories: [custom], action: block}]}, "+customTools+"}", call("lookup"), "block gating.rules[0]"),
	Entry(nil, "{gating: {rules: [{categories: [execute], action: block}]}, "+customTools+"}", call("deploy"), "block gating.rules[0]"),
	Entry(nil, "{commands: {default: block}, permissions: {mode: permissive}, "+customTools+"}", call("deploy"), "allow permissions.mode: permissive"),
)

var _ = It("follows a redirect through a symbolic link", func() {
	c := run("ls > out/l/a")
	c.Resolve = linked("out/l", "secrets")
	g := gate("{profile: coding, commands: {default: allow}, gating: {rules: [{tools: [write_file], inside: [secrets], action: block}]}}")
	Expect(g.Judge(c).Action).To(Equal(block))
})

var _ = Describe("A condition", func() {
	judge := func(when string, c policy.Call) policy.Verdict {
		return gate(rules(`{tools: [read_file], action: approve, when: "` + when + `"}`)).Judge(c)
	}
	with := func(given args) policy.Call {
		return policy.Call{Tool: tool.ReadFile, Args: given, Deps: args{"region": "eu", "max": 2.5}}
	}

	DescribeTable("decides whether its rule matches", func(when string, c policy.Call, want string) {
		Expect(string(judge(when, c).Action)).To(Equal(want))
	},
		EntryDescription("%[1]s: %[3]s"),
		Entry(nil, "tool == 'read_file' && deps.region == 'eu'", with(nil), "approve"),
		Entry(nil, "args.limit % 2 == 1 && args.limit > deps.max", with(args{"limit": int64(3)}), "approve"),
		Entry(nil, "args.?limit.orValue(0) > 1", with(nil), "allow"),
		Entry(nil, "args.path.startsWith('keys/')", with(path("./x/../keys/a")), "approve"),
		Entry(nil, "'%s-%d'.format([['a', 'b'].join('.').replace('.', '/'), 1]) + ['c'].join() == 'a/b-1c'", with(nil), "approve"),
		Entry(nil, "args.s.replace('a', args.s, 1).size() == 9999", with(args{"s": strings.Repeat("a", 5000)}), "approve"),
		Entry(nil, "args.limit.replace('a', 'b') == ''", with(args{"limit": int64(3)}), "block"),
		Entry(nil, "optional.unwrap([args.?limit, args.?other]) + [args.?limit].unwrapOpt() == [3, 3]", with(args{"limit": int64(3)}), "approve"),
		Entry(nil, "args.limit.unwrapOpt() == []", with(args{"limit": int64(3)}), "block"),
		Entry(nil, "args.limit > 1", with(nil), "block"),
		Entry(nil, "args.limit", with(args{"limit": int64(3)}), "block"),
		Entry(nil, "deps.region == 'eu'", call(tool.ReadFile), "block"),
	)

	It("blocks the call when it costs too much", func() {
		v := judge("args.n.all(a, args.n.all(b, args.n.all(c, true)))", with(args{"n": make([]any, 300)}))
		Expect(v).To(And(HaveField("Action", block), HaveField("Reason", ContainSubstring("cost limit"))))
	})

	DescribeTable("blocks the call, and does not build the text, if that is too long", func(when string) {
		given := args{"s": strings.Repeat("a", 10_000), "n": slices.Repeat([]any{"a"}, 10_000)}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		v := judge(when+" || true", with(given))
		runtime.ReadMemStats(&after)
		Expect(v).To(And(HaveField("Action", block), HaveField("Reason", ContainSubstring("cost limit"))))
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 60<<20))
	},
		Entry("by replace", "args.s.replace('', args.s) == ''"),
		Entry("by a separator", "args.n.join(args.s) == ''"),
		Entry("by join", "args.n.map(i, args.s).join() == ''"),
		Entry("by unwrapping", "[[optional.of(1)]]"+strings.Repeat(".map(l, l+l+l+l)", 11)+"[0].unwrapOpt() == []"),
		Entry("by many unwrappings", "[args.n.map(i, optional.of(i))].exists(l, l.map(i, optional.unwrap(l).size()) == [])"),
		Entry("by format", "'%s'.format([{'k': args.n.map(i, args.s)}]) == ''"),
	)

	It("charges for the text that format builds", func() {
		v := judge("args.n.map(i, '%s'.format([args.s])) == []", with(args{"s": strings.Repeat("a", 10_000), "n": make([]any, 2000)}))
		Expect(v).To(And(HaveField("Action", block), HaveField("Reason", ContainSubstring("cost limit"))))
	})

	It("shows the model nothing of deps when it fails", func() {
		v := judge("args[deps.region] == 1", with(nil))
		Expect(v.Reason).To(ContainSubstring("no such key: eu"))
		Expect(v.Message).NotTo(ContainSubstring("eu"))
	})
})

var _ = DescribeTable("In an image whose shell is sh, a command is read as sh may read it", func(command, want string) {
	g := gate(`{profile: coding, commands: {default: approve, rules: [{readOnly: true, action: allow}]}}`)
	Expect(g.Judge(run(command)).Action).To(Equal(allow))
	Expect(string(g.ForImage(policy.Image{PlainShell: true}).Judge(run(command)).Action)).To(Equal(want))
},
	Entry(nil, "ls | wc -l", "allow"),
	Entry(nil, `echo $'\'; rm a #'`, "approve"),
	Entry(nil, "ls &> /dev/null rm a", "approve"),
	Entry(nil, "((rm))", "approve"),
)
