package console_test

import (
	"context"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/incluster"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/plugin"
)

// signinAwait returns the first group of an expression, once a program has printed it.
func signinAwait(printed *gbytes.Buffer, expression string) string {
	GinkgoHelper()
	Eventually(printed.Contents).Should(MatchRegexp(expression))
	return string(regexp.MustCompile(expression).FindSubmatch(printed.Contents())[1])
}

// signinBackground runs a program until stop is called or the spec ends, and expects it to end without an error.
func signinBackground(run func(context.Context) error) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = run(running)
	}()
	stop = func() {
		cancel()
		Eventually(ended).Should(BeClosed())
		Expect(err).NotTo(HaveOccurred())
	}
	DeferCleanup(stop)
	return stop
}

// signinAccount returns the token of a ServiceAccount that may only impersonate some users, and the group oidc:leads.
func signinAccount(users ...string) string {
	GinkgoHelper()
	account, name := &corev1.ServiceAccount{ObjectMeta: named("console")}, metav1.ObjectMeta{Name: namespace + "-console"}
	for _, object := range []client.Object{
		account,
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Verbs: []string{"impersonate"}, Resources: []string{"users"}, ResourceNames: users},
			{APIGroups: []string{""}, Verbs: []string{"impersonate"}, Resources: []string{"groups"}, ResourceNames: []string{"oidc:leads"}},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account.Name, Namespace: namespace}},
		},
	} {
		Expect(admin.Create(ctx, object)).To(Succeed())
	}
	request := &authenticationv1.TokenRequest{}
	Expect(admin.SubResource("token").Create(ctx, account, request)).To(Succeed())
	return request.Status.Token
}

