package incluster_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"html"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/oauth2"

	"gatehouse.dev/gatehouse/internal/console/incluster"
)

func TestInCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "The console in a cluster")
}

const (
	// site is never looked up: a visitor's transport stands in for the Ingress.
	site        = "https://console.test"
	clientID    = "gatehouse"
	accessToken = "the-access-token"
)

type object = map[string]any

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func file(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func kubeconfig(server string) string {
	return file(fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// behaviour is what a spec may change about the provider and the API server.
type behaviour struct {
	// claims override those of the ID token.
	claims, userInfo   object
	signingKey         *ecdsa.PrivateKey
	secret             string
	down, denies       bool
	dropsImpersonation bool
	forbids            bool
}

// world is a console with a provider and an API server that can misbehave. test/console has real ones.
type world struct {
	mu sync.Mutex
	behaviour
	requests map[string]url.Values // by code

	provider       *httptest.Server
	keys           *oidctest.Server
	log            *gbytes.Buffer
	pages, healthz string
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newWorld() *world {
	w := &world{behaviour: behaviour{signingKey: newKey()}, requests: map[string]url.Values{}, log: gbytes.NewBuffer()}
	w.keys = &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: w.signingKey.Public(), KeyID: "k", Algorithm: oidc.ES256}}}
	w.provider = httptest.NewTLSServer(http.HandlerFunc(w.serveProvider))
	DeferCleanup(w.provider.Close)
	w.keys.SetIssuer(w.provider.URL)
	return w
}

func (w *world) change(change func(*behaviour)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.behaviour)
}

func (w *world) start(args ...string) {
	api := httptest.NewServer(http.HandlerFunc(w.serveAPI))
	DeferCleanup(api.Close)
	authority := file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.provider.Certificate().Raw})))
	options := must(parse(append(args, "--listen=127.0.0.1:0", "--health-listen=127.0.0.1:0",
		"--kubeconfig="+kubeconfig(api.URL), "--oidc-issuer="+w.provider.URL, "--oidc-ca-file="+authority)...))
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- incluster.Run(ctx, options, slog.New(slog.NewTextHandler(w.log, nil))) }()
	DeferCleanup(func() {
		stop()
		Eventually(ended).Should(Receive(BeNil()))
	})
	Eventually(w.log).Should(gbytes.Say("Serving"))
	addresses := regexp.MustCompile(`listen=(\S+) healthListen=(\S+)`).FindStringSubmatch(string(w.log.Contents()))
	w.pages, w.healthz = addresses[1], addresses[2]
}

func (w *world) serveProvider(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	issuer := "https://" + r.Host
	switch path := r.URL.Path; {
	case w.down:
		out.WriteHeader(http.StatusServiceUnavailable)
	case path == "/.well-known/openid-configuration":
		reply(out, http.StatusOK, object{
			"issuer": issuer, "authorization_endpoint": issuer + "/auth", "token_endpoint": issuer + "/token", "jwks_uri": issuer + "/keys",
			"userinfo_endpoint": issuer + "/userinfo", "id_token_signing_alg_values_supported": []string{oidc.ES256},
		})
	case path == "/auth":
		asked, code := r.URL.Query(), "code-"+rand.Text()
		w.requests[code] = asked
		answer := url.Values{"state": asked["state"], "code": {code}}
		if w.denies {
			answer = url.Values{"state": asked["state"], "error": {"access_denied"}, "error_description": {"<b>Not assigned</b>"}}
		}
		http.Redirect(out, r, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case path == "/token":
		w.serveToken(out, r, issuer)
	case path == "/userinfo" && w.userInfo != nil:
		reply(out, http.StatusOK, w.userInfo)
	case path == "/userinfo":
		http.Error(out, "Refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	default:
		w.keys.ServeHTTP(out, r)
	}
}

func (w *world) serveToken(out http.ResponseWriter, r *http.Request, issuer string) {
	asked := w.requests[r.FormValue("code")]
	if _, secret, _ := r.BasicAuth(); cmp.Or(secret, r.FormValue("client_secret")) != w.secret {
		reply(out, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": r.PostForm.Encode()})
		return
	}
	if asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		reply(out, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	claims := object{
		"iss": issuer, "aud": clientID, "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
		"email": "ann@example.com", "email_verified": true, "groups": []string{"leads", "all"},
	}
	maps.Copy(claims, w.claims)
	signed := oidctest.SignIDToken(w.signingKey, "k", oidc.ES256, string(must(json.Marshal(claims))))
	reply(out, http.StatusOK, object{"access_token": accessToken, "token_type": "Bearer", "id_token": signed})
}

func (w *world) serveAPI(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	user := object{"username": r.Header.Get("Impersonate-User"), "groups": r.Header.Values("Impersonate-Group")}
	if w.dropsImpersonation {
		user = object{"username": "system:serviceaccount:gatehouse:console"}
	}
	if w.forbids {
		reply(out, http.StatusForbidden, object{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403, "message": "cannot impersonate"})
		return
	}
	reply(out, http.StatusOK, object{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": object{"userInfo": user}})
}

// visitor is a browser that follows no redirect by itself.
type visitor struct {
	world  *world
	jar    http.CookieJar
	header http.Header
}

func (w *world) visitor() *visitor {
	return &visitor{world: w, jar: must(cookiejar.New(nil)), header: http.Header{}}
}

func (v *visitor) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, v.header)
	if "https://"+r.Host == site {
		r.URL.Scheme, r.URL.Host = "http", v.world.pages
	}
	return v.world.provider.Client().Transport.RoundTrip(r)
}

type page struct {
	Status         int
	Location, Text string
	Header         http.Header
}

func (v *visitor) send(method, address string) page {
	GinkgoHelper()
	client := http.Client{Transport: v, Jar: v.jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(must(http.NewRequest(method, address, nil)))
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return page{response.StatusCode, response.Header.Get("Location"), html.UnescapeString(string(must(io.ReadAll(response.Body)))), response.Header}
}

func (v *visitor) get(address string) page { return v.send(http.MethodGet, address) }

// callbackFor opens a path, goes to the provider, and returns where that sends the visitor.
func (v *visitor) callbackFor(path string) string { return v.get(v.get(site + path).Location).Location }

func (v *visitor) signIn() page { return v.get(v.callbackFor("/runs")) }

// user returns the name in the console's frame, which is empty without a session.
func (v *visitor) user() string {
	if found := regexp.MustCompile(`<bdi>(.*?)</bdi>`).FindStringSubmatch(v.get(site + "/no-such-page").Text); found != nil {
		return found[1]
	}
	return ""
}

func says(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Text", ContainSubstring(text)))
}
