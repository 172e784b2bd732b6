package gateway

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// injectedInto returns the variables that admission webhooks added to a pod's toolbox or harness, or nil if they are
// unknown. The manager itself sets no variables there.
func injectedInto(pod *corev1.Pod) *gatewayrpc.Injected {
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == podspec.ToolboxContainer }) {
		return nil
	}
	injected := &gatewayrpc.Injected{}
	for _, c := range pod.Spec.Containers {
		if c.Name != podspec.ToolboxContainer && c.Name != podspec.HarnessContainer {
			continue
		}
		if len(c.EnvFrom) > 0 {
			return nil
		}
		for _, variable := range c.Env {
			injected.Names = append(injected.Names, variable.Name)
		}
	}
	return injected
}
