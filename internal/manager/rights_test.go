package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("The manager's account", func() {
	forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")
	var account client.Client
	BeforeEach(func() { account = clientFor(managerConfig) })

	It("reads no Secret but its own", func() {
		Expect(account.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: release}, &corev1.Secret{})).To(Succeed())
		for _, key := range []client.ObjectKey{{Namespace: namespace, Name: release}, {Namespace: systemNamespace, Name: namespace}} {
			secret := &corev1.Secret{}
			secret.Namespace, secret.Name = key.Namespace, key.Name
			Expect(admin.Create(ctx, secret)).To(Succeed())
			Expect(account.Get(ctx, key, secret)).To(forbidden)
			Expect(account.List(ctx, &corev1.SecretList{}, client.InNamespace(key.Namespace))).To(forbidden)
		}
	})

	It("cannot decide an Approval, or change a run or a policy", func() {
		a := startRun("guarded")
		Expect(patch(account, a.ask().approval, "spec: {decision: approve}")).To(forbidden)
		Expect(patch(account, a.run, "spec: {limits: {turns: 999}}")).To(forbidden)
		Expect(patch(account, createPolicy("empty", ""), "spec: {profile: full}")).To(forbidden)
	})

	It("changes no webhook configuration but its own", func() {
		other := &admissionv1.ValidatingWebhookConfiguration{}
		other.Name = namespace
		Expect(admin.Create(ctx, other)).To(Succeed())
		Expect(account.Update(ctx, other)).To(forbidden)
	})
})
