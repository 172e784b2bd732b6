package inbox

import (
	"context"
	"errors"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/editor"
)

var _ = Describe("The inbox", func() {
	var (
		d        *harness
		one, two = approval("one", "echo first"), approval("two", "echo second")
		long     = approval("long", strings.Repeat("true\n", 100)+"echo last")
		approved = client.Decision{Decision: v1alpha1.DecisionApprove}
	)
	only := func(uid types.UID, decision client.Decision) OmegaMatcher {
		return Equal(map[types.UID]client.Decision{uid: decision})
	}
	BeforeEach(func() { d = newHarness() })

	It("approves the shown Approval and goes on, even if a stale list still has it", func() {
		d.list(one, two).look().types("a").list(one, two)
		Expect(d.decisions).To(only("one", approved))
		Expect(d.screen()).To(And(ContainSubstring("1 waiting"), ContainSubstring("echo second"), ContainSubstring("Approved: team/one")))
		Expect(d.look().types("a").screen()).To(ContainSubstring("Nothing waits"))
	})

	It("goes on after its own decision, if the watch tells of it first", func() {
		_, answer := d.list(one, two).look().model.Update(key('a'))
		Expect(d.list(two).send(answer()).screen()).To(And(ContainSubstring("echo second"), Not(ContainSubstring("No longer"))))
	})

	It("approves for the run only where that is offered", func() {
		scoped := approval("scoped", "ls")
		scoped.Spec.Request.RunScope = "later calls of ls"
		Expect(d.list(one, scoped).look().types("A").screen()).To(ContainSubstring("only once"))
		d.types("s").look().types("A")
		Expect(d.decisions).To(only("scoped", client.Decision{Decision: v1alpha1.DecisionApprove, Scope: v1alpha1.ScopeRun}))
	})

	It("rejects with a comment, in which no key is a command", func() {
		d.list(one, two).look().types("ra quiet nox").press(tea.KeyBackspace).send(tea.PasteMsg{Content: "\ra"}).press(tea.KeyEnter)
		Expect(d.decisions).To(only("one", client.Decision{Decision: v1alpha1.DecisionReject, Comment: "a quiet no\na"}))
	})

	DescribeTable("decides nothing unseen", func(act func()) {
		act()
		Expect(d.decisions).To(BeEmpty())
	},
		Entry("as it arrives", func() { d.list().look().list(one).types("a") }),
		Entry("just after a skip", func() { d.list(one, two).look().types("sa") }),
		Entry("just after a resize", func() { d.list(one).look().resize(90, 30).types("a") }),
		Entry("after the shown one has gone", func() { d.list(one, two).look().list(two).look().types("a").look().types("a") }),
		Entry("after another took its name", func() {
			twin := approval("one", "rm -r .")
			twin.UID = "twin"
			d.list(one).look().list(twin).look().types("a")
		}),
		Entry("by a paste", func() { d.list(one).look().send(tea.PasteMsg{Content: "a"}).types("a") }),
		Entry("by a sentence meant for another window", func() { d.list(one).look().types("look at that") }),
		Entry("by keys typed ahead of the end", func() { d.list(long).look().types("Ga") }),
		Entry("on a terminal too small to show it", func() { d.resize(20, 5).list(one).look().types("a") }),
		Entry("before its exact arguments are here", func() {
			d.model.Update(listed{[]v1alpha1.Approval{one}, "in team"})
			d.look().types("a")
		}),
		Entry("when the answer about another comes late", func() {
			_, answer := d.model.Update(listed{[]v1alpha1.Approval{one, two}, "in team"})
			d.model.Update(key('s'))
			d.send(answer()).look().types("a")
		}),
	)

	It("lets a held key decide one Approval", func() {
		d.list(one, two).look().send(key('a')).wait(660 * time.Millisecond).types(strings.Repeat("a", 50))
		Expect(d.decisions).To(only("one", approved))
	})

	It("stays on the shown Approval when others come and go", func() {
		d.list(two).look().list(long, one, two).list(one, two).types("a")
		Expect(d.decisions).To(only("two", approved))
	})

	It("says that the shown Approval has gone, until the person goes on", func() {
		Expect(d.list(one, two).list(two).screen()).To(And(ContainSubstring("No longer pending"), ContainSubstring("echo first")))
		Expect(d.types("s").screen()).To(And(ContainSubstring("echo second"), Not(ContainSubstring("run-one"))))
	})

	It("approves a long view only once its end was shown", func() {
		Expect(d.list(long).look().types(" a").screen()).To(ContainSubstring("scroll to the end"))
		Expect(d.decisions).To(BeEmpty())
		Expect(d.press(tea.KeyEnd).screen()).To(ContainSubstring("echo last"))
		Expect(d.look().types("a").decisions).To(only("long", approved))
	})

	It("keeps an edit through a refusal and a second look in the editor", func() {
		d.saved, d.refusal = edited{arguments: []byte(`{"command":"echo mine"}`)}, errors.New("a policy blocks it")
		Expect(d.list(one).look().types("e").screen()).To(ContainSubstring("echo mine"))
		Expect(d.opened).To(ContainSubstring("echo first"))
		Expect(d.look().types("a").screen()).To(And(ContainSubstring("a policy blocks it"), ContainSubstring("echo mine")))

		mine := d.saved.arguments
		d.saved, d.refusal = edited{err: editor.ErrUnchanged}, nil
		d.look().types("e").look().types("a")
		Expect(d.opened).To(Equal(string(mine)))
		Expect(d.decisions).To(only("one", client.Decision{Decision: v1alpha1.DecisionApprove, EditedArguments: mine}))
	})

	It("undoes an edit", func() {
		d.saved = edited{arguments: []byte(`{}`)}
		Expect(d.list(one).look().types("e").look().types("u").look().types("a").decisions).To(only("one", approved))
	})

	It("keeps a comment through a refusal", func() {
		d.refusal = errors.New("the webhook is down")
		Expect(d.list(one).look().types("rtoo risky").press(tea.KeyEnter).screen()).To(ContainSubstring("the webhook is down"))
		Expect(d.look().types("r").screen()).To(ContainSubstring("too risky"))
	})

	It("says why the user cannot decide, and asks again when they try", func() {
		no := errors.New("ask one of: alice")
		d.forbidden = map[v1alpha1.Decision]error{v1alpha1.DecisionApprove: no, v1alpha1.DecisionReject: no}
		Expect(d.list(one).look().types("a").look().types("r").press(tea.KeyEnter).screen()).To(ContainSubstring("cannot decide this: ask one of: alice"))
		delete(d.forbidden, v1alpha1.DecisionReject)
		Expect(d.look().types("a").screen()).To(ContainSubstring("only reject"))
		Expect(d.decisions).To(BeEmpty())
	})

	It("can only reject arguments that it cannot read", func() {
		d.unreadable = errors.New("you lack the verb get")
		Expect(d.list(one).look().types("a").screen()).To(ContainSubstring("you lack the verb get"))
		Expect(d.look().types("r").press(tea.KeyEnter).decisions).To(only("one", client.Decision{Decision: v1alpha1.DecisionReject}))
	})

	DescribeTable("fills the screen exactly, without colours or a model's escapes", func(width, height int) {
		wide := approval("wide", strings.Repeat("日本語 ", 200))
		wide.Spec.Request.Summary = "\x1b[2J\n" + strings.Repeat("x", 300)
		d.list(wide, one, two, long).resize(width, height)
		for _, screen := range []string{d.screen(), d.press(tea.KeyEnd).screen(), d.look().types("r" + strings.Repeat("no ", 99)).screen()} {
			Expect(screen).NotTo(ContainSubstring("\x1b"))
			Expect(strings.Split(screen, "\n")).To(And(HaveLen(height), HaveEach(WithTransform(ansi.StringWidth, BeNumerically("<=", width)))))
		}
	}, Entry(nil, minWidth, minHeight), Entry(nil, 79, 13), Entry(nil, 80, 24), Entry(nil, 200, 60))
})

var _ = DescribeTable("The watch", func(namespace string, failure error, first OmegaMatcher) {
	var sent []tea.Msg
	cluster := &fakeCluster{watchErrors: map[string]error{namespace: failure}}
	watch(context.Background(), cluster, Options{Namespace: namespace, Fallback: "mine"}, func(msg tea.Msg) { sent = append(sent, msg) })
	Expect(sent[0]).To(first)
},
	Entry("covers all namespaces", "", nil, Equal(listed{scope: "in all namespaces"})),
	Entry("falls back, and says so", "", errForbidden, Equal(listed{scope: "in mine (you may not list all namespaces)"})),
	Entry("does not fall back from a namespace that was named", "team", errForbidden, Equal(watchEnded{errForbidden})),
	Entry("does not fall back for other errors", "", context.DeadlineExceeded, Equal(watchEnded{context.DeadlineExceeded})),
)

var errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
