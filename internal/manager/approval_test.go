package manager_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("An Approval", func() {
	var (
		a *agent
		q question
	)
	BeforeEach(func() {
		a = startRun("writer")
		q = a.ask()
	})

	It("holds the run until kubectl patch approves it", func() {
		Eventually(current(a.run)).Should(And(havePhase(v1alpha1.RunAwaitingApproval), HaveField("Status.PendingApproval", q.approval.Name)))
		Expect(q.approval.OwnerReferences).To(BeEmpty())
		Expect(fetch(q.approval).ManagedFields).To(BeEmpty())
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalPending))

		Expect(kubectl("", "--as=alice", "--as-group=system:masters",
			"patch", "approval", q.approval.Name, "--type", "merge", "-p", `{"spec":{"decision":"approve"}}`)).To(ContainSubstring("patched"))
		approved := gatewayrpc.Answer{Name: q.approval.Name, UID: q.approval.UID, Phase: v1alpha1.ApprovalApproved, DecidedBy: "alice"}
		Expect(a.Await(ctx, q.ref)).To(Equal(approved))
		Expect(a.Claim(ctx, q.ref)).To(Equal(approved))
		Eventually(current(q.approval)).Should(haveCondition(v1alpha1.ConditionDecided, metav1.ConditionTrue, "Approved"))
		Eventually(current(a.run)).Should(And(havePhase(v1alpha1.RunRunning), HaveField("Status.PendingApproval", "")))
		Eventually(func() ([]eventsv1.Event, error) {
			var events eventsv1.EventList
			err := admin.List(ctx, &events, client.InNamespace(namespace))
			return events.Items, err
		}).Should(ContainElement(HaveField("Note", "Approved by alice.")))
	})

	It("passes on a rejection with its comment", func() {
		Expect(patch(as("bob"), q.approval, "spec: {decision: reject, comment: Not there.}")).To(Succeed())
		rejected := gatewayrpc.Answer{Name: q.approval.Name, UID: q.approval.UID, Phase: v1alpha1.ApprovalRejected, DecidedBy: "bob", Comment: "Not there."}
		Expect(a.Await(ctx, q.ref)).To(Equal(rejected))
		Expect(a.Claim(ctx, q.ref)).To(Equal(rejected))
		Expect(fetch(q.approval).Status.ClaimedBy).To(BeEmpty())
	})

	It("shows arguments of any shape exactly", func() {
		q := a.ask(func(ask *gatewayrpc.Ask) {
			ask.Args = tool.Args{"text": "<é>\x00\u202e", "none": nil, "list": []any{nil, 0.5, 1e21, 7.0}, "metadata": map[string]any{"kind": nil}}
		})
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
	})

	It("tells a second decider who was first, even one who agrees", func() {
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(q.decide("alice", v1alpha1.DecisionReject)).To(failWith("alice has already decided to approve"))
		Expect(q.decide("bob", v1alpha1.DecisionReject)).To(failWith("alice has already decided to approve"))
		Expect(q.decide("bob", v1alpha1.DecisionApprove)).To(failWith("alice has already decided to approve"))
	})

	It("takes one of the decisions that race", func() {
		var results []<-chan error
		for i := range 6 {
			results = append(results, inBackground(func() error { return q.decide(fmt.Sprint("user", i), v1alpha1.DecisionApprove) }))
		}
		var winners []string
		for i, result := range results {
			if <-result == nil {
				winners = append(winners, fmt.Sprint("user", i))
			}
		}
		Expect(winners).To(ConsistOf(fetch(q.approval).Spec.DecidedBy))
	})

	It("names the fix for a wrong decision", func() {
		Expect(q.decide("alice", "approved")).To(failWith("spec.decision", `did you mean "approve"?`))
	})

	DescribeTable("cannot be tampered with",
		func(prepare func()) {
			prepare()
			bob := as("bob")
			By("changing the request")
			for _, change := range []string{"tool: run_command", "arguments: {path: other}", "arguments: {content: null}", "arguments: {more: [1]}", `expiresAt: "2099-01-01T00:00:00Z"`} {
				Expect(patch(bob, q.approval, "spec: {request: {"+change+"}}")).To(failWith("spec.request", "immutable"))
			}
			By("deciding in the name of someone else")
			Expect(patch(bob, q.approval, "spec: {decision: approve, decidedBy: alice}")).To(failWith("spec.decidedBy", "leave it out"))
			Expect(patch(bob, q.approval, "spec: {decidedBy: bob}")).To(failWith("spec.decidedBy"))

			By("deciding in the status")
			Expect(patchStatus(q.approval, "{phase: Approved}")).To(Succeed())
			Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalPending))

			By("creating one")
			forged := &v1alpha1.Approval{ObjectMeta: named("forged"), Spec: q.approval.Spec}
			Expect(bob.Create(ctx, forged)).To(failWith("only the Gatehouse manager creates Approvals"))
			forged.Spec.Decision, forged.Spec.DecidedBy = v1alpha1.DecisionApprove, "alice"
			Expect(clientFor(managerConfig).Create(ctx, forged)).To(failWith("only the Gatehouse manager creates Approvals"))

			By("changing a decision")
			Expect(patch(bob, q.approval, "spec: {decision: reject, decidedBy: bob}")).To(Succeed())
			for _, change := range []string{"decision: approve", "decision: null, decidedBy: null", "decidedBy: alice", "comment: Later."} {
				Expect(patch(bob, q.approval, "spec: {"+change+"}")).To(failWith("a decision is final"))
			}
		},
		Entry("with the webhooks", func() {}),
		Entry("without the webhooks", removeWebhooks),
	)

	It("lets the garbage collector finish a deletion, and others remove their annotations after the decision", func() {
		Expect(patch(admin, q.approval, "metadata: {annotations: {example.com/seen: a}}")).To(Succeed())
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		other := as("system:serviceaccount:kube-system:generic-garbage-collector")
		Expect(other.Delete(ctx, q.approval, client.PropagationPolicy("Foreground"))).To(Succeed())
		Expect(patch(other, q.approval, "metadata: {annotations: {example.com/seen: null}}")).To(Succeed())
		Expect(fetch(q.approval).Finalizers).To(ConsistOf("foregroundDeletion"))
		Expect(patch(other, q.approval, "metadata: {finalizers: null}")).To(Succeed())
		Expect(current(q.approval)()).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("expires, and takes no decision after that", func() {
		q := a.ask(func(ask *gatewayrpc.Ask) { ask.Timeout = time.Second })
		Eventually(a.Await).WithArguments(ctx, q.ref).Should(HaveField("Phase", v1alpha1.ApprovalExpired))
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(failWith("comes too late"))
		removeWebhooks()
		Expect(patch(as("alice"), q.approval, "spec: {decision: approve, decidedBy: alice}")).To(failWith("comes too late"))
	})

	It("is cancelled with its run", func() {
		Expect(patch(admin, a.run, "spec: {cancel: true}")).To(Succeed())
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(failWith("comes too late"))
		Expect(a.Await(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalCancelled))
	})

	It("takes no decision once its run is deleted, and goes too", func() {
		Expect(admin.Delete(ctx, a.run)).To(Succeed())
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Or(failWith("comes too late"), failWith("not found")))
		expectGone(q.approval)
	})

	It("cannot be claimed once its run is cancelled", func() {
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(patch(admin, a.run, "spec: {cancel: true}")).To(Succeed())
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalCancelled))
	})

	DescribeTable("rejects its call when it is deleted",
		func(finalizers, lateDecision string) {
			Eventually(current(a.run)).Should(havePhase(v1alpha1.RunAwaitingApproval))
			Expect(patch(clientFor(managerConfig), q.approval, "metadata: {finalizers: "+finalizers+"}")).To(Succeed())
			Expect(admin.Delete(ctx, q.approval)).To(Succeed())
			Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(failWith(lateDecision))
			Expect(a.Await(ctx, q.ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))
			Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))
			Eventually(current(a.run)).Should(havePhase(v1alpha1.RunRunning))
		},
		Entry("at once", "[]", "not found"),
		Entry("but kept by a finalizer", "[example.com/audit]", "comes too late"),
	)

	It("is claimed by one process, which may repeat the request", func() {
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		for range 2 {
			Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		}
		Expect(fetch(q.approval).Status.ClaimedBy).To(Equal(a.run.Status.AgentID))

		By("letting another process take over the run")
		Expect(patchStatus(a.run, "{agentID: successor}")).To(Succeed())
		a.run = fetch(a.run)
		Eventually(func() error {
			_, err := a.wire().post(gatewayrpc.RouteClaim, q.ref)
			return err
		}).Should(beRefusedWith(gatewayrpc.StatusRefused, "used already"))
	})

	It("answers the call that it shows, and no other", func() {
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(a.Ask(ctx, q.Ask)).To(HaveField("Phase", v1alpha1.ApprovalApproved))

		anotherCall := beRefusedWith(gatewayrpc.StatusRefused, "about another call")
		for _, change := range []func(*gatewayrpc.Ask){
			func(ask *gatewayrpc.Ask) { ask.Args = tool.Args{"path": "other"} },
			func(ask *gatewayrpc.Ask) { ask.Tool = "edit_file" },
			func(ask *gatewayrpc.Ask) { ask.CallID = "9.1" },
			func(ask *gatewayrpc.Ask) { ask.ResolvedPath = "elsewhere" },
		} {
			other := q.Ask
			change(&other)
			Expect(a.Ask(ctx, other)).Error().To(anotherCall)
		}
		Expect(a.Claim(ctx, gatewayrpc.ApprovalRef{Number: q.Number, Digest: tool.Digest(tool.Args{})})).Error().To(anotherCall)
	})
})
