package chart_test

import (
	"io"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/console/incluster"
)

// withConsole has the values that the console cannot do without.
const withConsole = "console.enabled=true,console.url=https://gatehouse.example.com:8443/,console.oidc.issuer=https://login.example.com:9443/staff," +
	"console.oidc.clientID=gatehouse,console.impersonate.users={oidc:ann}"

func as[T any](object *unstructured.Unstructured) (typed T) {
	GinkgoHelper()
	Expect(object).NotTo(BeNil())
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true)).To(Succeed())
	return typed
}

var _ = Describe("The chart's console", func() {
	type rendered = map[string]*unstructured.Unstructured
	render := func(values string) rendered {
		GinkgoHelper()
		return objects(output(helm, "template", "gatehouse", chart, "--set", withConsole, "--set", values))
	}
	podOf := func(all rendered) corev1.PodTemplateSpec {
		return as[appsv1.Deployment](all["Deployment/gatehouse-console"]).Spec.Template
	}
	optionsOf := func(all rendered) incluster.Options {
		GinkgoHelper()
		options, err := incluster.Parse(podOf(all).Spec.Containers[0].Args, io.Discard)
		Expect(err).NotTo(HaveOccurred())
		return options
	}
	rulesOf := func(all rendered) []rbacv1.PolicyRule {
		return as[rbacv1.ClusterRole](all["ClusterRole/gatehouse-console"]).Rules
	}
	impersonates := func(resource string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: []string{"impersonate"}, ResourceNames: names}
	}

	It("is absent unless it is enabled, though notifications may link to another release's", func() {
		all := render("console.enabled=false,console.ingress.enabled=true,networkPolicy.enabled=true")
		Expect(all).NotTo(HaveKey(ContainSubstring("console")))
		Expect(as[appsv1.Deployment](all["Deployment/gatehouse"]).Spec.Template.Spec.Containers[0].Args).To(ContainElement("-console-url=https://gatehouse.example.com:8443"))
	})

	It("may act only as the listed users, and with no group", func() {
		all := render("namespaces={a,b}")
		Expect(rulesOf(all)).To(ConsistOf(impersonates("users", "oidc:ann")))
		Expect(optionsOf(all)).To(And(HaveField("Mapping.GroupsClaim", ""), HaveField("Namespaces", []string{"a", "b"})))
		Expect(all).NotTo(Or(HaveKey("Ingress/gatehouse-console"), HaveKey("NetworkPolicy/gatehouse-console")))
	})

	It("may act as any user only on request, and never with any group", func() {
		all := render("console.impersonate.users=null,console.impersonate.anyUser=true,console.impersonate.groups={sre,dev},console.oidc.groupsPrefix=," +
			"console.oidc.usernamePrefix=,console.oidc.secretName=oidc,console.oidc.caBundle=-----BEGIN CERTIFICATE-----")
		Expect(rulesOf(all)).To(ConsistOf(impersonates("users"), impersonates("groups", "sre", "dev")))
		Expect(optionsOf(all)).To(And(
			HaveField("Mapping.AllowedGroups", []string{"sre", "dev"}), HaveField("Mapping.UsernamePrefix", ""), HaveField("Provider.SecretFile", Not(BeEmpty()))))
	})

	It("has the same defaults after --reuse-values from a release without it", func() {
		var old map[string]any
		Expect(yaml.Unmarshal(read(chart+"/values.yaml"), &old)).To(Succeed())
		delete(old, "console")
		delete(old["networkPolicy"].(map[string]any), "consoleFrom")
		delete(old["networkPolicy"].(map[string]any), "consoleEgress")
		values, err := yaml.Marshal(old)
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, os.DirFS(chart))).To(Succeed())
		Expect(os.WriteFile(dir+"/values.yaml", values, 0o600)).To(Succeed())
		for _, set := range []string{"networkPolicy.enabled=true", everything + ",console.impersonate.groups={oidc:sre}"} {
			Expect(output(helm, "template", dir, "--set", set)).To(Equal(output(helm, "template", chart, "--set", set)))
		}
	})

	It("is selected by nothing of the manager's, and takes no connection from a run", func() {
		all := render(everything)
		pod := labels.Set(podOf(all).Labels)
		selects := func(selector metav1.LabelSelector, set labels.Set) bool {
			parsed, err := metav1.LabelSelectorAsSelector(&selector)
			Expect(err).NotTo(HaveOccurred())
			return parsed.Matches(set)
		}
		var selecting []string
		for key, object := range all {
			for _, field := range []string{"selector", "podSelector"} {
				found, _, _ := unstructured.NestedMap(object.Object, "spec", field)
				if found == nil {
					continue
				}
				if object.GetKind() == "Service" {
					found = map[string]any{"matchLabels": found}
				}
				if selects(as[metav1.LabelSelector](&unstructured.Unstructured{Object: found}), pod) {
					selecting = append(selecting, key)
				}
			}
		}
		Expect(selecting).To(ConsistOf("Deployment/gatehouse-console", "Service/gatehouse-console", "NetworkPolicy/gatehouse-console"))
		// The doctor takes every Deployment of this name for a manager.
		Expect(all["Deployment/gatehouse-console"].GetLabels()).NotTo(HaveKeyWithValue("app.kubernetes.io/name", "gatehouse"))

		policy := as[networkingv1.NetworkPolicy](all["NetworkPolicy/gatehouse-console"]).Spec
		pages := policy.Ingress[1].From
		Expect(pages).To(HaveLen(1))
		Expect(selects(*pages[0].PodSelector, labels.Set{"gatehouse.dev/run": "a"})).To(BeFalse())
		Expect(selects(*pages[0].PodSelector, labels.Set{"app": "ingress"})).To(BeTrue())
		Expect(policy.Egress).To(ContainElement(HaveField("Ports", ContainElement(HaveField("Port.IntVal", int32(9443))))), "the provider's port")
	})

	It("has an Ingress for its host, and reaches the API server without the proxy", func() {
		all := render("console.ingress.enabled=true,console.ingress.className=traefik,console.ingress.tlsSecretName=tls,console.ingress.annotations.a=b," +
			"outbound.proxy=http://proxy:3128,outbound.noProxy={.svc,.internal}")
		Expect(as[networkingv1.Ingress](all["Ingress/gatehouse-console"])).To(And(
			HaveField("Annotations", HaveKeyWithValue("a", "b")), HaveField("Spec.IngressClassName", HaveValue(Equal("traefik"))),
			HaveField("Spec.TLS", ConsistOf(networkingv1.IngressTLS{Hosts: []string{"gatehouse.example.com"}, SecretName: "tls"})),
			HaveField("Spec.Rules", ConsistOf(HaveField("Host", "gatehouse.example.com")))))
		Expect(podOf(all).Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "NO_PROXY", Value: "$(KUBERNETES_SERVICE_HOST),.svc,.internal"}))
	})

	It("trusts the outbound authorities, and restarts when they change", func() {
		all := render("outbound.caBundle=-----BEGIN CERTIFICATE-----")
		pod := podOf(all)
		Expect(all).To(HaveKey("ConfigMap/gatehouse-outbound"))
		Expect(pod.Annotations).To(HaveKey("gatehouse.dev/outbound-ca-digest"))
		Expect(pod.Spec.Volumes).To(ContainElement(And(HaveField("Name", "outbound"), HaveField("ConfigMap.Name", "gatehouse-outbound"))))
		Expect(pod.Spec.Containers[0]).To(And(
			HaveField("VolumeMounts", ContainElement(corev1.VolumeMount{Name: "outbound", MountPath: "/etc/gatehouse/outbound", ReadOnly: true})),
			HaveField("Env", ConsistOf(corev1.EnvVar{Name: "SSL_CERT_DIR", Value: "/etc/ssl/certs:/etc/gatehouse/outbound"}))))
	})

	It("has notes that say where it is", func() {
		GinkgoT().Setenv("KUBECONFIG", GinkgoT().TempDir()+"/none")
		_, notes, _ := strings.Cut(output(helm, "install", "blue", chart, "--dry-run=client", "--set", withConsole,
			"--set", "console.url=http://localhost:8001,console.impersonate.users=null,console.impersonate.anyUser=true"), "\nNOTES:")
		Expect(notes).To(And(ContainSubstring("http://localhost:8001/oidc/callback"),
			ContainSubstring("port-forward service/blue-gatehouse-console 8001:80"), ContainSubstring("is a cluster administrator"),
			ContainSubstring("list those groups in console.impersonate.groups")))
	})

	DescribeTable("refuses a value, and names the fix", func(values, fix string) {
		Expect(try(helm, "template", chart, "--set", withConsole, "--set", values)).Error().To(MatchError(ContainSubstring(fix)))
	},
		Entry(nil, "console.url=", "give the address that people will open"),
		Entry(nil, "console.url=http://gatehouse.example.com", "write https://"),
		Entry(nil, "console.enabled=false,console.url=https://example.com/gatehouse", "no path"),
		Entry(nil, "console.url=https://10.0.0.1,console.ingress.enabled=true", "a name in DNS"),
		Entry(nil, "console.oidc.issuer=login.example.com", "give your identity provider's issuer"),
		Entry(nil, "console.oidc.clientID=", "https://gatehouse.example.com:8443/oidc/callback"),
		Entry(nil, "console.oidc.caBundle=ca.crt", "--set-file"),
		Entry(nil, "console.oidc.usernamePrefix=-", `write ""`),
		Entry(nil, "console.impersonate.users=null", "list the people who may sign in"),
		Entry(nil, "console.impersonate.anyUser=true", "remove one"),
		Entry(nil, "console.impersonate.users={ann}", `write "oidc:ann"`),
		Entry(nil, "console.impersonate.users={oidc:*}", "one exact name"),
		Entry(nil, "console.oidc.groupsPrefix=,console.impersonate.groups={system:masters}", "keeps for itself"),
		Entry(nil, "console.sessionLifetime=1d", "8h or 30m"),
	)
})
