// Package podspec translates a run into its pod. The pod passes Pod Security "restricted", has no
// Kubernetes rights, and keeps credentials and workspace in different containers.
package podspec

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/owned"
	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// The containers of a run's pod.
const (
	AgentContainer   = "agent"
	ToolboxContainer = "toolbox"
)

// CABundleAnnotation holds the certificates that the agent trusts the gateway by. An annotation can
// be changed on a running pod, and needs no other object in the run's namespace.
const CABundleAnnotation = "gatehouse.dev/gateway-ca"

const agentUser int64 = 65532

// Config is what all run pods have in common.
type Config struct {
	// Image holds the agent and the toolbox.
	Image      string
	PullPolicy corev1.PullPolicy
	GatewayURL string
	// SeccompProfile is the Localhost profile under which bubblewrap can work.
	SeccompProfile string

	AgentResources, ToolboxResources corev1.ResourceRequirements
}

// A mesh's sidecar would keep the pod from ending, and would give it an identity of its own.
var (
	meshLabels = map[string]string{
		"sidecar.istio.io/inject":   "false",
		"istio.io/dataplane-mode":   "none",
		"kuma.io/sidecar-injection": "disabled",
	}
	meshAnnotations = map[string]string{
		"linkerd.io/inject":                   "disabled",
		"consul.hashicorp.com/connect-inject": "false",
	}
)

// Build returns the pod for one attempt of a run.
func (c Config) Build(run *v1alpha1.AgentRun, attempt int32, caBundle []byte) *corev1.Pod {
	meta := owned.Meta(run, attempt)
	maps.Copy(meta.Labels, meshLabels)
	meta.Annotations = map[string]string{
		CABundleAnnotation:                        string(caBundle),
		"kubectl.kubernetes.io/default-container": AgentContainer,
		// A run does not survive its pod, so it must not be moved just to save a node.
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		"karpenter.sh/do-not-disrupt":                    "true",
	}
	maps.Copy(meta.Annotations, meshAnnotations)

	return &corev1.Pod{
		ObjectMeta: meta,
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				RunAsUser:      new(agentUser),
				RunAsGroup:     new(agentUser),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{c.toolbox(), c.agent(run)},
			Volumes:    volumes(run),
		},
	}
}

func (c Config) agent(run *v1alpha1.AgentRun) corev1.Container {
	agent := c.container(AgentContainer, c.AgentResources)
	agent.Env = []corev1.EnvVar{{Name: podlayout.GatewayEnv, Value: c.GatewayURL}}
	if ref := run.Spec.Model.APIKeySecretRef; ref != nil {
		// The manager may not read the Secret. This makes the kubelet wait for it, and say what is missing.
		agent.Env = append(agent.Env, corev1.EnvVar{Name: podlayout.APIKeyEnv, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key},
		}})
	}
	agent.VolumeMounts = []corev1.VolumeMount{
		{Name: socketVolume, MountPath: podlayout.SocketDir, ReadOnly: true},
		{Name: credentialsVolume, MountPath: podlayout.CredentialsDir, ReadOnly: true},
		{Name: stateVolume, MountPath: podlayout.StateDir},
	}
	return agent
}

func (c Config) toolbox() corev1.Container {
	toolbox := c.container(ToolboxContainer, c.ToolboxResources)
	toolbox.SecurityContext.SeccompProfile = &corev1.SeccompProfile{
		Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &c.SeccompProfile,
	}
	toolbox.VolumeMounts = []corev1.VolumeMount{
		{Name: socketVolume, MountPath: podlayout.SocketDir},
		{Name: workspaceVolume, MountPath: workspace.Root},
		{Name: scratchVolume, MountPath: podlayout.ScratchDir},
	}
	return toolbox
}

func (c Config) container(name string, resources corev1.ResourceRequirements) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    c.Image,
		ImagePullPolicy:          c.PullPolicy,
		Command:                  []string{"/usr/local/bin/gatehouse-" + name},
		Resources:                *resources.DeepCopy(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
