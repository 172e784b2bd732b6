package manager_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// selfSigned returns a certificate for the manager and its key, as PEM.
func selfSigned(left time.Duration) string {
	GinkgoHelper()
	certificate, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: loopback, MaxAge: left})
	Expect(err).NotTo(HaveOccurred())
	leaf, _ := pem.Decode(certificate)
	return string(pem.EncodeToMemory(leaf)) + string(key)
}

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

	It("rotate without a new bundle for a pod that was created during the overlap", func() {
		const day = 24 * time.Hour
		store := func(keyPair string) {
			Expect(patch(admin, secret, fmt.Sprintf("stringData: {old.pem: %q}", keyPair))).To(Succeed())
		}
		aging := selfSigned(60 * day)
		only := fetch(secret)
		only.Data = map[string][]byte{"old.pem": []byte(aging)}
		Expect(admin.Update(ctx, only)).To(Succeed())
		Eventually(current(secret)).Should(HaveField("Data", HaveLen(2)))
		expectWebhooksToTrust(WithTransform(func(b []byte) int { return bytes.Count(b, []byte("BEGIN")) }, Equal(2)))
		awaitWebhooks()

		midway := startRun("midway").wire()
		outdated := midway
		outdated.bundle = aging
		Expect(outdated.post(gatewayrpc.RouteProgress, "{}")).Error().NotTo(HaveOccurred())

		store(selfSigned(20 * day))
		Eventually(func() error { _, err := outdated.post(gatewayrpc.RouteProgress, "{}"); return err }).Should(failWith("certificate"))
		Expect(midway.post(gatewayrpc.RouteProgress, "{}")).Error().NotTo(HaveOccurred())
		Expect(tryRun(task)).To(Succeed())
		store("unreadable")
		Eventually(current(secret)).Should(HaveField("Data", HaveLen(1)))
	})

	It("are replaced on every replica, and for running pods, when their Secret is deleted", func() {
		second, a := startSecond(), startRun("surviving")
		w := a.wire()
		Expect(admin.Delete(ctx, secret)).To(Succeed())
		Eventually(current(a.pod)).Should(HaveField("Annotations", HaveKeyWithValue(podspec.CABundleAnnotation, Not(Equal(w.bundle)))))

		w.bundle = fetch(a.pod).Annotations[podspec.CABundleAnnotation]
		Expect(fetch(secret).Data).To(ConsistOf(HavePrefix(w.bundle)))
		for _, w.to = range []*replica{primary, second} {
			Eventually(w.post).WithArguments(gatewayrpc.RouteSync, gatewayrpc.Sync{}).Should(ContainSubstring("surviving"))
		}
		expectInjected(w.bundle)
	})
})
