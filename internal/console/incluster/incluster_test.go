package incluster_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"gatehouse.dev/gatehouse/internal/console/session"
)

var _ = Describe("Signing in", func() {
	const ann = "oidc:ann@example.com"
	var (
		w *world
		v *visitor
	)
	BeforeEach(func() {
		w = newWorld()
		v = w.visitor()
	})
	AfterEach(func() {
		Expect(string(w.log.Contents())).NotTo(MatchRegexp(accessToken+"|eyJ|code-|s3cret"), "the log has a credential")
	})
	withClaims := func(claims object) func(*behaviour) { return func(b *behaviour) { b.claims = claims } }

	It("impersonates the person with their allowed groups, and logs that", func() {
		w.start("--allowed-groups=oidc:leads")
		done := v.signIn()
		Expect(done.Location).To(Equal("/runs"))
		Expect(done.Header.Values("Set-Cookie")).To(HaveEach(MatchRegexp(`^__Host-.*; HttpOnly; Secure; SameSite=Lax`)))
		Expect(done.Header.Get("Strict-Transport-Security")).To(HavePrefix("max-age="))
		Expect(v.user()).To(Equal(ann))
		Expect(w.log).To(gbytes.Say(`"Signed in" user=` + ann + ` groups=\[oidc:leads\] subject=1`))
	})

	It("reads what the ID token lacks from the user info", func() {
		w.claims = object{"email": nil, "groups": nil}
		w.userInfo = object{"sub": "1", "email": "bo@example.com", "email_verified": true, "groups": []string{"x"}}
		w.start()
		v.signIn()
		Expect(w.log).To(gbytes.Say(`user=oidc:bo@example.com groups=\[oidc:x\]`))
	})

	DescribeTable("is refused with the cause", func(change func(*behaviour), status int, cause string) {
		w.change(change)
		w.start()
		Expect(v.signIn()).To(And(says(status, cause), says(status, `href="/runs">Sign in again`), Not(says(status, accessToken))))
		Expect(v.user()).To(BeEmpty())
		Expect(w.log).To(gbytes.Say("Refused a sign-in"))
	},
		Entry("for an empty name", withClaims(object{"email": ""}), 403, "is empty"),
		Entry("for a system: name", withClaims(object{"email": "system:admin"}), 403, `"system:admin" begins with "system:"`),
		Entry("for a system: group", withClaims(object{"groups": []string{"system:masters"}}), 403, `"system:masters" begins with "system:"`),
		Entry("for an unverified address", withClaims(object{"email_verified": false}), 403, "is not verified"),
		Entry("for a claim of the wrong type", withClaims(object{"groups": 7}), 403, "list of strings"),
		Entry("for another sign-in's token", withClaims(object{"nonce": "other"}), 502, "nonce"),
		Entry("for another client's token", withClaims(object{"aud": "other"}), 502, "audience"),
		Entry("for another issuer's token", withClaims(object{"iss": "other"}), 502, "different provider"),
		Entry("for an expired token", withClaims(object{"exp": 1}), 502, "expired"),
		Entry("for a wrong signature", func(b *behaviour) { b.signingKey = newKey() }, 502, "signature"),
		Entry("for user info that fails", withClaims(object{"groups": nil}), 502, "401"),
		Entry("for another person's user info", func(b *behaviour) { b.claims, b.userInfo = object{"groups": nil}, object{"sub": "2"} }, 502, "another person"),
		Entry("for a wrong secret", func(b *behaviour) { b.secret = "s3cret" }, 502, "invalid_client"),
		Entry("by the provider", func(b *behaviour) { b.denies = true }, 403, "Not assigned"),
		Entry("by the cluster", func(b *behaviour) { b.forbids = true }, 403, "cannot impersonate"),
		Entry("if the cluster sees the console itself", func(b *behaviour) { b.dropsImpersonation = true }, 502, "takes you for"),
	)

	It("takes an answer once, and only from the browser that asked", func() {
		w.start()
		callback := v.callbackFor("/runs")
		other := w.visitor()
		other.callbackFor("/runs")
		Expect(other.get(callback)).To(says(400, "another browser"))
		Expect(v.get(site + "/oidc/callback?code=a")).To(says(400, "expired"))
		Expect(v.get(callback).Location).To(Equal("/runs"))
		Expect(v.get(callback).Location).To(Equal("/"))

		v.header.Set("Origin", site)
		Expect(v.send(http.MethodPost, site+"/signout")).To(says(200, "Sign in again"))
		Expect(v.get(callback)).To(says(400, "already used"))
	})

	It("does not take a code that another sign-in got", func() {
		w.start()
		theirs, mine := must(url.Parse(w.visitor().callbackFor("/"))), must(url.Parse(v.callbackFor("/")))
		mixed := url.Values{"code": theirs.Query()["code"], "state": mine.Query()["state"]}
		Expect(v.get(site + "/oidc/callback?" + mixed.Encode())).To(says(502, "invalid_grant"))
	})

	It("brings each of several tabs to its own page, in one session", func() {
		w.start()
		first, second := v.callbackFor("/runs?q=a+b%26c"), v.callbackFor("/approvals/team/a")
		Expect(v.get(second).Location).To(Equal("/approvals/team/a"))
		Expect(v.get(first)).To(And(HaveField("Location", "/runs?q=a+b%26c"), HaveField("Header", HaveKeyWithValue("Set-Cookie", HaveLen(1)))))
	})

	It("ends the session of the person who used the browser before", func() {
		w.start()
		first, second := v.callbackFor("/"), v.callbackFor("/")
		v.get(first)
		before := w.visitor()
		before.jar.SetCookies(must(url.Parse(site)), v.jar.Cookies(must(url.Parse(site))))
		Expect(before.user()).To(Equal(ann))
		w.change(withClaims(object{"email": "bo@example.com"}))
		v.get(second)
		Expect([]string{before.user(), v.user()}).To(Equal([]string{"", "oidc:bo@example.com"}))
	})

	DescribeTable("leads only to the console's own pages", func(asked, want string) {
		w.start()
		Expect(v.get(v.callbackFor(asked)).Location).To(Equal(want))
	},
		Entry(nil, "/%2Fother.test", "/%2Fother.test"),
		Entry(nil, `/\other.test`, "/%5Cother.test"),
		Entry("and drops a query that no cookie holds", "/runs?q="+strings.Repeat("a", 5000), "/runs"),
	)

	It("leaves a form by a page, as the CSP would stop a redirect", func() {
		w.start()
		v.header.Set("Sec-Fetch-Site", "same-origin")
		Expect(v.get(site + "/runs?q=a").Header.Get("Refresh")).To(HavePrefix("0; url=" + w.provider.URL + "/auth?"))
	})

	It("keeps the cookies of abandoned attempts small", func() {
		w.start()
		for range 100 {
			v.get(site + "/runs")
		}
		Expect(len(fmt.Sprint(v.jar.Cookies(must(url.Parse(site)))))).To(BeNumerically("<", 4200))
		Expect(v.signIn().Location).To(Equal("/runs"))
	})

	It("ends the oldest of a person's too many sessions, and nobody else's", func() {
		w.claims = object{"email": "bo@example.com"}
		w.start()
		v.signIn()
		w.change(withClaims(nil))
		browsers := make([]*visitor, session.MaxPerUser+1)
		for i := range browsers {
			browsers[i] = w.visitor()
			browsers[i].signIn()
		}
		Expect([]string{v.user(), browsers[0].user(), browsers[1].user()}).To(Equal([]string{"oidc:bo@example.com", "", ann}))
	})

	It("ends a session after its lifetime", func() {
		w.start("--session-lifetime=1ms")
		Expect(v.signIn().Location).To(Equal("/runs"))
		Eventually(v.user).Should(BeEmpty())
	})

	It("follows a rotated secret, however its file was saved", func() {
		secret := file("s3cret-1\n")
		w.secret = "s3cret-1"
		w.start("--oidc-client-secret-file=" + secret)
		Expect(v.signIn().Location).To(Equal("/runs"))
		w.change(func(b *behaviour) { b.secret = "s3cret-2" })
		Expect(w.visitor().signIn()).To(says(502, "invalid_client"))
		Expect(os.WriteFile(secret, []byte("\ufeffs3cret-2\r\n"), 0o600)).To(Succeed())
		Expect(w.visitor().signIn().Location).To(Equal("/runs"))
	})

	It("waits for a provider that is down at the start", func() {
		w.down = true
		w.start()
		Eventually(w.log).Should(gbytes.Say("provider is not available.*503"))
		Expect(v.get("http://" + w.healthz + "/healthz")).To(says(200, "ok"))
		Expect(v.get("http://" + w.healthz + "/readyz")).To(says(200, "ok"))
		Expect(v.get(site + "/runs")).To(says(503, "provider is not available"))
		w.change(func(b *behaviour) { b.down = false })
		Expect(v.signIn().Location).To(Equal("/runs"))
	})
})
