package podspec_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

var _ = Describe("The group of a run's volumes", func() {
	const volume = "workspace: {volumes: [{claimName: sales, path: data}]}"
	runWith := func(fields string) *v1alpha1.AgentRun {
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{ClaimName: "own"}}
		Expect(yaml.UnmarshalStrict([]byte("{"+fields+"}"), &run.Spec)).To(Succeed())
		return run
	}

	DescribeTable("is changed only for the run's own claim, or on request", func(fields string, group *int64, prepared bool) {
		run := runWith(fields)
		Expect(podspec.Config{}.Build(run, podspec.Attempt{}).Spec.SecurityContext.FSGroup).To(Equal(group))
		Expect(podspec.NeedsPreparer(run)).To(Equal(prepared))
	},
		Entry("with no volume", "", nil, false),
		Entry("with a user's", volume, nil, false),
		Entry("with its own", "persistence: {}", new(int64(65532)), false),
		Entry("with both", "persistence: {}, "+volume, nil, true),
		Entry("with both, on request", "persistence: {}, pod: {fsGroup: 7}, "+volume, new(int64(7)), false),
	)

	It("is changed by a pod that goes where the run goes, and mounts only the run's own claim", func() {
		pod := podspec.Config{}.Preparer(runWith("persistence: {}, pod: {nodeSelector: {pool: a}}, toolbox: {image: other}, "+volume), bubblewrap)
		Expect(pod.Spec.SecurityContext.FSGroup).To(Equal(pod.Spec.SecurityContext.RunAsGroup))
		Expect(pod.Spec).To(And(HaveField("NodeSelector", HaveKey("pool")), HaveField("Affinity", build("run").Spec.Affinity)))
		Expect(pod.Spec.InitContainers).To(BeEmpty())
		Expect(pod.Spec.Containers).To(ConsistOf(And(HaveField("Env", BeEmpty()), HaveField("VolumeMounts", ConsistOf(HaveField("Name", "persistent"))))))
		Expect(pod.Spec.Volumes).To(ConsistOf(
			HaveField("PersistentVolumeClaim", And(HaveField("ClaimName", "sales"), HaveField("ReadOnly", true))),
			HaveField("PersistentVolumeClaim", And(HaveField("ClaimName", "own"), HaveField("ReadOnly", false)))))
	})
})
