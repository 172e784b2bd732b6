package manager_test

import (
	"context"
	"encoding/pem"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// The specs do to pods what Kueue does to plain ones. test/integrations runs Kueue itself.
const (
	kueueQueue   = "kueue.x-k8s.io/queue-name"
	kueueGate    = "kueue.x-k8s.io/admission"
	kueueManaged = "kueue.x-k8s.io/managed"
)

// gateQueuedPods gives new pods that name a queue Kueue's gate, label and finalizer.
func gateQueuedPods() {
	GinkgoHelper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Patched("",
			jsonpatch.NewOperation("add", "/spec/schedulingGates", []corev1.PodSchedulingGate{{Name: kueueGate}}),
			jsonpatch.NewOperation("add", "/metadata/labels/kueue.x-k8s.io~1managed", "true"),
			jsonpatch.NewOperation("add", "/metadata/finalizers", []string{kueueManaged}))
	})})
	DeferCleanup(server.Close)
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "pods.kueue.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig:   admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{kueueQueue: namespace}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}}
	Expect(admin.Create(ctx, configuration)).To(Succeed())
	DeferCleanup(admin.Delete, ctx, configuration)
	Eventually(func() ([]string, error) {
		probe := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "probe", Labels: map[string]string{kueueQueue: namespace}},
			Spec:       corev1.PodSpec{ServiceAccountName: release, Containers: []corev1.Container{{Name: "c", Image: "c"}}},
		}
		err := admin.Create(ctx, probe, client.DryRunAll)
		return probe.Finalizers, err
	}).ShouldNot(BeEmpty())
}

var _ = It("A run whose pod is queued as by Kueue waits at the gate, and again after a preemption", func() {
	gateQueuedPods()
	gated := And(havePhase(v1alpha1.RunPending), haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonSchedulingGated))
	run := createRun("queued", persistent, "pod: {labels: {"+kueueQueue+": "+namespace+"}}")
	Eventually(current(run)).Should(And(gated, HaveField("Status.StartTime", BeNil()), HaveField("Status.Restarts", BeZero())))

	a := newAgent(run)
	Expect(patch(admin, a.pod, "spec: {schedulingGates: null, nodeSelector: {flavor: spot}}")).To(Succeed())
	Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonPodStarting))
	Expect(a.Start(ctx, started)).To(Succeed())

	Expect(admin.Delete(ctx, a.pod)).To(Succeed())
	Expect(patchStatus(a.pod, "{phase: Failed, containerStatuses: [{name: agent, state: {terminated: {exitCode: 143}}}]}")).To(Succeed())
	Eventually(current(run)).Should(haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonRestarting))
	Consistently(current(run)).Should(HaveField("Status.PodName", a.pod.Name))
	Expect(fetch(a.pod)).To(And(HaveField("Finalizers", ConsistOf(kueueManaged)), HaveField("Labels", HaveKey(kueueManaged))))

	Expect(patch(admin, a.pod, "metadata: {finalizers: null}")).To(Succeed())
	Eventually(current(run)).Should(And(gated, HaveField("Status.PodName", Not(Equal(a.pod.Name))), HaveField("Status.Restarts", int32(1))))
})

var _ = It("A run uses no restart for a pod that is preempted, and gone at once, before its agent starts", func() {
	run := createRun("preempted")
	for range 3 {
		pod := newAgent(run).pod
		Expect(patchStatus(pod, "{conditions: [{type: TerminationTarget, status: 'True', reason: WorkloadEvictedDueToPreempted, message: Make room.}]}")).To(Succeed())
		Expect(admin.Delete(ctx, pod)).To(Succeed())
		Eventually(current(run)).Should(HaveField("Status.PodName", Not(Equal(pod.Name))))
	}
	Expect(fetch(run)).To(And(havePhase(v1alpha1.RunPending), HaveField("Status.Restarts", BeZero())))
})

var _ = It("A run waits, with no attempt used, for its priority class, and its pod gets that priority", func() {
	run := createRun("urgent", "pod: {priorityClassName: "+namespace+"}")
	Eventually(current(run)).Should(And(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonPodRefused), HaveField("Status.Attempts", BeZero())))
	Expect(admin.Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Value: 7})).To(Succeed())
	Expect(newAgent(run).pod.Spec.Priority).To(HaveValue(BeEquivalentTo(7)))
})
