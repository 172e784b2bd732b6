//go:build linux

package toolbox_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("read_file", func() {
	DescribeTable("returns",
		func(content string, given args, want string) {
			Expect(newSession(tree{"f": content}).call(tool.ReadFile, "f", given).Text).To(Equal(want))
		},
		Entry("a file as it is", "a\r\nb", nil, "a\r\nb"),
		Entry("a range", "a\nb\nc\n", args{"offset": 2, "limit": 1}, "b\n[Cut after line 2. Read on with offset=3.]"),
		Entry("a range that ends with the file", "a\nb\n", args{"offset": 2, "limit": 1}, "b\n"),
		Entry("a notice for an empty file", "", nil, "[The file is empty.]"),
		Entry("a notice for other encodings", "caf\xe9", nil,
			"caf\uFFFD\n[This file is not UTF-8, so some of its characters are shown as \uFFFD. To see them, use iconv -f ENCODING -t UTF-8.]"),
		Entry("an error past the end", "a\n", args{"offset": 5}, "f: offset 5 is past the last line, which is 1"),
		Entry("the text of UTF-16", "\xff\xfe\xe9\x00", nil, "é"),
		Entry("no byte order mark", "\uFEFFa", nil, "a"),
		Entry("an error for a binary file", "\x7fELF\x00", nil, "f: is a binary file, not text"),
	)

	DescribeTable("pages through a large file without losing a byte",
		func(line string, count int) {
			content := strings.Repeat(line, count)
			s := newSession(tree{"f": content})
			var read string
			pages := 0
			for offset, cut := 1, true; cut; pages++ {
				var page, notice string
				page, notice, cut = strings.Cut(s.text(tool.ReadFile, "f", args{"offset": offset}), "[Cut after")
				read += page
				_, _ = fmt.Sscanf(notice, " line %d. Read on with offset=%d.]", new(int), &offset)
			}
			Expect(read).To(Equal(content))
			Expect(pages).To(BeNumerically(">", 1))
		},
		Entry("of short lines", "x\n", 5000),
		Entry("of long lines", strings.Repeat("é", 20000)+"\n", 5),
	)

	It("cuts a line that fills a result, and goes on after it", func() {
		s := newSession(tree{"f": "x" + strings.Repeat("é", 1<<20) + "\nnext\n"})
		Expect(s.text(tool.ReadFile, "f", nil)).To(And(ContainSubstring("[Line 1 is too long"), HaveSuffix("offset=2.]")))
		Expect(s.text(tool.ReadFile, "f", args{"offset": 2})).To(Equal("next\n"))
	})

	It("names what is wrong with a path", func() {
		s := newSession(tree{"dir/": ""})
		Expect(s.failure(tool.ReadFile, "dir", nil)).To(Equal("dir: is a directory"))
		Expect(s.failure(tool.ReadFile, "x/y", nil)).To(Equal("x/y: no such file or directory"))
		Expect(s.failure(tool.ReadFile, "workspace/y", nil)).To(HaveSuffix("paths start inside /workspace, so try y"))
	})
})

