package gateway

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// The rest of the gateway is tested against a real API server, in internal/manager.
func TestGateway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gateway")
}

var _ = DescribeTable("What admission injected into the toolbox's environment",
	func(toolbox corev1.Container, want *gatewayrpc.Injected) {
		toolbox.Name = podspec.ToolboxContainer
		agent := corev1.Container{Name: podspec.AgentContainer, Env: []corev1.EnvVar{{Name: "OURS"}}}
		Expect(injectedInto(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{agent, toolbox}}})).To(Equal(want))
	},
	Entry("is nothing as a rule", corev1.Container{}, &gatewayrpc.Injected{}),
	Entry("is named", corev1.Container{Env: []corev1.EnvVar{{Name: "AWS_ROLE_ARN"}}}, &gatewayrpc.Injected{Names: []string{"AWS_ROLE_ARN"}}),
	Entry("is unknown if it comes from a whole Secret", corev1.Container{EnvFrom: []corev1.EnvFromSource{{}}}, nil),
)
