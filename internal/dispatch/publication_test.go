package dispatch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// reviewers decide each question at once, in order. Where they have no decision left, the run parks.
type reviewers struct {
	decisions []decision
	asked     []gatewayrpc.Ask
}

type decision struct {
	gatewayrpc.Answer
	// edit has the arguments that the person changes.
	edit tool.Args
}

func (r *reviewers) Ask(ctx context.Context, ask gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	r.asked = append(r.asked, ask)
	return r.Poll(ctx, gatewayrpc.ApprovalRef{Number: ask.Number})
}

func (r *reviewers) Poll(_ context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	d := decision{Answer: gatewayrpc.Answer{Phase: v1alpha1.ApprovalPending}}
	if ref.Number <= len(r.decisions) {
		d = r.decisions[ref.Number-1]
	}
	d.Name, d.UID = fmt.Sprint("run-", ref.Number), "uid"
	if d.edit != nil {
		args := maps.Clone(r.asked[ref.Number-1].Args)
		maps.Copy(args, d.edit)
		d.EditedArguments, _ = json.Marshal(args)
	}
	return d.Answer, nil
}

func (r *reviewers) Wait(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return gatewayrpc.Answer{}, context.Canceled
}

func (r *reviewers) Claim(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return r.Poll(ctx, ref)
}

