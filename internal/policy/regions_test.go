package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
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
)

var _ = DescribeTable("A tool that walks a tree",
	func(walker, path string, want bool) {
		g := gate(rules(`{tools: [read_file], action: block, inside: [secrets]}, {tools: [search_files], action: block, inside: [logs]}`))
		Expect(g.Visible(walker)(path)).To(Equal(want))
	},
	Entry("shows what no rule blocks", tool.SearchFiles, "a", true),
	Entry("leaves out what read_file is blocked from", tool.FindFiles, "secrets/key", false),
	Entry("leaves out what it is blocked from", tool.SearchFiles, "logs/a", false),
	Entry("shows what only another is blocked from", tool.FindFiles, "logs/a", true),
)
