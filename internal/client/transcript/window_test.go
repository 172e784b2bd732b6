package transcript_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func TestTranscript(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Transcript")
}

func encode(entries ...journal.Entry) []byte {
	for i := range entries {
		entries[i].Version, entries[i].Time = journal.Version, time.Now()
	}
	lines, err := journal.Encode(entries)
	Expect(err).NotTo(HaveOccurred())
	return lines
}

func parse(list string) []byte {
	var entries []journal.Entry
	Expect(yaml.Unmarshal([]byte(list), &entries)).To(Succeed())
	return encode(entries...)
}

func fill(w transcript.Window, lines []byte) *transcript.Window {
	for line := range bytes.Lines(lines) {
		err := w.Add(line)
		if errors.Is(err, transcript.ErrWindowEnd) {
			break
		}
		Expect(err).NotTo(HaveOccurred())
	}
	return &w
}

// turns returns a journal with a start and some turns, each with one call.
func turns(count int, output string) []byte {
	entries := []journal.Entry{{Type: journal.Start}}
	for n := 1; n <= count; n++ {
		id := fmt.Sprint(n, ".1")
		entries = append(entries, journal.Entry{Type: journal.Turn, Turn: n, Calls: []journal.ToolCall{{ID: id}}}, journal.Entry{Type: journal.Result, Call: id, Text: output})
	}
	return encode(entries...)
}

func numbers(w *transcript.Window) (all []int) {
	for _, turn := range w.Turns() {
		all = append(all, turn.Number)
	}
	return all
}

// rows names each row by its label, or by its tool and its steps.
func rows(w *transcript.Window) (all []string) {
	for _, turn := range w.Turns() {
		for _, row := range turn.Rows {
			name := row.Item.Label
			if row.Call != nil {
				name = row.Call.Tool + ":"
				for _, step := range row.Call.Steps {
					name += " " + step.Label
				}
			}
			all = append(all, name)
		}
	}
	return all
}

