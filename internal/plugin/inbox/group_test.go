package inbox

import (
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

var _ = Describe("Alike calls in the inbox", func() {
	ofBatch := func(name, command string) v1alpha1.Approval {
		a := approval(name, command)
		a.Labels = map[string]string{v1alpha1.BatchLabel: "audit"}
		a.Spec.Request.ArgumentsDigest, a.Spec.Request.Context.Item = command, "repo-"+name
		return a
	}
	var d *harness
	a, b, c, other := ofBatch("a", "make"), ofBatch("b", "make"), ofBatch("c", "make"), ofBatch("other", "rm -r .")
	approved := client.Decision{Decision: v1alpha1.DecisionApprove}
	type decisions = map[types.UID]client.Decision
	BeforeEach(func() { d = newHarness().list(a, other, b, c) })

	It("are one row, are named in the view, and are skipped together", func() {
		Expect(d.screen()).To(And(ContainSubstring("team/audit: 3 alike"), ContainSubstring("repo-b; repo-c")))
		Expect(d.types("s").screen()).To(ContainSubstring("rm -r ."))
	})

	It("are approved together, without one that came later", func() {
		d.list(a, other, b, c, ofBatch("late", "make")).look().types("m").press(tea.KeyEnter)
		Expect(d.decisions).To(Equal(decisions{"a": approved, "b": approved, "c": approved}))
		Expect(d.screen()).To(And(ContainSubstring("Approved 3;"), ContainSubstring("2 waiting")))
	})

	It("can be approved a few at a time, or one alone", func() {
		Expect(d.look().types("m2").press(tea.KeyEnter).decisions).To(Equal(decisions{"a": approved, "b": approved}))
		Expect(newHarness().list(a, b).look().types("a").decisions).To(Equal(decisions{"a": approved}))
	})

	It("are rejected with one comment, without one that has gone", func() {
		no := client.Decision{Decision: v1alpha1.DecisionReject, Comment: "no"}
		Expect(d.list(a, c).look().types("R").press(tea.KeyEnter).types("no").press(tea.KeyEnter).decisions).To(Equal(decisions{"a": no, "c": no}))
	})

	It("stay, with the reason, if the decision fails", func() {
		d.refusal = errors.New("the webhook is down")
		Expect(d.look().types("m").press(tea.KeyEnter).screen()).To(And(ContainSubstring("3 failed"), ContainSubstring("the webhook is down")))
	})

	DescribeTable("are not decided", func(keys string) {
		Expect(d.look().types(keys).press(tea.KeyEnter).decisions).To(BeEmpty())
	}, Entry("by a word", "make"), Entry("for a count of 0", "m0"), Entry("for more than there are", "m4"), Entry("unread", "\tm"))

	It("fit the smallest screen, without an item's escapes", func() {
		odd := ofBatch("odd", "make")
		odd.Spec.Request.Context.Item = "\x1b[2J\n" + strings.Repeat("日本語", 50)
		d = newHarness().list(a, odd).resize(minWidth, minHeight).press(tea.KeyEnd)
		for _, screen := range []string{d.screen(), d.look().types("m").screen()} {
			Expect(screen).NotTo(ContainSubstring("\x1b"))
			Expect(strings.Split(screen, "\n")).To(And(HaveLen(minHeight), HaveEach(WithTransform(ansi.StringWidth, BeNumerically("<=", minWidth)))))
		}
	})
})
