// Package giteatest runs a real Gitea on loopback, for tests. Its helpers fail the running spec.
package giteatest

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// User is the server's administrator, and Org is the organization that owns the repositories.
const (
	User = "maintainer"
	Org  = "acme"
)

// Server is a running Gitea.
type Server struct {
	// URL is the server's address, with no slash at its end. It has a path, as a server behind a proxy may.
	URL string
	// CA is the server's certificate in PEM, and Transport trusts it.
	CA        string
	Transport http.RoundTripper
	// API acts as User.
	API *gitea.Client

	intercept atomic.Pointer[Interceptor]
}

// Interceptor serves a request in place of Gitea, and may pass it on to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

const subPath = "/gitea"

const settings = `RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[1]s
[server]
PROTOCOL = http+unix
HTTP_ADDR = %[1]s/http.sock
ROOT_URL = %[2]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$16
[api]
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
`

// Start runs the program that $GITEA names, until the calling node's cleanup. That takes seconds, so specs should
// share a server. Its pages hold three items, so that short lists have several.
func Start() *Server {
	ginkgo.GinkgoHelper()
	program := os.Getenv("GITEA")
	gomega.Expect(program).NotTo(gomega.BeEmpty(), "set GITEA=$(hack/tool.sh --path gitea), or use hack/test-unit.sh")
	dir := ginkgo.GinkgoT().TempDir()
	s := &Server{}
	s.serveTLS(filepath.Join(dir, "http.sock"))

	config := filepath.Join(dir, "app.ini")
	gomega.Expect(os.WriteFile(config, fmt.Appendf(nil, settings, dir, s.URL), 0o600)).To(gomega.Succeed())
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", config}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GITEA_WORK_DIR=" + dir, "GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true"}
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = ginkgo.GinkgoWriter, ginkgo.GinkgoWriter, time.Second
		return cmd
	}
	web := command("web")
	web.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	gomega.Expect(web.Start()).To(gomega.Succeed())
	ginkgo.DeferCleanup(func() {
		_ = syscall.Kill(-web.Process.Pid, syscall.SIGKILL) // Its git processes end with it.
		_ = web.Wait()
	})

	s.API = must(gitea.NewClient(s.URL, gitea.SetGiteaVersion(""), gitea.SetHTTPClient(&http.Client{Transport: s.Transport})))
	gomega.Eventually(func() error {
		_, _, err := s.API.ServerVersion()
		return err
	}, time.Minute, 50*time.Millisecond).Should(gomega.Succeed())
	password := rand.Text()
	gomega.Expect(command("admin", "user", "create", "--admin", "--username", User, "--password", password,
		"--email", User+"@example.com", "--must-change-password=false").Run()).To(gomega.Succeed())
	s.API.SetBasicAuth(User, password)
	Must(s.API.CreateOrg(gitea.CreateOrgOption{Name: Org}))
	return s
}

// serveTLS puts a proxy in front of Gitea's socket, so that no port has to be guessed.
func (s *Server) serveTLS(socket string) {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "gitea"
			r.SetXForwarded()
		},
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	next := http.StripPrefix(subPath, proxy)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept != nil {
			(*intercept)(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	}))
	front.Config.ErrorLog = log.New(ginkgo.GinkgoWriter, "", 0)
	front.StartTLS()
	ginkgo.DeferCleanup(front.Close)
	s.URL, s.Transport = front.URL+subPath, front.Client().Transport
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
}

// Intercept has a function serve every request, also git's and these helpers', until the spec ends.
func (s *Server) Intercept(intercept Interceptor) {
	s.intercept.Store(&intercept)
	ginkgo.DeferCleanup(func() { s.intercept.Store(nil) })
}

// Token returns a new token of User. With no scopes, it has those that the manual asks for.
func (s *Server) Token(scopes ...gitea.AccessTokenScope) string {
	ginkgo.GinkgoHelper()
	if len(scopes) == 0 {
		scopes = []gitea.AccessTokenScope{"write:repository", "write:issue", "read:organization"}
	}
	return Must(s.API.CreateAccessToken(gitea.CreateAccessTokenOption{Name: randomName(), Scopes: scopes})).Token
}

// Must returns the result of a call of Server.API, which must succeed.
func Must[T any](value T, _ *gitea.Response, err error) T {
	ginkgo.GinkgoHelper()
	return must(value, err)
}

func must[T any](value T, err error) T {
	ginkgo.GinkgoHelper()
	gomega.Expect(err).To(gomega.Succeed())
	return value
}

func randomName() string { return "n" + strings.ToLower(rand.Text()[:8]) }
