package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("A run's life", func() {
	It("loses nothing when both managers and their certificates are replaced while it waits", Serial, func() {
		r := newRun(python(`open("out/count", "a").write("x")`), write("a.txt", "kept")).start()
		approval, pod := r.asks(), r.pod()

		kubectl("-n", systemNamespace, "delete", "secret", "gatehouse")
		kubectl("-n", systemNamespace, "delete", "pods", "-l", "app.kubernetes.io/component=manager")
		awaitManagers()
		Eventually(func() error {
			_, err := tryKubectl("", "patch", "approval", approval.Name, "--type", "merge", "-p", `{"spec":{"decision":"approve"}}`)
			return err
		}).Should(Succeed())

		Expect(r.succeeds().files()).To(Equal(map[string]string{"out/count": "x", "a.txt": "kept"}))
		Expect(r.pod()).To(Equal(pod))
		Expect(r.requests()).To(HaveLen(3))
	})

	It("ends with its pending Approval when it is cancelled, and keeps its outputs", func() {
		r := newRun(write("out/a.txt", "kept"), write("b.txt", "x")).start()
		approval := r.asks()
		r.patch(`{"cancel":true}`)

		Expect(r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).files()).To(Equal(map[string]string{"out/a.txt": "kept"}))
		kubectl("wait", "approval", approval.Name, "--for=jsonpath={.status.phase}=Cancelled")
		Expect(refusal("", "patch", "approval", approval.Name, "--type", "merge", "-p", `{"spec":{"decision":"approve"}}`)).
			To(ContainSubstring("too late"))
	})

	It("takes all but its decided Approvals with it when it is deleted", func() {
		finished, waiting := newRun(write("a.txt", "x")).start(), newRun(write("a.txt", "x")).start()
		decided := finished.asks()
		approve(decided)
		finished.succeeds()
		waiting.asks()
		owned := func() string {
			return kubectl("get", "pods,approvals,configmaps", "-l", v1alpha1.RunLabel, "-o", "name")
		}
		Expect(owned()).To(And(ContainSubstring("pod/"), ContainSubstring("approval."), ContainSubstring("configmap/")))

		kubectl("delete", "agentruns", "--all")
		Eventually(owned).Should(WithTransform(strings.Fields, ConsistOf("approval.gatehouse.dev/"+decided.Name)))
	})

	It("stores outputs that need several ConfigMaps, and names those that do not fit", func() {
		r := newRun(python("import os\nopen('out/fits', 'wb').write(os.urandom(2_500_000))\nopen('out/huge', 'wb').write(os.urandom(9_000_000))"))
		r.script.Turns = append(r.script.Turns, script.Turn{Say: "It cannot be made smaller."})
		r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsTooLarge)
		Expect(r.state().Message).To(ContainSubstring(`"out/huge" (9000000 bytes)`))
		Expect(r.files()).To(And(HaveLen(1), HaveKeyWithValue("out/fits", HaveLen(2_500_000))))
	})

	It("has the pod settings that it asks for", func() {
		apply(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ` + namespace + `}, value: -5}`)
		apply(`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: ` + namespace + `}, handler: runc}`)
		DeferCleanup(kubectl, "delete", "priorityclass,runtimeclass", namespace)
		settings := &v1alpha1.PodSettings{
			Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"note": "b"},
			NodeSelector: map[string]string{corev1.LabelHostname: "gatehouse"}, Tolerations: []corev1.Toleration{{Key: "spot", Operator: "Exists"}},
			PriorityClassName: namespace, RuntimeClassName: namespace,
			ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}}, SupplementalGroups: []int64{4242},
		}
		r := newRun(python("print('ran')"), write("a", "x")).with(func(s *v1alpha1.AgentRunSpec) { s.Pod = settings }).start()

		r.asks()
		Expect(r.results()).To(ConsistOf(HavePrefix("ran")))
		pod := get[corev1.Pod]("pod", r.pod())
		Expect(pod.ObjectMeta).To(And(HaveField("Labels", HaveKey("team")), HaveField("Annotations", HaveKey("note"))))
		Expect(pod.Spec).To(And(
			HaveField("NodeSelector", HaveKey(corev1.LabelHostname)), HaveField("Tolerations", ContainElements(settings.Tolerations)),
			HaveField("Priority", HaveValue(BeEquivalentTo(-5))), HaveField("RuntimeClassName", HaveValue(Equal(namespace))),
			HaveField("ImagePullSecrets", settings.ImagePullSecrets), HaveField("SecurityContext.SupplementalGroups", settings.SupplementalGroups)))
	})

	It("fails at a limit, and keeps its outputs", func() {
		r := newRun(write("out/a", "1"), write("out/b", "2")).with(func(s *v1alpha1.AgentRunSpec) { s.Limits.Turns = 1 }).start()
		Expect(r.ends(v1alpha1.RunFailed, v1alpha1.ReasonTurnLimit).files()).To(Equal(map[string]string{"out/a": "1"}))
	})

	It("fails as PodLost when its pod is deleted, keeps what it had, and is not started again", func() {
		r := newRun(write("out/a.txt", "kept"), write("b.txt", "x")).start()
		approval := r.asks()
		kubectl("delete", "pod", r.pod())

		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodLost)
		Expect(r.files()).To(Equal(map[string]string{"out/a.txt": "kept"}))
		Expect(r.journal()).To(ContainElement(HaveField("Type", journal.End)))
		kubectl("wait", "approval", approval.Name, "--for=jsonpath={.status.phase}=Cancelled")
		Expect(kubectl("get", "pods", "-o", "name")).To(BeEmpty())
	})
})
