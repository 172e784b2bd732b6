package manager_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("Runs that are applied at once", func() {
	It("get one pod each, and a status that names it", func() {
		const count = 80
		var applying errgroup.Group
		for i := range count {
			run := parse(runYAML(fmt.Sprint("burst-", i), task))
			applying.Go(func() error { return admin.Create(ctx, run) })
		}
		Expect(applying.Wait()).To(Succeed())
		DeferCleanup(func() error { return admin.DeleteAllOf(ctx, &v1alpha1.AgentRun{}, client.InNamespace(namespace)) })
		Eventually(allRuns).Should(And(HaveLen(count), HaveEach(HaveField("Status.Attempts", int32(1)))))

		var pods corev1.PodList
		Expect(admin.List(ctx, &pods, client.InNamespace(namespace))).To(Succeed())
		Expect(pods.Items).To(HaveLen(count))
		for _, pod := range pods.Items {
			run := &v1alpha1.AgentRun{ObjectMeta: named(pod.Labels[v1alpha1.RunLabel])}
			Expect(fetch(run).Status.PodUID).To(Equal(pod.UID))
		}
	})
})
