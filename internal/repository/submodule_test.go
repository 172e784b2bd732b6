//go:build linux

package repository_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

// leftOut clones, and returns what the checkout lacks.
func (c *checkout) leftOut() []string {
	GinkgoHelper()
	return must(c.Clone(context.Background(), c.remote)).LeftOut
}

var _ = Describe("Submodules", func() {
	It("are fetched with the credential, however their address on the host is written", func() {
		c := private(tree{"a": "x"})
		lib := c.origin.Beside("team/lib", tree{"lib.go": "pinned"})
		lib.AddSubmodule("inner", "../inner", c.origin.Beside("team/inner", tree{"inner.go": "deep"}))
		addresses := map[string]string{
			"relative": "../team/lib.git", "in/a dir": lib.URL, "short": "git@localhost:team/lib.git", "ssh": "ssh://git@localhost:2222/team/lib",
		}
		for path, address := range addresses {
			c.origin.AddSubmodule(path, address, lib)
		}
		lib.Commit(tree{"lib.go": "later"})
		c.remote.Depth = 1

		Expect(c.leftOut()).To(BeEmpty())
		for path := range addresses {
			Expect(filesOf(c.dir)).To(And(HaveKeyWithValue(path+"/lib.go", "pinned"), HaveKeyWithValue(path+"/inner/inner.go", "deep")))
		}
		Expect(Git(c.dir, "status", "--porcelain")).To(BeEmpty())
	})

	It("are named with the cause where they are left out, and the rest is fetched", func() {
		var reachedForbidden atomic.Bool
		c := newCheckout(Serve(tree{"a": "x"}, func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasPrefix(r.URL.Path, "/forbidden") {
				reachedForbidden.Store(true)
			}
			if strings.HasPrefix(r.URL.Path, "/closed") {
				w.WriteHeader(http.StatusForbidden)
				return false
			}
			return true
		}))
		lib := c.origin.Beside("lib", tree{"lib.go": "x"})
		for path, address := range map[string]string{
			"good": "../lib", "foreign": "https://other.invalid/lib", "port": "https://localhost:1/lib", "local": lib.Dir,
			"guarded": lib.URL + "/../forbidden", "encoded": "../%66orbidden", "closed": "../closed", "unknown": "../unknown", "mounted": "../lib",
		} {
			c.origin.AddSubmodule(path, address, lib)
		}
		c.origin.AddSubmodule("unpushed", "../lib", c.origin.Beside("other", tree{"b": "y"}))
		c.remote.Allows = func(address string) bool { return !strings.Contains(address, "forbidden") }
		c.Mounts = []string{"mounted/data"}
		c.sh("mkdir -p mounted/data; touch mounted/data/theirs")

		Expect(c.leftOut()).To(ConsistOf(
			MatchRegexp(`"foreign".*other.invalid.*not the repository's host`), MatchRegexp(`"port".*not the repository's host`),
			MatchRegexp(`"local".*no address on a server`), MatchRegexp(`"guarded".*runs.gitURLs`), MatchRegexp(`"encoded".*percent sign`),
			MatchRegexp(`"closed".*refused access`), MatchRegexp(`"unknown".*not found`), MatchRegexp(`"mounted".*volume`),
			MatchRegexp(`"unpushed".*does not have its commit`),
		))
		Expect(reachedForbidden.Load()).To(BeFalse())
		Expect(filesOf(c.dir)).To(And(HaveKey("good/lib.go"), HaveKey("mounted/data/theirs"), Not(HaveKey("unpushed/.git"))))
		Expect(Git(c.dir, "status", "--porcelain")).To(BeEmpty())
	})

	It("are fetched on the next try if the server was unavailable", func() {
		var away atomic.Bool
		c := newCheckout(Serve(tree{"a": "x"}, func(w http.ResponseWriter, r *http.Request) bool {
			if away.Load() && strings.HasPrefix(r.URL.Path, "/second") {
				w.WriteHeader(http.StatusBadGateway)
				return false
			}
			return true
		}))
		c.origin.AddSubmodule("first", "../first", c.origin.Beside("first", tree{"f": "1"}))
		c.origin.AddSubmodule("second", "../second", c.origin.Beside("second", tree{"f": "2"}))
		away.Store(true)
		Expect(c.clone()).Error().To(MatchError(repository.ErrUnavailable))
		away.Store(false)
		Expect(c.leftOut()).To(BeEmpty())
		Expect(filesOf(c.dir)).To(And(HaveKeyWithValue("first/f", "1"), HaveKeyWithValue("second/f", "2")))
	})
})

var _ = Describe("LFS files", func() {
	It("are fetched from the repository's own address, and show as unchanged even to a git without LFS", func() {
		c := private(tree{".gitattributes": LFSAttributes, ".lfsconfig": "[lfs]\nurl = https://other.invalid/lfs\n", "model.bin": "weights"})
		c.origin.AddSubmodule("lib", "../lib", c.origin.Beside("lib", tree{".gitattributes": LFSAttributes, "data.bin": "rows"}))
		Expect(Git(c.origin.Dir, "show", "HEAD:model.bin")).To(ContainSubstring("oid sha256:"))

		Expect(c.leftOut()).To(BeEmpty())
		Expect(filesOf(c.dir)).To(And(HaveKeyWithValue("model.bin", "weights"), HaveKeyWithValue("lib/data.bin", "rows")))
		c.sh(`changes=$(GIT_CONFIG_NOSYSTEM=1 git status --porcelain); test -z "$changes"; test ! -e .git/hooks/post-commit`)
	})

	It("are named where the server lacks them", func() {
		c := private(tree{".gitattributes": LFSAttributes, "lost.bin": "gone", "kept.bin": "here"})
		Expect(os.RemoveAll(fmt.Sprintf("%s/.git/lfs/objects/%.1x", c.origin.Dir, sha256.Sum256([]byte("gone"))))).To(Succeed())
		Expect(c.leftOut()).To(ConsistOf(MatchRegexp(`pointer at "lost.bin": .*does not exist`)))
		Expect(filesOf(c.dir)).To(HaveKeyWithValue("kept.bin", "here"))
	})
})
