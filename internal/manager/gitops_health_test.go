package manager_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// reading is what kstatus and Argo CD make of an object.
type reading struct {
	kstatus status.Status
	argo    string
}

var (
	readsUnderWay  = reading{status.InProgressStatus, "Progressing"}
	readsSettled   = reading{status.CurrentStatus, "Healthy"}
	readsSuspended = reading{status.CurrentStatus, "Suspended"}
	readsBroken    = reading{status.FailedStatus, "Degraded"}
)

// readHealth also returns Argo CD's message. It runs the shipped script without the libraries that Argo CD withholds.
func readHealth(object *unstructured.Unstructured) (reading, string) {
	GinkgoHelper()
	result, err := status.Compute(object)
	Expect(err).NotTo(HaveOccurred())

	checks := parse(fileText(root + "/config/argocd/health-checks.yaml")).Object["data"].(map[string]any)
	key := "resource.customizations.health.gatehouse.dev_" + object.GetKind()
	Expect(checks).To(HaveKey(key))
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", toLua(vm, object.Object))
	Expect(vm.DoString(checks[key].(string))).To(Succeed())
	health := vm.CheckTable(-1)
	return reading{result.Status, health.RawGetString("status").String()}, health.RawGetString("message").String()
}

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

// createUnseen creates an object, which must read as under way until the manager has seen it.
func createUnseen(kind, name, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	object := parse(manifest(kind, name, "spec: {"+spec+"}"))
	Expect(admin.Create(ctx, object)).To(Succeed())
	expectUnseen(object)
	return object
}

// changeUnseen does the same for a change of the spec.
func changeUnseen(object *unstructured.Unstructured, spec string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, object, mergePatch("spec: {"+spec+"}"))).To(Succeed())
	expectUnseen(object)
}

func expectUnseen(object *unstructured.Unstructured) {
	GinkgoHelper()
	got, _ := readHealth(object)
	Expect(got).To(Equal(readsUnderWay))
}

// expectReading waits until an object has a reason, and then checks how it reads.
func expectReading(object *unstructured.Unstructured, reason string, want reading) {
	GinkgoHelper()
	var got reading
	Eventually(func() (message string) {
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		got, message = readHealth(object)
		return message
	}).Should(HavePrefix(reason + ": "))
	Expect(got).To(Equal(want), reason)
}

// expectStall checks that a stuck object reads as under way, and as broken once its grace period is over.
func expectStall(object *unstructured.Unstructured, reason string) {
	GinkgoHelper()
	expectReading(object, reason, readsUnderWay)
	outlastGrace(object.GetKind(), object.GetName())
	expectReading(object, reason, readsBroken)
}

// outlastGrace backdates the condition Stuck of an object, and waits until the object is Stalled.
func outlastGrace(kind, name string) {
	GinkgoHelper()
	object := parse(manifest(kind, name, ""))
	find := func(g Gomega, conditionType string) (index int, condition any) {
		g.Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
		index = slices.IndexFunc(conditions, func(c any) bool { return c.(map[string]any)["type"] == conditionType })
		g.Expect(index).NotTo(Equal(-1), "there is no condition %s", conditionType)
		return index, conditions[index]
	}
	Eventually(func(g Gomega) {
		index, _ := find(g, v1alpha1.ConditionStuck)
		backdate := fmt.Appendf(nil, `[{"op": "replace", "path": "/status/conditions/%d/lastTransitionTime", "value": "2020-01-01T00:00:00Z"}]`, index)
		g.Expect(admin.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, backdate))).To(Succeed())
		_, stalled := find(g, v1alpha1.ConditionStalled)
		g.Expect(stalled).To(HaveKeyWithValue("status", "True"))
	}).Should(Succeed())
}

func failRun(a *agent) {
	GinkgoHelper()
	Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunFailed, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonModelError, Message: "No."}})).To(Succeed())
}

