package manager_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// task is the smallest valid spec of a run, as the inside of a YAML mapping.
const task = `prompt: Work., model: {name: "custom:test", baseURL: "http://127.0.0.1:1/v1"}`

func clientFor(config *rest.Config) client.Client {
	GinkgoHelper()
	c, err := client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	return c
}

// as returns the client of a user whom RBAC denies nothing.
func as(user string) client.Client {
	config := rest.CopyConfig(adminConfig)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters"}}
	c, err := client.New(config, client.Options{Mapper: admin.RESTMapper()}) // sharing the mapper saves discovery
	Expect(err).NotTo(HaveOccurred())
	return c
}

// newNamespace returns a namespace that enforces Pod Security "restricted".
func newNamespace() string {
	GinkgoHelper()
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	Expect(admin.Create(ctx, created)).To(Succeed())
	Expect(admin.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: created.Name, Name: "default"}})).To(Succeed())
	return created.Name
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// manifest returns the YAML of an object of ours. body is what follows its metadata.
func manifest(kind, name, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", v1alpha1.GroupVersion, kind, name, body)
}

// runYAML and policyYAML take the inside of the spec's mapping, in flow style.
func runYAML(name, spec string) string {
	return manifest(v1alpha1.AgentRunKind, name, "spec: {"+spec+"}")
}

func policyYAML(name, spec string) string {
	return manifest(v1alpha1.ToolPolicyKind, name, "spec: {"+spec+"}")
}

// parse returns a manifest as it is written, mistakes included, in the spec's namespace.
func parse(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(manifest), object)).To(Succeed())
	object.SetNamespace(namespace)
	return object
}

// createRun creates a run with more fields in its spec, such as "unattended: true".
func createRun(name string, fields ...string) *v1alpha1.AgentRun {
	GinkgoHelper()
	Expect(admin.Create(ctx, parse(runYAML(name, strings.Join(append(fields, task), ", "))))).To(Succeed())
	return fetch(&v1alpha1.AgentRun{ObjectMeta: named(name)})
}

func createPolicy(name, spec string) *v1alpha1.ToolPolicy {
	GinkgoHelper()
	Expect(admin.Create(ctx, parse(policyYAML(name, spec)))).To(Succeed())
	return &v1alpha1.ToolPolicy{ObjectMeta: named(name)}
}

// current is for Eventually. Each call reads the object anew, and leaves the one given as it is.
func current[T any, P interface {
	*T
	client.Object
}](object P) func() (P, error) {
	return func() (P, error) {
		fresh := P(new(T))
		if err := admin.Get(ctx, client.ObjectKeyFromObject(object), fresh); err != nil {
			return nil, err
		}
		return fresh, nil
	}
}

// fetch returns an object as it is now.
func fetch[T any, P interface {
	*T
	client.Object
}](object P) P {
	GinkgoHelper()
	fresh, err := current(object)()
	Expect(err).NotTo(HaveOccurred())
	return fresh
}

// patch sends a merge patch that is written as YAML.
func patch(user client.Client, object client.Object, change string) error {
	GinkgoHelper()
	return user.Patch(ctx, object.DeepCopyObject().(client.Object), mergePatch(change))
}

// patchStatus writes what the manager, or a part of the cluster that is absent here, would.
func patchStatus(object client.Object, status string) error {
	GinkgoHelper()
	return admin.Status().Patch(ctx, object.DeepCopyObject().(client.Object), mergePatch("status: "+status))
}

func mergePatch(change string) client.Patch {
	GinkgoHelper()
	raw, err := yaml.YAMLToJSON([]byte(change))
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(apitypes.MergePatchType, raw)
}

// kubectl runs the real kubectl in the spec's namespace. Its error holds what it printed.
func kubectl(input string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, kubectlCommand[0], slices.Concat(kubectlCommand[1:], []string{"--namespace", namespace}, args)...)
	command.Stdin = strings.NewReader(input)
	printed, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, printed)
	}
	return string(printed), nil
}

func apply(manifest string, flags ...string) error {
	_, err := kubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

// tokenOf returns a token of a service account, bound to a pod unless that is nil.
func tokenOf(namespace, account string, pod *corev1.Pod, audiences ...string) string {
	GinkgoHelper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}
	Expect(admin.SubResource("token").Create(ctx, owner, request)).To(Succeed())
	return request.Status.Token
}

// failWith matches an error that says all of these.
func failWith(parts ...string) types.GomegaMatcher {
	var all []types.GomegaMatcher
	for _, part := range parts {
		all = append(all, ContainSubstring(part))
	}
	return MatchError(And(all...))
}

func havePhase(phase any) types.GomegaMatcher {
	return HaveField("Status.Phase", BeEquivalentTo(phase))
}

func haveCondition(kind string, status metav1.ConditionStatus, reason string) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason))))
}
