package egress_test

import (
	"crypto/rand"
	"encoding/pem"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
)

// shell runs a script that knows of no proxy, CA or configuration but the world's.
func shell(dir, script string) string {
	GinkgoHelper()
	bundle := filepath.Join(dir, "ca.pem")
	origin := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.origin.Certificate().Raw})
	Expect(os.WriteFile(bundle, append(origin, w.proxy.CABundle()...), 0o600)).To(Succeed())
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1",
		"http_proxy=http://" + w.address, "https_proxy=http://" + w.address,
		"SSL_CERT_FILE=" + bundle, "CURL_CA_BUNDLE=" + bundle, "GIT_SSL_CAINFO=" + bundle,
	}
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	return string(out)
}

var _ = DescribeTableSubtree("Real clients", func(decision egress.Decision, authorization string) {
	var dir string
	BeforeEach(func() { dir, w.policy[site] = GinkgoT().TempDir(), decision })
	AfterEach(func() { Expect(authorizations()).To(HaveEach(authorization)) })

	It("curl gets, uploads and is refused", func() {
		if decision.Credential != nil { // it goes over plain HTTP only to a private address
			w.dns[site] = []string{"10.0.0.1"}
		}
		Expect(shell(dir, `curl -fsS https://example.com http://example.com; curl -fsSI https://example.com >/dev/null
			echo x | curl -fsS -T - https://example.com/up; curl -fsS0 --no-alpn https://example.com`)).To(Equal("hellohellohellohello"))
		Expect(shell(dir, `curl -sS http://example.org; ! curl -sS https://example.org`)).To(MatchRegexp(`(?s)add it to network.allow.*403`))
	})

	It("git pushes and clones", func() {
		git, err := exec.LookPath("git")
		Expect(err).NotTo(HaveOccurred())
		w.handler = (&cgi.Handler{
			Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=u"},
		}).ServeHTTP
		text := rand.Text()
		Expect(shell(dir, `git init -qb main --bare r.git; git init -qb main a; cd a; echo `+text+` >f; git add f
			git -c user.name=u -c user.email=u@example.com commit -qm m; git push -q https://example.com/r.git main
			git clone -q https://example.com/r.git b; cat b/f`)).To(Equal(text + "\n"))
	})

	It("Python verifies strictly, and shows why it was refused", func() {
		Expect(shell(dir, `python3 -c '
import ssl, urllib.request as r
c = ssl.create_default_context()
c.verify_flags |= ssl.VERIFY_X509_STRICT
print(r.urlopen("https://example.com", context=c).read())
try: r.urlopen("https://example.org", context=c)
except OSError as e: print(e)'`)).To(MatchRegexp(`(?s)hello.*example.org:443 is not allowed: add it to network.allow`))
	})
},
	Entry("through a tunnel", wildcard, ""),
	Entry("with a credential", withCredential, "Bearer "+secret),
)
