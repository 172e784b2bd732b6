//go:build linux

package toolbox_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func utf16le(text string) string { return utf16(unicode.LittleEndian, text) }

var _ = Describe("A file's line endings and encoding", func() {
	DescribeTable("are kept by write_file",
		func(before, content, want string) {
			s := newSession(tree{"f": before})
			result := s.text(tool.WriteFile, "f", args{"content": content})
			Expect(string(must(os.ReadFile(s.dir + "/f")))).To(Equal(want))
			Expect(strings.Contains(result, "set verbatim")).To(Equal(want != content), result)
		},
		Entry("CRLF and a mark", "\uFEFFa\r\n", "é\nb\n", "\uFEFFé\r\nb\r\n"),
		Entry("CRLF that is partly spelled out", "a\r\n", "a\r\nb\n", "a\r\nb\r\n"),
		Entry("LF", "a\n", "a\r\nb\r\n", "a\nb\n"),
		Entry("CR", "a\rb\r", "a\nc\n", "a\rc\r"),
		Entry("a mark that is given too", "\uFEFFa", "\uFEFFb", "\uFEFFb"),
		Entry("UTF-16LE", utf16le("a\r\n"), "é😀\n", utf16le("é😀\r\n")),
		Entry("UTF-16BE", utf16(unicode.BigEndian, "a\n"), "é\n", utf16(unicode.BigEndian, "é\n")),
		Entry("mixed endings", "a\r\nb\nc\r\nd\ne", "new\na\nB\nc\nadded\nd\ne\n", "new\r\na\r\nB\nc\r\nadded\r\nd\ne\n"),
		Entry("but not where the file has none", "a", "a\r\nb\n", "a\r\nb\n"),
		Entry("nor in a binary file", "\x00\r\n", "a\n", "a\n"),
	)

	It("change on purpose, and when the workspace is filled", func(ctx SpecContext) {
		s := newSession(tree{"f": utf16le("a\r\n"), "g": "\uFEFFa\r\n"})
		convert := newCall(tool.WriteFile, "f", args{"content": "a\n", "verbatim": true})
		Expect(s.preview(convert, false).Diff).To(HavePrefix(
			"[The encoding changes from UTF-16 with a byte order mark to UTF-8. Line endings change from CRLF to LF.]\n"))
		s.do(convert)
		Expect(s.Seed(ctx, map[string]string{"g": "\xff\n"})).To(Succeed())
		Expect(s.SetModes(ctx, map[string]os.FileMode{"./g": 0o500})).To(Succeed())
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo("a\n"))
		Expect(os.ReadFile(s.dir + "/g")).To(BeEquivalentTo("\xff\n"))
		Expect(must(os.Stat(s.dir + "/g")).Mode()).To(BeEquivalentTo(0o500))
		Expect(s.Seed(ctx, map[string]string{"g": "in the next pod"})).To(Succeed())
	})

	It("are not revealed for a file that may not be read", func() {
		s := newSession(tree{"secrets/f": "\uFEFFa\r\n"})
		Expect(s.text(tool.WriteFile, "secrets/f", args{"content": "b\n"})).To(Equal("Wrote 2 bytes to secrets/f."))
		Expect(os.ReadFile(s.dir + "/secrets/f")).To(BeEquivalentTo("\uFEFFb\r\n"))
	})

	It("are kept by an edit of UTF-16, whose preview shows text", func() {
		s := newSession(tree{"f": utf16le("a\r\n")})
		Expect(s.preview(edit("f", "a", "a\né"), false).Diff).To(HaveSuffix("@@ -1 +1,2 @@\n a\r\n+é\r\n"))
		s.do(edit("f", "a", "a\né"))
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo(utf16le("a\r\né\r\n")))
	})

	It("do not hinder a search of UTF-16, however long the file and its lines", func() {
		s := newSession(tree{"f": utf16le(strings.Repeat("line\r\n", 50_000) + strings.Repeat("x", 300_000) + "é\r\né\r\n")})
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "é$"})).To(MatchRegexp(`^f:50001:\[...\]x+é\nf:50002:é\n$`))
	})

	It("are named if they are not UTF-8, and no character is lost", func() {
		s := newSession(tree{"f": "caf\xe9 noir\n"})
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "café"})).To(MatchRegexp(`^No line matches.\n.*not UTF-8.*: f.\]$`))
		Expect(s.text(tool.SearchFiles, ".", args{"pattern": "tea"})).To(Equal("No line matches."))
		for _, lossy := range []args{{"content": "caf\uFFFD\n"}, {"content": "caf\n"}, {"content": "cafè\n"}, {"content": "caf\uFFFD\n", "verbatim": true}} {
			Expect(s.failure(tool.WriteFile, "f", lossy)).To(ContainSubstring("would lose"))
		}
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo("caf\xe9 noir\n"))
		s.text(tool.WriteFile, "f", args{"content": "café\n", "verbatim": true})
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo("café\n"))
	})

	It("keep an edit from changing half of a character", func() {
		const table = "\x95\\" // 表 in Shift-JIS
		s := newSession(tree{"f": `a\b ` + table + "\r\n"})
		Expect(s.failure(tool.EditFile, "f", args{"old_text": `\`, "new_text": "/", "replace_all": true})).To(ContainSubstring("half of a character"))
		s.do(edit("f", `a\b`, "a/b"))
		Expect(os.ReadFile(s.dir + "/f")).To(BeEquivalentTo("a/b " + table + "\r\n"))
	})
})
