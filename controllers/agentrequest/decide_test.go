package agentrequest

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func TestAgentRequest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AgentRequest")
}

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func requestWith(fields string) *v1alpha1.AgentRequest {
	request := &v1alpha1.AgentRequest{ObjectMeta: metav1.ObjectMeta{Name: "fix", Generation: 3}}
	Expect(yaml.UnmarshalStrict([]byte("{"+fields+"}"), request)).To(Succeed())
	return request
}

func runIn(phase v1alpha1.RunPhase, reason string) *v1alpha1.AgentRun {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "fix", UID: "run", Generation: 1}}
	if phase != "" {
		runstatus.Set(run, runstatus.State{Phase: phase, Reason: reason}, now)
	}
	return run
}

func deleting(run *v1alpha1.AgentRun) *v1alpha1.AgentRun {
	run.DeletionTimestamp = &metav1.Time{Time: now}
	return run
}

const (
	named    = "status: {runName: fix, runUID: run, phase: Running}"
	cancel   = "spec: {cancel: true}"
	restored = "metadata: {annotations: {gatehouse.dev/admitted: again}}"
	finished = "status: {runUID: run, phase: Succeeded, conditions: [{type: Succeeded, reason: Completed}]}"
)

var _ = Describe("A request", func() {
	It("creates a run if it has never had one", func() {
		Expect(decide(requestWith(""), nil).createRun).To(BeTrue())
	})

	DescribeTable("creates no run, and shows its state", func(fields string, run *v1alpha1.AgentRun, phase v1alpha1.RunPhase, reason string, cancelRun bool) {
		request := requestWith(fields)
		next := decide(request, run)
		next.apply(request, now)
		Expect(next.createRun).To(BeFalse())
		Expect(next.cancelRun).To(Equal(cancelRun))
		Expect(stateOf(request)).To(And(HaveField("Phase", phase), HaveField("Reason", reason)))
		Expect(request.Status.CompletionTime != nil).To(Equal(phase.Final()))
		Expect(request.Status.Conditions).To(HaveEach(HaveField("ObservedGeneration", request.Generation)))
	},
		Entry("after a crash that followed the create", "", runIn("", ""), v1alpha1.RunPending, v1alpha1.ReasonRunCreated, false),
		Entry("while its run works", named, runIn(v1alpha1.RunRunning, "Working"), v1alpha1.RunRunning, "Working", false),
		Entry("when its run has failed", named, runIn(v1alpha1.RunFailed, "NotDone"), v1alpha1.RunFailed, "NotDone", false),
		Entry("when its run is gone", named, nil, v1alpha1.RunFailed, v1alpha1.ReasonRunDeleted, false),
		Entry("when its run is being deleted", named, deleting(runIn(v1alpha1.RunRunning, "Working")), v1alpha1.RunFailed, v1alpha1.ReasonRunDeleted, false),
		Entry("when its finished run is being deleted", named, deleting(runIn(v1alpha1.RunSucceeded, "Completed")), v1alpha1.RunSucceeded, "Completed", false),
		Entry("when it has ended and its run is gone", finished, nil, v1alpha1.RunSucceeded, "Completed", false),
		Entry("when it is cancelled after its end", finished+", "+cancel, nil, v1alpha1.RunSucceeded, "Completed", false),
		Entry("when it is cancelled before its run", cancel, nil, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, false),
		Entry("when it is cancelled during its run", named+", "+cancel, runIn(v1alpha1.RunRunning, "Working"), v1alpha1.RunRunning, "Working", true),
		Entry("when it is cancelled and its run is gone", named+", "+cancel, nil, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, false),
		Entry("when it is restored", restored, nil, v1alpha1.RunPending, v1alpha1.ReasonRestored, false),
		Entry("when it is restored with its run", restored, runIn(v1alpha1.RunRunning, "Working"), v1alpha1.RunRunning, "Working", false),
	)

	It("says how to run a restored copy, unless that is a follow-up", func() {
		Expect(decide(requestWith(restored), nil).state.Message).To(ContainSubstring("kubectl annotate"))
		Expect(decide(requestWith(restored+", spec: {continueFrom: {request: first}}"), nil).state.Message).To(ContainSubstring("cannot run"))
	})

	kind, runs := schema.GroupKind{Kind: "AgentRun"}, schema.GroupResource{Resource: "agentruns"}
	forbidden := func(why string) error { return apierrors.NewForbidden(runs, "fix", errors.New(why)) }
	invalid := func(at string) error {
		return apierrors.NewInvalid(kind, "fix", field.ErrorList{field.Forbidden(field.NewPath(at), "no")})
	}
	DescribeTable("whose run is not created", func(err error, phase v1alpha1.RunPhase, reason string) {
		next := decideRefused(err)
		Expect(next.state).To(And(HaveField("Phase", phase), HaveField("Reason", reason), HaveField("Message", ContainSubstring(err.Error()))))
		retries := next.retryAfter(requestWith(""), now) > 0
		Expect(retries).To(Equal(!phase.Final()))
	},
		Entry("fails if a guardrail refuses it", invalid("spec.model"), v1alpha1.RunFailed, v1alpha1.ReasonRunRefused),
		Entry("fails if another webhook refuses it", forbidden(`admission webhook "x" denied the request`), v1alpha1.RunFailed, v1alpha1.ReasonRunRefused),
		Entry("waits for a guardrail to be mended", invalid("spec"), v1alpha1.RunPending, v1alpha1.ReasonPolicyInvalid),
		Entry("waits for a quota", forbidden("exceeded quota: runs"), v1alpha1.RunPending, v1alpha1.ReasonQuotaExceeded),
		Entry("waits for the manager's rights", forbidden("cannot create resource"), v1alpha1.RunPending, v1alpha1.ReasonRunRefused),
		Entry("waits for a webhook", apierrors.NewInternalError(errors.New("failed calling webhook")), v1alpha1.RunPending, v1alpha1.ReasonRunRefused),
	)

	It("writes its status for a new phase, and not for usage alone", func() {
		request, run := requestWith(named), runIn(v1alpha1.RunRunning, "Working")
		changes := func() bool {
			before := *request.Status.DeepCopy()
			decide(request, run).apply(request, now)
			return worthWriting(before, request.Status)
		}
		Expect(changes()).To(BeTrue())
		run.Status.Usage.Turns = 5
		Expect(changes()).To(BeFalse())
		runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunSucceeded, Reason: "Completed"}, now)
		Expect(changes()).To(BeTrue())
		Expect(request.Status.Usage.Turns).To(BeEquivalentTo(5))
	})
})
