//go:build linux

package toolbox_test

import (
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("search_files", func() {
	long := strings.Repeat("x", 2<<20)
	DescribeTable("finds",
		func(content, pattern, want string) {
			Expect(newSession(tree{"f": content}).text(tool.SearchFiles, ".", args{"pattern": pattern})).To(MatchRegexp(want))
		},
		Entry("whole characters around a match", strings.Repeat("€", 500)+"needle"+strings.Repeat("€", 500), "needle", `^f:1:\[...\]€{33}needle€{98}\[...\]\n$`),
		Entry("a match far into a line, and the next line", "a\n"+long+"needle"+long+"\nneedle", "needle", `^f:2:\[...\]x{100}needlex{294}\[...\]\nf:3:needle\n$`),
		Entry("a match across two chunks of a line", long[:128<<10-3]+"needle", "needle", `^f:1:\[...\]x+needle\n$`),
		Entry("the two ends of a long line", "a"+long+"b\r\n", "^ax+b$", `^f:1:ax+\[...\]\n$`),
		Entry("no start of a line within one", "a"+long, "^x", `^No line matches`),
		Entry("the number of a late line", strings.Repeat("line\n", 100_000)+"needle\n", "needle", `^f:100001:needle\n$`),
		Entry("the start of a line after a byte order mark", "\uFEFFpackage a\n", "^package", `^f:1:package a\n$`),
		Entry("text among bytes that are not UTF-8", "caf\xe9 noir", "caf. n", "^f:1:caf\uFFFD noir\n.*not UTF-8.*: f.]\n$"),
		Entry("letters in either Unicode form", "Mu\u0308ller 1\nM\u00fcller 2\nMuller 3\n", `(?i)^müller \d+$`, `^f:1:.*\nf:2:.*\n$`),
		Entry("an empty line, and none after the last", "a\n\nb\n", "^$", `^f:2:\n$`),
		Entry("nothing across lines", "a\nb\n", `a\sb`, `^No line matches`),
	)

	It("keeps the order of the walk over many files", func() {
		files, want := tree{}, ""
		for i := range 600 {
			name := fmt.Sprintf("%d/%03d", i/100, i)
			if i%40 == 0 {
				name += "/below"
			}
			files[name], want = "hit", want+name+":1:hit\n"
		}
		Expect(newSession(files).text(tool.SearchFiles, ".", args{"pattern": "hit"})).To(Equal(want))
	})
})

var _ = Describe("The file tools", func() {
	It("stop at the hole of a sparse file", func() {
		s := newSession(tree{"f": "needle\n" + strings.Repeat(strings.Repeat("x", 99)+"\n", 100)})
		Expect(os.Truncate(s.dir+"/f", 1<<40)).To(Succeed())
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "needle"})).To(Equal("f:1:needle\n[Skipped f: from line 102 on, which holds binary data.]\n"))
		Expect(s.text(tool.ReadFile, "f", nil)).To(And(HavePrefix("needle\n"), ContainSubstring("x\n[Line 102 holds binary data")))
		Expect(s.failure(tool.EditFile, "f", args{"old_text": "needle"})).To(ContainSubstring("up to 16 MiB"))
	})

	It("go to the bottom of a deep tree", func() {
		name := strings.Repeat("d/", 500) + "f"
		s := newSession(tree{name: "needle"})
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "needle"})).To(Equal(name + ":1:needle\n"))
		Expect(s.text(tool.FindFiles, ".", args{"pattern": "f"})).To(Equal(name + "\n"))
	})
})

var _ = Describe("What git ignores", func() {
	files := tree{
		".gitignore": "build/\n*.log\n", "build/a.log": "hit", "build/sub/b": "hit", "src/c.log": "hit", "src/d": "hit", "secrets/e.log": "hit",
		"repo/.git/info/exclude": "g", "repo/f.log": "hit", "repo/g": "hit", "module/.git": "hit",
	}
	note := func(names string) string {
		return "[What git ignores was left out: " + names + ". To look in one of these, give it as path.]"
	}
	DescribeTable("is left out",
		func(name, path string, given args, want string) {
			Expect(newSession(files).text(name, path, given)).To(Equal(want))
		},
		Entry("by the rules of the nearest repository", tool.SearchFiles, ".", args{"pattern": "hit"}, "repo/f.log:1:hit\nsrc/d:1:hit\n"+note("build/, repo/g, src/c.log")+"\n"),
		Entry("by the rules above the path", tool.FindFiles, "src", args{"pattern": "*"}, "src/d\n"+note("src/c.log")+"\n"),
		Entry("but not in a directory that is named", tool.FindFiles, "build", args{"pattern": "*"}, "build/a.log\nbuild/sub/\nbuild/sub/b\n"),
		Entry("nor below one", tool.FindFiles, "build/sub", args{"pattern": "*"}, "build/sub/b\n"),
		Entry("nor a file that is named", tool.SearchFiles, "src/c.log", args{"pattern": "hit"}, "src/c.log:1:hit\n"),
		Entry("nor from a listing", tool.ListDirectory, "src", nil, "c.log (3 bytes)\nd (3 bytes)\n"),
		Entry("and named, if visible, when nothing matches", tool.SearchFiles, ".", args{"pattern": "miss"},
			"No line matches.\n"+note("build/, repo/g, src/c.log")),
		Entry("and not hinted at if it is hidden", tool.FindFiles, "secrets", args{"pattern": "*"}, "No file matches."),
	)

	It("is among the outputs", func(ctx SpecContext) {
		Expect(newSession(files).Manifest(ctx, []string{"."})).To(ContainElement(HaveField("Path", "build/a.log")))
	})

	It("is not read through a link", func() {
		s := newSession(tree{"rules/exclude": "*", ".gitignore": "-> rules/exclude", ".git/info": "-> ../rules", "f": ""})
		Expect(s.text(tool.FindFiles, ".", args{"pattern": "f"})).To(Equal("f\n"))
	})

	It("is decided in bounded time and memory", func() {
		name := strings.Repeat("a/", 40) + strings.Repeat("a", 200)
		s := newSession(tree{".gitignore": strings.Repeat("*a", 60) + "b\n" + strings.Repeat("**/a/", 20) + "b", "a/.gitignore": "*\n", name: ""})
		Expect(os.Truncate(s.dir+"/a/.gitignore", 1<<40)).To(Succeed())
		Expect(s.text(tool.FindFiles, ".", args{"pattern": "aa*"})).To(Equal(
			"[Skipped a/.gitignore: its rules, with those above it, are over 128 KiB.]\n" + name + "\n"))
	})
})
