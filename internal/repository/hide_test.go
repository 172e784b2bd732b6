//go:build linux

package repository_test

import (
	"context"
	"path"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// everything prints all that git can show of the repository and its submodules.
const everything = `show='git --no-replace-objects cat-file --batch-all-objects --batch; git log --all -p -m'
	eval "$show"; git submodule --quiet foreach --recursive "$show"; find .git -path '*/lfs/objects/*' -type f -exec cat {} +`

// confined is a checkout whose tools run under restrictions.
type confined struct {
	*checkout
	rules repository.Restrictions
}

func (c *checkout) hiding(globs []string, regions ...workspace.Region) confined {
	GinkgoHelper()
	rules := repository.Restrictions{Hidden: workspace.NewGlobs(globs...), Regions: append([]workspace.Region{{Path: ".", Access: workspace.Writable}}, regions...)}
	Expect(c.Hide(context.Background(), Git(c.origin.Dir, "rev-parse", "HEAD"), rules)).To(Succeed())
	return confined{c, rules}
}

// tool runs a script in a sandbox, where it must succeed.
func (c confined) tool(script string) string {
	GinkgoHelper()
	script = "cd tree; export EMAIL=a@example.com GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a; exec 2>&1\n" + script
	call := toolboxrpc.Call{Tool: "test", Program: &toolboxrpc.Program{Command: []string{"bash", "-ec", script}, Timeout: 5 * time.Minute}}
	for _, glob := range c.rules.Hidden {
		call.Hidden = append(call.Hidden, workspace.Glob{Pattern: "tree/" + glob.Pattern})
	}
	for _, region := range c.rules.Regions {
		call.Regions = append(call.Regions, workspace.Region{Path: path.Join("tree", region.Path), Access: region.Access})
	}
	result := must(c.Toolbox.Call(context.Background(), call, nil))
	Expect(result.IsError).To(BeFalse(), result.Text)
	return result.Text + result.Whole
}

var _ = Describe("Hidden files", func() {
	vault := workspace.Region{Path: "vault", Access: workspace.Hidden}
	// withSecrets has several versions of them, of which some are only in the past or on another branch.
	withSecrets := func() *checkout {
		long := strings.Repeat("a line that makes git store deltas\n", 50)
		c := private(tree{".env": long + "SECRET=1", "app": "one\n", "vault/key": "SECRET=2", "old/.env": "SECRET=3", "similar": long, "o d\n[d]/.env": "SECRET=4"})
		Git(c.origin.Dir, "rm", "-r", "old")
		c.origin.Commit(tree{".env": long + "SECRET=5"})
		Git(c.origin.Dir, "checkout", "-b", "topic")
		c.origin.Commit(tree{".env": "SECRET=6", "new/.env": "SECRET=7", "topic": "visible on the branch"})
		Git(c.origin.Dir, "checkout", "main")
		Git(c.origin.Dir, "checkout", "-b", "merged")
		Git(c.origin.Dir, "merge", "--no-ff", "--no-commit", "topic")
		c.origin.Commit(tree{".env": "SECRET=8"})
		Git(c.origin.Dir, "checkout", "main")
		return c
	}

	It("are in no version that git has, while commits keep their ids", func() {
		c := withSecrets().ready("true").hiding([]string{"**/.env"}, vault)
		Expect(c.tool(everything + "; git grep -e . HEAD origin/topic")).To(And(ContainSubstring("visible on the branch"), Not(ContainSubstring("SECRET"))))
		Expect(c.tool("git show HEAD:.env")).To(ContainSubstring("The policy hides"))
		Expect(c.tool("git rev-parse HEAD")).To(HavePrefix(Git(c.origin.Dir, "rev-parse", "HEAD")))
		c.tool("git show HEAD:similar | cmp - similar")
	})

	It("are those of a rule's glob too, and not the exceptions", func() {
		c := private(tree{".env": "SECRET=1", ".env.example": "an example", "a/k.pem": "SECRET=2", "app": "one\n"}).ready("true")
		pems := workspace.PathSet{Places: []string{"**/*.pem"}}
		rules := repository.Restrictions{
			Hidden: workspace.NewGlobs("**/.env*", "!**/.env.example"), Rules: &workspace.Rules{Globs: pems.Places, Hidden: pems},
			Regions: []workspace.Region{{Path: ".", Access: workspace.Writable}},
		}
		Expect(c.Hide(context.Background(), Git(c.origin.Dir, "rev-parse", "HEAD"), rules)).To(Succeed())
		tools := confined{c, repository.Restrictions{Regions: rules.Regions}}
		Expect(tools.tool(everything)).To(And(ContainSubstring("an example"), Not(ContainSubstring("SECRET"))))
		Expect(tools.tool("echo x | tee -a .env.example a/.env.example >a/.env; git status --porcelain")).To(Equal(" M .env.example\n?? a/.env.example\n"))
	})

	It("leave git working, and are not part of a commit or the patch", func() {
		c := withSecrets().ready("mkdir seeded; echo SECRET=9 >seeded/.env").
			hiding([]string{"**/.{env,key}"}, vault, workspace.Region{Path: ".github/workflows", Access: workspace.ReadOnly})
		Expect(c.tool("git status --porcelain; git diff; echo end")).To(Equal("end\n"))
		c.tool("echo two >app; echo x >scratch; git stash -u; test ! -e scratch; git stash pop; rm scratch; git commit -am two")
		c.tool("git checkout topic; git checkout main; git reset --hard; git gc --quiet")
		c.tool("echo new >added; git add -A; git commit -m added; git rebase --force-rebase HEAD~2; git clone --quiet . /tmp/copy")
		Expect(c.tool("git status --porcelain; git diff --name-only origin/main HEAD")).To(Equal("added\napp\n"))

		before := filesOf(c.origin.Dir)
		before["app"], before["added"] = "two\n", "new\n"
		Expect(c.applied()).To(Equal(before))
		Git(c.origin.Dir, "fetch", c.dir, "main")
		Expect(Git(c.origin.Dir, "show", "FETCH_HEAD:vault/key")).To(Equal("SECRET=2"))
	})

	DescribeTable("stop a merge of two changes before it writes anything, until one side's version is chosen", func(name, glob string) {
		c := private(tree{name: "SECRET=1"})
		Git(c.origin.Dir, "checkout", "-b", "topic")
		c.origin.Commit(tree{name: "SECRET=2", "topic": "new"})
		Git(c.origin.Dir, "checkout", "main")
		c.origin.Commit(tree{name: "SECRET=3"})
		tools := c.ready("true").hiding([]string{glob})
		for _, command := range []string{"merge", "merge -X theirs", "cherry-pick -X ours"} {
			Expect(tools.tool("if git " + command + " origin/topic; then false; fi; test -z \"$(git status --porcelain)\"")).To(ContainSubstring("hidden-file"))
		}
		tools.tool("git reset origin/topic -- '" + name + "'; git commit -m theirs; git merge origin/topic")
		Expect(filesOf(c.dir)).To(Equal(tree{name: "SECRET=3", "topic": "new"}))
		Git(c.origin.Dir, "fetch", c.dir, "main")
		Expect(Git(c.origin.Dir, "show", "FETCH_HEAD:"+name)).To(Equal("SECRET=2"))
	}, Entry("of a file", ".env", "**/.env"), Entry("in a directory", "my keys/a", "my keys"))

	It("let the workspace be cloned by a file:// address, as pip does", func() {
		c := private(tree{".env": "SECRET", "app": "one\n"}).ready("true").hiding([]string{".env"})
		script := "git clone --quiet --filter=blob:none file://$PWD /tmp/copy 2>/dev/null && cat /tmp/copy/app /tmp/copy/.env"
		call := toolboxrpc.Call{Tool: "test", Hidden: c.rules.Hidden, Program: &toolboxrpc.Program{Command: []string{"sh", "-c", script}, Timeout: time.Minute}}
		Expect(must(c.tools.Call(context.Background(), call, nil)).Text).To(HavePrefix("one\n[The policy hides"))
	})

	It("are taken out in mid-run, also from the tools' own commits, and with none of their configuration", func() {
		c := withSecrets().ready("true")
		c.hiding([]string{"vault"}).tool(`echo SECRET=10 >.env; echo two >app; git commit -am mine; echo SECRET=11 >.env; git stash; git gc --quiet
			echo SECRET=12 >.env; git add .env; git config core.fsmonitor 'touch .git/ran; false'`)
		later := c.hiding([]string{"vault", "**/.env"})
		Expect(c.dir + "/.git/ran").NotTo(BeAnExistingFile())
		Expect(later.tool(everything)).To(And(ContainSubstring("+two"), Not(ContainSubstring("SECRET"))))
		later.tool("echo three >app; git diff; git commit -am more")
	})

	It("are taken out of submodules and Git LFS, and under the name that a link leads to", func() {
		c := private(tree{".gitattributes": LFSAttributes, "keys.bin": "SECRET=1", "open.bin": "shown", "vault": "-> store", "store/key": "SECRET=2"})
		c.origin.AddSubmodule("lib", "../lib", c.origin.Beside("lib", tree{".env": "SECRET=3", "code": "one\n"}))
		c.origin.AddSubmodule("private", "../private", c.origin.Beside("private", tree{"code": "SECRET=4"}))
		c.remote.Depth = 1
		tools := c.ready("echo SECRET=5 >lib/own.pem").hiding([]string{"lib/.env", "keys.bin", "private", "**/*.pem", "vault"})
		Expect(tools.tool(`git --git-dir=.git/modules/private --work-tree=. log -p; git -C lib log -p; git log -p; cat .git/lfs/objects/*/*/*`)).
			To(And(ContainSubstring("shown"), ContainSubstring("+one"), Not(ContainSubstring("SECRET"))))
		Expect(tools.tool("git status --porcelain; echo two >lib/code; git -C lib add -A; git -C lib commit -qm two; git add -A; git status --porcelain")).
			To(Equal("M  lib\n"))
	})

	It("are taken out under Landlock too", func() {
		origin := Serve(tree{"conf/.env": "SECRET", "app": "one\n"}, Demand(basic("ci")))
		c := newCheckoutWith(origin, toolbox.Options{Sandbox: sandbox.Config{Backend: sandbox.Landlock}}).ready("true").hiding([]string{"**/.env"})
		Expect(c.tool("echo two >app; git add -A; git commit -qm two; git log -p")).To(And(ContainSubstring("+two"), Not(ContainSubstring("SECRET"))))
	})

	It("put no stand-in into an old version of a visible file", func() {
		c := private(tree{".env": "template", ".env.example": "template"})
		c.origin.Commit(tree{".env": "SECRET", ".env.example": "newer"})
		tools := c.ready("true").hiding([]string{".env"})
		Expect(tools.tool("git checkout --quiet HEAD~ -- .env.example; cat .env.example; git show HEAD:.env")).To(HavePrefix("template[The policy hides"))
	})

	It("keep the content that a visible file also has, and what a deeper rule shows", func() {
		c := private(tree{".env": "same", ".env.example": "same", "vault/key": "SECRET", "vault/public/a": "open"}).ready("true").
			hiding([]string{".env"}, vault, workspace.Region{Path: "vault/public", Access: workspace.Writable})
		Expect(c.tool("git show HEAD:.env.example HEAD:vault/public/a HEAD:vault/key")).To(HavePrefix("sameopen[The policy hides"))
	})
})
