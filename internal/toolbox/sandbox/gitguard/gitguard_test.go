//go:build linux

package gitguard_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/gitguard"
)

func TestGitGuard(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Git guard")
}

var all = []workspace.Region{{Path: ".", Access: workspace.Writable}}

var _ = Describe("A guard", func() {
	const original = "[alias]\n\tst = status\n"
	var (
		config   string
		newGuard func() *gitguard.Guard
	)
	write := func(content string) { Expect(os.WriteFile(config, []byte(content), 0o644)).To(Succeed()) }
	BeforeEach(func() {
		dir, scratch := GinkgoT().TempDir(), GinkgoT().TempDir()
		root, err := os.OpenRoot(dir)
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		Expect(root.Mkdir(".git", 0o755)).To(Succeed())
		config = filepath.Join(dir, ".git/config")
		write(original)
		newGuard = func() *gitguard.Guard { return gitguard.New(root, nil, scratch, filepath.Join(scratch, "record")) }
	})

	It("undoes what was changed under a predecessor that was killed", func() {
		Expect(newGuard().Watch(all, func() {
			write("[core]\npager = planted\n")
			newGuard().Recover()
			Expect(os.ReadFile(config)).To(BeEquivalentTo(original))
		})).To(BeEmpty())
	})

	It("undoes one process's change before another starts", func() {
		guard := newGuard()
		Expect(guard.Watch(all, func() {
			write("")
			Expect(guard.Watch(all, func() {
				Expect(os.ReadFile(config)).To(BeEquivalentTo(original))
			})).To(ConsistOf(".git/config"))
		})).To(BeEmpty())
	})

	DescribeTable("reads settings as git does", func(added string, undone int) {
		Expect(newGuard().Watch(all, func() { write(original + added) })).To(HaveLen(undone))
	},
		Entry("harmless ones", "[user]\r\nname = \"a # b\" ; c\n[branch \"a.b]\"] remote = origin\n", 0),
		Entry("a header that only continues a value", "[user]\nname = a\\\n[core]\n", 0),
		Entry("a header inside a continued value", "[core]\nbare = a\\\n[user]\npager = planted\n", 1),
		Entry("a key in another case", "[CORE]Pager=planted", 1),
		Entry("text that cannot be parsed", "[user\n", 1),
	)
})