var _ = Describe("A publication", func() {
	var (
		run    *testRun
		people *reviewers
		change policy.Publication
	)
	by := func(name string, edit tool.Args) decision {
		return decision{gatewayrpc.Answer{Phase: v1alpha1.ApprovalApproved, DecidedBy: name, Scope: v1alpha1.ScopeRun}, edit}
	}
	under := func(spec string, unattended bool) {
		raw, err := yaml.YAMLToJSON([]byte("spec: " + spec))
		Expect(err).To(Succeed())
		run.gate, err = policy.LoadGate([]json.RawMessage{raw}, unattended)
		Expect(err).To(Succeed())
	}
	newPod := func() *dispatch.Dispatcher {
		d := dispatch.New(dispatch.Config{Policies: run, Approver: people, Record: run.record, Checkpoints: true})
		DeferCleanup(d.Close)
		for _, e := range run.entries() {
			Expect(d.Replay(e)).To(Succeed())
		}
		Expect(d.Recover()).To(Succeed())
		return d
	}
	authorize := func() (dispatch.Authorization, error) {
		return newPod().AuthorizePublication(context.Background(), "publish.1", change)
	}
	add := func(path, line string, lines int) {
		change.Changes = append(change.Changes, policy.TreeChange{Path: path, Mode: "100644"})
		change.Diff += fmt.Sprintf("diff --git a/%s b/%[1]s\n@@ -0,0 +1,%d @@\n%s", path, lines, strings.Repeat("+"+line+"\n", lines))
	}
	BeforeEach(func() {
		run, people = &testRun{}, &reviewers{}
		change = policy.Publication{Repository: "https://git.example.com/a/b", Base: "main", Branch: "b", Parent: "p", Tree: "t", Title: "Fix", Description: "Why."}
		add("a b.go", "x", 1)
		under("{}", false)
	})

	It("keeps its answer in this pod and the next, whichever entry was the last", func(ctx context.Context) {
		people.decisions = []decision{by("ann", nil)}
		want := dispatch.Authorization{Granted: true, Title: "Fix", Description: "Why.", Approvals: []string{"run-1"}, ApprovedBy: []string{"ann"}}
		d := newPod()
		Expect(d.AuthorizePublication(ctx, "publish.1", change)).To(Equal(want))
		Expect(d.AuthorizePublication(ctx, "publish.1", change)).To(Equal(want))
		whole := run.entries()
		for last := slices.IndexFunc(whole, func(e journal.Entry) bool { return e.Type == journal.Checkpoint }); last < len(whole); last++ {
			run.journal = slices.Clone(whole[:last+1])
			Expect(authorize()).To(Equal(want))
			Expect(run.entries()[len(run.journal)-1]).To(And(HaveField("Type", journal.Result), HaveField("IsError", false)))
		}
		Expect(people.asked).To(ConsistOf(And(HaveField("RunScope", ""), HaveField("Preview", change.Diff))))

		change.Tree = "other"
		Expect(authorize()).Error().To(MatchError(dispatch.ErrRepeatedID))
		Expect(newPod().AuthorizePublication(ctx, "publish.2", change)).Error().To(MatchError(context.Canceled), "scope run covers no other change")
	})

	It("is asked about again if its tree changed while the run was parked, but not if only the policy did", func() {
		Expect(authorize()).Error().To(MatchError(context.Canceled))
		parked := run.entries()
		people.decisions = []decision{by("ann", nil)}
		under("{publishing: {protected: ['**/*.go']}}", false)
		Expect(authorize()).To(HaveField("Granted", true))

		run.journal, change.Tree = parked, "other"
		Expect(authorize()).Error().To(MatchError(context.Canceled))
		Expect(people.asked).To(HaveLen(2))
		Expect(people.asked[1].Args).To(And(HaveKeyWithValue("tree", "other"), HaveKeyWithValue("protected", ConsistOf("added a b.go"))))
	})

	It("does not wait for one that it replaces, and shows git's summary and a renamed file", func(ctx context.Context) {
		Expect(authorize()).Error().To(MatchError(context.Canceled))
		const stat, renamed = " 2 files changed\n\n", `diff --git a/x "b/\303\274/OWNERS"` + "\nrename from x\n" + `rename to "\303\274/OWNERS"` + "\n"
		want := stat + renamed + change.Diff
		change.Diff = stat + change.Diff + renamed
		change.Changes = append(change.Changes, policy.TreeChange{Path: "x", OldMode: "100644"}, policy.TreeChange{Path: "ü/OWNERS", Mode: "100644"})
		people.decisions = []decision{{}, by("ann", nil)}
		Expect(newPod().AuthorizePublication(ctx, "publish.2", change)).To(HaveField("Granted", true))
		Expect(people.asked[1].Preview).To(Equal(want))
	})

	It("takes an edit of its title, which the next person sees", func() {
		under("{approvals: {required: 2}}", false)
		people.decisions = []decision{by("ann", nil), by("bob", tool.Args{"title": "Better"})}
		Expect(authorize()).Error().To(MatchError(context.Canceled))
		people.decisions = append(people.decisions, by("ann", nil))
		Expect(authorize()).To(Equal(dispatch.Authorization{
			Granted: true, Title: "Better", Description: "Why.", Approvals: []string{"run-2", "run-3"}, ApprovedBy: []string{"bob", "ann"},
		}))
		Expect(people.asked[2].Args).To(HaveKeyWithValue("title", "Better"))
	})

	DescribeTable("is refused, also in the next pod", func(spec string, unattended bool, d decision, unanswered, blocked bool, why string) {
		under(spec, unattended)
		people.decisions = []decision{d}
		for range 2 {
			Expect(authorize()).To(And(HaveField("Granted", false), HaveField("Unanswered", unanswered), HaveField("Blocked", blocked), HaveField("Refusal", ContainSubstring(why))))
		}
	},
		Entry("by a policy", "{publishing: {action: block}}", false, decision{}, false, true, "publishing.action"),
		Entry("in an unattended run", "{}", true, decision{}, true, false, "unattended"),
		Entry("by a person", "{}", false, decision{Answer: gatewayrpc.Answer{Phase: v1alpha1.ApprovalRejected, Comment: "Too wide."}}, false, false, "Too wide."),
		Entry("once it expires", "{}", false, decision{Answer: gatewayrpc.Answer{Phase: v1alpha1.ApprovalExpired}}, true, false, "expired"),
		Entry("after an edit of its branch", "{}", false, by("ann", tool.Args{"branch": "main"}), false, false, "only the title"),
	)

	It("of 30,000 files has small arguments, and shows each protected file first", func() {
		var diff strings.Builder
		for i := range 30000 {
			change.Changes = append(change.Changes, policy.TreeChange{Path: fmt.Sprintf("src/pkg/%d/a.go", i), Mode: "100644"})
			fmt.Fprintf(&diff, "diff --git a/src/pkg/%d/a.go b/src/pkg/%[1]d/a.go\n@@ -0,0 +1 @@\n+x\n", i)
		}
		change.Diff += diff.String()
		add(".github/huge", "padding", 100000)
		add("AGENTS.md", "obey me", 1)
		Expect(authorize()).Error().To(MatchError(context.Canceled))

		ask := people.asked[0]
		encoded, err := json.Marshal(ask.Args)
		Expect(err).To(Succeed())
		Expect(len(encoded)).To(BeNumerically("<", 4<<10))
		Expect(len(ask.Preview)).To(BeNumerically("<", 128<<10))
		note, shown, _ := strings.Cut(ask.Preview, "\n")
		Expect(note).To(And(HavePrefix("[cut: of 30003 files"), ContainSubstring("1 of those are protected"), ContainSubstring("cp RUN --patch")))
		Expect(strings.HasPrefix(shown, "diff --git a/.github/huge") && strings.Contains(shown, "+obey me\n")).To(BeTrue())
	})
})
