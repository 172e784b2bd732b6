package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("A workload identity", func() {
	const (
		host    = "bedrock-mantle.us-east-1.api.aws"
		bedrock = `name: "bedrock:m", baseURL: "https://` + host + `",
		  identity: {serviceAccountName: models, aws: {roleARN: "arn:aws:iam::123456789012:role/agents"}}`
		uuid = "11111111-1111-1111-1111-111111111111"
	)
	azure := func(account string) string {
		return `name: "azure:m", baseURL: "https://gateway.example.com/openai/v1",
		  identity: {serviceAccountName: ` + account + `, azure: {tenantID: ` + uuid + `, clientID: ` + uuid + `}}`
	}

	It("gets no pod until its ServiceAccount lists each host, and then no token for the API server", func() {
		run := createRun("signs-in", "fallbackModels: [{"+bedrock+"}, {"+azure("models")+"}]")
		waitsFor := func(reason, message string) {
			GinkgoHelper()
			Eventually(current(run)).Should(And(HaveField("Status.PodName", BeEmpty()),
				HaveField("Status.Conditions", ContainElement(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)))))))
		}
		account := &corev1.ServiceAccount{ObjectMeta: named("models")}
		allow := func(hosts string) {
			GinkgoHelper()
			Expect(patch(admin, account, `metadata: {annotations: {`+v1alpha1.ModelHostsAnnotation+`: "`+hosts+`"}}`)).To(Succeed())
		}
		waitsFor(v1alpha1.ReasonServiceAccountNotFound, "models does not exist")
		Expect(admin.Create(ctx, account)).To(Succeed())
		waitsFor(v1alpha1.ReasonServiceAccountNotAllowed, host)
		allow(host)
		waitsFor(v1alpha1.ReasonServiceAccountNotAllowed, "gateway.example.com")
		allow(host + ", gateway.example.com")

		a := newAgent(run)
		Expect(a.pod.Spec.ServiceAccountName).To(Equal("models"))
		Expect(a.Start(ctx, started)).To(Succeed())

		var tried []string
		for _, volume := range a.pod.Spec.Volumes {
			if volume.Projected == nil {
				continue
			}
			for _, source := range volume.Projected.Sources {
				if token := source.ServiceAccountToken; token != nil {
					config := rest.AnonymousClientConfig(adminConfig)
					config.BearerToken = tokenOf(namespace, "models", a.pod, token.Audience)
					Expect(clientFor(config).List(ctx, &corev1.PodList{})).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
					tried = append(tried, token.Audience)
				}
			}
		}
		Expect(tried).To(HaveLen(3))
	})

	It("is not needed to cancel a parked run", func() {
		account := &corev1.ServiceAccount{ObjectMeta: named("models")}
		account.Annotations = map[string]string{v1alpha1.ModelHostsAnnotation: host}
		Expect(admin.Create(ctx, account)).To(Succeed())
		a := startRun("parked", persistent, "fallbackModels: [{"+bedrock+"}]")
		a.ask()
		Eventually(current(a.run)).Should(havePhase(v1alpha1.RunAwaitingApproval))
		a.leave(v1alpha1.ReasonParked)
		expectGone(a.pod)

		Expect(admin.Delete(ctx, account)).To(Succeed())
		Expect(patch(admin, a.run, "spec: {cancel: true}")).To(Succeed())
		next := a.successor()
		Expect(next.pod.Spec.ServiceAccountName).To(Equal("default"))
		Expect(next.sync("").Spec.Cancel).To(BeTrue())
	})

	DescribeTable("is refused at kubectl apply", func(models, at, fix string) {
		Expect(apply(runYAML("wrong", "prompt: Work., "+models))).To(failWith(at, fix))
	},
		Entry("beside a key", "model: {"+bedrock+", apiKeySecretRef: {name: a, key: b}}", "spec.model.identity", "remove one"),
		Entry("for another provider", `model: {name: "custom:m", baseURL: "https://a.example", identity: {serviceAccountName: a}}`,
			"spec.model.identity", "only for the providers"),
		Entry("with a second ServiceAccount", "model: {"+bedrock+"}, fallbackModels: [{"+azure("other")+"}]",
			"spec.fallbackModels[0].identity.serviceAccountName", `write "models"`),
	)
})
