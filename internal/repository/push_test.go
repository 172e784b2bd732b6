//go:build linux

package repository_test

import (
	"context"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = Describe("The commit of a patch", func() {
	ctx := context.Background()

	// changed returns the cloned commit, and the tree that a command makes of it.
	changed := func(c *checkout, command string) (parent, made string) {
		GinkgoHelper()
		c.remote.Depth = 1
		c.ready("").sh(command)
		c.makePatch()
		return Git(c.origin.Dir, "rev-parse", "HEAD"), must(c.Tree(ctx))
	}
	server := func(c *checkout) repository.Server {
		Git(c.origin.Dir, "config", "http.receivepack", "true")
		return must(c.Connect(ctx, c.remote, egress.Basic("ci", password)))
	}

	It("shows the links that reach a changed file, and the files that belong in Git LFS", func() {
		c := private(tree{".gitattributes": LFSAttributes, "ci/jobs/a": "1\n", "alias": "-> ci", ".github/workflows": "-> ../alias/jobs"})
		parent, made := changed(c, `echo 2 > ci/jobs/a; echo raw > $'new\nfile.bin'; ln -s /etc link.bin`)
		difference := must(c.Difference(ctx, parent, made))
		Expect(difference.Changes).To(Equal([]policy.TreeChange{
			{Path: "ci/jobs/a", OldMode: "100644", Mode: "100644", LinkedFrom: []string{"alias", ".github/workflows"}},
			{Path: "link.bin", Mode: "120000", Target: "/etc"},
			{Path: "new\nfile.bin", Mode: "100644"},
		}))
		Expect(difference.Filtered).To(Equal([]repository.FilteredFile{{Path: "new\nfile.bin", Filter: "lfs"}}))
	})

	It("shows a script that has a NUL as text, and an image as binary", func() {
		c := private(tree{"a": "1\n"})
		parent, made := changed(c, `echo 2 > a; printf 'true\n# \0\nmake deploy\n' > '*.sh'; printf '\211PNG\032\0\1' > image.sh`)
		diff := must(c.Difference(ctx, parent, made)).Diff
		Expect(diff).To(And(ContainSubstring("+# ␀\n+make deploy\n"), ContainSubstring("-1\n+2\n"), ContainSubstring("b/image.sh differ")))
		Expect(strings.Count(diff, "diff --git ")).To(Equal(3))
	})

	It("is refused for its credential, and not for its branch, if the token may not change workflows", func() {
		c := private(tree{"a": "1\n"})
		hook := "#!/bin/sh\necho refusing to allow a Personal Access Token to create or update workflow ci.yml without workflow scope; exit 1\n"
		Expect(os.WriteFile(c.origin.Dir+"/.git/hooks/pre-receive", []byte(hook), 0o755)).To(Succeed())
		parent, made := changed(c, "echo 2 > a")
		Expect(server(c).Push(ctx, "work", must(c.Commit(ctx, parent, made, "Change\n", 1)), "")).To(MatchError(repository.ErrCredentialRefused))
	})

	It("is pushed to a SHA-256 repository, only onto the tip that was examined, and is no longer ours once amended", func() {
		c := private(tree{"a": "1\n"})
		Expect(os.RemoveAll(c.origin.Dir + "/.git")).To(Succeed())
		Git(c.origin.Dir, "init", "--initial-branch=main", "--object-format=sha256")
		c.origin.Commit(nil)
		parent, made := changed(c, "echo 2 > a")
		s, commit := server(c), must(c.Commit(ctx, parent, made, "Change\n\nGatehouse-Tree: "+made+"\n", 1))
		Expect(s.Push(ctx, "work", commit, parent)).To(MatchError(repository.ErrBranchMoved))
		Expect(s.Push(ctx, "main/work", commit, "")).To(MatchError(repository.ErrNameClash))
		Expect(s.Push(ctx, "work", commit, "")).To(Succeed())
		tip := repository.BranchCommit{ID: commit, Tree: made, Parents: parent, Ours: true}
		Expect(s.Inspect(ctx, "main", "work", parent, commit)).To(Equal(repository.Branches{
			Default: "main", Base: parent, Tip: tip, Own: []repository.BranchCommit{tip}, HoldsCommit: true,
		}))

		Git(c.origin.Dir, "checkout", "-q", "work")
		Git(c.origin.Dir, "rm", "-q", "a")
		Git(c.origin.Dir, "-c", "user.email=gatehouse@noreply.invalid", "commit", "--amend", "--no-edit")
		Expect(s.Inspect(ctx, "main", "work", parent, commit)).To(And(HaveField("Tip.Ours", false), HaveField("HoldsCommit", false)))
	})

	It("fetches enough of a shallow clone's history to count, and moves a change onto later commits", func() {
		c := private(tree{"a": "1\n"})
		Git(c.origin.Dir, "branch", "old")
		c.origin.Commit(tree{"b": "1\n"})
		parent, made := changed(c, "echo 2 > a")
		c.origin.Commit(tree{"b": "2\n"})
		Git(c.origin.Dir, "-c", `alias.many=!for i in $(seq 55); do git commit -q --allow-empty -m more; done`, "many")
		s := server(c)
		b := must(s.Inspect(ctx, "main", "old", parent, ""))
		Expect([]int{b.Unmerged, b.Behind, len(b.Own)}).To(Equal([]int{0, 56, 0}))

		c.origin.Commit(tree{"a": "2\n"})
		Expect(c.Move(ctx, made, b.Base)).To(Equal(Git(c.origin.Dir, "rev-parse", "HEAD^{tree}")))
		c.origin.Commit(tree{"a": "3\n"})
		Expect(c.Move(ctx, made, must(s.Inspect(ctx, "main", "none", parent, "")).Base)).To(BeEmpty())
	})
})
