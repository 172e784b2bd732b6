package manager_test

import (
	"flag"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// useOwnAPIServer gives the specs of an Ordered container an empty API server.
func useOwnAPIServer() {
	config, c, command, r := adminConfig, admin, kubectlCommand, primary
	DeferCleanup(func() { adminConfig, admin, kubectlCommand, primary = config, c, command, r })
	startAPIServer()
}

// installForPlatform installs the chart with a platform's values, and gives primary the settings of its Deployment.
func installForPlatform(file string, flags ...string) {
	GinkgoHelper()
	primary = newReplica()
	for _, configuration := range installChart(primary, append(flags, "--values", root+"/charts/gatehouse/platforms/"+file)...) {
		Expect(admin.Create(ctx, configuration)).To(Succeed())
	}
	var given manager.Options
	set := flag.NewFlagSet("manager", flag.ContinueOnError)
	given.Bind(set)
	Expect(set.Parse(fetch(deploymentOf(primary)).Spec.Template.Spec.Containers[0].Args)).To(Succeed())
	primary.options.Pods, primary.options.Proofs, primary.cluster = given.Pods, given.Proofs, configOf(systemNamespace)
	Expect(patchStatus(deploymentOf(primary), "{replicas: 2, updatedReplicas: 2, readyReplicas: 2}")).To(Succeed())
	DeferCleanup(primary.stop)
}

// tryTemplate sends a workload's pod through admission, from a creator with no rights of its own.
func tryTemplate(template corev1.PodTemplateSpec) (*corev1.Pod, error) {
	template = *template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = systemNamespace, "trial"
	if err := as("controller").Create(ctx, pod, client.DryRunAll); err != nil {
		return nil, err
	}
	return pod, nil
}

func managerTemplate() corev1.PodTemplateSpec { return fetch(deploymentOf(primary)).Spec.Template }

func daemonSets() []appsv1.DaemonSet {
	var all appsv1.DaemonSetList
	Expect(admin.List(ctx, &all)).To(Succeed())
	return all.Items
}

// startUnderRules starts primary, once the API server refuses a host directory.
func startUnderRules(rules podRules) {
	GinkgoHelper()
	imitate(rules)
	forbidden := managerTemplate()
	forbidden.Spec.Volumes = []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib"}}}}
	Eventually(func() error { _, err := tryTemplate(forbidden); return err }).Should(failWith("platform.example.com", "denied", "host"))
	primary.start()
	awaitWebhooks()
}

// fullRun has every container and volume that a run's pod can have.
var fullRun = []string{"toolbox: {image: other}", "persistence: {}", `workspace: {git: {url: "https://git.example.com/a.git"}, volumes: [{claimName: c, path: data}]}`}

var _ = Describe("On an imitation of OpenShift", Ordered, ContinueOnFailure, func() {
	const systemID, teamID = 1000670000, 1000680000
	runsAs := func(id int) types.GomegaMatcher {
		return HaveField("Spec.SecurityContext", And(
			HaveField("RunAsUser", HaveValue(BeEquivalentTo(id))), HaveField("RunAsGroup", HaveValue(BeEquivalentTo(id))),
			HaveField("SELinuxOptions.Type", "container_engine_t")))
	}

	BeforeAll(func() {
		useOwnAPIServer()
		Expect(admin.Create(ctx, parse(sccCRD))).To(Succeed())
		Eventually(func() error { return admin.Create(ctx, parse(restrictedSCC)) }).Should(Succeed())
		installForPlatform("openshift.yaml", "--set", "manager.imagePullSecrets[0].name=registry")
		allocateIDs(systemNamespace, systemID)
		startUnderRules(openShiftRules(admin))
	})
	BeforeEach(func() {
		namespace = newNamespace()
		allocateIDs(namespace, teamID)
	})

	It("the manager runs under the ordinary constraints, and only the installer may have a host directory", func() {
		Expect(tryTemplate(managerTemplate())).To(HaveField("Spec", And(
			HaveField("SecurityContext.SELinuxOptions.Type", ""),
			HaveField("Containers", HaveEach(HaveField("SecurityContext.RunAsUser", HaveValue(BeEquivalentTo(systemID))))))))

		Expect(daemonSets()).To(HaveLen(1))
		installer := daemonSets()[0].Spec.Template
		Expect(tryTemplate(installer)).To(HaveField("Spec.SecurityContext.SELinuxOptions.Type", "spc_t"))
		installer.Spec.ServiceAccountName = release
		Expect(tryTemplate(installer)).Error().To(failWith("neither", "may use"))
	})

	It("nodes are proved as a user of the manager's namespace, and the doctor is content", func() {
		node := addNode("a", "linux")
		Expect(patch(admin, node.Node, "metadata: {labels: {node.openshift.io/os_id: rhcos}}")).To(Succeed())
		Eventually(node.proofs).Should(And(HaveLen(2), HaveEach(runsAs(systemID))))
		node.answer(v1alpha1.NeedsSeccomp, passes)
		node.answer("", passes)
		Expect(examine(0)).To(find("platform", doctor.OK, "OpenShift"))
	})

	It("a run and its preparer have the namespace's IDs, and leave a user's volume alone", func() {
		run := createRun("full", fullRun...)
		preparer := &corev1.Pod{ObjectMeta: named(podspec.PreparerName(run))}
		Eventually(current(preparer)).Should(And(runsAs(teamID), HaveField("Spec.SecurityContext.FSGroup", HaveValue(BeEquivalentTo(teamID)))))
		Expect(patchStatus(preparer, "{phase: Succeeded}")).To(Succeed())
		pod := newAgent(run).pod
		Expect(pod).To(And(runsAs(teamID), HaveField("Spec.SecurityContext.FSGroup", BeNil())))
		Expect(podspec.SandboxOf(pod)).To(Equal(nodes.BubblewrapSeccomp))

		By("giving nobody else in the namespace the constraints of runs")
		copied := &corev1.Pod{ObjectMeta: named("copy"), Spec: pod.Spec}
		copied.Annotations = pod.Annotations
		Expect(as("alice").Create(ctx, copied, client.DryRunAll)).To(failWith("neither", "may use"))
	})

	It("a run that asks for a user outside the range is told so", func() {
		Eventually(current(createRun("outside", "toolbox: {runAsUser: 65532}"))).Should(HaveField("Status.Conditions", ContainElement(And(
			HaveField("Reason", v1alpha1.ReasonPodRefused), HaveField("Message", ContainSubstring("65532 is outside"))))))
	})

	// OpenShift gives each ServiceAccount a pull Secret for its own registry.
	It("a run pulls with the chart's Secret, and with its own or else its ServiceAccount's", func() {
		Expect(patch(admin, &corev1.ServiceAccount{ObjectMeta: named("default")}, "imagePullSecrets: [{name: account}]")).To(Succeed())
		Expect(newAgent(createRun("plain")).pod.Spec.ImagePullSecrets).To(ConsistOf(HaveField("Name", "registry"), HaveField("Name", "account")))
		Expect(newAgent(createRun("own", "pod: {imagePullSecrets: [{name: own}]}")).pod.Spec.ImagePullSecrets).To(
			ConsistOf(HaveField("Name", "registry"), HaveField("Name", "own")))
	})
})

var _ = Describe("On an imitation of GKE Autopilot", Ordered, ContinueOnFailure, func() {
	const landlock = "policyRef: {name: landlock}"
	var node testNode

	BeforeAll(func() {
		useOwnAPIServer()
		installForPlatform("gke-autopilot.yaml")
		startUnderRules(autopilotRules)
		node = testNode{&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gk3-pool-1", Labels: map[string]string{corev1.LabelOSStable: "linux"}}}}
		node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: "v1.34.1-gke.1829001", KernelVersion: "6.12.55+"}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		Expect(admin.Create(ctx, node.Node)).To(Succeed())
	})
	BeforeEach(func() {
		namespace = newNamespace()
		createPolicy("landlock", "sandbox: {backends: [Landlock]}")
	})

	It("the chart has only pods that are admitted, and the doctor is content", func() {
		Expect(tryTemplate(managerTemplate())).Error().NotTo(HaveOccurred())
		Expect(daemonSets()).To(BeEmpty())
		Expect(examine(0)).To(And(find("platform", doctor.OK, "Autopilot"), find("sandboxes", doctor.OK, "1 have Linux 6.12")))
	})

	DescribeTable("tools keep their storage, and the toolbox knows how much", func(resources, want string) {
		pod := newAgent(createRun("stores", landlock, `workspace: {git: {url: "https://git.example.com/a.git"}}`, "toolbox: {resources: "+resources+"}")).pod
		toolbox := pod.Spec.Containers[0]
		limit := toolbox.Resources.Limits.StorageEphemeral()
		Expect(limit.String()).To(Equal(want))
		Expect(toolbox.Args).To(ContainElement(fmt.Sprintf("-storage-limit=%d", limit.Value())))
	},
		Entry("by default", "{}", "8Gi"),
		Entry("with a limit of their own", "{requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 5Gi}}", "5Gi"),
	)

	It("a run whose sandbox does not work starts, and so can report the cause, as no proof will come", func() {
		a := newAgent(createRun("old-kernel", landlock))
		node.schedule(a)
		Expect(a.Start(ctx, gatewayrpc.Start{})).To(Succeed())
	})

	It("the manager has changed no node", func() {
		Expect(fetch(node.Node)).To(And(HaveField("ObjectMeta.Annotations", BeEmpty()), HaveField("ObjectMeta.Labels", HaveLen(1))))
	})
})

var _ = DescribeTable("Under an imitation of AKS's admissions enforcer, the webhooks", func(optOut string, upgrade types.GomegaMatcher) {
	const annotation = "admissions.enforcer/disabled"
	// The webhooks select a namespace that does not exist, so that nothing calls them.
	rendered := output(locate("HELM", "--path", "helm"), "template", namespace, root+"/charts/gatehouse", "--show-only", "templates/webhooks.yaml", "--set", "namespaces={absent}")
	rendered = strings.ReplaceAll(rendered, annotation, optOut)
	Expect(apply(rendered, "--server-side")).To(Succeed())
	DeferCleanup(func() { Expect(kubectl(rendered, "delete", "-f", "-")).Error().NotTo(HaveOccurred()) })

	for document := range strings.SplitSeq(strings.TrimPrefix(rendered, "---"), "\n---\n") {
		configuration := parse(document)
		if configuration.GetAnnotations()[annotation] != "true" {
			const selector = `[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": {"key": "control-plane", "operator": "DoesNotExist"}}]`
			Expect(admin.Patch(ctx, configuration, client.RawPatch("application/json-patch+json", []byte(selector)), client.FieldOwner("admissionsenforcer"))).To(Succeed())
		}
	}
	Expect(apply(rendered, "--server-side")).To(upgrade)
},
	Entry("can be upgraded", "admissions.enforcer/disabled", Succeed()),
	Entry("could not be without their annotation", "example.com/other", failWith("conflict", "admissionsenforcer")),
)
