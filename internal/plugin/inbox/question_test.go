package inbox

import (
	tea "charm.land/bubbletea/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

var _ = Describe("A model's question", func() {
	showing := func(options ...string) *harness {
		a := approval("q", "")
		a.Spec.Request.Question = &v1alpha1.Question{Text: "Which region?", Options: options}
		return newHarness().list(a).look()
	}

	DescribeTable("is answered only by Enter", func(keys, answer string) {
		d := showing("eu", "us")
		Expect(d.screen()).To(And(ContainSubstring("│ Which region?"), ContainSubstring("│ 2. us")))
		Expect(d.types(keys).decisions).To(BeEmpty())
		Expect(d.press(tea.KeyEnter).decisions).To(ConsistOf(client.Decision{Decision: v1alpha1.DecisionApprove, Comment: answer}))
	}, Entry(nil, "2", "us"), Entry(nil, "a1", "eu"), Entry(nil, "aquite any", "quite any"))

	DescribeTable("is not approved without an answer", func(keys string) {
		Expect(showing("eu", "us").types(keys).press(tea.KeyEnter).decisions).To(BeEmpty())
	}, Entry(nil, "a"), Entry(nil, "A"), Entry(nil, "m"), Entry(nil, "e"), Entry(nil, "3"))

	It("numbers no options that are numbers themselves", func() {
		d := showing("2", "4")
		Expect(d.screen()).To(ContainSubstring("│ - 4"))
		Expect(d.types("a2").press(tea.KeyEnter).decisions).To(ConsistOf(HaveField("Comment", "2")))
	})
})
