package gitignore_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/gitignore"
)

func TestGitignore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gitignore")
}

var names = []string{
	"a", "b.log", "1", "-", "]", "!a", "#a", "a ", `a\`, "{a,b}", "é", "A", "ab", "[a", "\t", "\v",
	"d/a", "d/b.log", "d/e/a", "d/e/f/b.log", "x/d/a",
}

func write(dir, name, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o755)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
}

// newRepository returns a repository that holds names, and that no configuration of the machine affects.
func newRepository() string {
	GinkgoHelper()
	GinkgoT().Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	GinkgoT().Setenv("GIT_CONFIG_NOSYSTEM", "1")
	GinkgoT().Setenv("XDG_CONFIG_HOME", GinkgoT().TempDir())
	dir := GinkgoT().TempDir()
	Expect(exec.Command("git", "init", "--template=", dir).Run()).To(Succeed())
	for _, name := range names {
		write(dir, name, "")
	}
	return dir
}

// ignoredByGit returns the names that git check-ignore prints.
func ignoredByGit(dir string) []string {
	GinkgoHelper()
	cmd := exec.Command("git", "-C", dir, "check-ignore", "-z", "--stdin")
	cmd.Stdin = strings.NewReader(strings.Join(names, "\x00"))
	output, _ := cmd.Output()
	Expect(cmd.ProcessState.ExitCode()).To(BeElementOf(0, 1))
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
}

// ignoredBy returns the names that a walk with the rules leaves out.
func ignoredBy(rules *gitignore.Rules) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if rules.Ignores(dir, true) {
				return false
			}
		}
		return !rules.Ignores(name, false)
	})
}

var _ = Describe("Rules", func() {
	var none *gitignore.Rules

	DescribeTable("agree with git check-ignore on",
		func(contents ...string) {
			dir := newRepository()
			for _, content := range contents {
				write(dir, ".gitignore", content)
				Expect(ignoredBy(none.With(".", content))).To(Equal(ignoredByGit(dir)), "for %q", content)
			}
		},
		Entry("anchors and directories", "a", "/a", "d/", "a/", "d/a", "d/*", "*/a", "/", "d//a"),
		Entry("double stars", "**/a", "d/**", "d/**/", "d/**/a", "**/d/**", "**", "***/a", "d/***", "a**"),
		Entry("negation", "*.log\n!d/*.log", "d/\n!d/a", "d/*\n!d/e", "*\n!*/\n!*.log", "!"),
		Entry("escapes, comments and braces", `\!a`, `\#a`, "#a", `a\`, `a\\`, `d\/a`, "{a,b}"),
		Entry("trailing spaces", "a  ", `a\ `, `a\\ `),
		Entry("characters of several bytes", "?", "??", "[!a]", "[^a]"),
		Entry("brackets", "[a-b]", "[]]", `[\]]`, "[a-]", "[b-a]", "[a", "d[/]a"),
		Entry("POSIX classes", "[[:digit:]]", "[[:upper:]]", "[[:space:]]", "[[:nope:]]"),
		Entry("a file saved on Windows", "\uFEFFa\r\nab\r\n"),
	)

	It("let the file of a subdirectory override its parent's, relative to that subdirectory", func() {
		const outer, inner = "*.log\n", "!/b.log\ne/a\n"
		dir := newRepository()
		write(dir, ".gitignore", outer)
		write(dir, "d/.gitignore", inner)
		rules := none.With(".", outer).With("d", inner)
		ignored := ignoredByGit(dir)
		for _, name := range []string{"d/a", "d/b.log", "d/e/a", "d/e/f/b.log"} {
			Expect(rules.Ignores(name, false)).To(Equal(slices.Contains(ignored, name)), name)
		}
		Expect(rules.Remaining()).To(Equal(gitignore.MaxBytes - len(outer) - len(inner)))
	})

	// A matcher whose cost grows faster than the pattern's length times the path's does not finish these.
	DescribeTable("finish matching a hostile file with",
		func(content, name string) {
			Expect(len(content)).To(BeNumerically("<=", gitignore.MaxBytes))
			Expect(none.With(".", content).Ignores(name, false)).To(BeFalse())
		},
		Entry("many stars", strings.Repeat(strings.Repeat("*a", 60)+"b*\n", 1000), strings.Repeat("a", 255)),
		Entry("many unclosed classes", "*["+strings.Repeat("[:", 30_000)+"x]", strings.Repeat("a", 255)),
		Entry("long patterns and a deep path", strings.Repeat("**/"+strings.Repeat("a/", 200)+"b*\n", 300), strings.Repeat("a/", 500)+"f"),
	)
})

var _ = Describe("AskGit", func() {
	It("keeps a tracked file that a pattern matches, and leaves out what the user's own ignore file names", func() {
		dir := newRepository()
		Expect(exec.Command("git", "-C", dir, "add", "d/b.log").Run()).To(Succeed())
		write(dir, ".gitignore", "*.log\n")
		write(os.Getenv("XDG_CONFIG_HOME"), "git/ignore", "ab\n")
		kept, err := gitignore.AskGit(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(kept).To(And(HaveKey("d"), HaveKey("d/b.log"), Not(HaveKey("b.log")), Not(HaveKey("ab"))))
		Expect(kept.Has("e\u0301")).To(BeTrue())
	})
})
