package chart_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func deployment(object *unstructured.Unstructured) (typed appsv1.Deployment) {
	GinkgoHelper()
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)).To(Succeed())
	return typed
}

// expandAgentImage does to the manager's flags what the kubelet does, and removes what served only that.
func expandAgentImage(d appsv1.Deployment) appsv1.Deployment {
	const annotation = "gatehouse.dev/agent-image"
	pod, manager := &d.Spec.Template, &d.Spec.Template.Spec.Containers[0]
	variable := manager.Env[0]
	Expect(variable).To(HaveField("ValueFrom.FieldRef.FieldPath", "metadata.annotations['"+annotation+"']"))
	for i, arg := range manager.Args {
		manager.Args[i] = strings.ReplaceAll(arg, "$("+variable.Name+")", pod.Annotations[annotation])
	}
	manager.Env = manager.Env[1:]
	delete(pod.Annotations, annotation)
	return d
}

// startAPIServer returns the flags that point kubectl at a new API server.
func startAPIServer() []string {
	env := &envtest.Environment{BinaryAssetsDirectory: filepath.Dir(kubectl), UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	Expect(env.Start()).Error().NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(dir+"/kubeconfig", env.KubeConfig, 0o600)).To(Succeed())
	return []string{"--kubeconfig", dir + "/kubeconfig", "--cache-dir", dir}
}

var _ = Describe("config/default", func() {
	It("has the chart's objects, with the images that an overlay sets", func() {
		overlay := GinkgoT().TempDir()
		Expect(os.CopyFS(overlay+"/config", os.DirFS(root+"config"))).To(Succeed())
		Expect(os.WriteFile(overlay+"/kustomization.yaml", []byte(`{resources: [config/default], images: [
  {name: gatehouse.local/manager, newName: example.com/manager, newTag: v1},
  {name: gatehouse.local/agent, newName: example.com/agent, newTag: v2}]}`), 0o600)).To(Succeed())
		built := objects(output(kubectl, "kustomize", overlay))
		rendered := objects(strings.ReplaceAll(output(helm, "template", "gatehouse", chart, "--namespace", "gatehouse-system",
			"--set", "manager.image=example.com/manager:v1,agent.image=example.com/agent:v2"), "managed-by: Helm", "managed-by: kustomize"))

		for key, want := range rendered {
			Expect(built).To(HaveKey(key))
			switch got := built[key]; want.GetKind() {
			case "CustomResourceDefinition":
				Expect(got.Object["spec"]).To(Equal(want.Object["spec"]), key)
			case "Deployment":
				Expect(expandAgentImage(deployment(got))).To(BeComparableTo(deployment(want)))
			default:
				Expect(got.Object).To(BeComparableTo(want.Object), key)
			}
			delete(built, key)
		}
		Expect(slices.Collect(maps.Keys(built))).To(ConsistOf(
			"Namespace/gatehouse-system", "ValidatingAdmissionPolicy/gatehouse-keep", "ValidatingAdmissionPolicyBinding/gatehouse-keep"))
	})

	It("can be applied again, keeps the manager's caBundle, and leaves users' resources but no webhook", func() {
		cluster := startAPIServer()
		attempt := func(args ...string) (string, error) { return try(kubectl, slices.Concat(cluster, args)...) }
		do := func(args ...string) string {
			GinkgoHelper()
			return output(kubectl, slices.Concat(cluster, args)...)
		}
		const webhooks = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
		do("apply", "-k", root+"config/default")
		do("patch", "validatingwebhookconfiguration", "gatehouse", "--field-manager=gatehouse", "--type=json",
			"-p", `[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "Y2E="}]`)

		contents := []string{"get", "-A", webhooks + ",deployments,daemonsets,pdb,validatingadmissionpolicies,validatingadmissionpolicybindings",
			"-o", "jsonpath={range .items[*]}{.kind}/{.metadata.name} {.spec} {.webhooks}, {end}"}
		before := do(contents...)
		Expect(before).To(ContainSubstring("Y2E="))
		for _, side := range []string{"--server-side=false", "--server-side"} {
			do("apply", side, "-k", root+"config/manager")
			Expect(do(contents...)).To(Equal(before), side)
		}

		do("delete", "-k", root+"config/manager")
		Expect(do("get", webhooks, "-o", "name")).To(BeEmpty())
		Eventually(attempt).WithArguments("apply", "-n", "gatehouse-system", "-f", root+"config/samples/sales-report.yaml").Should(ContainSubstring("created"))

		By("deleting the wrong directory, again and again")
		deleteAll := []string{"delete", "--ignore-not-found", "--wait=false", "-k", root + "config/default"}
		fail := func(args ...string) error { _, err := attempt(args...); return err }
		refused := MatchError(ContainSubstring("delete config/manager"))
		Eventually(func() error { return fail(append(deleteAll, "--dry-run=server")...) }, time.Minute).Should(refused)
		// The API server notices within a second that a policy is gone.
		Consistently(func() error { return fail(deleteAll...) }, 4*time.Second).Should(refused)
		Expect(fail("delete", "--ignore-not-found", "-k", root+"config/default")).To(refused)

		By("installing again, and deleting again")
		do("apply", "-k", root+"config/default")
		Expect(fail(deleteAll...)).To(refused)
		Expect(do("get", "crds,namespaces", "-o", "jsonpath={..deletionTimestamp}")).To(BeEmpty())
		Expect(do("get", "agentruns", "-A")).To(ContainSubstring("sales-report"))

		By("deleting everything on purpose")
		guard := []string{"validatingadmissionpolicy/gatehouse-keep", "validatingadmissionpolicybinding/gatehouse-keep"}
		do(append([]string{"patch", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`}, guard...)...)
		do(append([]string{"delete", "--ignore-not-found"}, guard...)...)
		Eventually(func() error { return fail(deleteAll...) }, time.Minute).Should(Succeed())
	})
})
