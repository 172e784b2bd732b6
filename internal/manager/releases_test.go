package manager_test

import (
	"flag"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
)

func deploymentOf(r *replica) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.options.Namespace, Name: r.options.Name}}
}

// startRelease installs the chart, and starts a manager with the scope that its Deployment gives it.
func startRelease(home, values string) *replica {
	GinkgoHelper()
	r := newReplica()
	r.options.Namespace = home
	for _, configuration := range installChart(r, "--set", values) {
		Expect(admin.Create(ctx, configuration)).To(Succeed())
	}
	var given manager.Options
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	given.Bind(flags)
	Expect(flags.Parse(fetch(deploymentOf(r)).Spec.Template.Spec.Containers[0].Args)).To(Succeed())
	r.options.Scope, r.options.Webhooks, r.cluster = given.Scope, given.Webhooks, configOf(home)
	Expect(patchStatus(deploymentOf(r), "{replicas: 2, updatedReplicas: 2, readyReplicas: 2}")).To(Succeed())
	r.launch()
	DeferCleanup(r.stop)
	return r
}

// These specs have an API server of their own, as the suite's release serves every namespace.
var _ = Describe("Two releases of one name", Ordered, ContinueOnFailure, func() {
	var (
		first, second              *replica
		ofFirst, ofSecond, another string // another is the second's too
	)
	// workIn makes the suite's helpers use a namespace, and the gateway of a manager.
	workIn := func(name string, r *replica) { namespace, primary = name, r }
	awaitAdmission := func() {
		GinkgoHelper()
		Eventually(func() error {
			return admin.Create(ctx, parse(runYAML("probe", `model: {name: "custom:test"}`)), client.DryRunAll)
		}).Should(failWith("write the task"))
	}
	forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")

	BeforeAll(func() {
		config, c, command, r := adminConfig, admin, kubectlCommand, primary
		DeferCleanup(func() { adminConfig, admin, kubectlCommand, primary = config, c, command, r })
		startAPIServer()
		ofFirst, ofSecond, another = newNamespace(), newNamespace(), newNamespace()
		first = startRelease(systemNamespace, "namespaces={"+ofFirst+"}")
		second = startRelease("second", "primary=false,namespaces={"+ofSecond+","+another+"}")
		for name, r := range map[string]*replica{ofFirst: first, ofSecond: second} {
			r.start()
			workIn(name, r)
			awaitAdmission()
		}
	})

	It("each serve their own runs, from the pod to the Approval", func() {
		for name, r := range map[string]*replica{ofFirst: first, ofSecond: second} {
			workIn(name, r)
			a := startRun("own")
			Expect(a.pod.Spec.Containers).To(ContainElement(HaveField("Env", ContainElement(HaveField("Value", r.gatewayURL())))))
			Expect(a.sync("").Run).To(Equal("own"))
			approval := a.ask().approval
			Expect(patch(as("alice"), approval, "spec: {decision: approve, decidedBy: bob}")).To(failWith("decidedBy"))
			Expect(patch(as("alice"), approval, "spec: {decision: approve}")).To(Succeed())
			Eventually(current(approval)).Should(And(havePhase(v1alpha1.ApprovalApproved), HaveField("Spec.DecidedBy", "alice")))
		}
	})

	It("have no rights in each other's namespaces", func() {
		for name, r := range map[string]*replica{ofSecond: first, ofFirst: second} {
			workIn(name, r)
			account := clientFor(r.cluster)
			Expect(account.Create(ctx, parse(runYAML("foreign", task)))).To(forbidden)
			Expect(account.Create(ctx, &corev1.Pod{ObjectMeta: named("foreign")})).To(forbidden)
			Expect(account.Get(ctx, client.ObjectKey{Namespace: name, Name: "any"}, &corev1.ConfigMap{})).To(forbidden)
			for _, list := range []client.ObjectList{&v1alpha1.AgentRunList{}, &v1alpha1.ApprovalList{}, &corev1.PodList{}} {
				Expect(account.List(ctx, list, client.InNamespace(name))).To(forbidden)
				Expect(account.List(ctx, list)).To(forbidden)
			}
		}
	})

	It("leave nodes and ClusterToolPolicies to the primary, and both heed them", func() {
		workIn(ofSecond, second)
		node := addNode("a", "linux")
		node.answer(v1alpha1.NeedsSeccomp, failsWith("bwrap: setting up uid map: Permission denied"))
		node.answer(v1alpha1.NeedsAppArmor, passes)
		Eventually(current(node.Node)).Should(HaveField("Labels", HaveKeyWithValue(v1alpha1.BubblewrapLabel, v1alpha1.NeedsAppArmor)))
		Expect(patch(clientFor(second.cluster), node.Node, "metadata: {labels: {gatehouse.dev/bubblewrap: seccomp}}")).To(forbidden)
		Expect(patch(clientFor(first.cluster), node.Node, "metadata: {labels: {other: label}}")).To(failWith("may change only"))

		Expect(apply(manifest(v1alpha1.ClusterToolPolicyKind, "all", "spec: {profil: full}"))).To(failWith("profil"))
		Expect(apply(manifest(v1alpha1.ClusterToolPolicyKind, "all", "spec: {runs: {models: [\"openai:*\"]}}"))).To(Succeed())
		guardrail := &v1alpha1.ClusterToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
		DeferCleanup(func() { Expect(admin.Delete(ctx, guardrail)).To(Succeed()) })
		Eventually(current(guardrail)).Should(haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid))
		Expect(admin.Create(ctx, parse(runYAML("guarded", task)))).To(failWith("ClusterToolPolicy/all"))
	})

	It("let nothing be written in a namespace that neither serves", func() {
		unserved := failWith("no Gatehouse manager serves the namespace " + namespace)
		run := parse(runYAML("forged", task))
		run.SetAnnotations(map[string]string{v1alpha1.CreatorAnnotation: "alice"})
		Eventually(func() error { return admin.Create(ctx, run.DeepCopy(), client.DryRunAll) }).Should(unserved)
		Expect(admin.Create(ctx, parse(policyYAML("unchecked", "")))).To(unserved)

		var approvals v1alpha1.ApprovalList
		Expect(admin.List(ctx, &approvals, client.InNamespace(ofFirst))).To(Succeed())
		Expect(admin.Create(ctx, &v1alpha1.Approval{ObjectMeta: named("forged"), Spec: approvals.Items[0].Spec})).To(unserved)

		By("and whoever manages the namespace's RoleBindings cannot mark it as served")
		_, err := kubectl("", "create", "role", "binder", "--verb=create", "--resource=rolebindings")
		Expect(err).NotTo(HaveOccurred())
		_, err = kubectl("", "create", "rolebinding", "binder", "--role=binder", "--user=mallory")
		Expect(err).NotTo(HaveOccurred())
		Eventually(func() error {
			_, err := kubectl("", "--as=mallory", "create", "rolebinding", "mark", "--clusterrole=gatehouse-mark", "--serviceaccount=gatehouse-mark:mark")
			return err
		}).Should(failWith("not currently held"))
	})

	It("are understood by the doctor", func() {
		Expect(examine(1)).To(And(find("namespace", doctor.Failed, "no release serves the namespace "+namespace), find("releases", doctor.OK, "")))
		workIn(ofSecond, second)
		node := addNode("a", "linux")
		node.answer(v1alpha1.NeedsSeccomp, passes)
		Expect(examine(0)).To(And(find("served namespaces", doctor.OK, "second/gatehouse serves "+ofSecond), find("admission", doctor.OK, "")))

		greedy := fetch(deploymentOf(second))
		container := &greedy.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "-serve-namespace="+ofFirst)
		Expect(admin.Update(ctx, greedy)).To(Succeed())
		Expect(examine(1)).To(find("releases", doctor.Failed, "serve the same namespaces"))
		container.Args = container.Args[:len(container.Args)-1]
		Expect(admin.Update(ctx, greedy)).To(Succeed())
	})

	It("go on without a namespace whose RoleBindings went with it, and take it back with them", func() {
		workIn(another, second)
		left := createRun("left")
		var bindings rbacv1.RoleBindingList
		Expect(admin.List(ctx, &bindings, client.InNamespace(another))).To(Succeed())
		second.stop()
		Expect(admin.DeleteAllOf(ctx, &rbacv1.RoleBinding{}, client.InNamespace(another))).To(Succeed())
		Expect(examine(1)).To(find("served namespaces", doctor.Failed, "lacks its RoleBindings in "+another))
		second.start()
		Expect(patch(admin, left, "spec: {cancel: true}")).To(failWith("no Gatehouse manager serves"))

		workIn(ofSecond, second)
		awaitAdmission()
		Expect(startRun("unharmed").sync("").Run).To(Equal("unharmed"))

		workIn(another, second)
		for _, binding := range bindings.Items {
			binding.ResourceVersion = ""
			Expect(admin.Create(ctx, &binding)).To(Succeed())
		}
		Eventually(func() error { return admin.Create(ctx, parse(runYAML("back", task))) }).Should(Succeed())
		newAgent(&v1alpha1.AgentRun{ObjectMeta: named("back")})
	})
})

var _ = DescribeTable("The chart refuses to split the load", func(values, words string) {
	printed, err := exec.Command(locate("HELM", "--path", "helm"), "template", root+"/charts/gatehouse", "--set", values).CombinedOutput()
	Expect(err).To(HaveOccurred())
	Expect(string(printed)).To(ContainSubstring(words))
},
	Entry(nil, "namespaces=a", "as a list"),
	Entry(nil, "namespaces={Team_A}", "lower-case"),
	Entry(nil, "namespaces={a,a}", "twice"),
	Entry(nil, "primary=false", "list its own"),
	Entry(nil, "namespaces={a},networkPolicy.enabled=true,networkPolicy.runNamespaces={b}", "not in namespaces"),
)
