package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func regions(access workspace.Access) func(string) workspace.Region {
	return func(path string) workspace.Region { return workspace.Region{Path: path, Access: access} }
}

var hidden, readOnly, writable = regions(workspace.Hidden), regions(workspace.ReadOnly), regions(workspace.Writable)

var _ = DescribeTable("Regions",
	func(spec string, approved bool, want ...workspace.Region) {
		Expect(gate(spec).Regions(approved)).To(Equal(want))
	},
	Entry("grant nothing by default", "{}", false, readOnly(".")),
	Entry("grant all after approval by default", "{}", true, writable(".")),
	Entry("grant nothing without write_file", "{profile: readonly, gating: {default: allow}}", true, readOnly(".")),
	Entry("follow where write_file is allowed", guarded, false, readOnly("."), writable("out"), readOnly("out/final"), hidden("secrets")),
	Entry("follow, after approval, where it is not blocked", guarded, true, writable("."), hidden("secrets")),
	Entry("keep a blocked directory read-only after approval",
		rules("{tools: [write_file], action: block, inside: [.git]}"), true, writable("."), readOnly(".git")),
	Entry("hide nothing for a block on read_file as such", rules("{tools: [read_file], action: block}"), false, writable(".")),
	Entry("hide a directory that a wider block covers first",
		rules("{tools: [read_file], action: block, outside: [docs]}, {tools: [read_file], action: block, inside: [secrets]}"),
		false, writable("."), hidden("secrets")),
	Entry("show an exception in a hidden directory",
		rules("{tools: [read_file], action: allow, inside: [a/open]}, {tools: [read_file], action: block, inside: [a]}"),
		false, writable("."), hidden("a"), writable("a/open")),
	Entry("grant what writable lists, and no more", "{gating: {default: allow}, sandbox: {writable: [build]}}", false, readOnly("."), writable("build")),
	Entry("grant nothing for an empty writable", "{gating: {default: allow}, sandbox: {writable: []}}", false, readOnly(".")),
	Entry("keep a blocked directory read-only whatever writable says",
		"{gating: {rules: [{categories: [write], action: block, inside: [.git]}]}, sandbox: {writable: [.]}}", false, writable("."), readOnly(".git")),
	Entry("grant nothing where write_file always asks", "{permissions: {mode: permissive, approvalRequired: [file_write]}}", false, readOnly(".")),
	Entry("grant nothing for an allow with a condition",
		`{permissions: {mode: default}, gating: {rules: [{tools: [write_file], action: allow, inside: [out], when: "true"}]}}`, false, readOnly(".")),
	Entry("hold a condition that may block against an allowed process",
		rules(`{tools: [write_file], action: block, when: "args.path.endsWith('.pem')"}`), false, readOnly(".")),
	Entry("hold it against an approved one only where it names a place",
		rules(`{tools: [write_file], action: block, when: "false"}, {tools: [write_file], action: block, inside: [keys], when: "false"}`),
		true, writable("."), readOnly("keys")),
)

var _ = DescribeTable("A guardrail bounds a ToolPolicy that makes all writable",
	func(spec string, approved bool, want ...workspace.Region) {
		Expect(gate("{sandbox: {writable: [.]}}", spec).Regions(approved)).To(Equal(want))
	},
	Entry("not at all if it is silent", "{}", false, writable(".")),
	Entry("where it blocks", rules("{tools: [write_file], action: block, inside: [ci]}"), true, writable("."), readOnly("ci")),
	Entry("where it asks", rules("{tools: [write_file], action: approve, inside: [ci]}"), false, writable("."), readOnly("ci")),
	Entry("but only until that is approved", rules("{tools: [write_file], action: approve, inside: [ci]}"), true, writable(".")),
	Entry("outside what it leaves open", rules("{tools: [write_file], action: approve, outside: [out]}"), false, readOnly("."), writable("out")),
	Entry("everywhere if it denies writing", "{permissions: {deny: [write_file]}}", true, readOnly(".")),
	Entry("to its own writable", "{sandbox: {writable: [out]}}", false, readOnly("."), writable("out")),
	Entry("by hiding", rules("{categories: [read], action: block, inside: [keys]}"), true, writable("."), hidden("keys")),
	Entry("not in Audit", "{enforcement: Audit, sandbox: {writable: []}}", false, writable(".")),
)

var _ = It("hides from a walk through a link what is blocked under the link's name", func() {
	g := gate(rules("{tools: [read_file], action: block, inside: [link/keys]}"))
	visible := g.Visible(on(tool.SearchFiles, "link"), "vault")
	Expect(visible("vault/keys/a")).To(BeFalse())
	Expect(visible("vault/other")).To(BeTrue())
})

var _ = It("keeps file tools from what the sandbox hides", func() {
	g := gate(`{permissions: {mode: permissive}, sandbox: {hidden: ["**/.env"]}}`, "{sandbox: {hidden: [keys]}}")
	Expect(g.Hidden()).To(Equal(workspace.NewGlobs("**/.env", "keys")))
	for _, c := range []policy.Call{on(tool.ReadFile, "a/.env"), on(tool.EditFile, "/workspace/.env"), on(tool.ListDirectory, "keys/old")} {
		Expect(g.Judge(c)).To(And(HaveField("Action", block), HaveField("Reason", HaveSuffix("sandbox.hidden"))))
	}
	Expect(g.Judge(policy.Call{Tool: tool.ReadFile, Args: path("l/a"), Resolve: linked("l", "keys")}).Action).To(Equal(block))
	Expect(g.Visible(on(tool.SearchFiles, "."), ".")("a/.env")).To(BeFalse())
	Expect(g.Visible(on(tool.SearchFiles, "."), ".")("a/.envrc")).To(BeTrue())
})

var _ = DescribeTable("A tool that walks a tree",
	func(walker, path string, want bool) {
		g := gate(rules(`{tools: [read_file], action: block, inside: [secrets]}, {tools: [search_files], action: block, inside: [logs]}`))
		Expect(g.Visible(policy.Call{Tool: walker}, ".")(path)).To(Equal(want))
	},
	Entry("shows what no rule blocks", tool.SearchFiles, "a", true),
	Entry("leaves out what read_file is blocked from", tool.FindFiles, "secrets/key", false),
	Entry("leaves out what it is blocked from", tool.SearchFiles, "logs/a", false),
	Entry("shows what only another is blocked from", tool.FindFiles, "logs/a", true),
)
