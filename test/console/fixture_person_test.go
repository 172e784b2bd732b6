package console_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console"
	"gatehouse.dev/gatehouse/internal/console/session"
)

// site is the running spec's console. It looks in the spec's namespace for a person who may not list the whole cluster.
var site *testConsole

type testConsole struct {
	*httptest.Server
	people sync.Map // by the token that signs them in
	down   atomic.Bool
}

func startConsole() *testConsole {
	c := &testConsole{Server: httptest.NewUnstartedServer(nil)}
	running, stop := context.WithCancel(ctx)
	origin := &url.URL{Scheme: "http", Host: c.Listener.Addr().String()}
	handler := console.New(running, console.Options{Origin: origin, Namespaces: []string{namespace}, SignIn: c})
	c.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.down.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	})
	c.Start()
	DeferCleanup(c.Close)
	DeferCleanup(stop) // This ends the streams, which Close waits for.
	return c
}

// Register implements console.SignIn.
func (c *testConsole) Register(mux *http.ServeMux, sessions *session.Store) http.HandlerFunc {
	mux.HandleFunc("GET /test-signin/{token}", func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		found, _ := c.people.Load(r.PathValue("token"))
		p := found.(*person)
		as, err := gatehouse.New(p.Config, "")
		Expect(err).NotTo(HaveOccurred())
		Expect(sessions.Start(w, r, as, time.Now().Add(p.SessionLifetime))).To(Succeed())
	})
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Sign in first.", http.StatusUnauthorized) }
}

// role is the name of a ClusterRole.
type role string

// The chart's roles.
const (
	viewerRole       role = "gatehouse-viewer"
	requesterRole    role = "gatehouse-requester"
	runnerRole       role = "gatehouse-runner"
	approverRole     role = "gatehouse-approver"
	policyAuthorRole role = "gatehouse-policy-author"
)

// wholeCluster stands for a namespace in Grant.
const wholeCluster = ""

// newRole makes a role with some verbs on some of Gatehouse's resources, such as newRole("get list", "agentruns").
func newRole(verbs, resources string) role {
	GinkgoHelper()
	created := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{"gatehouse.dev"}, Verbs: strings.Fields(verbs), Resources: strings.Fields(resources)}},
	}
	Expect(admin.Create(ctx, created)).To(Succeed())
	return role(created.Name)
}

// person is a user of the console. They sign in at their first request, so change their fields before that.
type person struct {
	Name string
	// Config has their credentials. Their groups are in Config.Impersonate.Groups.
	Config          *rest.Config
	SessionLifetime time.Duration

	http *http.Client
}

// newPerson returns a person who has some roles in the spec's namespace.
func newPerson(name string, roles ...role) *person {
	GinkgoHelper()
	p := &person{Name: name, Config: configAs(name), SessionLifetime: time.Hour}
	for _, r := range roles {
		p.Grant(r, namespace)
	}
	return p
}

// Grant gives the person a role in a namespace or in the wholeCluster, until revoke is called or the spec ends.
// Both return once the API server acts on the change.
func (p *person) Grant(r role, in string) (revoke func()) {
	GinkgoHelper()
	// The witness has no other binding, so its rights show whether this one is in force.
	witness := "witness-" + strings.ToLower(rand.Text())
	meta, ref := metav1.ObjectMeta{Name: witness, Namespace: in}, rbacv1.RoleRef{Kind: "ClusterRole", Name: string(r)}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: p.Name}, {Kind: rbacv1.UserKind, Name: witness}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if in == wholeCluster {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	rule := fetch(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: string(r)}}).Rules[0]
	inForce := func() (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               witness,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: in, Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]},
		}}
		err := admin.Create(context.Background(), review)
		return review.Status.Allowed, err
	}
	Expect(admin.Create(ctx, binding)).To(Succeed())
	Eventually(inForce).Should(BeTrue())
	revoke = func() {
		Expect(client.IgnoreNotFound(admin.Delete(context.Background(), binding))).To(Succeed())
		Eventually(inForce).Should(BeFalse())
	}
	DeferCleanup(revoke)
	return revoke
}

// SignIn starts a new session, in place of any earlier one.
func (p *person) SignIn() {
	GinkgoHelper()
	jar, err := cookiejar.New(nil)
	Expect(err).NotTo(HaveOccurred())
	p.http = &http.Client{Jar: jar}
	token := rand.Text()
	site.people.Store(token, p)
	Expect(p.Get("/test-signin/" + token).Status).To(Equal(http.StatusOK))
}

// Client returns an HTTP client that has the person's cookie, and follows redirects.
func (p *person) Client() *http.Client {
	GinkgoHelper()
	if p.http == nil {
		p.SignIn()
	}
	return p.http
}
