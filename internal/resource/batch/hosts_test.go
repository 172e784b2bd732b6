package batch_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

var _ = Describe("The host that is sent a credential", func() {
	refused := func(spec string) (fields []string) {
		GinkgoHelper()
		var template v1alpha1.RunTemplate
		Expect(yaml.UnmarshalStrict([]byte("spec: "+spec), &template)).To(Succeed())
		for _, fault := range batch.CheckHosts(&template, field.NewPath("t")) {
			fields = append(fields, fault.Field)
		}
		return fields
	}
	everywhere := func(url string) string {
		return fmt.Sprintf(`{workspace: {git: {url: %q, secretRef: {name: s}}}, outputs: {s3: {endpoint: %[1]q}},
			model: {baseURL: %[1]q, apiKeySecretRef: {name: s}},
			fallbackModels: [{baseURL: %[1]q, headers: [{secretKeyRef: {name: s}}]}, {baseURL: %[1]q, identity: {}}]}`, url)
	}

	DescribeTable("cannot be chosen by an item", func(url string) {
		Expect(refused(everywhere(url))).To(ConsistOf("t.spec.workspace.git.url", "t.spec.outputs.s3.endpoint",
			"t.spec.model.baseURL", "t.spec.fallbackModels[0].baseURL", "t.spec.fallbackModels[1].baseURL"))
	},
		Entry(nil, "{{ item.url }}"),
		Entry(nil, "https://{{ item.team }}.example.com/a"),
		Entry(nil, "https://example.com{{ item.path }}"),
		Entry(nil, "https://example.com:{{ item.port }}/a"),
		Entry(nil, "https://{{ item.user }}@example.com/a"),
		Entry(nil, "https://example.com@{{ item.host }}/a"),
		Entry(nil, "https:///{{ item.host }}"),
		Entry(nil, "https:/{{ item.a/b }}/"),
		Entry(nil, "http{{ item.s }}://example.com/a"),
	)

	It("cannot be chosen by a model's provider", func() {
		Expect(refused(`{model: {name: "{{ item.provider }}:m", apiKeySecretRef: {name: s}}}`)).To(ConsistOf("t.spec.model.name"))
	})

	DescribeTable("leaves the rest to the items", func(spec string) {
		Expect(refused(spec)).To(BeEmpty())
	},
		Entry("a path", everywhere("https://example.com:8443/{{ item.path }}")),
		Entry("a provider's model", `{model: {name: "openai:{{ item.m }}", apiKeySecretRef: {name: s}}}`),
		Entry("a provider at one address", `{model: {name: "{{ item.m }}", baseURL: "https://example.com", apiKeySecretRef: {name: s}}}`),
		Entry("a host that is sent none", `{workspace: {git: {url: "{{ item.url }}"}}, model: {name: "{{ item.m }}", baseURL: "{{ item.url }}"}}`),
	)
})
