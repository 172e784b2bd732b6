package console_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// serveOtherSite serves a page on another port of loopback, and returns its origin.
func serveOtherSite(body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!DOCTYPE html>"+body) // The browser may have gone.
	}))
	DeferCleanup(server.Close)
	return server.URL
}

var _ = Describe("Safety from other sites", func() {
	var (
		alice    *person
		approval *v1alpha1.Approval
		// path and approve are the real form, so only the guard can stop it.
		path    string
		approve url.Values
	)
	BeforeEach(func() {
		alice = newPerson("alice", approverRole)
		approval = seedApproval(seedRun("deploy", v1alpha1.RunAwaitingApproval), "run_command", `{"command": "make release"}`)
		_, path, approve = alice.Get(consolepath.Approval(namespace, approval.Name)).Form("Approve")
	})

	It("takes a form only from the console's own origin", func() {
		for _, headers := range []http.Header{
			{"Origin": nil},
			{"Origin": nil, "Referer": {site.URL + path}, "Sec-Fetch-Site": {"same-origin"}},
			{"Origin": {"null"}},
			{"Origin": {"https://other.invalid"}},
			{"Origin": {"http://127.0.0.1:1"}},
			{"Origin": {site.URL + ".other.invalid"}},
			{"Origin": {strings.Replace(site.URL, "http:", "https:", 1)}},
			{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"document"}},
		} {
			request := newRequest(http.MethodPost, path, approve)
			for name, values := range headers {
				request.Header[name] = values
			}
			Expect(alice.Do(request).Status).To(Equal(http.StatusForbidden), "with %v", headers)
		}
		alice.Get(path + "?" + approve.Encode())
		Expect(send(http.DefaultClient, newRequest(http.MethodPost, path, approve)).Status).To(Equal(http.StatusUnauthorized))
		Expect(fetch(approval).Spec.Decision).To(BeEmpty())

		alice.Post(path, approve)
		Expect(fetch(approval).Spec.DecidedBy).To(Equal("alice"))
	})

	It("answers only to its own host name", func() {
		port := site.URL[strings.LastIndex(site.URL, ":"):]
		for _, host := range []string{"rebound.invalid" + port, "localhost" + port, "127.0.0.1", "127.0.0.1:1"} {
			for _, request := range []*http.Request{newRequest(http.MethodGet, path, nil), newRequest(http.MethodPost, path, approve)} {
				for _, cookie := range alice.Client().Jar.Cookies(request.URL) {
					request.AddCookie(cookie)
				}
				request.Host = host
				request.Header.Set("X-Forwarded-Host", request.URL.Host)
				page := send(http.DefaultClient, request)
				Expect(page.Status).To(Equal(http.StatusMisdirectedRequest), "for %s", host)
				Expect(page.Text).To(Equal("Open the console at " + site.URL))
			}
		}
		Expect(fetch(approval).Spec.Decision).To(BeEmpty())
	})

	It("refuses a form that is too large, and changes nothing", func() {
		approve.Set("padding", strings.Repeat("x", 5<<20))
		page := alice.Post(path, approve)
		Expect(page.Status).To(Equal(http.StatusBadRequest))
		Expect(page.Text).To(ContainSubstring("larger than 5 MiB"))
		Expect(fetch(approval).Spec.Decision).To(BeEmpty())
	})

	It("lets another site link to a page in a browser, but not post to it, read it or frame it", func() {
		body := fmt.Sprintf(`<a href="%s">Review</a><form method="post" action="%[1]s"><button>Win a prize</button>`, site.URL+path)
		for name := range approve {
			body += fmt.Sprintf(`<input type="hidden" name="%s" value="%s">`, name, html.EscapeString(approve.Get(name)))
		}
		// Another port is the same site, so the browser sends the cookie from there. localhost is another site.
		sameSite := serveOtherSite(body + "</form>")
		crossSite := strings.Replace(sameSite, "127.0.0.1", "localhost", 1)
		tab := newTab(site.URL, sameSite, crossSite)
		tab.UseSessionOf(alice)
		for _, origin := range []string{crossSite, sameSite} {
			tab.Open(origin + "/")
			tab.Click("Win a prize")
			Expect(tab.Text()).To(ContainSubstring("takes requests only from its own pages"))
			tab.Open(origin + "/")
			tab.Click("Review")
			Expect(tab.Text()).To(ContainSubstring("make release"))
		}
		Expect(fetch(approval).Spec.Decision).To(BeEmpty())
		Expect(tab.TakeFaults()).To(BeEmpty())

		tab.Open(sameSite + "/")
		read := fmt.Sprintf(`fetch(%q, {credentials: "include"}).then(response => response.text(), () => "refused")`, site.URL+path)
		Expect(evaluate[string](tab, read)).To(Equal("refused"))
		Eventually(tab.TakeFaults).Should(ContainElement(ContainSubstring("CORS")))

		tab.Run(fmt.Sprintf(`document.body.append(Object.assign(document.createElement("iframe"), {src: %q}))`, site.URL+path))
		Eventually(tab.TakeFaults).Should(ContainElement(ContainSubstring("frame-ancestors 'none'")))
	})

	It("runs no inline script and loads nothing from elsewhere, even if markup got into a page", func() {
		var requests atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(other.Close)
		tab := newTab(site.URL, other.URL)
		tab.UseSessionOf(alice)
		tab.Open(path)
		markup := fmt.Sprintf(`<script>window.ran = true</script><script src="%s/a.js"></script><img src="%[1]s/a.png" onerror="window.ran = true">`, other.URL)
		tab.Run(fmt.Sprintf(`document.body.append(document.createRange().createContextualFragment(%q))`, markup))

		var faults []string
		Eventually(func() []string {
			faults = append(faults, tab.TakeFaults()...)
			return faults
		}).Should(ContainElements(ContainSubstring("inline script"), ContainSubstring("inline event handler"), ContainSubstring("/a.js"), ContainSubstring("/a.png")))
		Expect(evaluate[bool](tab, `"ran" in window`)).To(BeFalse())
		Expect(requests.Load()).To(BeZero())
		Expect(evaluate[string](tab, "document.cookie")).To(BeEmpty())
	})
})
