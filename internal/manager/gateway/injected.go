package gateway

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// injectedInto returns the variables that admission webhooks added to a pod's toolbox, or nil if they are unknown. The
// manager itself sets no variables there.
func injectedInto(pod *corev1.Pod) *gatewayrpc.Injected {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == podspec.ToolboxContainer })
	if i < 0 || len(pod.Spec.Containers[i].EnvFrom) > 0 {
		return nil
	}
	injected := &gatewayrpc.Injected{}
	for _, variable := range pod.Spec.Containers[i].Env {
		injected.Names = append(injected.Names, variable.Name)
	}
	return injected
}
