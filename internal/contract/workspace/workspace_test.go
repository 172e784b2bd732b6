package workspace_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

func TestWorkspace(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Workspace")
}

var _ = DescribeTable("Clean accepts a plain path",
	func(path, want string) { Expect(workspace.Clean(path)).To(Equal(want)) },
	Entry(nil, ".", "."),
	Entry(nil, "./out//a/", "out/a"),
	Entry(nil, "a..b/...", "a..b/..."),
	Entry(nil, "a/~", "a/~"),
)

var _ = DescribeTable("Clean says what is wrong with any other",
	func(path, cause string) {
		Expect(workspace.Clean(path)).Error().To(MatchError(ContainSubstring(cause)))
	},
	Entry(nil, "", "is empty"),
	Entry(nil, "/workspace/a", "is absolute"),
	Entry(nil, "~/a", `starts with "~"`),
	Entry(nil, `a\b`, "backslash"),
	Entry("a NUL", "a\x00", "NUL"),
	Entry(nil, "a/../b", `holds ".."`),
)

var _ = DescribeTable("Locate finds a path in the workspace",
	func(path, want string) {
		rel, inside := workspace.Locate(path)
		Expect(inside).To(BeTrue())
		Expect(rel).To(Equal(want))
	},
	Entry(nil, "/workspace/", "."),
	Entry(nil, "a/../b", "b"),
	Entry(nil, "../workspace/a", "a"),
	Entry(nil, "~/a", "~/a"),
)

var _ = DescribeTable("Locate knows a path that leaves it",
	func(path string) {
		_, inside := workspace.Locate(path)
		Expect(inside).To(BeFalse())
	},
	Entry(nil, ".."),
	Entry(nil, "a/../../b"),
	Entry(nil, "/workspace2/a"),
)

var _ = DescribeTable("Within compares whole components",
	func(path, dir string, want bool) { Expect(workspace.Within(path, dir)).To(Equal(want)) },
	Entry(nil, "out", "out", true),
	Entry(nil, "out/a", "out", true),
	Entry(nil, "a", ".", true),
	Entry(nil, "out2", "out", false),
	Entry(nil, "Out/a", "out", false),
	Entry(nil, ".", "out", false),
)

var _ = DescribeTable("Globs try a path and the directories above it",
	func(glob, path string, want bool) { Expect(workspace.NewGlobs(glob).Cover(path)).To(Equal(want)) },
	Entry(nil, "**/.env", "a/.env", true),
	Entry(nil, "secrets", "secrets/a/b", true),
	Entry(nil, "secrets", "a/secrets", false),
	Entry(nil, ".*", "a", false),
	Entry(nil, "*", ".", false),
)
