//go:build linux

package repository_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A clone", func() {
	DescribeTable("checks out", func(depth int, ref, want, head string) {
		c := private(tree{"a": "first"})
		commits := map[string]string{"first": Git(c.origin.Dir, "rev-parse", "HEAD")}
		for _, name := range []string{"tagged", "topic", "pulled", "latest"} {
			Git(c.origin.Dir, "checkout", "--detach", commits["first"])
			Expect(os.WriteFile(c.origin.Dir+"/a", []byte(name), 0o644)).To(Succeed())
			Git(c.origin.Dir, "commit", "--all", "--message", name)
			commits[name] = Git(c.origin.Dir, "rev-parse", "HEAD")
		}
		Git(c.origin.Dir, "tag", "--message=v1", "v1", commits["tagged"])
		Git(c.origin.Dir, "branch", "fix/it", commits["topic"])
		Git(c.origin.Dir, "update-ref", "refs/pull/7/head", commits["pulled"])
		Git(c.origin.Dir, "checkout", "-B", "main")
		commits["short"] = commits["first"][:9]

		c.remote.Ref, c.remote.Depth = os.Expand(ref, func(name string) string { return commits[name] }), int32(depth)
		Expect(c.clone()).To(Equal(commits[want]))
		Expect(filesOf(c.dir)).To(Equal(tree{"a": want}))
		Expect(Git(c.dir, "status", "--porcelain")).To(BeEmpty())
		Expect(Git(c.dir, "rev-parse", "--abbrev-ref", "HEAD")).To(Equal(head))
		alone := Git(c.dir, "rev-list", "--count", "HEAD") == "1"
		Expect(alone).To(Equal(depth == 1 || want == "first"))
	},
		EntryDescription("at depth %[1]d, %[2]q"),
		Entry(nil, 0, "", "latest", "main"),
		Entry(nil, 0, "fix/it", "topic", "fix/it"),
		Entry(nil, 0, "refs/heads/fix/it", "topic", "fix/it"),
		Entry(nil, 0, "v1", "tagged", "HEAD"),
		Entry(nil, 0, "$short", "first", "HEAD"),
		Entry(nil, 0, "$pulled", "pulled", "HEAD"),
		Entry(nil, 0, "refs/pull/7/head", "pulled", "HEAD"),
		Entry(nil, 1, "", "latest", "main"),
		Entry(nil, 1, "fix/it", "topic", "fix/it"),
		Entry(nil, 1, "refs/tags/v1", "tagged", "HEAD"),
		Entry(nil, 1, "$topic", "topic", "HEAD"),
	)

	DescribeTable("sends a credential, and leaves it nowhere", func(authorization string, secret map[string]string) {
		c := newCheckout(Serve(tree{"a": "x"}, Demand(authorization)))
		c.secret, secret["ca.crt"] = secret, c.origin.Authority
		must(c.clone())
		Expect(sandboxtest.Read(path.Dir(c.dir))).To(And(HaveKey("tree/a"), HaveEach(Not(Or(ContainSubstring(password), ContainSubstring(basic("ci")[6:]))))))
	},
		Entry("a password", basic("ci"), map[string]string{"username": "ci", "password": password}),
		Entry("a token", basic("x-access-token"), map[string]string{"token": password}),
		Entry("a bearer token", "Bearer "+password, map[string]string{"bearerToken": password}),
		Entry("none, under a private authority", "", map[string]string{}),
	)

	DescribeTable("says why it fails, and whether waiting may help", func(spoil func(*checkout), says string, mendable bool) {
		c := private(tree{"data/a": "x"})
		spoil(c)
		_, err := c.clone()
		Expect(err).To(MatchError(And(ContainSubstring(says), Not(ContainSubstring(password)))))
		if mendable {
			Expect(err).To(MatchError(repository.ErrUnavailable))
		} else {
			Expect(err).NotTo(MatchError(repository.ErrUnavailable))
		}
	},
		Entry("a wrong password", func(c *checkout) { c.secret["password"] = "another-password" }, `correct the Secret "git"`, true),
		Entry("a token that needs its own username", func(c *checkout) { delete(c.secret, "username") }, "add the key username", true),
		Entry("an empty Secret", func(c *checkout) { clear(c.secret) }, "none of the keys", true),
		Entry("an unknown authority", func(c *checkout) { delete(c.secret, "ca.crt") }, "certificate", true),
		Entry("an invalid CA certificate", func(c *checkout) { c.secret["ca.crt"] = "words" }, "ca.crt", true),
		Entry("no Secret", func(c *checkout) { c.remote.SecretRef, c.remote.Authorities = nil, c.origin.Authority }, "set spec.workspace.git.secretRef", false),
		Entry("an unknown ref", func(c *checkout) { c.remote.Ref = "mian" }, `no branch, tag or commit "mian"`, false),
		Entry("a ref that is a command", func(c *checkout) { c.remote.Ref = "$(false)" }, "no branch, tag or commit", false),
		Entry("an unknown repository", func(c *checkout) { c.remote.URL += "/other" }, "not found", false),
		Entry("a volume over its files", func(c *checkout) { c.Mounts = []string{"data"} }, "give the volume another path", false),
		Entry("a volume below one of its files", func(c *checkout) { c.Mounts = []string{"data/a/sales"} }, "a file or a link at data/a,", false),
	)

	It("succeeds after a failure, and beside a mount point", func() {
		var away atomic.Bool
		c := newCheckout(Serve(tree{"a": "x"}, func(w http.ResponseWriter, r *http.Request) bool {
			if away.Load() && r.Method == http.MethodPost {
				w.WriteHeader(http.StatusBadGateway)
				return false
			}
			return true
		}))
		c.Mounts = []string{"big [set]"}
		c.sh("mkdir 'big [set]'; touch 'big [set]/theirs'")
		away.Store(true)
		Expect(c.clone()).Error().To(MatchError(repository.ErrUnavailable))
		away.Store(false)
		must(c.clone())
		Expect(filesOf(c.dir)).To(Equal(tree{"a": "x", "big [set]/theirs": ""}))
		Expect(Git(c.dir, "status", "--porcelain")).To(BeEmpty())
	})

	It("follows no redirect to another server", func() {
		var reached atomic.Bool
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		DeferCleanup(other.Close)
		c := newCheckout(Serve(tree{"a": "x"}, func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
			return false
		}))
		Expect(c.clone()).Error().To(MatchError(ContainSubstring("put that address in")))
		Expect(reached.Load()).To(BeFalse())
	})
})
