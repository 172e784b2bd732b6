package doctor_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func TestDoctor(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Doctor")
}

// cluster is a fake API server with the objects that the doctor reads.
type cluster struct {
	kinds        []metav1.APIResource
	managers     []appsv1.Deployment
	installer    appsv1.DaemonSet
	webhook      admissionv1.ValidatingWebhook
	policies     []admissionv1.ValidatingAdmissionPolicy
	bindings     []admissionv1.ValidatingAdmissionPolicyBinding
	roleBindings []rbacv1.RoleBinding
	nodes        []corev1.Node
	// admission is the error for a new run. If it is empty, the run is admitted.
	admission string
	// forbidden is a resource that the user may not list.
	forbidden string
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer GinkgoRecover()
	w.Header().Set("Content-Type", "application/json")
	forbid := func(message string) any {
		w.WriteHeader(http.StatusForbidden)
		return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusForbidden, Message: message}
	}
	webhooks := []admissionv1.ValidatingWebhookConfiguration{{ObjectMeta: named("gatehouse"), Webhooks: []admissionv1.ValidatingWebhook{c.webhook}}}
	lists := map[string]any{
		"deployments": c.managers, "daemonsets": []appsv1.DaemonSet{c.installer}, "rolebindings": c.roleBindings, "nodes": c.nodes,
		"mutatingwebhookconfigurations": webhooks, "validatingwebhookconfigurations": webhooks,
		"validatingadmissionpolicies": c.policies, "validatingadmissionpolicybindings": c.bindings,
	}
	var reply any = struct{}{}
	switch resource := path.Base(r.URL.Path); {
	case r.Method != http.MethodGet:
		Expect(r.URL.Query().Get("dryRun")).To(Equal(metav1.DryRunAll), "the doctor must change nothing")
		if c.admission != "" {
			reply = forbid(c.admission)
		}
	case resource == v1alpha1.GroupVersion.Version:
		reply = metav1.APIResourceList{APIResources: c.kinds}
	case resource == c.forbidden:
		reply = forbid("bob cannot list resource " + resource)
	default:
		Expect(lists).To(HaveKey(resource))
		reply = map[string]any{"items": lists[resource]}
	}
	Expect(json.NewEncoder(w).Encode(reply)).To(Succeed())
}

func (c *cluster) examine(ctx context.Context) doctor.Report {
	server := httptest.NewServer(c)
	defer server.Close()
	kube, err := client.New(&rest.Config{Host: server.URL}, "team")
	Expect(err).NotTo(HaveOccurred())
	report, err := doctor.Examine(ctx, kube)
	Expect(err).NotTo(HaveOccurred())
	return report
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "system", Name: name} }

func manager(args ...string) appsv1.Deployment {
	d := appsv1.Deployment{ObjectMeta: named("gatehouse"), Status: appsv1.DeploymentStatus{Replicas: 2, ReadyReplicas: 2, UpdatedReplicas: 2}}
	d.Spec.Replicas, d.Spec.Template.Spec.Containers = new(int32(2)), []corev1.Container{{Args: args}}
	return d
}

func node(bubblewrap nodes.Outcome) corev1.Node {
	proof := nodes.Proof{Outcome: bubblewrap}
	record, err := json.Marshal(nodes.Record{Seccomp: proof, AppArmor: proof, Landlock: nodes.Proof{Outcome: nodes.Passed}})
	Expect(err).NotTo(HaveOccurred())
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: "n", Labels: map[string]string{v1alpha1.BubblewrapLabel: "true"}, Annotations: map[string]string{nodes.Annotation: string(record)},
		},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func certificate(validFor time.Duration) []byte {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotAfter: time.Now().Add(validFor)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Expect(err).NotTo(HaveOccurred())
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func healthyCluster() *cluster {
	c := &cluster{
		managers:  []appsv1.Deployment{manager()},
		installer: appsv1.DaemonSet{Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, CurrentNumberScheduled: 2, NumberReady: 2}},
		// The bundle is as it is after a rotation: an expired CA, and a valid one.
		webhook:   admissionv1.ValidatingWebhook{ClientConfig: admissionv1.WebhookClientConfig{CABundle: append(certificate(-time.Hour), certificate(time.Hour)...)}},
		nodes:     []corev1.Node{node(nodes.Passed)},
		admission: `admission webhook "agentruns.gatehouse.dev" denied the request`,
	}
	for _, kind := range []string{"AgentRun", "AgentBatch", "AgentSchedule", "AgentTemplate", "AgentRequest", "Approval", "ToolPolicy", "ClusterToolPolicy"} {
		c.kinds = append(c.kinds, metav1.APIResource{Kind: kind})
	}
	for _, suffix := range []string{"approvals", "archives", "creator", "nodes", "requests", "steering", "items", "unserved"} {
		name := "gatehouse-" + suffix
		c.policies = append(c.policies, admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named(name)})
		c.bindings = append(c.bindings, admissionv1.ValidatingAdmissionPolicyBinding{Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}})
	}
	for _, name := range []string{"gatehouse-serves", "gatehouse-mark"} {
		c.roleBindings = append(c.roleBindings, rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}})
	}
	return c
}

