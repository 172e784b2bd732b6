package manager_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
)

// examine runs the doctor in the spec's namespace.
func examine(wantStatus int, flags ...string) []doctor.Check {
	GinkgoHelper()
	var out strings.Builder
	args := append([]string{"doctor", "-o", "json", "-n", namespace, "--kubeconfig", kubectlCommand[2]}, flags...)
	Expect(plugin.Run(ctx, args, genericiooptions.IOStreams{Out: &out, ErrOut: GinkgoWriter})).To(Equal(wantStatus), out.String)
	var report doctor.Report
	Expect(json.Unmarshal([]byte(out.String()), &report)).To(Succeed())
	Expect(report.Healthy).To(Equal(wantStatus == 0))
	return report.Checks
}

func find(name string, status doctor.Status, words string) types.GomegaMatcher {
	return ContainElement(And(HaveField("Name", name), HaveField("Status", status),
		WithTransform(func(c doctor.Check) string { return c.Message + c.Remedy }, ContainSubstring(words))))
}

var _ = Describe("kubectl gatehouse doctor", func() {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: release}}
	var node testNode
	BeforeEach(func() {
		Expect(patchStatus(deployment, "{replicas: 2, updatedReplicas: 2, readyReplicas: 2}")).To(Succeed())
		node = addNode("a", "linux")
	})

	It("reports no problem once a node is proved, and while the manager is ready", func() {
		Expect(examine(1)).To(find("sandboxes", doctor.Failed, "0 can take runs"))
		node.answer(v1alpha1.NeedsSeccomp, passes)
		node.answer("", passes)
		Expect(examine(0)).To(And(find("admission", doctor.OK, ""), find("node "+node.Name, doctor.OK, "bubblewrap works")))
		Expect(patchStatus(deployment, "{readyReplicas: 0}")).To(Succeed())
		Expect(examine(1)).To(find("manager", doctor.Failed, "0 of 2"))
	})

	DescribeTable("names the remedy where only Landlock works", func(symptom, remedy string) {
		node.answer("", passes)
		node.answer(v1alpha1.NeedsSeccomp, failsWith(symptom))
		node.answer(v1alpha1.NeedsAppArmor, waitsWith("CreateContainerError", "apparmor profile not found"))
		Expect(examine(0)).To(And(find("node "+node.Name, doctor.Warning, remedy), find("sandboxes", doctor.Warning, "Landlock")))
	},
		Entry(nil, "bwrap: Failed to make / slave: Permission denied", "forbids mounts"),
		Entry(nil, "bwrap: setting up uid map: Permission denied", "grants userns"),
		Entry(nil, "bwrap: loopback: Failed RTM_NEWADDR: No child processes", "gVisor"),
		Entry(nil, "bwrap: Creating new namespace failed: No space left on device", "user.max_user_namespaces"),
	)

	It("finds that webhooks and a policy's binding are gone", func() {
		removeWebhooks()
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: release + "-nodes"}}
		Expect(patch(admin, binding, "metadata: {labels: {app.kubernetes.io/name: other}}")).To(Succeed())
		DeferCleanup(func() {
			Expect(patch(admin, binding, "metadata: {labels: {app.kubernetes.io/name: gatehouse}}")).To(Succeed())
		})
		Expect(examine(1)).To(And(find("webhooks", doctor.Failed, "no webhooks"), find("admission", doctor.Failed, "no webhook refused"),
			find("admission policies", doctor.Failed, "no binding")))
	})

	It("names the verb that a user lacks, and does not call that healthy", func() {
		Expect(examine(1, "--as", "nobody")).To(And(find("CRDs", doctor.OK, ""),
			find("sandboxes", doctor.Unknown, `"list" on nodes`), find("admission", doctor.Unknown, `"create" on agentruns.gatehouse.dev`)))
	})
})
