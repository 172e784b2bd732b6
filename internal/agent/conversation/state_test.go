package conversation_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("The state", func() {
	var (
		calling = journal.Entry{Type: journal.Turn, Turn: 1, Calls: []journal.ToolCall{{ID: "1.1"}, {ID: "1.2"}, {ID: "1.3"}}}
		answer  = journal.Entry{Type: journal.Turn, Turn: 1, Text: "Done."}
		cut     = journal.Entry{Type: journal.Turn, Turn: 1, Truncated: true}
		verify  = journal.Entry{Type: journal.Verify, Call: "1.verify", Text: "make"}
	)
	of := func(kind journal.Type, call string) journal.Entry { return journal.Entry{Type: kind, Call: call} }
	notice := func(reason string) journal.Entry { return journal.Entry{Type: journal.Notice, Reason: reason} }
	failed := func(reason string) journal.Entry {
		return journal.Entry{Type: journal.Result, Call: "1.verify", IsError: true, Reason: reason}
	}

	DescribeTable("is known wherever a journal stops", func(step conversation.Step, field string, want any, entries ...journal.Entry) {
		t := newTalk()
		t.add(entries...)
		Expect(t.State()).To(And(HaveField("Step", step), HaveField(field, want)))
	},
		Entry("amid calls", conversation.Calling, "Open", calling.Calls[1:], calling, of(journal.Result, "1.1")),
		Entry("at an answer", conversation.Answered, "Text", "Done.", answer),
		Entry("at a refusal", conversation.Refused, "Turn", 1, journal.Entry{Type: journal.Turn, Turn: 1, Refused: true}),
		Entry("at a second cut answer", conversation.AnswerCut, "CutAnswers", 2, cut, notice(journal.AnswerCut), cut),
		Entry("after a wrong answer", conversation.Asking, "InvalidAnswers", 1, answer, notice(journal.AnswerInvalid)),
		Entry("after a garbled call", conversation.Asking, "GarbledCalls", 1, notice(journal.CallGarbled)),
		Entry("after a fallback", conversation.Asking, "Model", 2, journal.Entry{Type: journal.Fallback, ModelIndex: 2}),
		Entry("amid a verification", conversation.Verifying, "Text", "Done.", answer, verify, of(journal.Intent, "1.verify")),
		Entry("after one that passed", conversation.Verified, "Text", "Done.", answer, verify, of(journal.Result, "1.verify")),
		Entry("after one that failed", conversation.Asking, "FailedVerifications", 1, answer, verify, failed("")),
		Entry("after one that was lost", conversation.Asking, "FailedVerifications", 0, answer, verify, failed(journal.Interrupted)),
	)
})

var _ = Describe("A repeated call", func() {
	type turns = [][]exchange
	test := func(result string) exchange { return exchange{"run_command", `{"command":"go test"}`, result, true} }
	var (
		fails = test("FAIL")
		edit  = exchange{"edit_file", `{"path":"a"}`, "Edited.", false}
		other = exchange{"run_command", `{"command":"make"}`, "No rule", true}
		write = exchange{"write_file", `{"path":"a","content":"x"}`, "Wrote 1 bytes to a.", false}
		step  = exchange{"run_command", `{"command":"./step"}`, "[Exit status 0.]", false}
	)

	DescribeTable("ends the run", func(toldAt, stoppedAt int, cycle func(i int) turns) {
		t, told, stopped := newTalk(), 0, 0
		for i := 1; i <= 60 && stopped == 0; i++ {
			for _, exchanges := range cycle(i) {
				t.turn(0, exchanges...)
				if r := t.State().Repeat; r.Fatal {
					stopped = i
				} else if r.Times > 0 && told == 0 {
					told = i
				}
			}
		}
		Expect([]int{told, stopped}).To(Equal([]int{toldAt, stoppedAt}))
	},
		Entry("if it is all the model does", 3, 5, func(int) turns { return turns{{fails}} }),
		Entry("whatever time it takes", 3, 5, func(i int) turns { return turns{{test(fmt.Sprintf("12:00:%02d FAIL (0.%ds) in %d ms", i, i, i))}} }),
		Entry("however its JSON is spaced", 3, 5, func(i int) turns { return turns{{{"t", fmt.Sprintf(`{"a":%*d}`, i, 1), "No", true}}} }),
		Entry("no sooner for twins in a turn", 3, 5, func(int) turns { return turns{{fails, fails, fails, fails, fails}} }),
		Entry("if it alternates with another", 3, 5, func(int) turns { return turns{{fails}, {other}} }),
		Entry("if the same file is read in between", 4, 6, func(int) turns { return turns{{fails}, {reading(9)}} }),
		Entry("late, if it polls", 30, 50, func(int) turns { return turns{{{"run_command", `{"command":"sleep 5; curl a"}`, "No", true}}} }),
		Entry("never, with edits in between", 0, 0, func(int) turns { return turns{{fails}, {edit}} }),
		Entry("never, with edits beside it", 0, 0, func(int) turns { return turns{{edit, fails}} }),
		Entry("never, with pauses in between", 0, 0, func(int) turns { return turns{{fails}, {{"run_command", `{"command":"sleep 5"}`, "", false}}} }),
		Entry("never, while its output changes", 0, 0, func(i int) turns { return turns{{test(fmt.Sprint(99-i, " tests failed"))}} }),
		Entry("if the same file is written in between", 4, 6, func(int) turns { return turns{{fails}, {write}} }),

		Entry("if it reads the same again and again", 3, 5, func(int) turns { return turns{{reading(9)}} }),
		Entry("if it writes the same again and again", 3, 5, func(int) turns { return turns{{write}} }),
		Entry("if it reads and writes the same by turns", 3, 5, func(int) turns { return turns{{reading(9)}, {write}} }),
		Entry("never, while what it reads changes", 0, 0, func(i int) turns { return turns{{reading(i)}} }),
		Entry("never, if it reads the same between new calls", 0, 0, func(i int) turns { return turns{{write}, {reading(i)}} }),
		Entry("never, if it reads the same between processes", 0, 0, func(int) turns { return turns{{reading(9)}, {step}, {edit}} }),
		Entry("never, if a process succeeds, though the model is told", 3, 0, func(int) turns { return turns{{step, reading(9)}} }),
	)
})
