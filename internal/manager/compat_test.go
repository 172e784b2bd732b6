package manager_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/test/compat"
)

func jsonText(value any) string {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

// replacing returns a patch whose response shows a field as stored, before a reconciler can change it.
func replacing(field string, value any) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "add", "path": "/%s", "value": %s}]`, field, jsonText(value)))
}

// expectStoredWhole takes a resource through admission as its authors would.
func expectStoredWhole(resource *unstructured.Unstructured) {
	if name, continues, _ := unstructured.NestedString(resource.Object, "spec", "continueFrom", "run"); continues {
		earlier := startRun(name)
		Expect(earlier.Finish(ctx, succeeded(noise(10)))).To(Succeed())
		Expect(unstructured.SetNestedField(resource.Object, string(earlier.run.UID), "spec", "continueFrom", "uid")).To(Succeed())
	}
	object, strict := resource.DeepCopy(), client.FieldValidation("Strict")
	object.SetNamespace(namespace)
	if _, continues, _ := unstructured.NestedString(resource.Object, "spec", "continueFrom", "request"); continues {
		// The run that it continues never existed, so it can come only as a restored copy.
		object.SetAnnotations(map[string]string{v1alpha1.AdmittedAnnotation: "then"})
	}
	if resource.GetKind() == v1alpha1.ApprovalKind {
		spec := resource.Object["spec"].(map[string]any)
		request := spec["request"].(map[string]any)
		request["runUID"] = string(createRun(request["run"].(string)).UID)
		object.Object["spec"] = map[string]any{"request": request}
		Expect(clientFor(managerConfig).Create(ctx, object, strict)).To(Succeed())
		decided := maps.Clone(spec)
		delete(decided, "decidedAt")
		delete(decided, "trimmed")
		Expect(as(spec["decidedBy"].(string)).Patch(ctx, object, replacing("spec", decided), strict)).To(Succeed())
		if spec["decidedAt"] != nil {
			spec["decidedAt"] = object.Object["spec"].(map[string]any)["decidedAt"]
			Expect(clientFor(managerConfig).Patch(ctx, object, replacing("spec", spec), strict)).To(Succeed())
		}
	} else {
		Expect(admin.Create(ctx, object, strict)).To(Succeed())
	}
	DeferCleanup(func() { Expect(admin.Delete(ctx, object)).To(Succeed()) })
	if status, has := resource.Object["status"]; has {
		Expect(admin.Status().Patch(ctx, object, replacing("status", status), strict)).To(Succeed())
	}
	Expect(compat.Lost(resource, object)).To(BeEmpty())
}

// startedBatch is a batch that has its copy of its items, and the prompts of the runs that it made of them.
type startedBatch struct {
	Spec    v1alpha1.AgentBatchSpec `json:"spec"`
	Items   corev1.ConfigMap        `json:"items"`
	Prompts []string                `json:"prompts"`
}

func promptsOf(batch *v1alpha1.AgentBatch) func() []string {
	return func() (prompts []string) {
		for _, run := range allRuns() {
			if run.Labels[v1alpha1.BatchLabel] == batch.Name {
				prompts = append(prompts, run.Spec.Prompt)
			}
		}
		return prompts
	}
}

var _ = Describe("Compatibility: the manager", func() {
	It("keeps its released flags", func() {
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		new(manager.Options).Bind(flags)
		var names []string
		flags.VisitAll(func(f *flag.Flag) { names = append(names, "-"+f.Name) })
		compat.KeepNames("manager-flags.txt", names)
	})

	admitAll := func(r compat.Release) (resources []*unstructured.Unstructured) {
		r.Decode("resources.yaml", &resources)
		for _, resource := range resources {
			By(resource.GetKind() + " " + resource.GetName())
			expectStoredWhole(resource.DeepCopy())
		}
		return resources
	}
	It("records resources with every field", func() { compat.RecordYAML("resources.yaml", admitAll(compat.Next)) })
	compat.EachRelease("admits and gives back whole the resources of", func(r compat.Release) { admitAll(r) })

	It("records a batch's copy of its items in each format", func() {
		files := map[string]string{
			"csv":   "name\n\"a, b\"\né\n",
			"json":  `[{"name": "a, b"}, {"name": "é"}]`,
			"jsonl": `{"name": "a, b"}` + "\n" + `{"name": "é"}` + "\n",
			"yaml":  "- name: a, b\n- name: é\n",
		}
		batches := map[string]startedBatch{}
		for name, content := range files {
			key := "items." + name
			Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{key: content}})).To(Succeed())
			spec := fmt.Sprintf("spec: {%s, itemsFrom: {configMapKeyRef: {name: %s, key: %s}}}", itemTemplate, name, key)
			Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentBatchKind, name, spec)))).To(Succeed())
			batch, prompts := &v1alpha1.AgentBatch{ObjectMeta: named(name)}, []string{"Audit a, b", "Audit é"}
			Eventually(promptsOf(batch)).Should(ConsistOf(prompts))
			Eventually(current(batch)).Should(HaveField("Status.ItemsConfigMap", Not(BeEmpty())))
			batch = fetch(batch)
			items := fetch(&corev1.ConfigMap{ObjectMeta: named(batch.Status.ItemsConfigMap)})
			items.ManagedFields = nil
			batches[name] = startedBatch{Spec: batch.Spec, Items: *items, Prompts: prompts}
		}
		compat.RecordYAML("batches.yaml", batches)
	})

	compat.EachRelease("goes on, from their copies of their items alone, with the batches of", func(r compat.Release) {
		var batches map[string]startedBatch
		r.Decode("batches.yaml", &batches)
		Expect(batches).NotTo(BeEmpty())
		for name, recorded := range batches {
			recorded.Items.ObjectMeta = named(recorded.Items.Name)
			Expect(admin.Create(ctx, &recorded.Items)).To(Succeed())
			batch := &v1alpha1.AgentBatch{ObjectMeta: named(name), Spec: recorded.Spec}
			Expect(admin.Create(ctx, batch)).To(Succeed())
			Eventually(current(batch)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Reason", v1alpha1.ReasonConfigMapNotFound))))
			Expect(patchStatus(batch, fmt.Sprintf("{itemsConfigMap: %s, total: %d, startTime: %s}",
				recorded.Items.Name, len(recorded.Prompts), jsonText(batch.CreationTimestamp)))).To(Succeed())
			Expect(patch(admin, batch, "spec: {parallelism: 100}")).To(Succeed()) // wakes the reconciler
			Eventually(promptsOf(batch)).Should(ConsistOf(recorded.Prompts))
		}
	})
})
