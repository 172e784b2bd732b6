package manager_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/podspec"
	"gatehouse.dev/gatehouse/internal/protocol"
)

var _ = Describe("The certificates", func() {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: release}}

	expectInjected := func(bundle string) {
		GinkgoHelper()
		expectWebhooksToTrust(BeEquivalentTo(bundle))
		awaitWebhooks()
	}

	It("reach the webhooks and the pods without their key, and again after an upgrade drops them", func() {
		bundle := startRun("trusting").wire().bundle
		Expect(bundle).NotTo(ContainSubstring("PRIVATE KEY"))
		Expect(fetch(secret).Data).To(ConsistOf(HavePrefix(bundle)))
		expectInjected(bundle)

		for _, configuration := range webhookConfigurations {
			Expect(admin.Patch(ctx, configuration.DeepCopy(), client.Merge)).To(Succeed())
		}
		expectInjected(bundle)
	})

	It("keep a replica from being ready until the webhooks trust them", func() {
		removeWebhooks()
		second := newReplica()
		DeferCleanup(second.stop)
		second.launch()
		Eventually(second.probe).WithArguments("/healthz").Should(Equal(http.StatusOK))
		Consistently(second.probe, "500ms").WithArguments("/readyz").Should(Equal(http.StatusInternalServerError))
		installWebhooks()
		Eventually(second.probe).WithArguments("/readyz").Should(Equal(http.StatusOK))
	})

	It("are replaced on every replica, and for running pods, when their Secret is deleted", func() {
		second, a := startSecond(), startRun("surviving")
		w := a.wire()
		Expect(admin.Delete(ctx, secret)).To(Succeed())
		Eventually(current(a.pod)).Should(HaveField("Annotations", HaveKeyWithValue(podspec.CABundleAnnotation, Not(Equal(w.bundle)))))

		w.bundle = fetch(a.pod).Annotations[podspec.CABundleAnnotation]
		Expect(fetch(secret).Data).To(ConsistOf(HavePrefix(w.bundle)))
		for _, w.to = range []*replica{primary, second} {
			Eventually(w.post).WithArguments(protocol.RouteSync, protocol.Sync{}).Should(ContainSubstring("surviving"))
		}
		expectInjected(w.bundle)
	})
})
