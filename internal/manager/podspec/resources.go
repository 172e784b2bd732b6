package podspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// withOverrides applies a run's resources to the defaults. If the run gives only a request or only a limit, the other
// follows where it must.
func withOverrides(defaults corev1.ResourceRequirements, given *v1alpha1.Resources) corev1.ResourceRequirements {
	if given == nil {
		return defaults
	}
	r := corev1.ResourceRequirements{Requests: merged(defaults.Requests, given.Requests), Limits: merged(defaults.Limits, given.Limits)}
	for name, request := range r.Requests {
		limit, limited := r.Limits[name]
		if !limited || request.Cmp(limit) <= 0 && !staysEqual(defaults, name) {
			continue
		}
		if _, chosen := given.Limits[name]; chosen {
			r.Requests[name] = limit
		} else {
			r.Limits[name] = request
		}
	}
	return r
}

// staysEqual reports whether a resource's request must equal its limit. GKE Autopilot cuts the limit of storage to the
// request, so the defaults there make them equal, and a run must not part them.
func staysEqual(defaults corev1.ResourceRequirements, name corev1.ResourceName) bool {
	limit, limited := defaults.Limits[name]
	return name == corev1.ResourceEphemeralStorage && limited && limit.Equal(defaults.Requests[name])
}

// tellStorageLimit gives the toolbox the limit at which the kubelet evicts the pod.
func tellStorageLimit(toolbox *corev1.Container) {
	if limit, limited := toolbox.Resources.Limits[corev1.ResourceEphemeralStorage]; limited {
		toolbox.Args = append(toolbox.Args, fmt.Sprintf("-storage-limit=%d", limit.Value()))
	}
}