var _ = Describe("The doctor", func() {
	var c *cluster
	BeforeEach(func() { c = healthyCluster() })

	It("finds nothing wrong with a healthy install", func(ctx context.Context) {
		report := c.examine(ctx)
		Expect(report.Healthy).To(BeTrue())
		Expect(report.Checks).To(HaveEach(HaveField("Status", doctor.OK)))
	})

	DescribeTable("reports, with a remedy,", func(ctx context.Context, name string, status doctor.Status, says string, spoil func()) {
		spoil()
		report := c.examine(ctx)
		Expect(report.Checks).To(ContainElement(And(
			HaveField("Name", name), HaveField("Status", status), HaveField("Remedy", Not(BeEmpty())),
			WithTransform(func(check doctor.Check) string { return check.Message + " " + check.Remedy }, ContainSubstring(says)))))
		Expect(report.Healthy).To(Equal(status == doctor.Warning), "only a warning leaves the install healthy")
	},
		Entry("a missing CRD", "CRDs", doctor.Failed, "does not serve AgentRun", func() { c.kinds = c.kinds[1:] }),
		Entry("no manager", "manager", doctor.Failed, "no namespace has", func() { c.managers = nil }),
		Entry("a manager scaled to 0", "manager", doctor.Failed, "manager.replicas", func() { *c.managers[0].Spec.Replicas = 0 }),
		Entry("no ready replica", "manager", doctor.Failed, "0 of 2", func() { c.managers[0].Status.ReadyReplicas = 0 }),
		Entry("one replica not ready", "manager", doctor.Warning, "1 of 2", func() { c.managers[0].Status.ReadyReplicas = 1 }),
		Entry("an unfinished rollout", "manager", doctor.Warning, "rollout", func() { c.managers[0].Status.UpdatedReplicas = 1 }),
		Entry("an expired CA", "webhooks", doctor.Failed, "no valid CA", func() { c.webhook.ClientConfig.CABundle = certificate(-time.Hour) }),
		Entry("a webhook that fails open", "webhooks", doctor.Failed, "failurePolicy", func() { c.webhook.FailurePolicy = new(admissionv1.Ignore) }),
		Entry("a missing admission policy", "admission policies", doctor.Failed, "gatehouse-approvals is missing", func() { c.policies = c.policies[1:] }),
		Entry("a binding that only warns", "admission policies", doctor.Failed, "no binding that denies", func() {
			c.bindings[0].Spec.ValidationActions[0] = admissionv1.Warn
		}),
		Entry("an invalid run that is admitted", "admission", doctor.Failed, "no webhook refused", func() { c.admission = "" }),
		Entry("an untrusted webhook", "admission", doctor.Failed, "does not trust", func() { c.admission = "failed calling webhook: x509" }),
		Entry("an unreachable webhook", "admission", doctor.Failed, "port 10250", func() {
			c.managers[0], c.admission = manager("-webhook-port=10250"), "failed calling webhook: timeout"
		}),
		Entry("a kubelet on the webhooks' port", "admission", doctor.Failed, "manager.webhookPort", func() {
			c.admission = "failed calling webhook: x509: certificate is valid for ip-10-0-0-1, not gatehouse.system.svc"
		}),
		Entry("a selector from AKS", "webhooks", doctor.Warning, "label control-plane", func() {
			c.webhook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName}, {Key: "control-plane"},
			}}
		}),
		Entry("no right to create runs", "admission", doctor.Unknown, `verb "create"`, func() { c.admission = "bob cannot create resource x" }),
		Entry("no right to list nodes", "sandboxes", doctor.Unknown, `verb "list" on nodes`, func() { c.forbidden = "nodes" }),
		Entry("overlapping releases", "releases", doctor.Failed, "same namespaces", func() {
			c.managers = append(c.managers, manager("-serve-namespace=team", "-secondary"))
		}),
		Entry("no primary release", "releases", doctor.Failed, "0 releases", func() { c.managers[0] = manager("-serve-namespace=team", "-secondary") }),
		Entry("a namespace that no release serves", "namespace", doctor.Failed, "namespace team", func() { c.managers[0] = manager("-serve-namespace=other") }),
		Entry("lost RoleBindings in the user's namespace", "served namespaces", doctor.Failed, "in team", func() {
			c.managers[0], c.roleBindings = manager("-serve-namespace=team"), c.roleBindings[1:]
		}),
		Entry("lost RoleBindings elsewhere", "served namespaces", doctor.Warning, "in other", func() {
			c.managers[0] = manager("-serve-namespace=team", "-serve-namespace=other")
		}),
		Entry("an installer without pods", "installer", doctor.Warning, "privileged", func() { c.installer.Status.CurrentNumberScheduled = 0 }),
		Entry("an installer that is not ready", "installer", doctor.Warning, "1 of 2", func() { c.installer.Status.NumberReady = 1 }),
		Entry("one failed node of two", "node n", doctor.Warning, "bubblewrap failed", func() { c.nodes = append(c.nodes, node(nodes.Failed)) }),
		Entry("nodes that have only Landlock", "sandboxes", doctor.Warning, "allow Landlock", func() { c.nodes[0] = node(nodes.Failed) }),
		Entry("bubblewrap still pending", "sandboxes", doctor.Failed, "0 can take runs", func() { c.nodes[0] = node(nodes.Pending) }),
		Entry("only cordoned nodes", "sandboxes", doctor.Failed, "0 can take runs", func() { c.nodes[0].Spec.Unschedulable = true }),
	)
})