var _ = Describe("A window", func() {
	DescribeTable("of three turns in a journal of ten", func(from, to *int, want []int, earlier, later bool) {
		w := fill(transcript.Window{Size: 3, From: from, To: to}, turns(10, "ok"))
		Expect(numbers(w)).To(Equal(want))
		Expect([]bool{w.Earlier, w.Later}).To(Equal([]bool{earlier, later}))
	},
		Entry("has the latest", nil, nil, []int{8, 9, 10}, true, false),
		Entry("has the first", new(0), nil, []int{0, 1, 2}, false, true),
		Entry("has those up to one", nil, new(5), []int{3, 4, 5}, true, true),
		Entry("has those from one on", new(9), nil, []int{9, 10}, true, false),
		Entry("has a single one", new(4), new(4), []int{4}, true, true),
		Entry("has none past the end", new(11), nil, nil, true, false),
	)

	It("is shorter if its turns are large", func() {
		large := turns(4, strings.Repeat("x", 3<<20))
		Expect(numbers(fill(transcript.Window{Size: 20}, large))).To(Equal([]int{3, 4}))
		Expect(numbers(fill(transcript.Window{Size: 20, From: new(1)}, large))).To(Equal([]int{1, 2, 3}))
	})

	It("decodes only what it shows, and marks what it cannot", func() {
		damaged := append([]byte(`{"v":1,"type":"notice","text":7}`+"\n"), turns(3, "ok")...)
		Expect(rows(fill(transcript.Window{Size: 2}, damaged))).NotTo(ContainElement("damaged"))
		Expect(rows(fill(transcript.Window{Size: 9}, damaged))).To(ContainElement("damaged"))
		Expect(new(transcript.Window).Add([]byte(`{"v":2}`))).To(MatchError(journal.ErrNewer))
	})

	It("drops a turn whose beginning a log's tail lacks", func() {
		w := fill(transcript.Window{Size: 3}, parse(`[{type: result, call: "7.1"}, {type: turn, turn: 8}]`))
		Expect(w.TrimTail()).To(BeFalse())
		Expect(numbers(w)).To(Equal([]int{8}))
		Expect(w.Earlier).To(BeTrue())
		Expect(fill(transcript.Window{Size: 3}, turns(1, "ok")).TrimTail()).To(BeTrue())
	})

	It("keeps the note that the stored journal was cut, wherever it is", func() {
		w := fill(transcript.Window{Size: 1}, parse(`[{type: start}, {type: cut, text: Shortened.}, {type: turn, turn: 1}]`))
		Expect(w.Cuts).To(ConsistOf("Shortened."))
	})

	It("keeps a call together across a harness's aside", func() {
		w := fill(transcript.Window{Size: 1}, parse(`[{type: turn, turn: 1, calls: [{id: "1.1", name: a}]}, {type: turn, turn: 2, reason: Aside}, {type: result, call: "1.1"}]`))
		Expect(rows(w)).To(Equal([]string{"a:", "aside"}))
	})

	It("gives an approval one step, and each further approval another", func() {
		w := fill(transcript.Window{Size: 1}, parse(`[{type: approval, call: c, tool: t, approval: a, phase: Pending}, {type: approval, call: c, approval: a, phase: Approved},
			{type: approval, call: c, approval: b, phase: Pending}]`))
		Expect(w.Turns()[0].Rows[0].Call.Steps).To(HaveExactElements(HaveField("Summary", "a: Approved"), HaveField("Summary", "b: Pending")))
	})

	It("shows every type of entry", func() {
		list, err := os.ReadFile("../../../test/compat/testdata/next/journal.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(rows(fill(transcript.Window{Size: 20}, parse(string(list))))).To(Equal([]string{
			"start", "prompt", "policy", "continue", "checkout", "file", "window",
			"run_command: ask audit rehearse approval edited connect connect connect deps", "leave", "resume", "overflow", "compact", "drop", "fallback",
			"harness", "notice", "verify:", "target", "gatehouse.publish: commit push", "pull request", "cut", "end",
		}))
	})

	It("reads a journal of release 0.1.0", func() {
		lines, err := os.ReadFile("../../../test/compat/testdata/0.1.0/journal.jsonl")
		Expect(err).NotTo(HaveOccurred())
		call := fill(transcript.Window{Size: 20}, lines).Turns()[1].Rows[0].Call
		Expect([]string{call.Subject(), call.Approval.DecidedBy, call.Output()}).To(Equal([]string{"make all", "alice", "It failed."}))
	})
})

var _ = DescribeTable("A call's outcome", func(entries string, ended bool, want string) {
	lines := parse(`[{type: call, call: c, tool: t}, ` + strings.ReplaceAll(entries, "{", "{call: c, ") + `]`)
	_, outcome := fill(transcript.Window{Size: 1}, lines).Turns()[0].Rows[0].Call.Outcome(ended)
	Expect(outcome).To(Equal(want))
},
	Entry(nil, `{type: verdict, action: allow}`, false, "Not started"),
	Entry(nil, `{type: intent}`, false, "Running"),
	Entry(nil, `{type: intent}`, true, "No result"),
	Entry(nil, `{type: intent}, {type: result}`, true, "Done"),
	Entry(nil, `{type: intent}, {type: result, isError: true}`, true, "Failed"),
	Entry(nil, `{type: intent}, {type: result, isError: true, reason: Interrupted}`, true, "Interrupted"),
	Entry(nil, `{type: approval, phase: Pending}`, false, "Waiting"),
	Entry(nil, `{type: approval, phase: Rejected}, {type: result, isError: true}`, false, "Rejected"),
	Entry(nil, `{type: approval, phase: Expired}, {type: result, isError: true}`, false, "Unanswered"),
	Entry(nil, `{type: approval, phase: Approved}, {type: verdict, action: block}, {type: result, isError: true}`, false, "Blocked"),
)

var _ = It("leaves out the rest of a turn that is too large, and says so", func() {
	w := fill(transcript.Window{Size: 1}, turns(1, ""))
	result := encode(journal.Entry{Type: journal.Result, Call: "1.1", Text: strings.Repeat("a", 1<<20)})
	for range 20 {
		Expect(w.Add(result)).To(Succeed())
	}
	Expect(rows(w)).To(ContainElement("cut"))
})
