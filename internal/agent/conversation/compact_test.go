package conversation_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func frameOf(window int64) conversation.Frame {
	return conversation.Frame{System: strings.Repeat("s", 4000), Window: window}
}

// counted returns the tokens that a server would count in the next request, given its bytes per token.
func (t *dialogue) counted(bytesPerToken int) int64 {
	size := 4000
	for _, m := range t.Messages() {
		size += 12 + len(m.Text)
		for _, call := range m.Calls {
			size += 12 + len(call.Name) + len(call.Arguments)
		}
	}
	return int64(size / bytesPerToken)
}

func (t *dialogue) compact(window int64) bool {
	e, due := t.Compaction(frameOf(window))
	if due {
		t.add(e)
	}
	return due
}

func reading(bytes int) exchange {
	return exchange{tool: "read_file", arguments: `{"path":"a"}`, result: strings.Repeat("x", bytes)}
}

// whyRefused returns why a server would refuse the messages, if it would.
func whyRefused(messages []model.Message) string {
	var open []string
	for _, m := range messages {
		if m.Role == model.ToolResult && len(open) > 0 && open[0] == m.CallID {
			open = open[1:]
		} else if m.Role == model.ToolResult || len(open) > 0 {
			return fmt.Sprint("parted: ", open, m.CallID)
		}
		for _, call := range m.Calls {
			if open = append(open, call.ID); !json.Valid([]byte(call.Arguments)) {
				return "broken: " + call.Arguments
			}
		}
	}
	return strings.Join(open, " ")
}

var _ = Describe("Compaction", func() {
	DescribeTable("keeps any conversation whole and within its window, and replays the same", func(window int64, reports bool) {
		random, t := rand.New(rand.NewPCG(1, uint64(window))), newTalk()
		some := func(most int) string { return strings.Repeat("aé\xff", random.IntN(1+most>>random.IntN(12))/6) }
		for range 60 {
			t.compact(window)
			Expect(t.counted(3)).To(BeNumerically("<", window))
			Expect(whyRefused(t.Messages())).To(BeEmpty())
			Expect(t.Messages()[0].Text).To(Equal("The prompt."))

			var exchanges []exchange
			for range 1 + random.IntN(1+40>>random.IntN(8)) {
				exchanges = append(exchanges, exchange{tool: "t", arguments: `{"a":"` + some(6000) + `","b":[1]}`, result: some(30000)})
			}
			var usage int64
			if reports {
				usage = t.counted(3)
			}
			if t.turn(usage, exchanges...); random.IntN(5) == 0 {
				t.add(journal.Entry{Type: journal.Notice, Text: some(9000)})
			}
		}

		lines, err := journal.Encode(t.entries)
		Expect(err).To(Succeed())
		replayed := &dialogue{}
		for line := range bytes.Lines(lines) {
			var e journal.Entry
			Expect(json.Unmarshal(line, &e)).To(Succeed())
			replayed.add(e)
		}
		Expect(replayed.Messages()).To(Equal(t.Messages()))
		Expect(replayed.State()).To(Equal(t.State()))
	}, Entry(nil, int64(4096), true), Entry(nil, int64(4096), false), Entry(nil, int64(32000), true))

	It("halves the request, stubs before it drops, and leaves the prefix alone in between", func() {
		t := newTalk()
		var compactions []journal.Entry
		for range 400 {
			before := t.Messages()
			if t.compact(32000) {
				compactions, before = append(compactions, t.entries[len(t.entries)-1]), t.Messages()
				Expect(t.counted(4)).To(BeNumerically("~", 14000, 3000))
				Expect(before[len(before)-3].Text).To(HaveLen(2000), "a recent result stays whole")
			}
			t.turn(t.counted(4), reading(2000))
			Expect(slices.EqualFunc(before, t.Messages()[:len(before)], func(a, b model.Message) bool { return a.Text == b.Text })).To(BeTrue())
		}
		Expect(len(compactions)).To(BeNumerically("<", 30))
		Expect(compactions[0].Compaction).To(And(HaveField("Dropped", 0), HaveField("Stubbed", BeNumerically(">", 0))))
		last := compactions[len(compactions)-1]
		Expect(t.Messages()[1].Text).To(And(ContainSubstring("read_turn"),
			HaveSuffix("\n%[1]d you: Next.\n%[1]d.1 read_file {\"path\":\"a\"}", last.Compaction.Dropped)))
	})

	It("believes a server that counts more than was estimated", func() {
		t := newTalk()
		for t.counted(1) < 30000 {
			Expect(t.compact(64000)).To(BeFalse())
			t.turn(t.counted(1), reading(2000))
		}
		Expect(t.compact(32000)).To(BeTrue())
		Expect(t.counted(1)).To(BeNumerically("<", 20000))
	})

	It("keeps both ends of a result that alone is too long, and what the model has yet to be told", func() {
		t := newTalk()
		t.turn(0, exchange{tool: "t", arguments: "{}", result: "first" + strings.Repeat("x", 60000) + "last"})
		Expect(t.compact(4096)).To(BeTrue())
		Expect(t.Messages()[2].Text).To(MatchRegexp(`(?s)^firstx{500}.*read_turn 1\.1.*x{500}last$`))

		t.turn(0, slices.Repeat([]exchange{reading(500)}, 200)...)
		t.add(journal.Entry{Type: journal.Notice, Text: "Mind this."})
		Expect(t.compact(4096)).To(BeTrue())
		Expect(t.Messages()).To(HaveExactElements(HaveField("Text", "The prompt."), HaveField("Text", HavePrefix("[Turns 1 to 2 ")), HaveField("Text", "Mind this.")))
	})

	It("gives up long reasoning before a result that the model has yet to see", func() {
		t := newTalk()
		t.add(journal.Entry{Type: journal.Turn, Turn: 1, Reasoning: []byte(`"` + strings.Repeat("x", 20000) + `"`), Calls: []journal.ToolCall{{ID: "1.1"}}},
			journal.Entry{Type: journal.Result, Call: "1.1", Text: strings.Repeat("x", 1000)})
		Expect(t.compact(4096)).To(BeTrue())
		Expect(t.Messages()[1:]).To(HaveExactElements(HaveField("Reasoning", BeEmpty()), HaveField("Text", HaveLen(1000))))
	})

	It("lowers a refused window until nothing can shrink", func() {
		t := newTalk()
		Expect(t.Lower(frameOf(128000), 0)).To(BeZero())
		for range 50 {
			t.turn(0, reading(3000))
		}
		Expect(t.Lower(frameOf(128000), 20000)).To(BeEquivalentTo(20000))
		for tries := 0; t.Lower(frameOf(128000), 0) > 0; tries++ {
			Expect(tries).To(BeNumerically("<", 12))
			t.add(journal.Entry{Type: journal.Overflow, Window: t.Lower(frameOf(128000), 0)})
			Expect(t.compact(128000)).To(BeTrue())
		}
		Expect(t.counted(3)).To(BeNumerically("<", 2000))
	})
})
