// Package podspec translates a run into its pod. The pod passes Pod Security "restricted", has no
// Kubernetes rights, and keeps credentials and workspace in different containers.
package podspec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// The containers of a run's pod.
const (
	AgentContainer   = podlayout.AgentContainer
	ToolboxContainer = "toolbox"
	GitContainer     = "git"
	HarnessContainer = "harness"
	injectContainer  = "inject"
)

var containerNames = []string{AgentContainer, ToolboxContainer, GitContainer, HarnessContainer, injectContainer}

// The downward API gives these annotations to the agent as files. Annotations can be updated on a running pod, and need
// no other object in the run's namespace.
const (
	// CABundleAnnotation holds the certificates that the agent uses to verify the gateway.
	CABundleAnnotation = "gatehouse.dev/gateway-ca"
	trustAnnotation    = "gatehouse.dev/outbound-ca"
)

// StoreOnlyAnnotation marks the pod of a cancelled run, which only stores the outputs.
const StoreOnlyAnnotation = "gatehouse.dev/store-only"

// Config is what all run pods have in common.
type Config struct {
	// Image holds the agent and the toolbox.
	Image      string
	PullPolicy corev1.PullPolicy
	// PullSecrets name Secrets in each run's own namespace. The kubelet passes over one that is missing.
	PullSecrets []corev1.LocalObjectReference
	GatewayURL  string
	// SeccompProfile and AppArmorProfile are the Localhost profiles under which bubblewrap can work.
	SeccompProfile, AppArmorProfile string
	// LandlockOnly is for clusters whose nodes can be neither prepared nor labelled, and so are not proved.
	LandlockOnly bool
	// SCC names the pods' SecurityContextConstraints on OpenShift.
	SCC string

	AgentResources, ToolboxResources corev1.ResourceRequirements
	Outbound                         Outbound
	Tracing                          Tracing

	// In sets these.
	namespaceUser, namespaceGroup int64
}

// Outbound holds the proxy and the CA bundle for traffic that leaves the cluster. The agent uses them for the model and
// for the tools' connections.
type Outbound struct {
	Proxy, NoProxy string
	// CABundle holds authorities to trust beside the public ones, as PEM.
	CABundle string
}

// Attempt is what differs between the pods of a run.
type Attempt struct {
	Number  int32
	Sandbox nodes.Sandbox
	// CABundle holds the gateway's certificates.
	CABundle []byte
	// Credentials are the Secret keys that the egress proxy adds to requests, as the run's policy says.
	Credentials []v1alpha1.SecretKeyReference
}

// FixedLabels and FixedAnnotations are on every run pod, whatever the run says. A mesh's sidecar would
// keep the pod from ending, and would give it an identity of its own. The webhooks of EKS and Azure would
// put a token for the ServiceAccount's cloud role in every container.
var (
	FixedLabels = map[string]string{
		"sidecar.istio.io/inject":     "false",
		"istio.io/dataplane-mode":     "none",
		"kuma.io/sidecar-injection":   "disabled",
		"azure.workload.identity/use": "false",
	}
	FixedAnnotations = map[string]string{
		"linkerd.io/inject":                       "disabled",
		"consul.hashicorp.com/connect-inject":     "false",
		"eks.amazonaws.com/skip-containers":       strings.Join(containerNames, ","),
		"azure.workload.identity/skip-containers": strings.Join(containerNames, ";"),
	}
)

var defaultAnnotations = map[string]string{"kubectl.kubernetes.io/default-container": AgentContainer}

// noEvictionAnnotations keep autoscalers from evicting the pod of a run without persistence, which would fail the run.
var noEvictionAnnotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}

