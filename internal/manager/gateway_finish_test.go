package manager_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

func succeeded(archive []byte) gatewayrpc.Finish {
	return gatewayrpc.Finish{
		Phase: v1alpha1.RunSucceeded, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCompleted, Message: "Done."},
		Output: "The answer.", Usage: v1alpha1.Usage{Turns: 2}, Archive: archive,
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

var _ = Describe("Finishing a run", func() {
	var a *agent
	BeforeEach(func() { a = startRun("done") })

	expectStored := func(archive []byte, parts int) {
		GinkgoHelper()
		outputs := fetch(a.run).Status.Outputs
		Expect(outputs).To(And(HaveField("ConfigMaps", HaveLen(parts)), HaveField("Bytes", int64(len(archive)))))
		var joined []byte
		for _, name := range outputs.ConfigMaps {
			part := fetch(&corev1.ConfigMap{ObjectMeta: named(name)})
			Expect(metav1.IsControlledBy(part, a.run)).To(BeTrue())
			joined = append(joined, part.BinaryData[v1alpha1.OutputPartKey]...)
		}
		Expect(sha256.Sum256(joined)).To(Equal(sha256.Sum256(archive)))
		Expect(outputs.Digest).To(Equal(fmt.Sprintf("sha256:%x", sha256.Sum256(archive))))
	}

	It("stores the result, and changes nothing when it is repeated", func() {
		Expect(a.Finish(ctx, succeeded(noise(10)))).To(Succeed())
		Expect(a.Finish(ctx, succeeded(noise(10)))).To(Succeed())
		Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunFailed, Archive: noise(20)})).To(Succeed())
		Expect(fetch(a.run)).To(And(
			haveCondition(v1alpha1.ConditionSucceeded, metav1.ConditionTrue, v1alpha1.ReasonCompleted),
			HaveField("Status.Output", "The answer."), HaveField("Status.Usage.Turns", int32(2)),
		))
		expectStored(noise(10), 1)
	})

	It("stores what the run changed", func() {
		finish := succeeded(noise(10))
		finish.Changes = &v1alpha1.Changes{Files: 3, NotKeptCount: 1, NotKept: []v1alpha1.NotKept{{Path: "venv", Reason: v1alpha1.NotKeptCache}}}
		Expect(a.Finish(ctx, finish)).To(Succeed())
		Expect(fetch(a.run).Status.Changes).To(Equal(finish.Changes))
	})

	It("splits the largest archive, and refuses a larger one", func() {
		Expect(a.Finish(ctx, succeeded(noise(gatewayrpc.MaxArchive+1)))).To(beRefusedWith(gatewayrpc.StatusRefused, "at most"))
		Expect(a.Finish(ctx, succeeded(noise(gatewayrpc.MaxArchive)))).To(Succeed())
		expectStored(noise(gatewayrpc.MaxArchive), 8)
	})

	It("goes on where a quota stopped it, once there is just enough room", func() {
		quota := &corev1.ResourceQuota{ObjectMeta: named("few")}
		Expect(admin.Create(ctx, quota)).To(Succeed())
		Expect(patchStatus(quota, "{hard: {configmaps: 0}, used: {configmaps: 0}}")).To(Succeed())
		archive := noise(1_000_001)
		finish := func() error { return a.Finish(ctx, succeeded(archive)) }
		Eventually(func() error {
			return admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("probe")}, client.DryRunAll)
		}).Should(failWith("exceeded quota"))

		Expect(patchStatus(quota, "{hard: {configmaps: 1}}")).To(Succeed())
		Eventually(finish).Should(beRefusedWith(gatewayrpc.StatusRefused, "limited: configmaps=1"))
		Expect(fetch(a.run)).To(And(havePhase(v1alpha1.RunRunning), HaveField("Status.Outputs", BeNil())))

		Expect(patchStatus(quota, "{hard: {configmaps: 2}}")).To(Succeed())
		Eventually(finish).Should(Succeed())
		expectStored(archive, 2)
	})

	It("does not pass off another ConfigMap as the outputs, and can end without them", func() {
		archive := noise(10)
		name := owned.Name(a.run, fmt.Sprintf("out-%.6x-0", sha256.Sum256(archive)))
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name)})).To(Succeed())
		Expect(a.Finish(ctx, succeeded(archive))).To(beRefusedWith(gatewayrpc.StatusRefused, name+": it cannot be stored, as another of that name is in the way"))

		Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunFailed, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonOutputsNotStored}})).To(Succeed())
		Expect(fetch(a.run)).To(And(havePhase(v1alpha1.RunFailed), HaveField("Status.Outputs", BeNil())))
	})

	It("leaves the end to the reconciler when the agent gives no phase", func() {
		Expect(a.Finish(ctx, gatewayrpc.Finish{Archive: noise(10)})).To(Succeed())
		Expect(fetch(a.run)).To(havePhase(v1alpha1.RunRunning))
		Expect(admin.Delete(ctx, a.pod)).To(Succeed())
		Eventually(current(a.run)).Should(haveCondition(v1alpha1.ConditionSucceeded, metav1.ConditionFalse, v1alpha1.ReasonPodLost))
		expectStored(noise(10), 1)
	})

	DescribeTable("refuses for good a result that cannot be stored",
		func(change func(*gatewayrpc.Finish), says string) {
			request := succeeded(nil)
			change(&request)
			Expect(a.Finish(ctx, request)).To(beRefusedWith(gatewayrpc.StatusRefused, says))
			Expect(fetch(a.run)).To(havePhase(v1alpha1.RunRunning))
		},
		Entry("a phase that is no end", func(f *gatewayrpc.Finish) { f.Phase = v1alpha1.RunPending }, "cannot end as"),
		Entry("a sentence as the reason", func(f *gatewayrpc.Finish) { f.Reason = "It is done." }, "reason"),
		Entry("an unbounded answer", func(f *gatewayrpc.Finish) { f.Output = strings.Repeat("x", 2<<20) }, "status.output"),
	)
})
