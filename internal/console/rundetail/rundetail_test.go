package rundetail

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/client/transcript"
)

func TestRunDetail(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Run detail")
}

var _ = DescribeTable("A patch is split by file", func(patch string, want ...string) {
	var files []string
	Expect(splitPatch(strings.NewReader(patch), func(int) int { return 40 }, func(f patchFile) {
		files = append(files, fmt.Sprintf("%s +%d -%d %v cut=%t", f.name, f.added, f.removed, f.notes, f.cut))
	})).To(Succeed())
	Expect(files).To(Equal(want))
},
	Entry("with content that looks like headers",
		"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- x\n+diff --git a/b b/b\ndiff --git a/c b/c\ndeleted file mode 100644\n",
		"a +1 -1 [] cut=false", "c +0 -0 [deleted] cut=false"),
	Entry("with a name that holds the separator", "diff --git a/x b/y b/x b/y\nnew file mode 120000\n", "x b/y +0 -0 [new symbolic link] cut=false"),
	Entry("with a quoted name", `diff --git "a/\303\251\n" "b/\303\251\n"`+"\nold mode 100644\nnew mode 100755", "é\n +0 -0 [now executable] cut=false"),
	Entry("with a rename", "diff --git a/old b/newer name\nrename from old\nrename to newer name\n", "newer name +0 -0 [renamed from old] cut=false"),
	Entry("with a binary file", "diff --git a/i b/i\nGIT binary patch\nliteral 3\nKcmZQ+U|;|M0\n", "i +0 -0 [binary] cut=false"),
	Entry("with a huge line", "diff --git a/a b/a\n@@ -0,0 +1,2 @@\n+"+strings.Repeat("+", 200<<10)+"\n+b\n", "a +2 -0 [] cut=true"),
)

var _ = DescribeTable("An excerpt of 6 bytes and 2 lines", func(text, want string, wantMissing int) {
	shown, missing := excerpt{bytes: 6, lines: 2}.cut(text)
	Expect(shown).To(Equal(want))
	Expect(missing).To(Equal(wantMissing))
},
	Entry("has all of a short text", "a\nb\n", "a\nb", 0),
	Entry("ends after its lines", "a\nb\nc", "a\nb\n", 1),
	Entry("splits no character", "aéééé", "aéé", 4),
)

var _ = It("has advice for each reason for which the manual has a run stuck or failed", func() {
	manual, err := os.ReadFile("../../../docs/tasks/troubleshooting.md")
	Expect(err).NotTo(HaveOccurred())
	tables := regexp.MustCompile(`(?s)\| (Stuck|Failed) as \|.*?\n\n`).FindAllString(string(manual), -1)
	Expect(tables).To(HaveLen(2))
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` ").FindAllStringSubmatch(strings.Join(tables, ""), -1) {
		Expect(advice).To(HaveKey(row[1]))
	}
})

var _ = DescribeTable("A run's start is folded only if it is routine", func(row transcript.Row, want bool) {
	start := transcript.Row{Item: transcript.Item{Kind: transcript.Heading}}
	Expect(isRoutine(transcript.Turn{Rows: []transcript.Row{start, row}})).To(Equal(want))
},
	Entry("with a detail", transcript.Row{Item: transcript.Item{Kind: transcript.Detail}}, true),
	Entry("with a warning", transcript.Row{Item: transcript.Item{Kind: transcript.Warning}}, false),
	Entry("with a failure", transcript.Row{Item: transcript.Item{Kind: transcript.Failure}}, false),
	Entry("with a call", transcript.Row{Call: &transcript.Call{}}, false),
)

var _ = DescribeTable("A timeline's title", func(want string, numbers ...int) {
	var t timeline
	for _, n := range numbers {
		t.turns = append(t.turns, transcript.Turn{Number: n})
	}
	Expect(t.title()).To(Equal(want))
},
	Entry(nil, "Before the first turn", 0),
	Entry(nil, "Turns 1 to 2", 0, 1, 2),
	Entry(nil, "Turns 4 to 5", 4, 5),
	Entry("of a follow-up", "Turn 7", 0, 7),
)
