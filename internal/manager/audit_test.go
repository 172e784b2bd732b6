package manager_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// audited returns the audit lines about the spec's namespace.
func audited() (lines []map[string]any) {
	for line := range strings.Lines(string(auditLog.Contents())) {
		if fields := jsonObject(line); fields["namespace"] == namespace {
			lines = append(lines, fields)
		}
	}
	return lines
}

func auditLine(event string, pairs ...any) OmegaMatcher {
	all := []OmegaMatcher{HaveKeyWithValue("event", event)}
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, HaveKeyWithValue(pairs[i], pairs[i+1]))
	}
	return And(all...)
}

var _ = Describe("Auditing", func() {
	It("keeps a decision when its run is deleted at once, and trims it to what was approved", func() {
		a := startRun("writer")
		q := a.ask(func(ask *gatewayrpc.Ask) {
			ask.Args, ask.Preview = tool.Args{"path": "notes.txt", "none": nil, "content": strings.Repeat("a", 100_000)}, strings.Repeat("+a\n", 9000)
			ask.Rehearsal = &v1alpha1.Rehearsal{Message: strings.Repeat("b", 1900), Created: []string{strings.Repeat("c", 300)}}
		})
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(admin.Delete(ctx, a.run)).To(Succeed())

		Eventually(current(q.approval)).Should(HaveField("Spec.Trimmed", true))
		kept := fetch(q.approval)
		Expect(kept.OwnerReferences).To(BeEmpty())
		Expect(kept.Spec.DecidedAt).NotTo(BeNil())
		Expect(kept.Spec.Request).To(And(HaveField("ArgumentsDigest", q.ref.Digest), HaveField("Rehearsal", BeNil())))
		Expect(string(kept.Spec.Request.Arguments.Raw)).To(ContainSubstring(`more bytes]","none":null,"path":"notes.txt"`))
		Expect(len(jsonText(kept))).To(BeNumerically("<", 24<<10))
		Expect(patch(clientFor(managerConfig), kept, "spec: {request: {preview: other}}")).To(failWith("immutable"))
		Eventually(audited).Should(ContainElement(auditLine("run.ended", "phase", "Deleted")))
	})

	DescribeTable("lets nobody alter a record", func(prepare func()) {
		a := startRun("writer")
		q, bob := a.ask(), as("bob")
		prepare()
		expectMetadataFixed := func() {
			owner := fmt.Sprintf("{apiVersion: gatehouse.dev/v1alpha1, kind: AgentRun, name: writer, uid: %s}", a.run.UID)
			for _, change := range []string{"ownerReferences: [" + owner + "]", "labels: {team: a}", "finalizers: [example.com/keep]",
				"labels: null", "annotations: {gatehouse.dev/creator: eve}"} {
				Expect(patch(bob, q.approval, "metadata: {"+change+"}")).To(failWith("an Approval is a record"))
			}
		}
		expectMetadataFixed()
		const longAgo = `decidedAt: "2001-01-01T00:00:00Z"`
		Expect(patch(bob, q.approval, "spec: {decision: approve, decidedBy: bob, "+longAgo+"}")).To(failWith("decidedAt", "stamped"))
		Expect(patch(bob, q.approval, "spec: {decision: approve, decidedBy: bob}")).To(Succeed())
		expectMetadataFixed()
		Expect(patch(bob, q.approval, "spec: {"+longAgo+"}")).To(failWith("a decision is final"))
		Expect(patch(bob, q.approval, "spec: {trimmed: true, request: {arguments: {path: other}}}")).To(Or(failWith("is final"), failWith("only the Gatehouse manager trims")))
		Expect(patch(clientFor(managerConfig), q.approval, "spec: {trimmed: true, request: {reason: other}}")).To(failWith("only its arguments"))
	},
		Entry("with the webhooks", func() {}),
		Entry("without the webhooks", removeWebhooks),
	)

	It("drops large annotations from a record, and takes no new ones", func() {
		a := startRun("writer")
		q, bob := a.ask(), as("bob")
		pad := "metadata: {annotations: {example.com/pad: " + strings.Repeat("a", 200_000) + "}}"
		Expect(patch(bob, q.approval, pad)).To(Succeed())
		Expect(apply(`{apiVersion: gatehouse.dev/v1alpha1, kind: Approval, metadata: {name: ` + q.approval.Name + `}, spec: {decision: approve}}`)).To(Succeed())
		Expect(patch(bob, q.approval, "metadata: {annotations: {example.com/pad: b}}")).To(failWith("after the decision"))
		Expect(admin.Delete(ctx, a.run)).To(Succeed())

		Eventually(current(q.approval)).Should(HaveField("Spec.Trimmed", true))
		Expect(fetch(q.approval).Annotations).To(And(HaveLen(1), HaveKey("gatehouse.dev/nonce")))
		Expect(patch(bob, q.approval, pad)).To(failWith("after the decision"))
	})

	Describe("a record's batch, item and schedule", func() {
		const forged = `labels: {gatehouse.dev/batch: other, gatehouse.dev/item: "9", gatehouse.dev/schedule: other}, ` +
			`annotations: {gatehouse.dev/origin: gatehouse.dev/batch=other}`
		copyOfRun := func(name string) string {
			return fmt.Sprintf("{apiVersion: gatehouse.dev/v1alpha1, kind: AgentRun, metadata: {name: %s, namespace: %s, %s}, spec: {%s}}", name, namespace, forged, task)
		}
		askAs := func(run *v1alpha1.AgentRun) *v1alpha1.Approval {
			a := newAgent(run)
			Expect(a.Start(ctx, started)).To(Succeed())
			return a.ask().approval
		}

		It("cannot be claimed by a new run", func() {
			for range 2 {
				Expect(apply(copyOfRun("copy"))).To(Succeed())
			}
			approval := askAs(&v1alpha1.AgentRun{ObjectMeta: named("copy")})
			Expect(approval.Labels).NotTo(ContainElement(BeElementOf("other", "9")))
			Expect(approval.Spec.Request.Context.Item).To(BeEmpty())
			Eventually(audited).Should(ContainElement(And(auditLine("run.started"), Not(HaveKey("batch")), Not(HaveKey("schedule")))))
			removeWebhooks()
			Expect(apply(copyOfRun("second"))).To(failWith("origin is set by"))
		})

		It("cannot be changed or hidden on a batch's run", func() {
			batch := createBatch("items: [{name: a}]")
			run, eve := unfinished("Audit a"), as("eve")
			const hide = "metadata: {labels: null, annotations: {gatehouse.dev/origin: null}}"
			Expect(patch(eve, run, hide)).To(Succeed())
			Expect(patch(eve, run, "metadata: {"+forged+"}")).To(Succeed())
			Expect(patch(eve, run, "metadata: {annotations: {gatehouse.dev/item-summary: other}}")).To(failWith("item-summary is set by"))
			Expect(askAs(run).Labels).To(And(
				HaveKeyWithValue(v1alpha1.BatchLabel, batch.Name), HaveKeyWithValue(v1alpha1.ItemLabel, "0"), Not(HaveKey(v1alpha1.ScheduleLabel))))
			removeWebhooks()
			Expect(patch(eve, run, hide)).To(failWith("origin is set by"))
			Expect(patch(eve, run, "metadata: {"+forged+"}")).To(failWith("origin is set by"))
		})
	})

	It("adopts an Approval that its run owns", func() {
		Expect(as("carol").Create(ctx, parse(runYAML("old", task)))).To(Succeed())
		run := fetch(&v1alpha1.AgentRun{ObjectMeta: named("old")})
		old := &v1alpha1.Approval{ObjectMeta: owned.Meta(run, 1)}
		old.Spec.Request = v1alpha1.ApprovalRequest{Run: run.Name, RunUID: run.UID, ExpiresAt: run.CreationTimestamp}
		old.Spec.Request.Arguments.Raw = []byte("{}")
		Expect(clientFor(managerConfig).Create(ctx, old)).To(Succeed())
		Eventually(current(old)).Should(And(HaveField("OwnerReferences", BeEmpty()), HaveField("Requester()", "carol")))
	})

	It("logs each event once across a restart, and deletes a record after the retention unless its run goes on", func() {
		createPolicy("careful", "")
		a, other := startRun("writer", "policyRef: {name: careful}"), startRun("other")
		q, inUse := a.ask(), other.ask()
		Expect(inUse.decide("bob", v1alpha1.DecisionReject)).To(Succeed())
		comment, edit := strings.Repeat("secret ", 200)+"end", tool.Args{"path": "secret.txt", "content": "x"}
		Expect(patch(as("alice"), q.approval, fmt.Sprintf("spec: {decision: approve, comment: %s, editedArguments: %s}", comment, jsonText(edit)))).To(Succeed())
		Eventually(current(q.approval)).Should(havePhase(v1alpha1.ApprovalApproved))
		whole := And(HaveField("Comment", comment), HaveField("EditedArguments", MatchJSON(jsonText(edit))))
		Expect(a.Await(ctx, q.ref)).To(whole)
		Expect(a.Claim(ctx, q.ref)).To(whole)

		Expect(patch(as("dave"), a.run, "spec: {cancel: true}")).To(Succeed())
		Eventually(a.sync).WithArguments("").Should(HaveField("CancelledBy", "dave"))
		assignment := a.sync("")
		Expect(assignment.Creator).To(Equal(a.run.Annotations[v1alpha1.CreatorAnnotation]))
		Expect(assignment.PolicyVersions).To(ConsistOf(HaveField("Policy", "ToolPolicy/careful")))
		Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunCancelled, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCancelled}})).To(Succeed())
		eachOnce := ConsistOf(
			auditLine("policy.changed", "name", "careful", "digest", assignment.PolicyVersions[0].Digest),
			auditLine("run.started", "name", "writer", "policy", "careful", "creator", assignment.Creator),
			auditLine("run.started", "name", "other"),
			auditLine("approval.decided", "decidedBy", "bob", "decision", "reject"),
			auditLine("approval.decided", "decidedBy", "alice", "grant", "Edited", "editedArgumentsDigest", tool.Digest(edit)),
			auditLine("run.cancelled", "cancelledBy", "dave"),
			auditLine("run.ended", "phase", "Cancelled"),
		)
		Eventually(audited).Should(eachOnce)
		Expect(jsonText(audited())).NotTo(ContainSubstring("secret"))
		Expect(current(q.approval)()).To(HaveField("Spec.DecidedBy", "alice"))

		restartWith(func(o *manager.Options) { o.AuditRetention = time.Millisecond })
		expectGone(q.approval)
		Expect(audited()).To(eachOnce)
		Expect(current(inUse.approval)()).To(HaveField("Spec.DecidedBy", "bob"))
	})

	Describe("who cancelled", func() {
		cancelledBy := func(user string) OmegaMatcher {
			return HaveField("Annotations", HaveKeyWithValue(v1alpha1.CancelledByAnnotation, user))
		}
		const claim = "metadata: {annotations: {gatehouse.dev/cancelled-by: eve}}"

		It("is stamped, and handed down from a batch", func() {
			batch := createBatch("items: [{name: a}]")
			run := unfinished("Audit a")
			Expect(patch(as("dave"), batch, "{spec: {cancel: true}, "+claim+"}")).To(Succeed())
			Eventually(current(run)).Should(cancelledBy("dave"))
			Expect(patch(as("bob"), run, claim)).To(Succeed())
			Expect(fetch(run)).To(cancelledBy("dave"))
			Eventually(audited).Should(ContainElements(auditLine("batch.started"), auditLine("batch.cancelled", "cancelledBy", "dave")))
		})

		It("cannot be supplied without the webhooks", func() {
			run := createRun("writer")
			removeWebhooks()
			refused := failWith("cancelled-by is stamped")
			Expect(patch(as("dave"), run, "{spec: {cancel: true}, "+claim+"}")).To(refused)
			Expect(patch(as("dave"), run, "spec: {cancel: true}")).To(Succeed())
			Expect(patch(as("eve"), run, claim)).To(refused)
		})
	})
})
