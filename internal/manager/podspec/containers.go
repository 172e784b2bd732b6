package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const (
	programDir     = "/usr/local/bin"
	toolboxProgram = "/gatehouse-toolbox"
	agentProgram   = "/gatehouse-agent"
)

func (c Config) agent(run *v1alpha1.AgentRun, sandbox nodes.Sandbox) corev1.Container {
	agent := c.container(AgentContainer, agentProgram, c.AgentResources)
	setenv := func(name, value string) {
		if value != "" {
			agent.Env = append(agent.Env, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")})
		}
	}
	setenv(podlayout.GatewayEnv, c.GatewayURL)
	setenv(podlayout.SandboxEnv, string(sandbox.Backend()))
	setenv("HTTPS_PROXY", c.Outbound.Proxy)
	setenv("HTTP_PROXY", c.Outbound.Proxy)
	setenv("NO_PROXY", c.Outbound.NoProxy)
	if c.Outbound.CABundle != "" {
		setenv("SSL_CERT_DIR", podlayout.TrustDir) // Go reads it beside the image's bundle
	}
	if run.Spec.Git() != nil {
		setenv(podlayout.GitEnv, "true")
	}
	setenv(podlayout.TracingEndpointEnv, c.Tracing.Endpoint)
	if c.Tracing.Content {
		setenv(podlayout.TracingContentEnv, "true")
	}
	requireSecrets(&agent, &run.Spec)
	agent.VolumeMounts = []corev1.VolumeMount{
		{Name: socketVolume, MountPath: podlayout.SocketDir, ReadOnly: true},
		{Name: egressVolume, MountPath: podlayout.EgressDir},
		{Name: credentialsVolume, MountPath: podlayout.CredentialsDir, ReadOnly: true},
		{Name: stateVolume, MountPath: podlayout.StateDir},
	}
	return agent
}

// toolbox leaves out spec.Env, which is for the sandboxed processes alone, and reaches them through the agent.
func (c Config) toolbox(spec *v1alpha1.Toolbox, sandbox nodes.Sandbox) corev1.Container {
	toolbox := c.container(ToolboxContainer, toolboxProgram, withOverrides(c.ToolboxResources, spec.Resources))
	toolbox.Args = []string{"-backend=" + string(sandbox.Backend())}
	toolbox.VolumeMounts = []corev1.VolumeMount{
		{Name: socketVolume, MountPath: podlayout.SocketDir},
		{Name: egressVolume, MountPath: podlayout.EgressDir, ReadOnly: true},
		{Name: workspaceVolume, MountPath: workspace.Root},
		{Name: scratchVolume, MountPath: podlayout.ScratchDir},
	}
	if sandbox.Backend() == v1alpha1.SandboxLandlock {
		mountTmp(&toolbox) // Landlock cannot mount a /tmp for its processes.
	}
	if c.injects(spec) {
		useImage(&toolbox, spec.Image)
	}

	security := toolbox.SecurityContext
	security.RunAsUser = spec.RunAsUser
	if sandbox.Backend() == v1alpha1.SandboxBubblewrap {
		security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &c.SeccompProfile}
	}
	if sandbox == nodes.BubblewrapAppArmor {
		security.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeLocalhost, LocalhostProfile: &c.AppArmorProfile}
	}
	return toolbox
}

// useImage makes a toolbox container run the injected toolbox in a user's image, in place of the image's entrypoint.
func useImage(toolbox *corev1.Container, image string) {
	mountTmp(toolbox) // Bubblewrap needs a /tmp to start, and a user's image may have none.
	// An empty pull policy gives the user's image the default of Kubernetes.
	toolbox.Image, toolbox.ImagePullPolicy, toolbox.Command = image, "", []string{podlayout.InjectDir + toolboxProgram}
	toolbox.VolumeMounts = append(toolbox.VolumeMounts, corev1.VolumeMount{Name: injectVolume, MountPath: podlayout.InjectDir, ReadOnly: true})
}

func mountTmp(toolbox *corev1.Container) {
	if !slices.ContainsFunc(toolbox.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == tmpVolume }) {
		toolbox.VolumeMounts = append(toolbox.VolumeMounts, corev1.VolumeMount{Name: tmpVolume, MountPath: "/tmp"})
	}
}

func (c Config) injects(spec *v1alpha1.Toolbox) bool {
	return spec.Image != "" && spec.Image != c.Image
}

// injector returns the init container that copies the toolbox and bubblewrap to a volume, for use in a user's image.
func (c Config) injector() corev1.Container {
	injector := c.container(injectContainer, toolboxProgram, c.AgentResources)
	injector.Args = []string{"-inject=" + podlayout.InjectDir}
	injector.VolumeMounts = []corev1.VolumeMount{{Name: injectVolume, MountPath: podlayout.InjectDir}}
	return injector
}

func (c Config) container(name, program string, resources corev1.ResourceRequirements) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    c.Image,
		ImagePullPolicy:          c.PullPolicy,
		Command:                  []string{programDir + program},
		Resources:                *resources.DeepCopy(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
