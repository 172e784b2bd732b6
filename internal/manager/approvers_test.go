package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

func startCarlsRun() *agent {
	GinkgoHelper()
	Expect(as("carl").Create(ctx, parse(runYAML("theirs", task)))).To(Succeed())
	a := newAgent(fetch(&v1alpha1.AgentRun{ObjectMeta: named("theirs")}))
	Expect(a.Start(ctx, started)).To(Succeed())
	return a
}

var _ = Describe("Even without the webhooks", func() {
	It("only a named approver who did not create the run can approve", func() {
		q := startCarlsRun().ask(func(ask *gatewayrpc.Ask) {
			ask.Approvers, ask.NoSelfApproval = &v1alpha1.Approvers{Users: []string{"carl", "dana"}}, true
		})
		removeWebhooks()
		approveAs := func(user string) error {
			return patch(as(user), q.approval, "spec: {decision: approve, decidedBy: "+user+"}")
		}
		Expect(approveAs("eve")).To(failWith("not an approver"))
		Expect(approveAs("carl")).To(failWith("self-approval"))
		Expect(approveAs("dana")).To(Succeed())
		Expect(patch(admin, q.approval, "spec: {scope: run}")).To(failWith("final"))
		Expect(patch(admin, q.approval, "spec: {editedArguments: {path: b}}")).To(failWith("final"))
	})

	It("a run's creator cannot be forged, and a run with none gets no approval that depends on it", func() {
		stamped := startCarlsRun().run
		removeWebhooks()
		Expect(patch(admin, stamped, "metadata: {annotations: {gatehouse.dev/creator: null}}")).To(failWith("stamped at admission"))
		forged := parse(runYAML("forged", task))
		forged.SetAnnotations(map[string]string{v1alpha1.CreatorAnnotation: "dana"})
		Expect(as("carl").Create(ctx, forged)).To(failWith("stamped at admission"))

		_, err := startRun("unstamped").Ask(ctx, gatewayrpc.Ask{Number: 1, Nonce: "n", Args: map[string]any{}, NoSelfApproval: true})
		Expect(err).To(beRefusedWith(gatewayrpc.StatusRefused, "creator is not known"))
	})
})

var _ = Describe("An approved copy of an Approval, which the gateway did not make,", func() {
	var (
		a *agent
		q question
	)
	BeforeEach(func() {
		a = startRun("copied")
		q = a.ask()
	})

	// plant creates an Approval as the manager, like someone who has bypassed the admission policy.
	plant := func(number int, annotations map[string]string) {
		GinkgoHelper()
		planted := &v1alpha1.Approval{ObjectMeta: owned.Meta(a.run, number), Spec: v1alpha1.ApprovalSpec{Request: q.approval.Spec.Request}}
		planted.Annotations = annotations
		Expect(as("system:serviceaccount:"+systemNamespace+":"+release).Create(ctx, planted)).To(Succeed())
		Expect(patch(admin, planted, "spec: {decision: approve}")).To(Succeed())
	}

	It("authorises nothing if it was there first", func() {
		plant(2, nil)
		q.Number = 2
		_, err := a.Ask(ctx, q.Ask)
		Expect(err).To(beRefusedWith(gatewayrpc.StatusRefused, "another call"))
	})

	It("authorises nothing in place of the real one", func() {
		Expect(admin.Delete(ctx, &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: q.approval.Name}})).To(Succeed())
		plant(1, q.approval.Annotations)
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))
	})
})
