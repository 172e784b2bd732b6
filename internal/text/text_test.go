package text_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/text"
)

func TestText(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Text")
}

var _ = DescribeTable("Cut",
	func(s string, limit int, want string) { Expect(text.Cut(s, limit)).To(Equal(want)) },
	Entry("leaves what fits", "abc", 3, "abc"),
	Entry("says how much is missing", "abcdef", 2, "ab[cut: 4 more bytes]"),
	Entry("splits no character", "aéé", 2, "a[cut: 4 more bytes]"),
	Entry("may keep nothing", "é", 1, "[cut: 2 more bytes]"),
)

var _ = DescribeTable("Start",
	func(s string, characters int, want string) { Expect(text.Start(s, characters)).To(Equal(want)) },
	Entry("leaves what fits", "aéé", 3, "aéé"),
	Entry("counts characters, and marks the cut", "ééé", 2, "éé…"),
)

var _ = DescribeTable("Escape",
	func(s, want string) { Expect(text.Escape(s)).To(Equal(want)) },
	Entry("keeps letters, newlines and tabs", "é\n\t日本", "é\n\t日本"),
	Entry("escapes terminal controls", "\x1b[2J\r\x7f\u009b", `\u001b[2J\u000d\u007f\u009b`),
	Entry("shows what reorders or hides text", "a\u202eb\u200bc\u2028", `a\u202eb\u200bc\u2028`),
	Entry("writes a character above U+FFFF as a surrogate pair", "\U000e0041", `\udb40\udc41`),
	Entry("replaces bytes that are no text", "a\xff", "a\ufffd"),
)

var _ = It("escapes encoded JSON without changing its meaning", func() {
	const original = "\\\u202e\U000e0041\x7f\""
	encoded, err := json.Marshal(original)
	Expect(err).To(Succeed())
	Expect(text.Escape(string(encoded))).To(MatchJSON(encoded))
})

var _ = It("makes one bounded line", func() {
	Expect(text.Line(" a\n\tb\x1b ", 20)).To(Equal(`a b\u001b`))
	Expect(text.Line("a\nb\nc", 3)).To(Equal("a b[cut: 2 more bytes]"))
})

var _ = DescribeTable("Suggest",
	func(word, want string) {
		Expect(text.Suggest(word, []string{"allow", "approve", "block"})).To(Equal(want))
	},
	Entry("names the nearest word", "aprove", `did you mean "approve"?`),
	Entry("ignores letter case", "BLOCK", `did you mean "block"?`),
	Entry("lists all when none is near", "deny", "use one of allow, approve, block"),
	Entry("accepts a huge word", strings.Repeat("x", 1<<20), "use one of allow, approve, block"),
)

var _ = DescribeTable("Decode and NewReader give the same text for",
	func(saved string) {
		Expect(text.Decode([]byte(saved))).To(Equal("é\ufffd"))
		Expect(io.ReadAll(text.NewReader(strings.NewReader(saved)))).To(BeEquivalentTo("é\ufffd"))
	},
	Entry("UTF-8", "é\ufffd"),
	Entry("UTF-8 with a byte order mark", "\ufeffé\ufffd"),
	Entry("UTF-16LE", "\xff\xfe\xe9\x00\xfd\xff"),
	Entry("UTF-16BE", "\xfe\xff\x00\xe9\xff\xfd"),
)

var _ = DescribeTable("Decode names the line, the cause and the fix for",
	func(saved, cause string) {
		Expect(text.Decode([]byte(saved))).Error().To(MatchError(And(HavePrefix(cause), ContainSubstring("save the file as UTF-8"))))
	},
	Entry("Windows-1252", "a\r\nb\r\xe9", "line 3 is not UTF-8"),
	Entry("invalid bytes after a byte order mark", "\ufeff\xe9", "line 1 is not UTF-8"),
	Entry("UTF-16 with no byte order mark", "a\x00b\x00", "line 1 is not text"),
)
