//go:build linux

package repository_test

import (
	"context"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = Describe("Unmerged work", func() {
	// after returns the unmerged work that a script leaves, and its patches by their names. Files named .env are hidden.
	after := func(c *checkout, script string) ([]repository.Unmerged, tree) {
		GinkgoHelper()
		ctx, commit := context.Background(), must(c.clone())
		c.sh("save() { echo $1 >a; git commit -qam $1 $2; }; home=$(git branch --show-current); " + script)
		all, patches := c.Unmerged(ctx, commit, func(name string) bool { return path.Base(name) == ".env" }, 1<<20), tree{}
		for _, work := range all {
			if work.Patch.Size > 0 {
				var patch strings.Builder
				Expect(c.Toolbox.Fetch(ctx, work.Patch, &patch)).To(Succeed())
				patches[path.Base(work.Patch.Path)] = patch.String()
			}
		}
		return all, patches
	}

	DescribeTable("is found", func(script string, contents ...string) {
		all, patches := after(private(tree{"a": "1\n"}), script)
		var want []any
		for _, content := range contents {
			want = append(want, HaveSuffix("\n-1\n+"+content+"\n"))
		}
		Expect(all).To(HaveLen(len(want)))
		Expect(patches).To(ConsistOf(want...))
	},
		Entry("on a branch and in each stash entry", "git branch idle; git checkout -b fix; save 2; git checkout -; echo 3 >a; git stash; echo 4 >a; git stash", "2", "3", "4"),
		Entry("with packed refs, no HEAD and a broken configuration", "git checkout -b fix; save 2; git gc; git checkout --orphan new; echo [ >.git/config", "2"),
		Entry("on a detached HEAD that was left, as last amended", "git checkout --detach; save 2; git checkout $home; git checkout -; save 3 --amend; git checkout $home", "3"),
		Entry("on the detached HEAD of another working tree", "git worktree add --detach other; cd other; save 2", "2"),
		Entry("under a tag, once", `git checkout --detach; save 2; git tag v2; git tag -am again again; git checkout $home
			save 3; git tag -am three v3; git reset --hard HEAD~; git checkout -b fix; save 4; git tag v4; save 5; git checkout $home`, "2", "3", "5"),
		Entry("but not under a tag that came with the clone", "echo 2 >a; git tag v0 $(git commit-tree -m old $(git stash create)^{tree}); git checkout -f v0; git checkout $home"),
		Entry("nor once it is merged, amended, rebased, reset or deleted", `git checkout -b gone; save 2; git checkout $home; git branch -D gone
			git checkout --detach; save 3; git checkout -b fix; save 4 --amend; save 5; git reset --hard HEAD~
			git checkout $home; git commit --allow-empty -m on; git rebase $home fix; git checkout $home; git merge fix`),
		Entry("nor without a repository", "rm -rf .git"),
	)

	It("applies to the commit, with a stash's untracked files and without hidden ones", func() {
		c := private(tree{"a": "1\n", "gone": "x\n", ".env": "SECRET\n"})
		all, patches := after(c, `save 2; git rm gone .env; printf '\0\1' >'new "é"'; git stash -u`)
		Expect(all).To(ConsistOf(And(HaveField("Ref", ".git/refs/stash@{0}"), HaveField("LeftOut", ConsistOf(".env")))))
		Expect(patches).To(HaveKeyWithValue("01-stash-0.patch", ContainSubstring("to "+Git(c.origin.Dir, "rev-parse", "HEAD"))))
		Git(c.origin.Dir, "apply", patches.Create()+"/01-stash-0.patch")
		Expect(filesOf(c.origin.Dir)).To(Equal(tree{"a": "2\n", ".env": "SECRET\n", `new "é"`: "\x00\x01"}))
	})

	It("takes nothing from the copy of the commit, which has the hidden files", func() {
		all, patches := after(private(tree{"a": "1\n"}), `id=$(echo SECRET | git --git-dir ../base/git hash-object -w --stdin)
			echo ../../../base/git/objects >.git/objects/info/alternates
			git update-index --cacheinfo 100644,$id,a; git branch fix $(git commit-tree -p HEAD -m fix $(git write-tree))`)
		Expect(all).To(ConsistOf(And(HaveField("Ref", ".git/refs/heads/fix"), HaveField("Err", HaveOccurred()))))
		Expect(patches).To(BeEmpty())
	})

	It("is kept in a submodule, and named if it is too large", func() {
		c := private(tree{"a": "1\n"})
		c.origin.AddSubmodule("sub", "../sub", c.origin.Beside("sub", tree{"a": "sub\n"}))
		all, patches := after(c, `git checkout -b big; truncate -s 2M a; git commit -am big; git checkout -
			cd sub; git checkout -b fix/it; save 2; git checkout -`)
		Expect(all).To(HaveExactElements(
			And(HaveField("Ref", ".git/refs/heads/big"), HaveField("Err", MatchError(ContainSubstring("no room")))),
			HaveField("Ref", ".git/modules/sub/refs/heads/fix/it")))
		Expect(patches).To(HaveKeyWithValue("02-sub-fix-it.patch", HaveSuffix("-sub\n+2\n")))
	})
})
