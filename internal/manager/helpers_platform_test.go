package manager_test

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"
)

// These imitations hold the rules of a platform's admission that bear on our pods. docs/reference/platforms.md has
// their sources.

// podRules change a new pod, or refuse it.
type podRules func(ctx context.Context, creator string, pod *corev1.Pod) error

// imitate has the API server apply some rules to every new pod.
func imitate(rules podRules) {
	GinkgoHelper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		pod := &corev1.Pod{}
		err := json.Unmarshal(request.Object.Raw, pod)
		if err == nil {
			err = rules(ctx, request.UserInfo.Username, pod)
		}
		changed, encodingErr := json.Marshal(pod)
		if err := errors.Join(err, encodingErr); err != nil {
			return admission.Denied(err.Error())
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})})
	DeferCleanup(server.Close)
	Expect(admin.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "platform"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "pods.platform.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})).To(Succeed())
}

// violations collects the rules that a pod breaks.
type violations []error

func (v *violations) unless(holds bool, format string, args ...any) {
	if !holds {
		*v = append(*v, fmt.Errorf(format, args...))
	}
}

func autopilotRules(_ context.Context, _ string, pod *corev1.Pod) error {
	var refuse violations
	for _, volume := range pod.Spec.Volumes {
		refuse.unless(volume.HostPath == nil, "the volume %s is a host directory", volume.Name)
	}
	for key := range pod.Spec.NodeSelector {
		refuse.unless(key == corev1.LabelOSStable, "nodes cannot be selected by %s", key)
	}
	refuse.unless(pod.Spec.Affinity == nil, "the affinity names an unknown label")

	var total resource.Quantity
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		storage, requested := c.Resources.Requests[corev1.ResourceEphemeralStorage]
		if !requested {
			storage = resource.MustParse("1Gi")
		}
		if c.Resources.Limits != nil {
			c.Resources.Limits[corev1.ResourceEphemeralStorage] = storage
		}
		total.Add(storage)
	}
	refuse.unless(total.Cmp(resource.MustParse("10Gi")) <= 0, "%s is too much storage", &total)
	return errors.Join(refuse...)
}

const (
	sccCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: securitycontextconstraints.security.openshift.io},
spec: {group: security.openshift.io, scope: Cluster, names: {kind: SecurityContextConstraints, plural: securitycontextconstraints},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true,
    required: [allowHostDirVolumePlugin, allowHostIPC, allowHostNetwork, allowHostPID, allowHostPorts, allowPrivilegedContainer,
      allowedCapabilities, defaultAddCapabilities, priority, readOnlyRootFilesystem, requiredDropCapabilities, volumes]}}}]}}`

	restrictedSCC = `{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: restricted-v2},