var _ = Describe("The tools that list and search", func() {
	files := tree{
		"main.go": "package main\r\n", "cmd/a/main.go": "// a\npackage a\n", "cmd/a/README": "a package", "image": "\x00package",
		"link": "-> cmd", ".git/config": "package", "secrets/key.go": "package key", "odd/a\nb": "", "empty/": "",
	}
	DescribeTable("show what is visible",
		func(name, path string, given args, want string) {
			Expect(newSession(files).text(name, path, given)).To(Equal(want))
		},
		Entry("a directory", tool.ListDirectory, ".", nil, ".git/\ncmd/\nempty/\nimage (8 bytes)\nlink -> cmd\nmain.go (14 bytes)\nodd/\n"),
		Entry("an empty one", tool.ListDirectory, "empty", nil, "The directory is empty."),
		Entry("one with nothing visible", tool.ListDirectory, "secrets", nil, "The directory is empty."),
		Entry("a name with a line break", tool.ListDirectory, "odd", nil, `"a\nb" (0 bytes)`+"\n"),
		Entry("names at any depth", tool.FindFiles, ".", args{"pattern": "*.go"}, "cmd/a/main.go\nmain.go\n"),
		Entry("a glob from the workspace", tool.FindFiles, "cmd", args{"pattern": "./cmd/**/*.go"}, "cmd/a/main.go\n"),
		Entry("a glob from the path", tool.FindFiles, "cmd", args{"pattern": "a/R*"}, "cmd/a/README\n"),
		Entry("directories by name", tool.FindFiles, ".", args{"pattern": "a"}, "cmd/a/\n"),
		Entry("no hidden name", tool.FindFiles, ".", args{"pattern": "key*"}, "No file matches."),
		Entry("matching lines", tool.SearchFiles, ".", args{"pattern": "package"},
			"cmd/a/README:1:a package\ncmd/a/main.go:2:package a\nmain.go:1:package main\n[Binary files were not searched: image.]\n"),
		Entry("lines in some files", tool.SearchFiles, "cmd", args{"pattern": "package", "include_glob": "*.go"}, "cmd/a/main.go:2:package a\n"),
		Entry("the end of a CRLF line in one file", tool.SearchFiles, "main.go", args{"pattern": "main$"}, "main.go:1:package main\n"),
		Entry("lines in .git when asked", tool.SearchFiles, ".git", args{"pattern": "package"}, ".git/config:1:package\n"),
		Entry("that a named file is binary", tool.SearchFiles, "image", args{"pattern": "package"}, "[Skipped image: is a binary file, not text.]\n"),
	)

	DescribeTable("explain bad input",
		func(name, path string, given args, want string) {
			Expect(newSession(files).failure(name, path, given)).To(ContainSubstring(want))
		},
		Entry("a file to list", tool.ListDirectory, "main.go", nil, "main.go: not a directory"),
		Entry("a missing path", tool.FindFiles, "nope", args{"pattern": "*"}, "nope: no such file"),
		Entry("a bad glob", tool.FindFiles, ".", args{"pattern": "["}, "not a valid glob"),
		Entry("a bad expression", tool.SearchFiles, ".", args{"pattern": "(?=x)"}, "RE2"),
	)

	It("describe a file, and no size of a directory", func() {
		s := newSession(files)
		Expect(s.text(tool.FileInfo, "main.go", nil)).To(MatchRegexp(`^path: main.go\ntype: file\nsize: 14 bytes\nmode: 0\d{3}\nmodified: \d{4}-.*Z\n$`))
		Expect(s.text(tool.FileInfo, ".", nil)).To(ContainSubstring("type: directory\nmode:"))
	})

	It("say what they could not read, unless it is hidden", func() {
		s := newSession(files)
		for _, name := range []string{"cmd", "main.go", "secrets"} {
			Expect(os.Chmod(s.dir+"/"+name, 0)).To(Succeed())
		}
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "x"})).To(Equal(
			"[Skipped cmd: permission denied.]\n[Skipped main.go: permission denied.]\n[Binary files were not searched: image.]\n"))
	})

	It("cut a long result at the same place whatever is hidden", func() {
		open := tree{"z": strings.Repeat("match\n", 5000)}
		mixed := maps.Clone(open)
		mixed["secrets/key"] = open["z"]
		text := newSession(open).text(tool.SearchFiles, ".", args{"pattern": "match"})
		Expect(text).To(ContainSubstring("z:1000:match\n[Cut after 1000 lines."))
		Expect(newSession(mixed).text(tool.SearchFiles, ".", args{"pattern": "match"})).To(Equal(text))
	})
})