var _ = Describe("Signing in", func() {
	var approval *v1alpha1.Approval
	BeforeEach(func() {
		approval = seedApproval(seedRun("fix", v1alpha1.RunAwaitingApproval), "run_command", `{"command": "make deploy"}`)
	})

	It("with kubectl gatehouse ui takes one link, and acts as the user", func() {
		newPerson("alice", approverRole)
		kubeconfig := adminKubeconfig()
		stdout, stderr := gbytes.NewBuffer(), gbytes.NewBuffer()
		stop := signinBackground(func(ctx context.Context) error {
			args := []string{"ui", "--no-browser", "--kubeconfig", kubeconfig, "--as", "alice"}
			if status := plugin.Run(ctx, args, genericiooptions.IOStreams{Out: stdout, ErrOut: stderr}); status != 0 {
				return fmt.Errorf("exit status %d: %s", status, stderr.Contents())
			}
			return nil
		})
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, "<!DOCTYPE html><main>%d cookies</main>", len(r.Cookies()))
		}))
		DeferCleanup(other.Close)
		tab := newTab(signinAwait(stdout, `(http://.*)/signin`), other.URL)
		tab.Open(consolepath.Inbox)
		Expect(tab.Text()).To(ContainSubstring("Sign in from your terminal"))
		tab.Open(signinAwait(stdout, `(http://.*)\n`))
		Expect(tab.Path()).To(MatchRegexp(`^/-/\w{26}/inbox$`))
		Eventually(tab.Text).Should(ContainSubstring("make deploy"))

		By("keeping the cookie from another server on loopback")
		tab.Open(other.URL + consolepath.Inbox)
		Expect(tab.Text()).To(Equal("0 cookies"))

		By("finding the session from a typed address, and sending a form")
		second := seedApproval(seedRun("second", v1alpha1.RunAwaitingApproval), "run_command", `{"command": "make clean"}`)
		tab.Open(consolepath.Approval(namespace, second.Name))
		Eventually(tab.Text).Should(ContainSubstring("make clean"))
		Eventually(func() bool { return evaluate[bool](tab, `!document.querySelector("[data-decides][aria-disabled]")`) }).Should(BeTrue())
		tab.Click("Approve")
		Expect(fetch(second).Spec.DecidedBy).To(Equal("alice"))
		Expect(tab.Path()).To(MatchRegexp(`^/-/\w{26}/inbox$`))

		tab.Click("alice")
		tab.Click("Sign out")
		tab.Click("Sign in again")
		Expect(tab.Text()).To(ContainSubstring("Sign in from your terminal"))
		tab.Open(signinAwait(stderr, `(http://.*)\n`))
		Eventually(tab.Text).Should(ContainSubstring("make deploy"))
		stop()
		Eventually(tab.Text).Should(ContainSubstring("no longer current"))
	})

	Describe("at a real OpenID Connect provider", func() {
		var tab *tab
		logIn := func(name string) {
			GinkgoHelper()
			tab.Run(fmt.Sprintf(`document.forms[0].login.value = %q; document.forms[0].password.value = "any"`, name))
			tab.Click("Sign-in")
			tab.Click("Continue")
		}

		BeforeEach(func() {
			ingress := httptest.NewUnstartedServer(nil)
			origin, secret := "https://"+ingress.Listener.Addr().String(), filepath.Join(GinkgoT().TempDir(), "secret")
			Expect(os.WriteFile(secret, []byte("s3+cret/=\n"), 0o600)).To(Succeed())
			provider, err := gexec.Start(exec.Command(locate("NODE", "--path", "node"), locate("OIDC_PROVIDER", "--path", "provider.js"),
				"gatehouse", "s3+cret/=", origin+"/oidc/callback"), GinkgoWriter, GinkgoWriter)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(func() { provider.Kill().Wait() })
			issuer := signinAwait(provider.Out, `issuer (http\S+)\n`)

			options, err := incluster.Parse([]string{
				"--url", origin, "--listen=127.0.0.1:0", "--health-listen=127.0.0.1:0", "--namespaces", namespace, "--allowed-groups=oidc:leads",
				"--oidc-issuer", issuer, "--oidc-client-id=gatehouse", "--oidc-client-secret-file", secret,
				"--kubeconfig", writeKubeconfig(&clientcmdapi.AuthInfo{Token: signinAccount("oidc:ann@example.com")}),
			}, io.Discard)
			Expect(err).NotTo(HaveOccurred())
			log := gbytes.NewBuffer()
			DeferCleanup(ingress.Close)
			signinBackground(func(ctx context.Context) error {
				return incluster.Run(ctx, options, slog.New(slog.NewTextHandler(io.MultiWriter(log, GinkgoWriter), nil)))
			})
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: signinAwait(log, ` listen=(\S+) `)})
			proxy.Transport = &http.Transport{DisableKeepAlives: true}
			ingress.Config.Handler, ingress.Config.ErrorLog, proxy.ErrorLog = proxy, stdlog.New(GinkgoWriter, "", 0), stdlog.New(GinkgoWriter, "", 0)
			ingress.StartTLS()
			tab = newTab(origin, issuer)
		})

		It("leads from a link to an approval in the person's name", func() {
			Expect(admin.Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: named("leads"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: string(approverRole)},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "oidc:leads"}},
			})).To(Succeed())
			link := consolepath.Approval(namespace, approval.Name)
			tab.Open(link)
			logIn("ann")
			Expect(tab.Path()).To(HavePrefix(link))
			inboxAwaitButtons(tab)
			tab.Click("Approve")
			Expect(fetch(approval).Spec).To(And(HaveField("Decision", v1alpha1.DecisionApprove), HaveField("DecidedBy", "oidc:ann@example.com")))

			By("signing in again when a form is sent after the session has ended")
			tab.Open(consolepath.Inbox)
			tab.Run(`fetch("/signout", {method: "POST"}).then(() => 0)`)
			tab.Type("Namespace", namespace)
			tab.Press(kb.Enter)
			Eventually(tab.Text).Should(ContainSubstring("oidc:ann@example.com"))
			Expect(tab.Path()).To(Equal(consolepath.InNamespace(consolepath.Inbox, namespace)))

			By("offering to sign in after signing out")
			tab.Click("oidc:ann@example.com")
			tab.Click("Sign out")
			tab.Click("Sign in again")
			Eventually(tab.Text).Should(ContainSubstring("oidc:ann@example.com"))
		})

		It("refuses a person whom the console may not impersonate", func() {
			tab.Open(consolepath.Inbox)
			logIn("bo")
			Expect(tab.Text()).To(MatchRegexp(`does not let the console act as you.*"oidc:bo@example.com" is forbidden`))
			tab.ExpectAccessible()
		})
	})
})
