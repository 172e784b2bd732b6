package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
)

var _ = Describe("A stuck run says why", func() {
	It("and goes on as its policy, its quota, its node, its Secret and its key are mended in turn", outageSpecs, func() {
		DeferCleanup(func() { kubectl("label", "nodes", "--all", namespace+"-") })
		kubectl("create", "quota", "none", "--hard=pods=0")
		kubectl("wait", "quota/none", "--for=jsonpath={.status.hard.pods}=0")

		r := newRun(write("out/a.txt", "x")).with(func(s *v1alpha1.AgentRunSpec) {
			s.PolicyRef.Name, s.Model.APIKeySecretRef.Name = "late", "late"
			s.Pod = &v1alpha1.PodSettings{NodeSelector: map[string]string{namespace: "late"}}
		}).start()

		r.stalls(v1alpha1.ReasonPolicyNotFound, `no ToolPolicy "late"`)
		applyPolicy("late", `{gating: {default: allow}}`)
		r.stalls(v1alpha1.ReasonQuotaExceeded, "exceeded quota: none")
		kubectl("delete", "quota", "none")
		Eventually(r.state).Should(And(HaveField("Reason", v1alpha1.ReasonUnschedulable), HaveField("Message", ContainSubstring("node affinity/selector"))))
		Expect(r.state().Stuck).To(BeFalse(), "an autoscaler may add a node")
		kubectl("label", "nodes", "--all", namespace+"=late")
		r.stalls(v1alpha1.ReasonSecretNotFound, `secret "late" not found`)
		createSecret("late", "other", "x")
		r.stalls(v1alpha1.ReasonSecretKeyNotFound, "key apiKey")
		createSecret("late", "apiKey", "sk-wrong-key")
		r.stalls(v1alpha1.ReasonAPIKeyRefused, `the Secret "late"`)
		Expect(toYAML(r.get())).NotTo(ContainSubstring("sk-wrong-key"))
		createSecret("late", "apiKey", apiKey+"\n")

		Expect(r.succeeds().files()).To(HaveKey("out/a.txt"))
		Expect(r.get().Status.Attempts).To(BeEquivalentTo(1))
	})

	It("when its image cannot be pulled, and can be cancelled then", outageSpecs, Serial, func() {
		reconfigure("agent.image=127.0.0.1:1/absent:none")
		r := newRun().start().stalls(v1alpha1.ReasonImagePullFailed, "127.0.0.1:1/absent:none")

		By("replacing a pod that is lost before its agent has started")
		kubectl("delete", "pod", r.pod())
		Eventually(r.get).Should(HaveField("Status.Attempts", int32(2)))

		r.patch(`{"cancel":true}`)
		r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
		Eventually(func() string { return kubectl("get", "pods", "-o", "name") }).Should(BeEmpty())
	})

	It("when its pod cannot prove its sandbox, and once no node can, takes Landlock if it may", outageSpecs, Serial, func() {
		profile := namespace + ".json"
		installProfile(profile, `{"defaultAction": "SCMP_ACT_ALLOW"}`)
		DeferCleanup(awaitProof, nodeprofile.SeccompPath)
		reconfigure("nodeInstaller.enabled=false", "toolbox.seccompProfile=e2e/"+profile)
		awaitProof(profile)

		By("breaking the profile behind the back of the node's proof")
		installProfile(profile, `{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mount"], "action": "SCMP_ACT_ERRNO"}]}`)
		r := newRun(python("print(1)")).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonSandboxUnavailable)
		Expect(r.get().Status).To(And(HaveField("Sandbox", BeEmpty()), HaveField("Usage.Turns", BeZero())))

		By("having the node proved again")
		kubectl("annotate", "nodes", "--all", "gatehouse.dev/sandboxes-")
		Eventually(func() string { return kubectl("get", "nodes", "-l", v1alpha1.BubblewrapLabel, "-o", "name") }).Should(BeEmpty())
		newRun().under(`{sandbox: {backends: [Bubblewrap]}}`).start().stalls(v1alpha1.ReasonSandboxUnavailable, "works on no node")
		Expect(newRun(python("print(1)")).start().succeeds().get().Status.Sandbox).To(Equal(v1alpha1.SandboxLandlock))
	})

	It("when a container runs out of memory", func() {
		r := newRun(write("a.txt", "x")).with(func(s *v1alpha1.AgentRunSpec) {
			s.Toolbox = &v1alpha1.Toolbox{Resources: &v1alpha1.Resources{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}}}
		}).start()
		r.asks()
		// The toolbox would stop a call before it runs out of memory, so the memory is used from outside a call. The kernel kills the largest
		// process, and many small ones leave the toolbox itself to be chosen.
		_, _ = tryKubectl("", "exec", r.pod(), "-c", "toolbox", "--", "bash", "-c",
			`head -c 45M /dev/zero > /dev/shm/fill; for i in $(seq 400); do sleep 20 & done; wait`)
		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonOutOfMemory)
		Expect(r.state().Message).To(ContainSubstring("toolbox.resources"))
	})

	It("when a container is killed", func() {
		r := newRun(write("a.txt", "x")).start()
		r.asks()
		// A container's first process ignores SIGKILL from within, but a Go program dies of SIGABRT.
		_, _ = tryKubectl("", "exec", r.pod(), "-c", "toolbox", "--", "bash", "-c", "kill -ABRT 1")
		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodFailed)
		Expect(r.state().Message).To(ContainSubstring("toolbox container exited"))
		Expect(r.journal()).NotTo(BeEmpty())
	})
})

// awaitProof returns once bubblewrap has been proved on the node under a seccomp profile.
func awaitProof(profile string) {
	GinkgoHelper()
	Eventually(func() string {
		return kubectl("get", "nodes", "-o", `jsonpath={.items[0].metadata.annotations.gatehouse\.dev/sandboxes}`)
	}).Should(And(ContainSubstring(profile), ContainSubstring(`"bubblewrap":{"outcome":"Passed"`)))
}

// installProfile puts a seccomp profile on the local cluster's node, as e2e/NAME.
func installProfile(name, profile string) {
	GinkgoHelper()
	pod := "profile-" + randomName()
	kubectlWith(toYAML(args{
		"apiVersion": "v1", "kind": "Pod", "metadata": args{"name": pod},
		"spec": args{
			"restartPolicy": "Never", "securityContext": args{"runAsUser": 0},
			"volumes": []args{{"name": "host", "hostPath": args{"path": "/var/lib/kubelet/seccomp/e2e", "type": "DirectoryOrCreate"}}},
			"containers": []args{{
				"name": "install", "image": "gatehouse.local/agent:dev",
				"command":      []string{"bash", "-c", `echo "$1" > /host/new && mv /host/new "/host/$0"`, name, profile},
				"volumeMounts": []args{{"name": "host", "mountPath": "/host"}},
			}},
		},
	}), "-n", systemNamespace, "create", "-f", "-")
	kubectl("-n", systemNamespace, "wait", "pod", pod, "--for=jsonpath={.status.phase}=Succeeded")
	kubectl("-n", systemNamespace, "delete", "pod", pod)
}
