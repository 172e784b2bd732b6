package manager_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("An object with no room for its status in etcd", func() {
	files := func(size int) string { return task + ", workspace: {files: {data: " + strings.Repeat("x", size) + "}}" }
	batchOf := func(parallelism, size int) string {
		return fmt.Sprintf("parallelism: %d, items: [{}], template: {spec: {%s}}", parallelism, files(size))
	}

	DescribeTable("is refused, with the fix", func(kind string, spec func(size int) string, room int) {
		create := func(size int) error {
			return admin.Create(ctx, parse(manifest(kind, "large", "spec: {"+spec(size)+"}")), client.DryRunAll)
		}
		Expect(create(etcdLimit - room)).To(failWith("room for its status", "workspace.configMaps"))
		Expect(create(etcdLimit - room - 10_000)).To(Succeed())
	},
		Entry("a run", v1alpha1.AgentRunKind, files, 64<<10),
		Entry("a batch, which lists its active runs", v1alpha1.AgentBatchKind, func(size int) string { return batchOf(1000, size) }, 333_000),
		Entry("a schedule", v1alpha1.AgentScheduleKind, func(size int) string { return `schedule: "@daily", runTemplate: {spec: {` + files(size) + "}}" }, 64<<10),
	)

	It("fails only its own item of a batch", func() {
		data := `workspace: {files: {data: "` + strings.Repeat("{{ item.v }}", 8) + `"}}`
		Expect(tryBatch(admin, "items: [{v: "+strings.Repeat("x", 195_000)+"}, {v: small}], template: {spec: {prompt: p, "+itemModel+", "+data+"}}")).To(Succeed())
		Eventually(warnings).WithArguments(v1alpha1.ReasonRunRefused).Should(ConsistOf(MatchRegexp("item 0: .*room for its status")))
		unfinished("p")
	})

	It("gets an Event if it was stored all the same", func() {
		removeWebhooks()
		size := etcdLimit
		fill := func(object func() client.Object) {
			GinkgoHelper()
			for size = etcdLimit; admin.Create(ctx, object()) != nil; size -= 200 {
				Expect(size).To(BeNumerically(">", etcdLimit-3000))
			}
		}
		fill(func() client.Object { return runOfSize(size) })
		fill(func() client.Object {
			return parse(manifest(v1alpha1.AgentBatchKind, "audit", "spec: {suspend: true, "+batchOf(1, size)+"}"))
		})
		Eventually(warnings).WithArguments("StatusTooLarge").Should(HaveExactElements(ContainSubstring("smaller"), ContainSubstring("smaller")))
	})
})
