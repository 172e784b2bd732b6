package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/client-go/util/cert"

	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const (
	// consoleURL has a host that the certificate of httptest covers. Nothing resolves it.
	consoleURL     = "https://gatehouse.example.com"
	consoleAccount = "system:serviceaccount:" + systemNamespace + ":gatehouse-console"
)

// forwardPort returns an address on this machine that leads to a port of a pod or a Service.
func forwardPort(namespace, target, port string) string {
	GinkgoHelper()
	forward := startSession(exec.Command(root+".cluster/bin/kubectl", "--kubeconfig", root+".cluster/kubeconfig", "-n", namespace,
		"port-forward", "--address=127.0.0.1", target, ":"+port))
	Eventually(forward.Out).Should(gbytes.Say(" -> "))
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(string(forward.Out.Contents()))
}

// installConsole starts an identity provider, and enables the console. It returns a transport that reaches those two only.
func installConsole() http.RoundTripper {
	GinkgoHelper()
	provider := "login." + namespace + ".svc"
	certificate, key, err := cert.GenerateSelfSignedCertKey(provider, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	kubectl("create", "secret", "generic", "login", "--from-literal=tls.crt="+string(certificate), "--from-literal=tls.key="+string(key))
	kubectl("apply", "-f", "testdata/console/provider.yaml")

	kubectl("-n", systemNamespace, "create", "secret", "generic", namespace, "--from-literal=clientSecret=e2e-secret")
	DeferCleanup(func() { kubectl("-n", systemNamespace, "delete", "secret", namespace) })
	// The installers' pods are already running, so only new pods have to pass.
	kubectl("label", "namespace", systemNamespace, "pod-security.kubernetes.io/enforce=restricted")
	DeferCleanup(func() { kubectl("label", "namespace", systemNamespace, "pod-security.kubernetes.io/enforce-") })
	values := GinkgoT().TempDir() + "/values.yaml"
	Expect(os.WriteFile(values, []byte(toYAML(map[string]any{"console": map[string]any{
		"enabled": true, "url": consoleURL, "namespaces": []string{namespace}, "ingress": map[string]any{"enabled": true, "tlsSecretName": "tls"},
		"oidc":        map[string]any{"issuer": "https://" + provider + ":8443", "clientID": "gatehouse", "secretName": namespace, "caBundle": string(certificate)},
		"impersonate": map[string]any{"users": []string{"oidc:ann@example.com", "oidc:bob@example.com"}, "groups": []string{"oidc:sre"}},
	}})), 0o600)).To(Succeed())
	upgradeChart("--values", values)
	kubectl("-n", systemNamespace, "rollout", "status", "deployment/gatehouse-console", "--timeout=2m")
	kubectl("wait", "pod/login", "--for=condition=Ready", "--timeout=90s")

	// The local cluster has no ingress controller, so this server ends TLS.
	ingress := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: forwardPort(systemNamespace, "service/gatehouse-console", "80")}))
	DeferCleanup(ingress.Close)
	roots := x509.NewCertPool()
	roots.AddCert(ingress.Certificate())
	roots.AppendCertsFromPEM(certificate)
	routes := map[string]string{"gatehouse.example.com:443": ingress.Listener.Addr().String(), provider + ":8443": forwardPort(namespace, "pod/login", "8443")}
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, routes[address])
		},
	}
}

// visitor is a browser, whose owner tells the provider who they are.
type visitor struct{ client *http.Client }

func newVisitor(transport http.RoundTripper, identity string) visitor {
	return visitor{&http.Client{Transport: transport, Jar: must(cookiejar.New(nil)), CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if next.URL.Path == "/auth" {
			next.URL.RawQuery += "&" + identity
		}
		if len(before) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

// open returns a page's status and then its text. With a form, it posts that.
func (v visitor) open(path string, form url.Values) string {
	GinkgoHelper()
	request := must(http.NewRequest(http.MethodGet, consoleURL+path, nil))
	if form != nil {
		request = must(http.NewRequest(http.MethodPost, consoleURL+path, strings.NewReader(form.Encode())))
		request.Header = http.Header{"Origin": {consoleURL}, "Content-Type": {"application/x-www-form-urlencoded"}}
	}
	response, err := v.client.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return response.Status + "\n" + string(must(io.ReadAll(response.Body)))
}

// make test-console-install runs this spec.
var _ = Describe("The chart's console", Serial, Label("slow", "console"), func() {
	It("acts as the person who signs in, and has no other right", func() {
		transport := installConsole()
		kubectl("create", "rolebinding", "approvers", "--clusterrole=gatehouse-approver", "--group=oidc:sre", "--group=oidc:unlisted")
		r := newRun(write("notes.txt", "x")).start()
		approval := r.asks()
		page := consolepath.Approval(namespace, approval.Name)

		By("refusing its own account")
		for _, resource := range []string{"agentruns", "approvals", "toolpolicies", "configmaps", "secrets", "pods"} {
			Expect(refusal("", "get", resource, "--as", consoleAccount)).To(ContainSubstring("forbidden"))
		}
		for _, other := range []string{"groups/system:masters", "users/system:kube-controller-manager", "serviceaccounts/default"} {
			Expect(refusal("", "auth", "can-i", "impersonate", other, "--as", consoleAccount)).To(HavePrefix("no"))
		}

		By("refusing a person who is not listed, and dropping a group that is not")
		Expect(newVisitor(transport, "email=eve@example.com&group=sre").open(page, nil)).To(And(HavePrefix("403"), ContainSubstring("does not let the console act as you")))
		Expect(newVisitor(transport, "email=bob@example.com&group=unlisted").open(page, nil)).To(And(
			HavePrefix("403"), ContainSubstring("oidc:bob@example.com"), Not(ContainSubstring("notes.txt"))))

		By("letting an approver decide under their own name")
		ann := newVisitor(transport, "email=ann@example.com&group=sre&group=other")
		shown := ann.open(page, nil)
		Expect(shown).To(And(HavePrefix("200"), ContainSubstring("oidc:ann@example.com"), ContainSubstring("notes.txt")))
		form := url.Values{"action": {"approve"}}
		for _, field := range regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(shown, -1) {
			if !form.Has(field[1]) {
				form.Set(field[1], field[2])
			}
		}
		Expect(ann.open(page, form)).To(HavePrefix("200"))
		Expect(kubectl("get", "approval", approval.Name, "-o", "jsonpath={.spec.decidedBy}")).To(Equal("oidc:ann@example.com"))
		r.succeeds()
		Expect(ann.open(consolepath.Run(namespace, r.name), nil)).To(And(HavePrefix("200"), ContainSubstring("write_file")))
	})
})
