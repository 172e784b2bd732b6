package manager_test

import (
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// repository returns the samples, and a batch and a run whose manifests claim a creator.
func repository() (documents []string) {
	files, err := filepath.Glob(root + "/config/samples/*.yaml")
	Expect(err).NotTo(HaveOccurred())
	// That sample's batch starts runs at times of its own, which would look like changes.
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "many-repositories.yaml" })
	files = slices.DeleteFunc(files, func(file string) bool { return file == onboardingSample })
	for _, file := range files {
		documents = append(documents, strings.Split(fileText(file), "\n---\n")...)
	}
	const claim = ", annotations: {" + v1alpha1.CreatorAnnotation + ": carol}"
	return append(documents, runYAML("claimed"+claim, task), manifest(v1alpha1.AgentBatchKind, "audit"+claim, "spec: {items: [{name: a}], "+itemTemplate+"}"))
}

// versions returns the resourceVersion of each of our objects, once the manager has seen them all.
func versions() map[string]string {
	GinkgoHelper()
	found := map[string]string{}
	for _, kind := range []string{"AgentRun", "AgentBatch", "AgentSchedule", "ToolPolicy", "ClusterToolPolicy"} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		Eventually(func(g Gomega) {
			g.Expect(admin.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
			g.Expect(list.Items).NotTo(BeEmpty())
			for _, object := range list.Items {
				g.Expect(object.Object["status"]).To(HaveKeyWithValue("observedGeneration", object.GetGeneration()))
				found[kind+"/"+object.GetName()] = object.GetResourceVersion()
			}
		}).Should(Succeed())
	}
	return found
}

var _ = DescribeTable("GitOps: applying the same manifests again changes nothing", func(side, otherSide string, runsFirst bool) {
	documents := repository()
	if runsFirst {
		slices.Reverse(documents)
	}
	applyAs := func(user, flags string) {
		GinkgoHelper()
		Expect(apply(strings.Join(documents, "\n---\n"), strings.Fields(flags+" --as-group system:masters --as "+user)...)).To(Succeed())
		slices.Reverse(documents)
	}
	DeferCleanup(func() {
		for _, document := range documents {
			Expect(client.IgnoreNotFound(admin.Delete(ctx, parse(document)))).To(Succeed())
		}
	})
	applyAs("alice", side)

	By("while the runs wait for a person")
	b := &v1alpha1.AgentBatch{ObjectMeta: named("audit")}
	Eventually(current(b)).Should(HaveField("Status.Active", BeEquivalentTo(1)))
	Eventually(allRuns).Should(ContainElement(HaveField("Spec.Prompt", "Audit a")))
	agents := map[string]*agent{}
	for _, run := range allRuns() {
		a := newAgent(&run)
		Expect(a.Start(ctx, started)).To(Succeed())
		a.ask()
		Eventually(current(&run)).Should(havePhase(v1alpha1.RunAwaitingApproval))
		agents[run.Name] = a
	}
	Eventually(current(b)).Should(HaveField("Status.AwaitingApproval", BeEquivalentTo(1)))
	before := versions()
	applyAs("bob", side)
	Expect(versions()).To(Equal(before))

	By("after they have ended, and a person has cancelled a run and suspended the schedule")
	schedule := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly-audit")}
	Expect(patch(as("dave"), schedule, "spec: {suspend: true}")).To(Succeed())
	Expect(patch(as("dave"), agents["sales-report"].run, "spec: {cancel: true}")).To(Succeed())
	for name, a := range agents {
		end := succeeded(nil)
		if name == "sales-report" {
			end.Phase, end.Reason = v1alpha1.RunCancelled, v1alpha1.ReasonCancelled
		}
		Expect(a.Finish(ctx, end)).To(Succeed())
	}
	Eventually(current(b)).Should(havePhase(v1alpha1.RunSucceeded))
	before = versions()
	applyAs("bob", side)
	Expect(versions()).To(Equal(before))

	By("from the other side, where kubectl rewrites its own records")
	runs, plan := allRuns(), fetch(schedule)
	applyAs("bob", otherSide)
	Expect(allRuns()).To(HaveLen(len(agents)))
	alices := HaveField("Annotations", HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))
	for _, run := range runs {
		Expect(fetch(&run)).To(And(alices, HaveField("UID", run.UID), HaveField("Generation", run.Generation), HaveField("Status", run.Status)))
	}
	Expect(fetch(schedule)).To(And(alices, HaveField("Generation", plan.Generation)))
	Expect(fetch(b)).To(And(alices, HaveField("Generation", int64(1))))
},
	Entry("client-side", "--server-side=false", "--server-side --force-conflicts", false),
	Entry("server-side", "--server-side", "--server-side=false", true),
)
