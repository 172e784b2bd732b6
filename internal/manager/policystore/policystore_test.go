package policystore_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

func TestPolicyStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Policy store")
}

const audit = "enforcement: Audit"

func object(kind, namespace, name, spec string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	manifest := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, spec: {%s}}", v1alpha1.GroupVersion, kind, namespace, name, spec)
	utilruntime.Must(yaml.Unmarshal([]byte(manifest), u))
	return u
}

func toolPolicy(name, spec string) *unstructured.Unstructured {
	return object(v1alpha1.ToolPolicyKind, "team", name, spec)
}

func guardrail(name, spec string) *unstructured.Unstructured {
	return object(v1alpha1.ClusterToolPolicyKind, "", name, spec)
}

// cluster holds the objects, and the namespace "team" with the label tier=prod.
func cluster(objects ...client.Object) client.WithWatch {
	team := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"tier": "prod"}}}
	return fake.NewClientBuilder().WithObjects(team).WithObjects(objects...).Build()
}

func names(encoded []json.RawMessage) (all []string) {
	GinkgoHelper()
	for _, raw := range encoded {
		var policy metav1.PartialObjectMetadata
		Expect(json.Unmarshal(raw, &policy)).To(Succeed())
		all = append(all, policy.Name)
	}
	return all
}

var _ = Describe("The policies of a run", func() {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}}
	run.Spec.PolicyRef = &v1alpha1.PolicyReference{Name: "own"}

	It("are the ClusterToolPolicies that select its namespace, by name, and then its own", func(ctx context.Context) {
		policies, err := policystore.For(ctx, cluster(
			guardrail("b", ""), guardrail("a", "namespaceSelector: {matchLabels: {tier: prod}}"), guardrail("c", "namespaceSelector: {matchLabels: {tier: dev}}"),
			toolPolicy("own", ""), toolPolicy("unrelated", ""),
		), run)
		Expect(err).NotTo(HaveOccurred())
		Expect(names(policies.Objects)).To(Equal([]string{"a", "b", "own"}))
		Expect(policies.Gate()).NotTo(BeNil())
	})

	DescribeTable("hold it", func(ctx context.Context, reason string, stored client.Object) {
		Expect(policystore.WithCandidates(ctx, cluster(guardrail("a", ""), stored), run)).To(And(
			HaveField("Reason", reason), HaveField("Hold", ContainSubstring(`"own"`)), HaveField("Objects", BeEmpty()), HaveField("Candidates", BeEmpty())))
	},
		Entry("if its policy exists only in another namespace", v1alpha1.ReasonPolicyNotFound, object(v1alpha1.ToolPolicyKind, "other", "own", "")),
		Entry("if its policy is in Audit", v1alpha1.ReasonPolicyInAudit, toolPolicy("own", audit)),
	)

	It("keep a misspelt key, which makes the gate fail until it is corrected", func(ctx context.Context) {
		gateOf := func(spec string) error {
			policies, err := policystore.For(ctx, cluster(toolPolicy("own", spec)), run)
			Expect(err).NotTo(HaveOccurred())
			_, err = policies.Gate()
			return err
		}
		Expect(gateOf("gatting: {}")).To(MatchError(ContainSubstring("gatting")))
		Expect(gateOf("gatting: {}")).To(MatchError(ContainSubstring("gatting")), "also from the cache")
		Expect(gateOf("")).To(Succeed())
	})

	DescribeTable("are an error, and never fewer, if a read fails", func(ctx context.Context, kind string) {
		outage := errors.New("the API server is down")
		reader := interceptor.NewClient(cluster(guardrail("a", ""), toolPolicy("own", "")), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
				if into.GetObjectKind().GroupVersionKind().Kind == kind {
					return outage
				}
				return c.Get(ctx, key, into)
			},
			List: func(ctx context.Context, c client.WithWatch, into client.ObjectList, options ...client.ListOption) error {
				if into.GetObjectKind().GroupVersionKind().Kind == kind {
					return outage
				}
				return c.List(ctx, into, options...)
			},
		})
		Expect(policystore.WithCandidates(ctx, reader, run)).Error().To(MatchError(outage))
	},
		Entry(nil, "ClusterToolPolicyList"), Entry(nil, "Namespace"), Entry(nil, "ToolPolicy"), Entry(nil, "ToolPolicyList"),
	)

	It("include the candidates for its policy, then those for the namespace, up to a limit", func(ctx context.Context) {
		policies, err := policystore.WithCandidates(ctx, cluster(
			toolPolicy("own", ""), toolPolicy("enforced", ""), object(v1alpha1.ToolPolicyKind, "other", "a0", audit),
			toolPolicy("z", audit+", candidateFor: {name: own}"), toolPolicy("a1", audit+", candidateFor: {name: enforced}"),
			toolPolicy("d", audit), toolPolicy("c", audit), toolPolicy("b", audit), toolPolicy("a", audit),
		), run)
		Expect(err).NotTo(HaveOccurred())
		Expect(names(policies.Objects)).To(Equal([]string{"own"}))
		Expect(names(policies.Candidates)).To(Equal([]string{"z", "a", "b", "c"}))
		Expect(policies.LeftOut).To(Equal([]string{"d"}))
	})
})

var _ = It("A policy's encoding ignores its labels, version and status, and leaves the cached object unchanged", func() {
	plain, err := policystore.Encode(toolPolicy("own", audit))
	Expect(err).NotTo(HaveOccurred())
	stored := toolPolicy("own", audit)
	stored.SetLabels(map[string]string{"a": "b"})
	stored.SetResourceVersion("7")
	stored.Object["status"] = map[string]any{"observedGeneration": int64(1)}
	before := stored.DeepCopy()
	Expect(policystore.Encode(stored)).To(Equal(plain))
	Expect(stored).To(Equal(before))
	Expect(policystore.Encode(toolPolicy("own", ""))).NotTo(Equal(plain))
})
