package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// The least memory that a harness's container gets unless the run says otherwise. An idle harness takes about 200 MB.
var (
	harnessMemoryRequest = resource.MustParse("256Mi")
	harnessMemoryLimit   = resource.MustParse("1Gi")
)

// hasHarness reports whether a run's next pod has a harness's container. A cancelled run's pod only stores the outputs.
func hasHarness(run *v1alpha1.AgentRun) bool { return run.Spec.Harness != nil && !run.Spec.Cancel }

// harness returns a toolbox container in the harness's image, in which the agent starts the harness. The only volume
// that it has in common with the tools is the injected toolbox, which neither can write.
func (c Config) harness(run *v1alpha1.AgentRun, sandbox nodes.Sandbox) corev1.Container {
	harness := c.toolbox(&v1alpha1.Toolbox{}, sandbox)
	useImage(&harness, run.Spec.Harness.Image)
	harness.Name, harness.Args = HarnessContainer, append(harness.Args, "-socket="+podlayout.HarnessSocket)
	harness.Resources = withOverrides(c.harnessResources(), run.Spec.Harness.Resources)
	for i := range harness.VolumeMounts {
		mount := &harness.VolumeMounts[i]
		switch mount.Name {
		case injectVolume:
			continue
		case socketVolume:
			mount.MountPath = podlayout.HarnessSocketDir
		case egressVolume:
			mount.MountPath = podlayout.HarnessEndpointDir
		}
		mount.Name = harnessPrefix + mount.Name
	}
	if run.Spec.Persistence == nil {
		tellStorageLimit(&harness)
	}
	return harness
}

// harnessResources returns the toolbox's default resources, with enough memory for a harness. A harness stores little
// and some platforms cap a pod's storage, so it gets the agent's storage.
func (c Config) harnessResources() corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{Requests: merged(c.ToolboxResources.Requests), Limits: merged(c.ToolboxResources.Limits)}
	if storage, limited := c.AgentResources.Limits[corev1.ResourceEphemeralStorage]; limited {
		r.Requests[corev1.ResourceEphemeralStorage], r.Limits[corev1.ResourceEphemeralStorage] = *c.AgentResources.Requests.StorageEphemeral(), storage
	}
	if r.Requests.Memory().Cmp(harnessMemoryRequest) < 0 {
		r.Requests[corev1.ResourceMemory] = harnessMemoryRequest
	}
	if limit, limited := r.Limits[corev1.ResourceMemory]; limited && limit.Cmp(harnessMemoryLimit) < 0 {
		r.Limits[corev1.ResourceMemory] = harnessMemoryLimit
	}
	return r
}

// connectHarness lets the agent reach the harness's toolbox, and serve the harness's endpoint.
func connectHarness(agent *corev1.Container) {
	agent.Env = append(agent.Env, corev1.EnvVar{Name: podlayout.HarnessEnv, Value: "true"})
	agent.VolumeMounts = append(agent.VolumeMounts,
		corev1.VolumeMount{Name: harnessPrefix + socketVolume, MountPath: podlayout.HarnessSocketDir, ReadOnly: true},
		corev1.VolumeMount{Name: harnessPrefix + egressVolume, MountPath: podlayout.HarnessEndpointDir},
	)
}
