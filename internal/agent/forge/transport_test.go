package forge_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
)

// canned gives one answer to every request, and connects to nothing.
type canned struct {
	status int
	header map[string]string
	body   string
	err    error
	asked  []string
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	c.asked = append(c.asked, r.URL.Scheme+"://"+r.URL.Host+r.URL.EscapedPath())
	if c.err != nil {
		return nil, c.err
	}
	w := httptest.NewRecorder()
	w.Header().Set("Date", time.Unix(1000, 0).UTC().Format(http.TimeFormat))
	for key, value := range c.header {
		w.Header().Set(key, value)
	}
	w.WriteHeader(c.status)
	_, _ = io.WriteString(w, c.body)
	return w.Result(), nil
}

const (
	onHub = v1alpha1.ForgeGitHub
	onLab = v1alpha1.ForgeGitLab
	onTea = v1alpha1.ForgeGitea
)

var token = secret{"token": "s3cret-token"}

var _ = DescribeTable("The API's address", func(ctx context.Context, kind v1alpha1.Forge, clone, apiURL, want string) {
	server := &canned{status: http.StatusOK, body: "[]"}
	config := configOf(kind, clone, server, token)
	config.Spec.APIURL = apiURL
	Expect(must(forge.New(config)).Find(ctx, branch)).To(BeEmpty())
	Expect(server.asked).To(HaveEach(want))
},
	Entry(nil, onHub, "https://github.com/a/b.git", "", "https://api.github.com/repos/a/b/pulls"),
	Entry(nil, onHub, "https://me@WWW.GitHub.com:443/a/b.js/", "", "https://api.github.com/repos/a/b.js/pulls"),
	Entry(nil, onHub, "https://corp.ghe.com/a/b", "", "https://api.corp.ghe.com/repos/a/b/pulls"),
	Entry(nil, onHub, "https://git.example:8443/a/.github.git/", "", "https://git.example:8443/api/v3/repos/a/.github/pulls"),
	Entry(nil, onHub, "https://git.example/a/b", "https://git.example/api/v3/", "https://git.example/api/v3/repos/a/b/pulls"),
	Entry(nil, onHub, "https://git.example/a/b", "https://api.git.example", "https://api.git.example/repos/a/b/pulls"),
	Entry(nil, onLab, "https://git.example/a/b/c.git", "", "https://git.example/api/v4/projects/a%2Fb%2Fc/merge_requests"),
	Entry(nil, onLab, "https://git.example/lab/a/b", "https://git.example/lab/api/v4", "https://git.example/lab/api/v4/projects/a%2Fb/merge_requests"),
	Entry(nil, onLab, "https://git.example/lab/a/b", "https://git.example/lab/", "https://git.example/lab/api/v4/projects/a%2Fb/merge_requests"),
	Entry(nil, onTea, "https://git.example:3000/a/b.git", "", "https://git.example:3000/api/v1/repos/a/b/pulls"),
	Entry(nil, onTea, "https://git.example/x/y/a/b", "", "https://git.example/x/y/api/v1/repos/a/b/pulls"),
	Entry(nil, onTea, "https://git.example/x/a/b", "https://api.example/api/v1", "https://api.example/api/v1/repos/a/b/pulls"),
)

var _ = DescribeTable("An address is refused", func(kind v1alpha1.Forge, clone, apiURL, phrase string) {
	config := configOf(kind, clone, &canned{}, token)
	config.Spec.APIURL = apiURL
	Expect(errorOf(forge.New(config))).To(failWith(forge.Refused, phrase))
},
	Entry(nil, onTea, "http://git.example/a/b", "", "workspace.git.url must start with https://"),
	Entry(nil, onHub, "git@git.example:a/b.git", "", "workspace.git.url must start with https://"),
	Entry(nil, onLab, "https://git.example/a/b", "http://git.example/api/v4", "apiURL must start with https://"),
	Entry(nil, onHub, "https://git.example/a/b/tree/main", "", "names no repository"),
	Entry(nil, onLab, "https://git.example/a/b/-/tree/main", "", "names no repository"),
	Entry(nil, onTea, "https://git.example/a", "", "names no repository"),
	Entry(nil, onTea, "https://git.example/a/../b", "", "names no repository"),
	Entry(nil, onHub, "https://git.example/a/b%3Fc", "", "names no repository"),
)

