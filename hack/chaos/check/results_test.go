package check

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/hack/standinharness/standin"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

var _ = Describe("A harness that is resumed after its call was approved", func() {
	const arguments = `{"command":"curl -d call=1.1"}`

	// record is a prompt that retells the first turn.
	record := func(result string) string {
		prompt := "This is what really happened.\n"
		for _, m := range []model.Message{
			{Role: model.Assistant, Calls: []model.Call{{ID: "ours", Name: "run_command", Arguments: arguments}}},
			{Role: model.ToolResult, CallID: "ours", Text: result},
		} {
			line, err := json.Marshal(m)
			Expect(err).NotTo(HaveOccurred())
			prompt += string(line) + "\n"
		}
		return prompt
	}
	resumedWith := func(prompt string, fault schedule.Kind) *Run {
		history := []script.Message{
			{Role: script.RoleUser, Text: "Do the work."},
			{Role: script.RoleAssistant, Calls: []script.MadeCall{{ID: "theirs", Arguments: arguments}}},
			{Role: script.RoleTool, CallID: "theirs", Text: standin.OutcomeUnknown},
			{Role: script.RoleUser, Text: prompt},
		}
		return &Run{
			Run: schedule.Run{Name: "r", Harness: true, Persistent: true, Turns: 1, Calls: []schedule.Call{{ID: "1.1", Turn: 1, Verdict: schedule.Ask}}},
			Observations: []Observation{
				ReadRequest(history[:1]), {Agent: "old", Moment: schedule.Acting, Turn: 1, Call: "1.1", Receipt: "receipt-a"}, ReadRequest(history),
			},
			Decisions: []Decision{{Call: "1.1", Answer: schedule.Approve}},
			Hits:      []Hit{{Fault: schedule.Fault{Kind: fault, Moment: schedule.Acting}, Call: "1.1", Agent: "old"}},
			Phase:     v1alpha1.RunSucceeded,
		}
	}

	DescribeTable("is checked by its prompt", func(prompt func() string, fault schedule.Kind, want ...string) {
		r := resumedWith(prompt(), fault)
		r.Observations[0].Agent, r.Observations[2].Agent = "old", "new"
		found := Violations(Evidence{Runs: []*Run{r}})
		Expect(found).To(HaveLen(len(want)))
		for i, words := range want {
			Expect(found[i]).To(ContainSubstring(words))
		}
	},
		Entry("which has the receipt", func() string { return record("receipt-a") }, schedule.KillHarness),
		Entry("which says that a killed harness interrupted the call", func() string { return record(Interrupted) }, schedule.KillHarness),
		Entry("which says so without a cause", func() string { return record(Interrupted) }, schedule.CutGateway, "no fault caught it"),
		Entry("which has another receipt", func() string { return record("receipt-z") }, schedule.KillHarness, "the receipt of call 1.1"),
		Entry("which leaves the outcome unknown", func() string { return "Go on." }, schedule.KillHarness, "the receipt of call 1.1"),
	)

	It("counts the results that only the prompt had", func() {
		Expect(resumedWith(record("receipt-a"), schedule.KillHarness).Retold()).To(HaveExactElements("1.1"))
		Expect(resumedWith("Go on.", schedule.KillHarness).Retold()).To(BeEmpty())
	})
})
