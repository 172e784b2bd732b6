package conversation_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("A continued conversation", func() {
	// continued returns the conversation of a follow-up of t.
	continued := func(t *dialogue, prompt string) *dialogue {
		next := &dialogue{}
		for _, e := range t.entries {
			next.add(journal.Entry{Type: journal.Earlier, Earlier: new(e.Unwrapped())})
		}
		next.add(journal.Entry{Type: journal.Continue, Text: prompt})
		return next
	}
	work := func(t *dialogue, turns int) {
		for range turns {
			t.turn(0, exchange{tool: "read_file", arguments: "{}", result: strings.Repeat("x", 3000)})
			if compaction, due := t.Compaction(conversation.Frame{Window: 4096}); due {
				t.add(compaction)
			}
		}
	}

	It("keeps only the turn's number of the earlier state", func() {
		t := newTalk()
		work(t, 4)
		Expect(t.State().Repeat.Times).To(Equal(4))
		t = continued(t, "More.")
		Expect(t.State()).To(Equal(conversation.State{Turn: 4, EarlierTurns: 4}))
		work(t, 1)
		Expect(t.State().Repeat).To(BeZero())
	})

	It("never compacts the latest prompt, but does those before it", func() {
		t := newTalk()
		work(t, 30)
		t = continued(t, "The second.")
		work(t, 1)
		prompt := strings.Repeat("The third. ", 50)
		t = continued(t, prompt)
		for range 60 {
			work(t, 1)
			Expect(t.Messages()).To(ContainElement(HaveField("Text", prompt)))
		}
		Expect(t.Messages()[0].Text).To(Equal("The prompt."))
		Expect(t.Messages()[2].Text).To(Equal(prompt))
		Expect(t.Messages()).NotTo(ContainElement(HaveField("Text", "The second.")))
	})
})