allowHostDirVolumePlugin: false, allowHostIPC: false, allowHostNetwork: false, allowHostPID: false, allowHostPorts: false, allowPrivilegedContainer: false,
allowedCapabilities: [], defaultAddCapabilities: [], requiredDropCapabilities: [ALL], priority: 0, readOnlyRootFilesystem: false,
runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: MustRunAs}, fsGroup: {type: MustRunAs}, supplementalGroups: {type: RunAsAny},
seccompProfiles: [runtime/default], volumes: [configMap, downwardAPI, emptyDir, persistentVolumeClaim, projected, secret]}`
)

// scc has the fields of a SecurityContextConstraints that we use. It is decoded strictly.
type scc struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Priority int

	AllowHostDirVolumePlugin, AllowHostIPC, AllowHostNetwork, AllowHostPID, AllowHostPorts bool
	AllowPrivilegeEscalation, AllowPrivilegedContainer, ReadOnlyRootFilesystem             bool
	AllowedCapabilities, DefaultAddCapabilities, RequiredDropCapabilities                  []string
	Volumes, SeccompProfiles                                                               []string
	RunAsUser, FSGroup, SupplementalGroups                                                 struct{ Type string }
	SELinuxContext                                                                         struct {
		Type           string
		SELinuxOptions corev1.SELinuxOptions
	}
}

// allocateIDs does for a namespace what OpenShift does.
func allocateIDs(name string, first int) {
	GinkgoHelper()
	Expect(patch(admin, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, fmt.Sprintf(
		"metadata: {annotations: {openshift.io/sa.scc.uid-range: %[1]d/10000, openshift.io/sa.scc.supplemental-groups: %[1]d/10000}}", first))).To(Succeed())
}

func openShiftRules(cluster client.Client) podRules {
	return func(ctx context.Context, creator string, pod *corev1.Pod) error {
		name := cmp.Or(pod.Annotations["openshift.io/required-scc"], "restricted-v2")
		account := "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName
		if name != "restricted-v2" && !mayUse(ctx, cluster, creator, name) && !mayUse(ctx, cluster, account, name) {
			return fmt.Errorf("neither %s nor %s may use %s", creator, account, name)
		}
		stored, home := &unstructured.Unstructured{}, &corev1.Namespace{}
		stored.SetAPIVersion("security.openshift.io/v1")
		stored.SetKind("SecurityContextConstraints")
		if err := errors.Join(cluster.Get(ctx, client.ObjectKey{Name: name}, stored), cluster.Get(ctx, client.ObjectKey{Name: pod.Namespace}, home)); err != nil {
			return err
		}
		var constraints scc
		var first, size int64
		raw, err := stored.MarshalJSON()
		_, rangeErr := fmt.Sscanf(home.Annotations["openshift.io/sa.scc.uid-range"], "%d/%d", &first, &size)
		if err := errors.Join(err, rangeErr, yaml.UnmarshalStrict(raw, &constraints)); err != nil {
			return err
		}
		return constraints.admit(pod, first, size)
	}
}

func mayUse(ctx context.Context, cluster client.Client, user, name string) bool {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: "use", Group: "security.openshift.io", Resource: "securitycontextconstraints", Name: name,
	}}}
	return cluster.Create(ctx, review) == nil && review.Status.Allowed
}

// admit fills in and checks a pod, whose namespace has size IDs from first on.
func (s scc) admit(pod *corev1.Pod, first, size int64) error {
	var refuse violations
	security := pod.Spec.SecurityContext
	if s.FSGroup.Type == "MustRunAs" {
		security.FSGroup = cmp.Or(security.FSGroup, &first)
		refuse.unless(*security.FSGroup == first, "the fsGroup must be %d", first)
	}
	if wanted := s.SELinuxContext.SELinuxOptions; s.SELinuxContext.Type == "MustRunAs" {
		wanted.Level = "s0:c26,c5"
		security.SELinuxOptions = cmp.Or(security.SELinuxOptions, &wanted)
		refuse.unless(*security.SELinuxOptions == wanted, "the SELinux options must be %v", wanted)
	}
	for _, volume := range pod.Spec.Volumes {
		var source map[string]any
		raw, err := json.Marshal(volume.VolumeSource)
		refuse = append(refuse, err, json.Unmarshal(raw, &source))
		for kind := range source {
			refuse.unless(slices.Contains(s.Volumes, kind) && (kind != "hostPath" || s.AllowHostDirVolumePlugin), "%s volumes are not allowed", kind)
		}
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		own := c.SecurityContext
		if s.RunAsUser.Type == "MustRunAsRange" {
			own.RunAsUser = cmp.Or(own.RunAsUser, security.RunAsUser, &first)
			refuse.unless(*own.RunAsUser >= first && *own.RunAsUser < first+size, "the user %d is outside the namespace's range", *own.RunAsUser)
		}
		profile := "runtime/default"
		if seccomp := cmp.Or(own.SeccompProfile, security.SeccompProfile); seccomp.Type == corev1.SeccompProfileTypeLocalhost {
			profile = "localhost/" + *seccomp.LocalhostProfile
		}
		refuse.unless(slices.Contains(s.SeccompProfiles, profile), "the seccomp profile %s is not allowed", profile)
		refuse.unless(len(own.Capabilities.Add) == 0, "capabilities cannot be added")
		refuse.unless(*own.ReadOnlyRootFilesystem || !s.ReadOnlyRootFilesystem, "the root file system must be read-only")
	}
	return errors.Join(refuse...)
}
