package podspec_test

import (
	"encoding/json"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

var _ = Describe("The settings for tracing", func() {
	It("reach the agent, and nothing else in the pod", func() {
		run := &v1alpha1.AgentRun{Spec: v1alpha1.AgentRunSpec{Toolbox: &v1alpha1.Toolbox{Image: "other"}}}
		pod := podspec.Config{Tracing: podspec.Tracing{Endpoint: "http://collector:4318", Content: true}}.Build(run, podspec.Attempt{})
		agent := &pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == podspec.AgentContainer })]
		Expect(agent.Env).To(ContainElements(
			corev1.EnvVar{Name: podlayout.TracingEndpointEnv, Value: "http://collector:4318"}, corev1.EnvVar{Name: podlayout.TracingContentEnv, Value: "true"}))
		agent.Env = nil
		Expect(json.Marshal(pod)).NotTo(Or(ContainSubstring("collector"), ContainSubstring("TRACING")))
	})

	It("leave no mark on a pod by default", func() {
		Expect(json.Marshal(build("run"))).NotTo(ContainSubstring("TRACING"))
	})

	It("put nothing of the receiver's headers in a pod", func() {
		traced := podspec.Config{Tracing: podspec.Tracing{Endpoint: "https://traces.example"}}
		withHeaders := traced
		withHeaders.Tracing.HeaderDir = "/headers"
		Expect(withHeaders.Build(&v1alpha1.AgentRun{}, podspec.Attempt{})).To(Equal(traced.Build(&v1alpha1.AgentRun{}, podspec.Attempt{})))
	})

	It("need an endpoint for the headers", func() {
		Expect(podspec.Tracing{HeaderDir: "/headers"}.Check()).To(MatchError(ContainSubstring("set tracing.endpoint")))
	})

	DescribeTable("are accepted", func(endpoint string) {
		Expect(podspec.Tracing{Endpoint: endpoint}.Check()).To(Succeed())
	}, Entry(nil, ""), Entry(nil, "http://collector.monitoring:4318"), Entry(nil, "https://traces.example/otlp/"), Entry(nil, "http://[fd00::1]:4318"))

	DescribeTable("are refused with the cause, and without the secret", func(endpoint, cause string) {
		Expect(podspec.Tracing{Endpoint: endpoint, Content: true}.Check()).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("hunter2")))))
	},
		Entry(nil, "", "set tracing.endpoint"),
		Entry(nil, "collector:4318", "not the URL"),
		Entry(nil, "grpc://collector:4317", "not the URL"),
		Entry(nil, "http://:4318", "not the URL"),
		Entry(nil, "http://collector:70000", "not the URL"),
		Entry(nil, "http://a b", "not the URL"),
		Entry(nil, "https://me:hunter2@collector", "password"),
		Entry(nil, "https://collector?key=hunter2", "query"),
		Entry(nil, "http://collector:4318/v1/traces/", "leave it out"),
	)
})
