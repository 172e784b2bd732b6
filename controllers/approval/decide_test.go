package approval

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestApproval(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Approval")
}

var _ = Describe("Deciding an Approval's status", func() {
	type given struct {
		decision v1alpha1.Decision
		phase    v1alpha1.ApprovalPhase
		unwanted bool
		left     time.Duration
	}
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	DescribeTable("gives the phase, and stays there",
		func(g given, want v1alpha1.ApprovalPhase) {
			approval := &v1alpha1.Approval{Status: v1alpha1.ApprovalStatus{Phase: g.phase}}
			approval.Generation, approval.Spec.Decision, approval.Spec.Request.ExpiresAt = 2, g.decision, metav1.NewTime(now.Add(g.left))
			left := decide(approval, !g.unwanted, now)

			status, pending := approval.Status.DeepCopy(), want == v1alpha1.ApprovalPending
			Expect(status).To(And(HaveField("Phase", want), HaveField("ObservedGeneration", int64(2))))
			Expect(meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDecided)).To(Equal(!pending))
			Expect(meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling)).To(Equal(pending))
			if pending {
				Expect(left).To(Equal(g.left))
				return
			}
			Expect(left).To(BeZero())
			decide(approval, g.unwanted, now.Add(time.Hour))
			Expect(&approval.Status).To(Equal(status))
		},
		Entry("undecided", given{left: time.Minute}, v1alpha1.ApprovalPending),
		Entry("approved", given{decision: v1alpha1.DecisionApprove, left: time.Minute}, v1alpha1.ApprovalApproved),
		Entry("rejected", given{decision: v1alpha1.DecisionReject, left: time.Minute}, v1alpha1.ApprovalRejected),
		Entry("at its expiry", given{}, v1alpha1.ApprovalExpired),
		Entry("no longer wanted", given{unwanted: true, left: time.Minute}, v1alpha1.ApprovalCancelled),
		Entry("approved in time, and seen late", given{decision: v1alpha1.DecisionApprove, unwanted: true, left: -time.Hour}, v1alpha1.ApprovalApproved),
		Entry("expired by a clock that is ahead", given{phase: v1alpha1.ApprovalExpired, left: time.Minute}, v1alpha1.ApprovalExpired),
		Entry("approved in the status alone", given{phase: v1alpha1.ApprovalApproved, left: time.Minute}, v1alpha1.ApprovalPending),
	)
})

var _ = It("escapes a pending call, and fits it in an Event", func() {
	approval := &v1alpha1.Approval{Status: v1alpha1.ApprovalStatus{Phase: v1alpha1.ApprovalPending}}
	approval.Namespace, approval.Name = strings.Repeat("n", 63), strings.Repeat("a", 253)
	approval.Spec.Request = v1alpha1.ApprovalRequest{Tool: "run_command", Summary: "rm\x1b\n" + strings.Repeat("é", 2000)}
	message := describe(approval)
	Expect(message).To(And(ContainSubstring(`{"decision":"approve"}`), ContainSubstring(`run_command rm\u001b\né`)))
	Expect(len(message)).To(BeNumerically("<=", 1024))
})