var _ = DescribeTable("A token is refused", func(value, phrase string) {
	GinkgoT().Setenv("GITLAB_TOKEN", "from-the-environment")
	Expect(errorOf(forge.New(configOf(onLab, "https://git.example/a/b", &canned{}, secret{"token": value})))).To(failWith(forge.CredentialRefused, phrase))
},
	Entry("if there is none", "\n", "give it the key token"),
	Entry("with its scheme", "Bearer abc", "store the token alone"),
)

var _ = DescribeTable("A failure is classified after one request, on each forge", func(ctx context.Context, answer canned, kind forge.Kind, phrase string, wait time.Duration) {
	for _, on := range []v1alpha1.Forge{onHub, onLab, onTea} {
		server := answer
		_, err := must(forge.New(configOf(on, "https://git.example/a/b", &server, token))).Create(ctx, forge.Proposal{Base: "main", Branch: branch, Title: "T"})
		Expect(err).To(And(failWith(kind, phrase), HaveField("RetryAfter", wait)), "on %s", on)
		Expect(err.Error()).NotTo(Or(ContainSubstring(token["token"]), ContainSubstring("\x1b")))
		Expect(server.asked).To(HaveLen(1))
	}
},
	Entry("GitHub's primary limit", canned{status: 403, header: secret{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1300"}}, forge.RateLimited, "rate", 5*time.Minute),
	Entry("a secondary limit", canned{status: 403, header: secret{"Retry-After": "7"}}, forge.RateLimited, "rate", 7*time.Second),
	Entry("one that names no time", canned{status: 403, header: secret{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": "4000"},
		body: `{"message": "You have exceeded a secondary rate limit."}`}, forge.RateLimited, "secondary", time.Minute),
	Entry("too many pull requests at once", canned{status: 422, body: `{"errors": [{"message": "was submitted too quickly"}]}`}, forge.RateLimited, "fewer runs", time.Minute),
	Entry("GitLab's limit", canned{status: 429, header: secret{"RateLimit-Remaining": "0", "RateLimit-Reset": "1020"}, body: "Retry later"}, forge.RateLimited, "429", 20*time.Second),
	Entry("an absurd wait", canned{status: 429, header: secret{"Retry-After": "99999999999999"}}, forge.RateLimited, "429", time.Hour),
	Entry("maintenance", canned{status: 503, header: secret{"Retry-After": "Thu, 01 Jan 1970 00:17:10 GMT"}, body: "<html>"}, forge.Unavailable, "503", 30*time.Second),
	Entry("no connection", canned{err: errors.New("connection refused")}, forge.Unavailable, "cannot be reached", time.Duration(0)),
	Entry("a refusal that quotes the token", canned{status: 401, body: `{"message": "\u001b[2J bad s3cret-token"}`}, forge.CredentialRefused, "bad [credential]", time.Duration(0)),
	Entry("a redirect", canned{status: 307, header: secret{"Location": "https://other.example/c"}}, forge.Refused, "redirects to https://other.example/c", time.Duration(0)),
	Entry("a login page", canned{status: 200, body: "<html>"}, forge.Unavailable, "apiURL", time.Duration(0)),
	Entry("an empty answer", canned{status: 200, body: "null"}, forge.Unavailable, "apiURL", time.Duration(0)),
	Entry("a huge answer", canned{status: 200, body: strings.Repeat(" ", 17<<20)}, forge.Refused, "more than 16 MiB", time.Duration(0)),
)

var _ = It("asks for ca.crt if it does not trust the server", func(ctx context.Context) {
	client := must(forge.New(configOf(onTea, realGitea.URL+"/a/b", &http.Transport{}, token)))
	Expect(errorOf(client.Find(ctx, branch))).To(failWith(forge.CredentialRefused, "ca.crt"))
})