// Build returns the pod for one attempt of a run.
func (c Config) Build(run *v1alpha1.AgentRun, attempt Attempt) *corev1.Pod {
	settings := cmp.Or(run.Spec.Pod.DeepCopy(), &v1alpha1.PodSettings{})
	toolbox := cmp.Or(run.Spec.Toolbox, &v1alpha1.Toolbox{})
	sources := cmp.Or(run.Spec.Workspace, &v1alpha1.Workspace{})

	meta := owned.Meta(run, attempt.Number)
	meta.Labels = merged(settings.Labels, FixedLabels, meta.Labels)
	meta.Annotations = merged(defaultAnnotations, settings.Annotations, FixedAnnotations,
		map[string]string{CABundleAnnotation: string(attempt.CABundle), SandboxAnnotation: string(attempt.Sandbox)})
	if run.Spec.Persistence == nil {
		meta.Annotations = merged(noEvictionAnnotations, meta.Annotations)
	}
	if run.Spec.Cancel {
		meta.Annotations[StoreOnlyAnnotation] = "true"
	}
	if c.Outbound.CABundle != "" {
		meta.Annotations[trustAnnotation] = c.Outbound.CABundle
	}

	pod := c.restrictedPod(meta)
	spec := &pod.Spec
	spec.SecurityContext.SupplementalGroups = settings.SupplementalGroups
	setFSGroup(spec, fsGroup(&run.Spec, c.group()))
	spec.ServiceAccountName = run.Spec.ServiceAccountName()
	spec.Volumes = []corev1.Volume{c.credentials(run, attempt)}
	tools, agent := c.toolbox(toolbox, attempt.Sandbox), c.agent(run, attempt.Sandbox)
	// On a claim, a write just fails when the claim is full.
	if run.Spec.Persistence == nil {
		tellStorageLimit(&tools)
	}
	addClaims(spec, &tools, sources.Volumes)
	if !run.Spec.Cancel {
		addConfigMaps(spec, &agent, sources.ConfigMaps)
	}
	if hasHarness(run) {
		connectHarness(&agent)
	}
	spec.Containers = []corev1.Container{tools, agent}
	if sources.Git != nil {
		spec.Containers = append(spec.Containers, c.git(toolbox, attempt.Sandbox))
	}
	if hasHarness(run) {
		spec.Containers = append(spec.Containers, c.harness(run, attempt.Sandbox))
	}
	if run.Spec.Persistence != nil {
		persist(spec, run.Status.ClaimName)
	}
	addEmptyDirs(spec)
	if c.injects(toolbox) || hasHarness(run) {
		spec.InitContainers = []corev1.Container{c.injector()}
	}

	spec.NodeSelector = merged(settings.NodeSelector, spec.NodeSelector)
	c.place(pod, attempt.Sandbox)
	spec.Tolerations, spec.PriorityClassName = settings.Tolerations, settings.PriorityClassName
	AddPullSecrets(pod, slices.Concat(settings.ImagePullSecrets, c.PullSecrets))
	if settings.RuntimeClassName != "" {
		spec.RuntimeClassName = &settings.RuntimeClassName
	}
	return pod
}

// AddPullSecrets adds the pull Secrets that a pod does not name yet.
func AddPullSecrets(pod *corev1.Pod, secrets []corev1.LocalObjectReference) {
	pod.Spec.ImagePullSecrets = unique(slices.Concat(pod.Spec.ImagePullSecrets, secrets))
}

// Proof returns a pod that tries a sandbox on a node, in a container like a run's toolbox. It succeeds
// if the sandbox confines, and otherwise leaves the cause and the remedy as its termination message.
func (c Config) Proof(meta metav1.ObjectMeta, node string, sandbox nodes.Sandbox) *corev1.Pod {
	toolbox := c.toolbox(&v1alpha1.Toolbox{}, sandbox)
	toolbox.Args = append(toolbox.Args, "-probe")
	// Request nothing: the kubelet refuses a pod whose requests do not fit, and the node may be full.
	toolbox.Resources.Requests = corev1.ResourceList{}
	for name := range toolbox.Resources.Limits {
		toolbox.Resources.Requests[name] = resource.Quantity{}
	}

	meta.Labels, meta.Annotations = merged(meta.Labels, FixedLabels), merged(meta.Annotations, FixedAnnotations)
	pod := c.restrictedPod(meta)
	pod.Spec.NodeName, pod.Spec.Tolerations = node, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod.Spec.Containers = []corev1.Container{toolbox}
	addEmptyDirs(&pod.Spec)
	return pod
}

func (c Config) restrictedPod(meta metav1.ObjectMeta) *corev1.Pod {
	if c.SCC != "" {
		meta.Annotations[RequiredSCCAnnotation] = c.SCC
	}
	return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(c.user()),
			RunAsGroup:     new(c.group()),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}}
}

// merged returns a new map, in which later maps win.
func merged[M ~map[K]V, K comparable, V any](all ...M) M {
	result := M{}
	for _, m := range all {
		maps.Copy(result, m)
	}
	return result
}
