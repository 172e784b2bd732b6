package conversation_test

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("Recall", func() {
	var recall conversation.Recall
	var whole string
	BeforeEach(func() {
		var lines strings.Builder
		for i := range 500 {
			fmt.Fprintf(&lines, "İ漢 line %d.\n", i)
		}
		whole = lines.String()
		j, err := journal.Open(GinkgoT().Context(), GinkgoT().TempDir()+"/journal", io.Discard)
		Expect(err).To(Succeed())
		DeferCleanup(j.Close)
		for _, e := range []journal.Entry{
			{Type: journal.Start, Text: "The prompt.", Run: "unseen"},
			{Type: journal.Turn, Turn: 1, Text: "Looking.", Reasoning: []byte(`"unseen"`), Calls: []journal.ToolCall{{ID: "1.1", Name: "t", Arguments: "{}"}}},
			{Type: journal.Verdict, Call: "1.1", Reason: "unseen"},
			{Type: journal.Approval, Call: "1.1", Text: "unseen"},
			{Type: journal.Result, Call: "1.1", Text: "line 0. exit 1", Whole: whole},
			{Type: journal.Deps, Call: "1.1", Patch: []byte(`{"a":"unseen"}`)},
			{Type: journal.Notice, Text: strings.Repeat("pad ", 50) + "heed"},
			{Type: journal.Fallback, Text: "unseen"},
		} {
			Expect(j.Append(e)).To(Succeed())
		}
		recall = conversation.Recall{Journal: j, PageBytes: 301}
	})

	It("pages through every byte, and through nothing that the model never saw", func() {
		goOn := regexp.MustCompile(`(?s)^(.*)\n\[Go on with offset: (\d+), of \d+ bytes.\]$`)
		var all string
		for offset := int64(0); ; {
			page, err := recall.Page("1", offset)
			Expect(err).To(Succeed())
			Expect(len(page)).To(BeNumerically("<", 360))
			parts := goOn.FindStringSubmatch(page)
			if parts == nil {
				all += page
				break
			}
			all += parts[1]
			offset, _ = strconv.ParseInt(parts[2], 10, 64)
		}
		Expect(all).To(And(ContainSubstring(whole), HaveSuffix("heed"), Not(ContainSubstring("unseen"))))
		Expect(recall.Search("unseen")).To(Equal("Nothing in this run matches."))
		Expect(recall.Page("1", 1<<40)).To(ContainSubstring("Nothing is left"))
	})

	DescribeTable("gives the offset of a match", func(query, want string) {
		found, err := recall.Search(query)
		Expect(err).To(Succeed())
		parts := regexp.MustCompile(`^\[(.*)\] .* at offset (\d+): .*` + want + `.*$`).FindStringSubmatch(found)
		Expect(parts).NotTo(BeNil(), found)
		offset, _ := strconv.ParseInt(parts[2], 10, 64)
		Expect(recall.Page(parts[1], offset)).To(ContainSubstring(want))
	}, Entry("in a whole output", "LINE 377.", "line 377."), Entry("in a notice", "heed", "heed"))

	DescribeTable("finds what a call wrote, however JSON spells it", func(query, want string) {
		pad := strings.Repeat(`print(\"pad\")\n`, 100)
		Expect(recall.Journal.Append(journal.Entry{Type: journal.Turn, Turn: 2, Calls: []journal.ToolCall{{ID: "2.1", Name: "write_file",
			Arguments: `{"content":"` + pad + `print(\"hi\") \u003cdiv\u003e caf\u00e9 \ud83d\ude00 C:\\new\n` + pad + `"}`}}})).To(Succeed())
		Expect(recall.Search(query)).To(And(HavePrefix("[2.1] call at offset"), ContainSubstring(want)))
	},
		Entry(nil, `print("hi")`, `print(\"hi\")`), Entry(nil, `print(\"hi\")`, `print(\"hi\")`), Entry(nil, "<div>", "div"),
		Entry(nil, "CAFÉ", "caf"), Entry(nil, "😀", `\ud83d`), Entry(nil, `C:\new`, `C:\\new`),
	)

	It("shows the place in a long line where the words stand together", func() {
		Expect(recall.Journal.Append(journal.Entry{Type: journal.Notice, Text: strings.Repeat("func a; ", 100) + "func wanted"})).To(Succeed())
		Expect(recall.Search("func wanted")).To(HaveSuffix("func wanted"))
	})

	It("bounds an outline and a search, and says so", func() {
		Expect(recall.Outline("1.1")).To(Equal("[1.1] call:\nt {}\n\n[1.1] result:\nline 0. exit 1\n\n[For all of it, use full: true.]"))
		Expect(recall.Search("line")).To(HaveSuffix("[Cut: 2 later matches. Add words to narrow the search.]"))
	})

	DescribeTable("knows no other ref", func(ref string) {
		Expect(recall.Outline(ref)).Error().To(MatchError(conversation.ErrNoSuchRef))
	}, Entry(nil, "2"), Entry(nil, "-1"), Entry(nil, "1.2"), Entry(nil, ""), Entry(nil, "9223372036854775807"))
})
