package view_test

import (
	"context"
	"errors"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/a-h/templ"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/text"
)

func TestView(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "View")
}

func markup(c templ.Component) string {
	GinkgoHelper()
	var b strings.Builder
	Expect(c.Render(context.Background(), &b)).To(Succeed())
	return b.String()
}

var tags = regexp.MustCompile(`<[^>]*>`)

func shownText(c templ.Component) string {
	return html.UnescapeString(tags.ReplaceAllString(markup(c), ""))
}

// withClass returns the text of each innermost element that has a class.
func withClass(c templ.Component, class string) (texts []string) {
	for _, match := range regexp.MustCompile(class+`">([^<]*)<`).FindAllStringSubmatch(markup(c), -1) {
		texts = append(texts, strings.TrimSpace(html.UnescapeString(match[1])))
	}
	return texts
}

var _ = Describe("Command", func() {
	DescribeTable("shows every byte, in order", func(command string) {
		Expect(shownText(view.Command(command))).To(Equal(text.Escape(command)))
	},
		Entry("nothing", ""),
		Entry("a pipeline", `FOO=1 go test ./... 2>&1 | tee "$OUT/é.log" && echo 'done' # ok`),
		Entry("blank lines around it", "\n\n  ls\t-l  \n\n"),
		Entry("here-documents", "cat <<A <<-'B' >x\n$(id) é\nA\n\tb\n\tB\nls"),
		Entry("an empty here-document", "cat <<A\nA\n"),
		Entry("nested backquotes", "echo `echo \\`é \\$x\\` # é` é"),
		Entry("compound commands", "f() { for i in a; do case $i in a) ((i++));; esac; done; }; declare -a x=(1) y; [[ -n $x ]]"),
		Entry("a syntax error", `echo "unclosed; rm -rf /`),
		Entry("markup", `echo '</pre><script>alert(1)</script>' &amp;`),
		Entry("hidden characters", "ls\r\n\u202erm\x1b[2J \u200d"),
		Entry("a NUL", "ls\x00; rm x"),
		Entry("deep nesting", strings.Repeat("$(", 20000)),
		Entry("a megabyte", strings.Repeat("a|", 1<<19)),
	)

	DescribeTable("colours what the shell would read", func(command, class string, want ...string) {
		Expect(withClass(view.Command(command), class)).To(HaveExactElements(want))
	},
		Entry("programs", `A=1 make all && echo "x $(rm -r y)" | wc`, "sh-program", "make", "echo", "rm", "wc"),
		Entry("quotes", `echo 'a; rm b'`, "sh-quoted", `'a; rm b'`),
		Entry("expansions", `echo "a $HOME"`, "sh-expansion", "$HOME"),
		Entry("a comment", "echo a#b # c\nls", "sh-comment", "# c"),
		Entry("no comment after a carriage return", "echo a\r# ; rm x", "sh-comment"),
		Entry("nothing where bash ends a comment and the parser does not", "ls # c \\\nrm x", "sh-[a-z]+"),
		Entry("nothing after a syntax error", `ls; echo "a`, "sh-[a-z]+"),
	)
})

var _ = Describe("Diff", func() {
	const hunk = "--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@ func\n--- a/fake\n+++ b/fake\n diff --git a/y b/y\n-@@ -1 +1 @@\n+<b>\n"

	DescribeTable("tells content from headers", func(patch, class string, want ...string) {
		Expect(withClass(view.Diff(patch), class)).To(HaveExactElements(want))
		Expect(shownText(view.Diff(patch))).To(Equal(patch))
	},
		Entry("removed lines", hunk, "diff-removed", "--- a/fake", "-@@ -1 +1 @@"),
		Entry("added lines", hunk, "diff-added", "+++ b/fake", "+<b>"),
		Entry("two plain files", hunk+hunk, "diff-header", "--- a/x", "+++ b/x", "--- a/x", "+++ b/x"),
		Entry("git's files", "diff --git a/x b/x\n"+hunk, "diff-file", "diff --git a/x b/x"),
		Entry("a file after one that was cut", "@@ -1,9 +1,9 @@\n-a\n[cut: 9 more bytes]\ndiff --git a/x b/x\n"+hunk, "diff-header", "--- a/x", "+++ b/x"),
		Entry("what needs a second look", "new file mode 120000\nBinary files a and b differ\n", "diff-note", "new file mode 120000", "Binary files a and b differ"),
	)

	DescribeTable("says how much of a huge diff it shows", func(patch, note string) {
		shown := shownText(view.Diff(patch))
		Expect(shown).To(HaveSuffix(note))
		Expect(len(shown)).To(BeNumerically("<", 1<<20))
	},
		Entry("many lines", strings.Repeat("+a\n", 1_000_000), "Lines shown: 5,000 of 1,000,000."),
		Entry("one long line", "+a\n+"+strings.Repeat("a", 2<<20), "Lines shown: 1 of 2."),
	)
})

var _ = DescribeTable("A refusal by a webhook", func(message, shown string) {
	Expect(view.Sentence(errors.New(message))).To(Equal(shown))
},
	Entry("of Gatehouse", `admission webhook "check-secrets.gatehouse.dev" denied the request: no such key`, "No such key"),
	Entry("of another program", `admission webhook "a.example" denied the request: no`, `Admission webhook "a.example" denied the request: no`),
)