var _ = Describe("GitOps tools read the status of", func() {
	contact := func(run *v1alpha1.AgentRun) *agent {
		a := newAgent(run)
		Expect(a.Start(ctx, started)).To(Succeed())
		return a
	}

	It("a run", func() {
		run := createUnseen(v1alpha1.AgentRunKind, "done", task+", policyRef: {name: late}")
		expectStall(run, v1alpha1.ReasonPolicyNotFound)
		createPolicy("late", "")
		expectReading(run, v1alpha1.ReasonPodStarting, readsUnderWay)
		a := contact(&v1alpha1.AgentRun{ObjectMeta: named("done")})
		expectReading(run, v1alpha1.ReasonWorking, readsUnderWay)
		Expect(a.Progress(ctx, gatewayrpc.Progress{Waiting: gatewayrpc.Cause{Reason: v1alpha1.ReasonMCPUnavailable}})).To(Succeed())
		expectStall(run, v1alpha1.ReasonMCPUnavailable)
		Expect(a.Progress(ctx, gatewayrpc.Progress{})).To(Succeed())
		a.ask()
		expectReading(run, v1alpha1.ReasonAwaitingApproval, readsUnderWay)
		Expect(a.Finish(ctx, succeeded(nil))).To(Succeed())
		expectReading(run, v1alpha1.ReasonCompleted, readsSettled)
		changeUnseen(run, "cancel: true")
		expectReading(run, v1alpha1.ReasonCompleted, readsSettled)

		run = createUnseen(v1alpha1.AgentRunKind, "cancelled", task+", suspend: true")
		expectReading(run, v1alpha1.ReasonSuspended, readsSuspended)
		changeUnseen(run, "cancel: true")
		expectReading(run, v1alpha1.ReasonCancelled, readsSettled)

		run = createUnseen(v1alpha1.AgentRunKind, "failed", task)
		failRun(contact(&v1alpha1.AgentRun{ObjectMeta: named("failed")}))
		expectReading(run, v1alpha1.ReasonModelError, readsBroken)
	})

	It("a batch", func() {
		b := createUnseen(v1alpha1.AgentBatchKind, "done", itemTemplate+", items: [{name: a}], suspend: true")
		expectReading(b, v1alpha1.ReasonSuspended, readsSuspended)
		changeUnseen(b, "suspend: false")
		a := contact(unfinished("Audit a"))
		expectReading(b, v1alpha1.ReasonWorking, readsUnderWay)
		Expect(a.Finish(ctx, succeeded(nil))).To(Succeed())
		expectReading(b, v1alpha1.ReasonCompleted, readsSettled)
		changeUnseen(b, "parallelism: 2")
		expectReading(b, v1alpha1.ReasonCompleted, readsSettled)

		b = createUnseen(v1alpha1.AgentBatchKind, "failed", itemTemplate+", items: [{name: b}]")
		failRun(contact(unfinished("Audit b")))
		expectReading(b, v1alpha1.ReasonItemsFailed, readsBroken)

		b = createUnseen(v1alpha1.AgentBatchKind, "stuck", itemTemplate+", itemsFrom: {configMapKeyRef: {name: absent, key: all.csv}}")
		expectStall(b, v1alpha1.ReasonConfigMapNotFound)
		changeUnseen(b, "cancel: true")
		expectReading(b, v1alpha1.ReasonCancelled, readsSettled)
	})

	It("an Approval", func() {
		a := startRun("asks")
		ask := func() *unstructured.Unstructured { return parse(manifest("Approval", a.ask().approval.Name, "")) }
		for decision, phase := range map[v1alpha1.Decision]string{v1alpha1.DecisionApprove: "Approved", v1alpha1.DecisionReject: "Rejected"} {
			approval := ask()
			expectReading(approval, "Pending", readsUnderWay)
			changeUnseen(approval, fmt.Sprint("decision: ", decision))
			expectReading(approval, phase, readsSettled)
		}
		approval := ask()
		failRun(a)
		expectReading(approval, "Cancelled", readsSettled)
	})

	It("a schedule whose start is refused", func() {
		exhaust(runCount)
		Eventually(func() error { return admin.Create(ctx, parse(runYAML("probe", task)), client.DryRunAll) }).Should(failWith("exceeded quota"))
		s := createUnseen("AgentSchedule", "yearly", `schedule: "@yearly", runTemplate: {spec: {`+task+`}}`)
		DeferCleanup(admin.Delete, ctx, s)
		Expect(patchStatus(s, `{lastScheduleTime: "2020-01-01T00:00:00Z"}`)).To(Succeed())
		expectStall(s, v1alpha1.ReasonRunRefused)
	})

	It("schedules and policies", func() {
		removeWebhooks() // they would refuse the invalid ones
		s := createUnseen("AgentSchedule", "yearly", `schedule: "0 0 1 1 *", timeZone: UTC, runTemplate: {spec: {`+task+`}}`)
		expectReading(s, v1alpha1.ReasonScheduled, readsSettled)
		changeUnseen(s, "suspend: true")
		expectReading(s, v1alpha1.ReasonSuspended, readsSuspended)
		changeUnseen(s, "timeZone: Mars/Olympus")
		expectReading(s, v1alpha1.ReasonInvalid, readsBroken)

		for kind, spec := range map[string]string{"ToolPolicy": "", "ClusterToolPolicy": "namespaceSelector: {matchLabels: {team: none}}"} {
			p := createUnseen(kind, "read", spec)
			expectReading(p, v1alpha1.ReasonValid, readsSettled)
			changeUnseen(p, `gating: {rules: [{tools: [read_file], when: "(", action: block}]}`)
			expectReading(p, v1alpha1.ReasonInvalid, readsBroken)
			Expect(admin.Delete(ctx, p)).To(Succeed())
		}
	})
})