var _ = Describe("The tools that write", func() {
	It("create files and directories with their parents", func() {
		s := newSession(tree{"long": "a long text"})
		Expect(s.text(tool.WriteFile, "a/b/new", args{"content": "é"})).To(Equal("Wrote 2 bytes to a/b/new."))
		s.text(tool.WriteFile, "long", args{"content": "short"})
		s.text(tool.CreateDirectory, "c/d", nil)
		s.text(tool.CreateDirectory, "c/d", nil)
		Expect(s.failure(tool.CreateDirectory, "long", nil)).To(Equal("long: not a directory"))
		Expect(s.failure(tool.WriteFile, "c", args{"content": ""})).To(Equal("c: is a directory"))
		Expect(sandboxtest.Read(s.dir)).To(Equal(tree{"a/b/new": "é", "long": "short", "c/d/": ""}))
	})

	It("keep a file's mode", func() {
		s := newSession(tree{"run.sh": "a"})
		Expect(os.Chmod(s.dir+"/run.sh", 0o750)).To(Succeed())
		s.text(tool.WriteFile, "run.sh", args{"content": "b"})
		s.text(tool.EditFile, "run.sh", args{"old_text": "b", "new_text": "c"})
		Expect(must(os.Stat(s.dir + "/run.sh")).Mode()).To(BeEquivalentTo(0o750))
	})

	DescribeTable("edit",
		func(content, oldText, newText string, all bool, want string) {
			s := newSession(tree{"f": content})
			s.text(tool.EditFile, "f", args{"old_text": oldText, "new_text": newText, "replace_all": all})
			Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo(want))
		},
		Entry("one place", "a b c", "b", "$1", false, "a $1 c"),
		Entry("all places", "a b a", "a", "", true, " b "),
		Entry("across CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny", false, "x\r\ny\r\nc\r\n"),
		Entry("new lines into a CRLF file", "a\r\nb\r\n", "a", "x\ny", false, "x\r\ny\r\nb\r\n"),
		Entry("with CRLF spelled out", "a\r\nb\r\n", "a\r\n", "x\r\n", false, "x\r\nb\r\n"),
		Entry("a file of mixed endings", "a\nb\nc\r\nd\n", "a\nb", "x\ny", false, "x\ny\nc\r\nd\n"),
		Entry("across mixed endings", "a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc\nd", false, "a\r\nB\nc\r\nd\r\n"),
		Entry("a line out of mixed endings", "a\nb\nc\r\nd", "a\nb\nc\n", "a\nc\n", false, "a\nc\r\nd"),
		Entry("all places, each with its ending", "a\r\na\n", "a", "x\ny", true, "x\r\ny\r\nx\ny\n"),
		Entry("CRLF into an LF file", "a\n", "a", "x\r\ny", false, "x\ny\n"),
		Entry("from a line's ending on", "a\r\nb\r\n", "\nb", "", false, "a\r\n"),
		Entry("the endings themselves", "a\r\nb\r\n", "\r\n", "\n", true, "a\nb\n"),
		Entry("a last line with no ending", "a\r\nb", "b", "x\ny", false, "a\r\nx\r\ny"),
		Entry("a file of CR endings", "a\rb\r", "a\nb", "x\ny", false, "x\ry\r"),
		Entry("after a byte order mark", "\uFEFFa\r\n", "a\n", "b\n", false, "\uFEFFb\r\n"),
		Entry("a file that is not UTF-8", "caf\xe9 a", " a", " b", false, "caf\xe9 b"),
	)

	DescribeTable("refuse an edit and leave the file",
		func(unit string, repeat int, given args, want string) {
			content := strings.Repeat(unit, repeat)
			s := newSession(tree{"f": content})
			Expect(s.failure(tool.EditFile, "f", given)).To(ContainSubstring(want))
			Expect(string(must(os.ReadFile(s.dir + "/f")))).To(Equal(content))
		},
		Entry("no match", "a", 1, args{"old_text": "b"}, "not found"),
		Entry("several matches", "a", 3, args{"old_text": "a"}, "occurs 3 times"),
		Entry("matches that overlap", "a", 3, args{"old_text": "aa"}, "occurs 2 times"),
		Entry("matches on several lines", "a\r\nb\r\n", 2, args{"old_text": "a\nb"}, "occurs 2 times, at lines 1, 3;"),
		Entry("matches that differ in their endings", "a\r\nb a\nb", 1, args{"old_text": "a\nb"}, "occurs 2 times, at lines 1, 2;"),
		Entry("very many matches", "a\n", 99, args{"old_text": "a"}, "99 times, at lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, and more;"),
		Entry("other indentation", "x\nif a {\n\tb\n}\n", 1, args{"old_text": "if a {\n    b\n}"},
			`from line 2 on differs from it only in white space. Line 3 is "\tb".`),
		Entry("another end", "x\nfirst line\nsecond\n", 1, args{"old_text": "first line\nsecund"}, `beginning is at line 2, but then the file differs. Line 3 is "second".`),
		Entry("another beginning", "x\nfirst\nsecond line\n", 1, args{"old_text": "furst\nsecond line"}, `end is at line 3, but before that the file differs. Line 2 is "first".`),
		Entry("a byte that was read as U+FFFD", "le caf\xe9", 1, args{"old_text": "le caf\uFFFD"}, "bytes that are not UTF-8"),
		Entry("another encoding", "caf\xe9 a", 1, args{"old_text": " a", "new_text": " à"}, "would mix two encodings"),
		Entry("half a character of UTF-16", "\xff\xfea\x00b", 1, args{"old_text": "a"}, "not well-formed"),
		Entry("only white space", "a", 1, args{"old_text": " "}, "not found"),
		Entry("a binary file", "a\x00", 1, args{"old_text": "a"}, "binary"),
		Entry("a huge file", "a", 17<<20, args{"old_text": "a"}, "up to 16 MiB"),
		Entry("a huge result", "a", 1<<20, args{"old_text": "a", "new_text": strings.Repeat("b", 1<<20), "replace_all": true}, "up to 16 MiB"),
	)

	It("point to no place in a file that may not be read", func() {
		s := newSession(tree{"secrets/f": "token = 1234\nxx\n"})
		for _, oldText := range []string{"token = 9", "x"} {
			Expect(s.failure(tool.EditFile, "secrets/f", args{"old_text": oldText})).NotTo(MatchRegexp("1234|[lL]ine"))
			Expect(s.preview(edit("secrets/f", oldText, ""), true).Problem).To(And(HavePrefix("secrets/f: old_text"), Not(MatchRegexp("1234|[lL]ine"))))
		}
	})

	It("lose none of several concurrent edits", func() {
		s := newSession(tree{"f": "abcdefghijklmnop"})
		var edits sync.WaitGroup
		for _, letter := range "abcdefghijklmnop" {
			edits.Go(func() {
				defer GinkgoRecover()
				s.text(tool.EditFile, "f", args{"old_text": string(letter), "new_text": strings.ToUpper(string(letter))})
			})
		}
		edits.Wait()
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo("ABCDEFGHIJKLMNOP"))
	})
})
