package manager_test

import (
	"encoding/json"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

const persistent = "persistence: {}"

// leave reports that the agent is leaving without ending its run.
func (a *agent) leave(reason string) {
	GinkgoHelper()
	Expect(a.Finish(ctx, gatewayrpc.Finish{Cause: gatewayrpc.Cause{Reason: reason}, JournalBytes: 100})).To(Succeed())
}

// successor returns the started agent of the run's next pod.
func (a *agent) successor() *agent {
	GinkgoHelper()
	Eventually(current(a.run)).Should(HaveField("Status.Attempts", a.run.Status.Attempts+1))
	next := newAgent(a.run)
	Expect(next.Start(ctx, started)).To(Succeed())
	next.run = fetch(next.run)
	return next
}

func expectDismissed(w wire) {
	GinkgoHelper()
	answers := map[string]<-chan error{}
	for _, route := range []string{
		gatewayrpc.RouteStart, gatewayrpc.RouteSync, gatewayrpc.RouteProgress, gatewayrpc.RouteAsk, gatewayrpc.RouteAwait, gatewayrpc.RouteClaim, gatewayrpc.RouteFinish,
		gatewayrpc.RouteReplace,
	} {
		answers[route] = inBackground(func() error { _, err := w.post(route, "{}"); return err })
	}
	for route, answer := range answers {
		Expect(<-answer).To(beRefusedWith(gatewayrpc.StatusDismissed, ""), route)
	}
}

func expectGone(object client.Object) {
	GinkgoHelper()
	Eventually(func() error {
		return admin.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
	}).Should(failWith("not found"))
}

// exhaust creates a quota that is used up. It writes the status itself, as envtest has no quota controller.
func exhaust(name corev1.ResourceName) *corev1.ResourceQuota {
	GinkgoHelper()
	none := corev1.ResourceList{name: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: named("exhausted"), Spec: corev1.ResourceQuotaSpec{Hard: none}}
	Expect(admin.Create(ctx, quota)).To(Succeed())
	Expect(patchStatus(quota, fmt.Sprintf(`{hard: {%q: "0"}, used: {%[1]q: "0"}}`, name))).To(Succeed())
	return quota
}

var _ = Describe("A run that outlives its pod", func() {
	It("is parked, woken by the decision, and keeps its one claim", func() {
		a := startRun("parked", persistent)
		claim, q := fetch(&corev1.PersistentVolumeClaim{ObjectMeta: named(a.run.Status.ClaimName)}), a.ask()
		Expect(metav1.IsControlledBy(claim, a.run)).To(BeTrue())
		Eventually(current(a.run)).Should(havePhase(v1alpha1.RunAwaitingApproval))
		a.leave(v1alpha1.ReasonParked)
		expectGone(a.pod)
		Consistently(current(a.run), "200ms").Should(And(
			haveCondition(v1alpha1.ConditionFinished, metav1.ConditionFalse, v1alpha1.ReasonParked), HaveField("Status.Attempts", int32(1))))
		expectDismissed(a.wire())

		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		next := a.successor()
		expectDismissed(a.wire())
		Expect(next.sync("").JournalBytes).To(BeEquivalentTo(100))
		Expect(next.run.Status.Restarts).To(BeZero())
		Expect(next.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		var claims corev1.PersistentVolumeClaimList
		Expect(admin.List(ctx, &claims, client.InNamespace(namespace))).To(Succeed())
		Expect(claims.Items).To(ConsistOf(HaveField("UID", claim.UID)))
	})

	It("dismisses the agent of a pod that vanished, and waits until its lease has expired", func() {
		a := startRun("fenced", persistent)
		Expect(admin.Delete(ctx, a.pod)).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Status.Restarts", int32(1)))
		Expect(fetch(a.run).Status.NextAttemptTime.Time).To(BeTemporally(">", time.Now().Add(gatewayrpc.Lease)))
		Eventually(func() error { _, err := a.wire().post(gatewayrpc.RouteSync, "{}"); return err }).Should(HaveOccurred())
		expectDismissed(a.wire())
	})

	It("lets a later agent repeat a claim only as the same claimant", func() {
		a := startRun("claimed", persistent)
		q := a.ask()
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		q.ref.Claimant = "journalled"
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		a.leave(v1alpha1.ReasonSuspended)

		next := a.successor()
		Expect(next.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		for _, q.ref.Claimant = range []string{"", "another"} {
			Expect(next.Claim(ctx, q.ref)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, "used already"))
		}
	})

	It("finds an Approval again by its nonce, and by asking again under a full quota", func() {
		a := startRun("forgetful", persistent)
		q := a.ask()
		Expect(q.decide("alice", v1alpha1.DecisionReject)).To(Succeed())
		found := And(HaveField("Phase", v1alpha1.ApprovalRejected), HaveField("UID", q.approval.UID))
		q.ref.UID, q.ref.Nonce = "", q.Nonce
		Expect(a.Await(ctx, q.ref)).To(found)
		for _, q.ref.Nonce = range []string{"", "another"} {
			Expect(a.Await(ctx, q.ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))
		}

		exhaust("count/approvals.gatehouse.dev")
		another := q.Ask
		Eventually(func() error {
			another.Number++
			_, err := a.Ask(ctx, another)
			return err
		}).Should(beRefusedWith(gatewayrpc.StatusRefused, "quota"))
		Expect(a.Ask(ctx, q.Ask)).To(found)
	})

	It("waits, with no attempt used, while a quota refuses its claim", func() {
		quota := exhaust(corev1.ResourcePersistentVolumeClaims)
		run := createRun("refused", persistent)
		Eventually(current(run)).Should(And(
			haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, v1alpha1.ReasonQuotaExceeded), HaveField("Status.Attempts", BeZero())))
		Expect(admin.Delete(ctx, quota)).To(Succeed())
		Expect(newAgent(run).run.Status.Attempts).To(BeEquivalentTo(1))
	})

	DescribeTable("has its settings checked", func(settings, complaint string) {
		err := tryRun(task + ", persistence: {" + settings + "}")
		if complaint == "" {
			Expect(err).NotTo(HaveOccurred())
		} else {
			Expect(err).To(failWith(complaint))
		}
	},
		Entry(nil, "size: 16Mi, parkAfter: 0s, maxRestarts: 0", ""),
		Entry(nil, "size: 1.5Gi, parkAfter: 1h30m", ""),
		Entry(nil, "size: 2G", ""),
		Entry(nil, "size: 16777216", ""),
		Entry(nil, "size: 15Mi", "at least 16Mi"),
		Entry(nil, "size: 100", "at least 16Mi"),
		Entry(nil, "size: 500m", "at least 16Mi"),
		Entry(nil, "size: -1Gi", "at least 16Mi"),
		Entry(nil, "size: 1GB", "size"),
		Entry(nil, "parkAfter: -1s", "parkAfter"),
		Entry(nil, "parkAfter: 1d", "parkAfter"),
		Entry(nil, "maxRestarts: -1", "maxRestarts"),
	)

	It("keeps its settings, but can be suspended and given a TTL", func() {
		run := createRun("fixed", "persistence: {size: 1Gi}")
		for _, change := range []string{"{size: 2Gi}", "{parkAfter: 1s}", "null"} {
			Expect(patch(admin, run, "spec: {persistence: "+change+"}")).To(failWith("persistence", "immutable"))
		}
		Expect(patch(admin, run, "spec: {suspend: true, ttlSecondsAfterFinished: 5}")).To(Succeed())
		Eventually(current(run)).Should(havePhase(v1alpha1.RunSuspended))
		Expect(patch(admin, run, "spec: {suspend: false, ttlSecondsAfterFinished: null}")).To(Succeed())
		Eventually(current(run)).Should(havePhase(v1alpha1.RunPending))
	})
})

var _ = Describe("The end of a run", func() {
	It("dismisses the agent of a pod that is left behind, also if the name is used again", func() {
		a := startRun("orphaning")
		Expect(admin.Delete(ctx, a.run)).To(Succeed())
		Eventually(func() error { _, err := a.wire().post(gatewayrpc.RouteSync, "{}"); return err }).Should(HaveOccurred())
		createRun("orphaning")
		Expect(a.wire().post(gatewayrpc.RouteStart, started)).Error().To(beRefusedWith(gatewayrpc.StatusDismissed, "no run's"))
	})

	It("keeps the nulls of the result", func() {
		a, finish := startRun("sparse"), succeeded(noise(10))
		finish.Result = json.RawMessage(`{"a":null,"b":{"c":null},"d":[null,{"e":null}]}`)
		Expect(a.Finish(ctx, finish)).To(Succeed())
		Expect(fetch(a.run).Status.Result.Raw).To(MatchJSON(finish.Result))
	})

	It("starts its TTL", func() {
		a := startRun("brief", "ttlSecondsAfterFinished: 0")
		Consistently(current(a.run), "200ms").Should(havePhase(v1alpha1.RunRunning))
		Expect(a.Finish(ctx, succeeded(noise(10)))).To(Succeed())
		expectGone(a.run)
	})
})

var _ = Describe("A restored run", func() {
	expectHeld := func(run *v1alpha1.AgentRun) {
		GinkgoHelper()
		Eventually(current(run)).Should(And(
			haveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonRestored), HaveField("Status.Attempts", BeZero())))
		Expect(kubectl("", "annotate", "agentrun", run.Name, v1alpha1.AdmittedAnnotation+"-")).Error().NotTo(HaveOccurred())
		Eventually(current(run)).Should(HaveField("Status.Attempts", int32(1)))
	}

	It("waits for a person when its export is applied", func() {
		run := createRun("exported", "suspend: true")
		exported, err := kubectl("", "get", "agentrun", run.Name, "-o", "yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(admin.Delete(ctx, run)).To(Succeed())
		Expect(apply(exported)).To(Succeed())
		Expect(patch(admin, run, "spec: {suspend: false}")).To(Succeed())
		expectHeld(run)
	})

	It("waits too if it came back before the webhooks", func() {
		removeWebhooks()
		backup := parse(runYAML("early", task))
		backup.SetAnnotations(map[string]string{v1alpha1.AdmittedAnnotation: time.Now().Add(-time.Hour).Format(time.RFC3339)})
		Expect(admin.Create(ctx, backup)).To(Succeed())
		expectHeld(&v1alpha1.AgentRun{ObjectMeta: named("early")})
	})
})
