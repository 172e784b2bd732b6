package journal_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func TestJournal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Journal")
}

var _ = Describe("A journal", func() {
	var (
		path string
		log  *bytes.Buffer
		j    *journal.Journal
	)
	BeforeEach(func() {
		var err error
		path, log = GinkgoT().TempDir()+"/journal.jsonl", &bytes.Buffer{}
		j, err = journal.Open(GinkgoT().Context(), path, log)
		Expect(err).To(Succeed())
		DeferCleanup(j.Close)
	})

	It("reads back what was appended, stamped, and copies it to the log", func() {
		turn := journal.Entry{
			Type: journal.Turn, Turn: 1, Reasoning: json.RawMessage(`{"a":1}`), Usage: journal.Usage{InputTokens: 3},
			Calls: []journal.ToolCall{{ID: "1.1", Name: "read_file", Arguments: `{"path":`}},
		}
		Expect(j.Append(turn)).To(Succeed())
		entries, err := j.Entries()
		Expect(err).To(Succeed())
		Expect(entries).To(ConsistOf(HaveField("Time", Not(BeZero()))))
		turn.Version, turn.Time = journal.Version, entries[0].Time
		Expect(entries[0]).To(Equal(turn))
		Expect(journal.Read(log)).To(Equal(entries))
	})

	It("keeps any text on one inert line", func() {
		const hostile = "a\n{\"type\":\"end\"}\x1b[2J\u009b\u202e\U000e0041 && <b>"
		Expect(j.Append(journal.Entry{Type: journal.Result, Text: hostile})).To(Succeed())
		Expect(log.String()).To(And(MatchRegexp(`^[ -~]+\n$`), ContainSubstring("&& <b>")))
		Expect(j.Entries()).To(ConsistOf(HaveField("Text", hostile)))
	})

	It("stays readable after a write that failed halfway", func() {
		Expect(j.Append(journal.Entry{Type: journal.Start})).To(Succeed())
		var usual syscall.Rlimit
		Expect(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual)).To(Succeed())
		Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: usual.Max})).To(Succeed())
		err := j.Append(journal.Entry{Type: journal.Result, Text: strings.Repeat("x", 2000)})
		Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)).To(Succeed())

		Expect(err).To(MatchError(syscall.EFBIG))
		Expect(j.Append(journal.Entry{Type: journal.Intent})).To(MatchError(syscall.EFBIG))
		Expect(j.Entries()).To(ConsistOf(HaveField("Type", journal.Start)))
	})
})

var _ = Describe("Read", func() {
	const first, second = `{"v":1,"type":"start"}` + "\n", `{"v":1,"type":"result","text":"a\u00e9","isError":true}`

	It("leaves out a last line that is torn anywhere", func() {
		for end := range len(second) {
			Expect(journal.Read(strings.NewReader(first + second[:end]))).To(HaveLen(1))
		}
	})

	DescribeTable("names the entry that it cannot read",
		func(rest, cause string) {
			_, err := journal.Read(strings.NewReader(first + rest))
			Expect(err).To(MatchError(And(ContainSubstring("entry 2"), ContainSubstring(cause))))
		},
		Entry("damaged", "{oops\n"+second, "invalid character"),
		Entry("of a later format", `{"v":2}`, "format version 2"),
	)
})

var _ = It("shortens results first, then other texts, then the middle, and says so", func() {
	long := strings.Repeat("x", 10_000)
	entries := []journal.Entry{{Type: journal.Start, Text: long, Instructions: long}}
	for range 8 {
		entries = append(entries,
			journal.Entry{Type: journal.Turn, Calls: []journal.ToolCall{{Name: long, Arguments: long}}},
			journal.Entry{Type: journal.Verdict, Tool: long, Path: long},
			journal.Entry{Type: journal.Result, Text: long})
	}
	entries = append(entries, journal.Entry{Type: journal.End})
	whole, err := journal.Encode(entries)
	Expect(err).To(Succeed())

	var all [][]journal.Entry
	for short := range journal.EverShorter(journal.Of(entries...)) {
		all = append(all, nil)
		for e, err := range short {
			Expect(err).To(Succeed())
			all[len(all)-1] = append(all[len(all)-1], e)
		}
	}
	Expect(journal.Encode(all[0])).To(Equal(whole))
	Expect(all[1][0].Text).To(Equal(long))
	Expect(all[1][1].Text).To(ContainSubstring("tool results cut"))
	previous := whole
	for _, short := range all[1:] {
		Expect([]journal.Type{short[0].Type, short[1].Type, short[len(short)-1].Type}).To(
			HaveExactElements(journal.Start, journal.Cut, journal.End))
		lines, err := journal.Encode(short)
		Expect(err).To(Succeed())
		Expect(len(lines)).To(BeNumerically("<", len(previous)))
		if strings.Contains(short[1].Text, "all texts") {
			Expect(string(lines)).NotTo(ContainSubstring(long[:200]))
		}
		previous = lines
	}
	Expect(all[len(all)-1]).To(HaveLen(3))
})
