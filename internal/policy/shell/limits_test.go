package shell_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = DescribeTable("accepts ordinary nesting, and refuses nesting that is too deep",
	func(before, open, core, shut, after string) {
		nest := func(levels int) *shell.Script {
			return shell.Analyze(before + strings.Repeat(open, levels) + core + strings.Repeat(shut, levels) + after)
		}
		Expect(nest(shell.MaxDepth - 2).Unknowns).To(BeEmpty())
		for _, levels := range []int{shell.MaxDepth + 2, shell.MaxTokens / 2 / len(open+shut)} {
			var reasons []string
			for _, unknown := range nest(levels).Unknowns {
				reasons = append(reasons, unknown.Reason)
			}
			if open == "env " && levels > shell.MaxDepth+2 {
				// Each wrapper hands on all the words that follow it.
				Expect(reasons).To(ContainElement(ContainSubstring("words and punctuation")))
				continue
			}
			Expect(reasons).To(ContainElement(ContainSubstring("more than 100 levels")))
		}
	},
	Entry("subshells", "", "( ", "a", " )", ""),
	Entry("groups", "", "{ ", "a", "; }", ""),
	Entry("conditions", "", "if a; then ", "a", "; fi", ""),
	Entry("substitutions", "", `a "padding to pass a kilobyte $(`, "a", `)"`, ""),
	Entry("parameters", "a ", "${x:-", "a", "}", ""),
	Entry("arithmetic", "a $((", "(          ", "1", ")", "))"),
	Entry("arithmetic expansions", "a ", "$((        ", "1", "))", ""),
	Entry("negations", "a $((", "!", "1", "", "))"),
	Entry("tests", "[[ ", "( ", "a", " )", " ]]"),
	Entry("wrappers", "", "env ", "a", "", ""),
)

var _ = It("refuses a command that is too long", func() {
	Expect(shell.Analyze(strings.Repeat("a", shell.MaxBytes+1)).Unknowns).To(ConsistOf(HaveField("Reason", ContainSubstring("longer than"))))
})

var _ = It("gives up when the possible directories multiply", func() {
	script := shell.Analyze(strings.Repeat("cd a; ls >b; ", 10_000))
	Expect(script.Unknowns).To(ContainElement(HaveField("Reason", ContainSubstring("too many changes of directory"))))
	Expect(len(script.Writes)).To(BeNumerically("<", 300))
})

var _ = It("gives up on too many files, with an ambiguous path for the rest", func() {
	Expect(shell.Analyze(numbered("a >f%d;", shell.MaxWrites)).Unknowns).To(BeEmpty())
	script := shell.Analyze(numbered("a >f%d;", 2*shell.MaxWrites))
	Expect(script.Unknowns).To(ConsistOf(HaveField("Reason", ContainSubstring("more than 1000 files"))))
	Expect(script.Writes).To(HaveLen(shell.MaxWrites + 1))
	Expect(script.Writes[shell.MaxWrites].Path).To(BeEmpty())
})

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

var _ = DescribeTable("refuses too many tokens, and still reads what comes first",
	func(before, piece, after string) {
		script := shell.Analyze("first\n" + stretch([3]string{before, piece, after}, shell.MaxBytes-100))
		Expect(script.Unknowns).To(ContainElement(HaveField("Reason", ContainSubstring("words and punctuation"))))
		Expect(script.Commands[0].Name).To(Equal("first"))
		Expect(len(script.Commands)).To(BeNumerically("<=", shell.MaxTokens))
	},
	Entry("statements", "", "a;", ""),
	Entry("words", "a", " a", ""),
	Entry("a document with expansions", "cat <<E\n", "$(a)\n", "E"),
	Entry("a document in a comment", "# <<'E'\n", "a\n", "E"),
	Entry("a document in quotes", "a \"<<'E' \"\n", "a\n", "E"),
	Entry("a document with a longer delimiter", "a <<'E'F\nEF\n", "a\n", "E\nEF"),
)

var _ = DescribeTable("does not count a plain here-document",
	func(before, piece, after string) {
		Expect(shell.Analyze(stretch([3]string{before, piece, after}, 1<<20)).Unknowns).To(BeEmpty())
	},
	Entry("quoted", "cat <<'E' > a\n", "`a` $(b);\n", "E\nls"),
	Entry("unquoted", "cat > a <<E\n", "a; b\n", "E"),
	Entry("indented", "cat <<-'E'\n", "\ta; b\n", "\tE"),
	Entry("substituted", "a \"$(cat <<'E'\n", "a; b\n", "E\n)\""),
)

// shapes are ways for a command to be long, each as the text before, the piece to repeat, and the text after.
var shapes = map[string][3]string{
	"list":            {"", "ls -l a; ", ""},
	"and":             {"", "cd a && ", "ls"},
	"pipeline":        {"", "cat a | ", "ls"},
	"arguments":       {"ls", " 'a'$b", ""},
	"word":            {"ls ", `a"b"\c`, ""},
	"quoted document": {"cat <<'E'\n", "((([[{{ $(\n", "E"},
	"document":        {"cat <<E\n", "a $b $(c)\n", "E"},
	"documents":       {"", "cat <<E\na\nE\n", ""},
	"redirects":       {"", "(cd a; ls >b); ", ""},
	"branches":        {"if a; then a; ", "elif a; then a; ", "fi"},
	"sum":             {"ls $((", "a+", "1))"},
	"braces":          {"ls", " {a,b}{c,d}{1..9}", ""},
	"functions":       {"", "f() { ls; }; f; ", ""},
	"shells":          {"", "sh -c 'ls a'; ", ""},
	"comments":        {"", "ls # a \\\n", ""},
	"find":            {"find .", ` -exec ls {} \;`, ""},
}

func stretch(shape [3]string, bytes int) string {
	return shape[0] + strings.Repeat(shape[1], bytes/len(shape[1])) + shape[2]
}

var _ = It("analyses long commands with memory proportional to their size", func() {
	for name, shape := range shapes {
		allocations := func(bytes int) float64 {
			command := stretch(shape, bytes)
			return testing.AllocsPerRun(1, func() { Expect(shell.Analyze(command).Unknowns).To(BeEmpty(), name) })
		}
		Expect(allocations(50_000)).To(BeNumerically("<", 15*allocations(5_000)), name)
	}
	Expect(shell.Analyze(stretch(shapes["quoted document"], 1<<20)).Unknowns).To(BeEmpty())
})

func BenchmarkAnalyze(b *testing.B) {
	for name, shape := range shapes {
		for _, times := range []int{1, 10} {
			command := stretch(shape, times*5_000)
			b.Run(fmt.Sprintf("%s/%dx", name, times), func(b *testing.B) {
				b.SetBytes(int64(len(command)))
				b.ReportAllocs()
				for b.Loop() {
					shell.Analyze(command)
				}
			})
		}
	}
}
