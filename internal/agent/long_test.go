//go:build linux

package agent_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func turnOf(name string, given args) script.Turn { return calls(script.Call{Tool: name, Args: given}) }

var _ = Describe("A long conversation", func() {
	// longRun reads thirty files, and then goes back to the first.
	longRun := func(provider string, serverWindow int) *run {
		files, turns := tree{}, []script.Turn{}
		for i := range 30 {
			padding := strings.Repeat("some padding\n", 100)
			files[fmt.Sprint(i)] = fmt.Sprintf("%sneedle-%d-end\n%s", padding, i, padding)
			turns = append(turns, turnOf(tool.ReadFile, args{"path": fmt.Sprint(i)}))
		}
		turns = append(turns, turnOf(tool.SearchHistory, args{"query": "needle-0-"}), turnOf(tool.ReadTurn, args{"ref": "1.1", "offset": 1200}),
			script.Turn{Say: "{{.Turn}} {{.Last}}"})
		r := newRun(files, done)
		Expect(r.model.Put("m", script.Script{ContextWindow: serverWindow, Turns: turns})).To(Succeed())
		r.spec.Model.Name, r.spec.Model.MaxOutputTokens = provider+":m", 500
		return r
	}

	DescribeTable("stays within a small window, and reaches what it lost", func(provider string) {
		r := longRun(provider, 4096)
		r.spec.Model.ContextWindow = 4096
		Expect(r.start().succeeds().Output).To(And(HavePrefix("33 "), ContainSubstring("needle-0-end")))
		requests := r.requests()
		Expect(requests).To(HaveLen(33), "none was refused")
		Expect(fmt.Sprint(requests[30])).NotTo(ContainSubstring("needle-0-"))
		Expect(requests[31].Messages[len(requests[31].Messages)-1].Text).To(MatchRegexp(`^\[1\.1\] result at offset \d+: .*needle-0-end`))

		By("following from the journal alone")
		var replayed conversation.Conversation
		for _, e := range must(r.journal.Entries()) {
			if e.Type == journal.Turn {
				for _, m := range replayed.Messages() {
					Expect(fmt.Sprint(requests[e.Turn-1].Messages)).To(ContainSubstring(m.Text))
				}
			}
			replayed.Apply(e)
		}
	}, Entry(nil, "openai"), Entry(nil, "anthropic"))

	It("learns the window from a server that refuses it", func() {
		r := longRun("openai", 8000)
		r.start().succeeds()
		Expect(r.entries(journal.Overflow)).To(ConsistOf(HaveField("Window", int64(8000))))
	})

	It("fails when the prompt alone is too long", func() {
		r := longRun("openai", 4096)
		r.spec.Prompt = strings.Repeat("word ", 5000)
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonContextOverflow).Message).To(ContainSubstring("a new run with a shorter prompt"))
		Expect(r.requests()).To(HaveLen(1))
	})

	It("tells a model that repeats a failing call, and then stops it", func() {
		r := newRun(nil, slices.Repeat([]script.Turn{turnOf(tool.ReadFile, args{"path": "missing"})}, 9)...)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonRepeatedFailure)
		Expect(finish.Message).To(ContainSubstring("missing"))
		Expect(finish.Usage.Turns).To(BeEquivalentTo(5))
		Expect(r.requests()[3].Messages).To(ContainElement(HaveField("Text", ContainSubstring("same call of read_file 3 times"))))
	})

	It("tells a model that repeats a call that succeeds, and then stops it and keeps its work", func() {
		r := newRun(nil, slices.Repeat([]script.Turn{calls(write("out/a"))}, 9)...)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonRepeatedFailure)
		Expect(finish.Message).To(ContainSubstring("5 times with the same result"))
		Expect(r.requests()[3].Messages).To(ContainElement(HaveField("Text", ContainSubstring("write_file 3 times, and it succeeded"))))
		outputs, _ := stored(finish)
		Expect(outputs).To(HaveKey("out/a"))
	})
})

var _ = Describe("An answer", func() {
	withSchema := func(turns ...script.Turn) *run {
		r := newRun(nil, turns...)
		r.spec.OutputSchema = &runtime.RawExtension{Raw: []byte(`{"type":"object","required":["count"]}`)}
		return r
	}
	wrong, right := script.Turn{Say: `{}`}, script.Turn{Say: "So:\n```json\n{\"count\": 9007199254740993}\n```"}

	It("goes back until it fits the schema", func() {
		right := right
		right.When = "does not fit.*count"
		r := withSchema(wrong, wrong, wrong, right).start()
		Expect(r.succeeds().Result).To(BeEquivalentTo(`{"count":9007199254740993}`))
		Expect(r.requests()[0].System).To(ContainSubstring(`"required":["count"]`))
	})

	It("fails the run when it never does", func() {
		finish := withSchema(wrong, wrong, wrong, wrong, right).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonAnswerInvalid)
		Expect(finish).To(And(HaveField("Output", "{}"), HaveField("Result", BeEmpty()), HaveField("Message", ContainSubstring("count"))))
	})

	callAsText := script.Turn{Say: `{"name": "write_file", "arguments": {"path": "out/a", "content": "x"}, "count": 1}`}

	It("goes back if it is a call written as text", func() {
		call := calls(write("out/b"))
		call.When = "written as text, so nothing ran"
		r := newRun(nil, callAsText, call, done).start()
		Expect(r.succeeds().Output).To(Equal("Done."))
		Expect(r.files()).To(Equal(tree{"out/b": "x"}))
	})

	It("fails the run, and runs nothing, when every call comes as text", func() {
		r := newRun(nil, slices.Repeat([]script.Turn{callAsText}, 4)...).start()
		Expect(r.ends(v1alpha1.RunFailed, v1alpha1.ReasonAnswerInvalid).Message).To(ContainSubstring("chat template"))
		Expect(r.intents()).To(BeEmpty())
	})

	It("may look like a call if it fits the schema", func() {
		Expect(withSchema(callAsText).start().succeeds().Result).To(MatchJSON(callAsText.Say))
	})

	It("counts once the work has been mended and verified", func() {
		mend := calls(write("out/a"))
		mend.When = `(?s)cat out/a.*No such file.*answer again`
		r := withSchema(right, mend, right)
		r.spec.Verify = &v1alpha1.Verify{Command: "cat out/a"}
		Expect(r.start().ends(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted).Result).NotTo(BeEmpty())
		Expect(r.entries(journal.Verify)).To(HaveExactElements(HaveField("Call", "1.verify"), HaveField("Call", "3.verify")))
		Expect(r.requests()[0].System).To(ContainSubstring("cat out/a"))
	})

	It("keeps its text but has no result when the verification never passes", func() {
		r := withSchema(right, right, right)
		r.spec.Verify = &v1alpha1.Verify{Command: "seq 3000; false", Retries: new(int32(1))}
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonVerifyFailed)).To(And(HaveField("Usage.Turns", int32(2)),
			HaveField("Output", right.Say), HaveField("Result", BeEmpty()), HaveField("Message", ContainSubstring("3000"))))
	})
})
