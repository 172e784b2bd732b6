package manager_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

const runCount = "count/agentruns.gatehouse.dev"

var _ = Describe("An AgentBatch", func() {
	It("does not retry a run that is deleted as it succeeds, and writes once for each item", func() {
		watcher, err := client.NewWithWatch(adminConfig, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		changes, err := watcher.Watch(ctx, &v1alpha1.AgentBatchList{}, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		Expect(err).NotTo(HaveOccurred())
		defer changes.Stop()

		createBatch("parallelism: 1, retries: 1, items: [{name: a}, {name: b}, {name: c}]")
		for _, name := range []string{"a", "b", "c"} {
			run := unfinished("Audit " + name)
			complete(run)
			Expect(admin.Delete(ctx, run)).To(Succeed())
		}
		var active []int32
		for change := range changes.ResultChan() {
			status := change.Object.(*v1alpha1.AgentBatch).Status
			active = append(active, status.Active)
			if status.Phase.Final() {
				Expect(status).To(HaveField("Phase", v1alpha1.RunSucceeded))
				break
			}
		}
		Expect(active).To(Equal([]int32{0, 1, 1, 1, 0}))
		Expect(allRuns()).To(BeEmpty())
	})

	It("with many items in its manifest is told of itemsFrom", func() {
		spec := `spec: {items: [` + strings.Repeat("{}, ", 1000) + `{}], template: {spec: {` + task + `}}}`
		Expect(kubectl(manifest(v1alpha1.AgentBatchKind, "audit", spec), "create", "--dry-run=server", "-f", "-")).To(ContainSubstring("use itemsFrom"))
	})

	It("cancels the runs under way once they have used its tokens", func() {
		b := createBatch("parallelism: 1, retries: 1, limits: {tokens: 100}, items: [{name: a}, {name: b}]")
		a := newAgent(unfinished("Audit a"))
		Expect(a.Start(ctx, started)).To(Succeed())
		Expect(a.Progress(ctx, gatewayrpc.Progress{Usage: v1alpha1.Usage{InputTokens: 60, OutputTokens: 40}})).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Spec.Cancel", true))
		Expect(admin.Delete(ctx, a.run)).To(Succeed())
		Eventually(current(b)).Should(And(haveCondition(v1alpha1.ConditionFinished, "True", v1alpha1.ReasonTokenLimit), HaveField("Status.Usage.InputTokens", int64(60))))
		Expect(allRuns()).To(BeEmpty())
	})

	It("fails an item that is too long for any run, and goes on", func() {
		Expect(tryBatch(admin, `parallelism: 1, items: [{v: `+strings.Repeat("x", 40_000)+`}, {v: "$(HOME)"}], template: {spec: {prompt: p, `+itemModel+
			`, toolbox: {env: [{name: V, value: "{{ item.v }}"}]}}}`)).To(Succeed())
		a := newAgent(unfinished("p"))
		Expect(a.run.Spec.Toolbox.Env).To(ConsistOf(HaveField("Value", "$(HOME)")))
		Expect(fmt.Sprint(a.pod.Spec)).NotTo(ContainSubstring("$(HOME)"), "the kubelet would expand it")
		complete(a.run)
		Eventually(current(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})).Should(And(havePhase(v1alpha1.RunFailed), HaveField("Status.FailedItems", "0")))
	})

	It("waits, with no try used, while a quota refuses its runs or their pods", func() {
		quota := exhaust(runCount)
		Eventually(func() error { return admin.Create(ctx, parse(runYAML("probe", task)), client.DryRunAll) }).Should(failWith("exceeded quota"))
		b := createBatch("maxFailed: 0, items: [{name: a}]")
		Eventually(current(b)).Should(And(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonRunRefused), HaveField("Status.Active", BeZero())))

		Expect(patchStatus(quota, fmt.Sprintf(`{hard: {%s: "2", %s: "0"}, used: {%[2]s: "0"}}`, runCount, corev1.ResourcePods))).To(Succeed())
		Eventually(func() error { return admin.Create(ctx, parse(runYAML("probe", task)), client.DryRunAll) }).Should(Succeed())
		Expect(patch(admin, b, "spec: {parallelism: 1}")).To(Succeed()) // spares the wait for the next look
		run := unfinished("Audit a")
		Eventually(current(run)).Should(And(havePhase(v1alpha1.RunPending), haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonQuotaExceeded),
			HaveField("Status.Attempts", BeZero()), HaveField("Status.StartTime", BeNil())))

		Expect(admin.Delete(ctx, quota)).To(Succeed())
		complete(run)
		Eventually(current(b)).Should(havePhase(v1alpha1.RunSucceeded))
		Expect(allRuns()).To(ConsistOf(HaveField("Labels", HaveKeyWithValue(v1alpha1.TryLabel, "1"))))
	})
})
