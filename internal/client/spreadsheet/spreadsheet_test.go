package spreadsheet

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestSpreadsheet(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Spreadsheet")
}

var _ = Describe("A cell", func() {
	DescribeTable("is marked as text", func(texts ...string) {
		for _, s := range texts {
			Expect(TextCell(s)).To(Equal("'" + s))
		}
	},
		Entry("if it is a formula", "=A1", "+a", "-a", "@SUM(A1)", "  =A1", "\u00a0=A1", "\u3000＝A1", "\u200d=A1", `"=A1`, "\ta", "\na"),
		Entry("if it is a number", "007", "1.10", "1e5", "1E+5", "12345678901234567890", " 5 ", "$5", "(5)", "50%", "1 1/2", "１２"),
		Entry("if it is a date or a time", "1-2", "2026-01-02T03:04:05Z", "SEPT2", "March 1", "1-Dec", "12:30 PM", "9 a"),
		Entry("if it is another value", "true", "FALSE", "#N/A", "#DIV/0!"),
		Entry("if it would lose its apostrophe", "'tis"),
	)

	It("is otherwise left as it is", func() {
		for _, s := range []string{"", "api", "repo-1", "3 findings", "may", "a=b, \"c\"\nd; e", `{"a":-1}`, "[1]", "# Title", "日本語"} {
			Expect(TextCell(s)).To(Equal(s))
		}
	})

	DescribeTable("hides no formula", func(s, cell string) { Expect(TextCell(s)).To(Equal(cell)) },
		Entry("behind a carriage return", "\r=A1", `\u000d=A1`),
		Entry("behind a character that is dropped", "\x00=A1", `\u0000=A1`),
		Entry("behind another separator", "a;=A1\t +b\n@c;\"=d", "a;'=A1\t' +b\n'@c;'\"=d"),
		Entry("beyond its end", strings.Repeat("a", 32767)+"=A1", strings.Repeat("a", 32000)+"[cut: 770 more bytes]"),
	)
})

var _ = It("A file has a byte order mark only if it needs one", func() {
	Expect(WithBOM("a")).To(Equal("a"))
	Expect(WithBOM("é")).To(Equal("\ufeffé"))
})
