//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository/gittest"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

// afterInClone returns the report of a run that has run a command in a clone.
func afterInClone(ctx context.Context, command string) gatewayrpc.Finish {
	GinkgoHelper()
	return inClone(ctx, serveOpenly(tree{"a": "old\n"}), command).gateway.seen().finishes[0]
}

func serveOpenly(files tree) gittest.Origin {
	return gittest.Serve(files, func(http.ResponseWriter, *http.Request) bool { return true })
}

// inClone returns a run that has run a command in a clone, and has ended. Its policy hides **/.env.
func inClone(ctx context.Context, origin gittest.Origin, command string) *run {
	GinkgoHelper()
	return inCloneWith(ctx, origin, command, func(*run) {})
}

// inCloneWith is inClone for a run that prepare has changed first.
func inCloneWith(ctx context.Context, origin gittest.Origin, command string, prepare func(*run)) *run {
	GinkgoHelper()
	r := newRun(tree{"tree/": "", "base/": ""}, calls(bash(command)), done, done)
	r.gateway.state.policies = policyOf(`{profile: coding, gating: {default: allow}, sandbox: {hidden: ["**/.env"]}}`)
	prepare(r)
	git := r.toolbox
	r.dir, r.scratch = r.dir+"/tree", ""
	r.startToolbox()
	r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: origin.URL}}
	r.gateway.state.spec = r.spec
	record := must(journal.Open(ctx, tree{}.Create()+"/journal", GinkgoWriter))
	DeferCleanup(record.Close)
	r.journal = record
	Expect(agent.Run(ctx, agent.Config{
		Gateway: r.gateway, Toolbox: r.toolbox, Git: git, Journal: record, Authorities: origin.Authority, DefaultStore: r.defaultStore,
		Sandbox: v1alpha1.SandboxBubblewrap, Network: invoke.Network{Proxy: must(egress.New(egress.Config{})), SocketDir: tree{}.Create(), Secret: r.secret},
	})).To(Succeed())
	return r
}

var _ = Describe("The patch of a git workspace", func() {
	patchOf := func(finish gatewayrpc.Finish) (string, error) {
		var patch strings.Builder
		err := archive.Patch(bytes.NewReader(finish.Archive), &patch)
		return patch.String(), err
	}

	It("is not stored if nothing changed", func(ctx context.Context) {
		finish := afterInClone(ctx, "true")
		Expect(finish.Phase).To(Equal(v1alpha1.RunSucceeded), finish.Message)
		Expect(patchOf(finish)).Error().To(MatchError(archive.ErrNoPatch))
	})

	DescribeTable("keeps a fix beside", func(ctx context.Context, command, reason string, missing OmegaMatcher) {
		r := inClone(ctx, serveOpenly(tree{"a": "old\n", "dir/b": "old\n", ".gitignore": "*.o\n"}), "echo new >a; "+command)
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Reason).To(Equal(reason), finish.Message)
		Expect(finish.Changes.NotKept).To(HaveExactElements(missing))
		Expect(must(patchOf(finish))).To(And(HavePrefix("diff --git a/a b/a\n"), HaveSuffix("-old\n+new\n")))
		Expect(r.requests()[0].System).To(ContainSubstring("kept as a patch"))
	},
		Entry("a virtualenv", "python3 -m venv --without-pip venv", v1alpha1.ReasonCompleted, notKept("venv", v1alpha1.NotKeptCache)),
		Entry("an ignored file", "touch x.o", v1alpha1.ReasonCompleted, notKept("x.o", v1alpha1.NotKeptIgnored)),
		Entry("a hidden file", "echo KEY=1 >dir/.env", v1alpha1.ReasonCompleted, notKept("dir/.env", v1alpha1.NotKeptHidden)),
		Entry("a large binary", noise(8e6)+" >big", v1alpha1.ReasonOutputsTooLarge, notKept("big", v1alpha1.NotKeptTooLarge)),
		Entry("a file of mode 000", "echo x >locked; chmod 0 locked", v1alpha1.ReasonOutputsNotStored, notKept("locked", v1alpha1.NotKeptUnreadable)),
		Entry("an edit below an unreadable directory", "echo new >dir/b; chmod 0 dir", v1alpha1.ReasonOutputsNotStored, notKept("dir", v1alpha1.NotKeptUnreadable)),
		Entry("an edit below a directory that cannot be searched", "echo new >dir/b; chmod 400 dir", v1alpha1.ReasonOutputsNotStored, notKept("dir", v1alpha1.NotKeptUnreadable)),
	)

	It("has beside it the branches and the stash that fit, names the others, and the model is told", func(ctx context.Context) {
		r := inClone(ctx, serveOpenly(tree{"a": "old\n"}), "git checkout -b big; "+noise(8e6)+" >big; git add big; git commit -m big; git checkout -; "+
			"git checkout -b fix; echo new >a; git commit -am fix; git checkout -; echo newer >a; git stash")
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Phase).To(Equal(v1alpha1.RunSucceeded), finish.Message)
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept(".git/refs/heads/big", v1alpha1.NotKeptNotCheckedOut),
			notKept(".git/refs/heads/fix", v1alpha1.NotKeptInPatch), notKept(".git/refs/stash@{0}", v1alpha1.NotKeptInPatch)))
		Expect(r.lastTold()).To(And(ContainSubstring(`".git/refs/heads/big" would be lost`), ContainSubstring("Check out, merge or pop")))
		dir := tree{}.Create()
		must(archive.Copy{From: ".", To: dir}.Unpack(bytes.NewReader(finish.Archive)))
		Expect(os.ReadFile(dir + "/changes.unmerged/02-fix.patch")).To(HaveSuffix("-old\n+new\n"))
		Expect(os.ReadFile(dir + "/changes.unmerged/03-stash-0.patch")).To(HaveSuffix("-old\n+newer\n"))
	})

	It("has a branch beside it in S3 too, without its hidden files", func(ctx context.Context) {
		store := make(uploads, 1)
		command := "git checkout -b fix; echo new >a; git add a; git update-index --add --cacheinfo 100644,$(git rev-parse :a),dir/.env; git commit -m fix; git checkout -f -"
		r := inCloneWith(ctx, serveOpenly(tree{"a": "old\n"}), command, func(r *run) { r.defaultStore, r.gateway.state.defaultStore = store, true })
		Expect(r.gateway.seen().finishes[0].Changes.NotKept).To(HaveExactElements(
			notKept(".git/refs/heads/fix", v1alpha1.NotKeptInPatch), notKept("dir/.env", v1alpha1.NotKeptHidden)))
		dir := tree{}.Create()
		must(archive.Copy{From: ".", To: dir}.Unpack(bytes.NewReader(<-store)))
		Expect(os.ReadFile(dir + "/changes.unmerged/01-fix.patch")).To(And(HaveSuffix("-old\n+new\n"), Not(ContainSubstring(".env"))))
	})

	DescribeTable("has no new match of a glob, committed or set aside, and neither have those beside it", func(ctx context.Context, action string) {
		command := "git checkout -b fix; echo new >a; echo FORGED >dir/x.lock; git add a dir; git commit -m fix; git checkout -; " +
			"echo newer >a; mkdir -p out/gen; echo FORGED | tee y.lock out/gen/z >out/key.pub; git add a y.lock; git commit -m main"
		r := inCloneWith(ctx, serveOpenly(tree{"a": "old\n", "dir/b": ""}), command, func(r *run) {
			r.gateway.state.policies = policyOf(`{profile: coding, gating: {default: allow, rules: [
				{categories: [write], inside: ["**/*.lock", "**/gen", "**/key*"], action: ` + action + `}]}}`)
		})
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Changes.NotKept).To(ContainElements(notKept("dir/x.lock", v1alpha1.NotKeptProtected), notKept("y.lock.unapproved", v1alpha1.NotKeptProtected)))
		dir := tree{}.Create()
		must(archive.Copy{From: ".", To: dir}.Unpack(bytes.NewReader(finish.Archive)))
		kept := sandboxtest.Read(dir)
		Expect(kept).To(HaveKeyWithValue("changes.unmerged/01-fix.patch", HaveSuffix("-old\n+new\n")))
		Expect(must(patchOf(finish))).To(HaveSuffix("-old\n+newer\n"))
		for name, content := range kept {
			if !strings.Contains(name, "journal") {
				Expect(content).NotTo(ContainSubstring("FORGED"), name)
			}
		}
	}, Entry("that blocks", "block"), Entry("that asks", "approve"))

	It("has an exception in hidden and no file that a glob hides, after git has cleaned the clone", func(ctx context.Context) {
		files := tree{".env": "SECRET", ".env.example": "old\n", "k.pem": "SECRET", "x.lock": ""}
		command := "touch scratch; git clean -fdx; echo new >.env.example; echo SECRET >.env.local"
		r := inCloneWith(ctx, serveOpenly(files), command, func(r *run) {
			r.gateway.state.policies = policyOf(`{profile: coding, sandbox: {hidden: ["**/.env*", "!**/.env.example"]}, gating: {default: allow, rules: [
				{categories: [write], inside: [CODEOWNERS, .github/workflows, "**/*.lock"], action: block}, {categories: [read], inside: ["**/*.pem"], action: block}]}}`)
		})
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept(".env.local", v1alpha1.NotKeptHidden)))
		Expect(must(patchOf(finish))).To(And(HavePrefix("diff --git a/.env.example "), HaveSuffix("-old\n+new\n"), Not(ContainSubstring("scratch"))))
	})

	It("is made though the workspace's index and objects are corrupt, and says that branches may be missing", func(ctx context.Context) {
		finish := afterInClone(ctx, "echo new >a; git commit -am new; for f in .git/index $(find .git/objects -type f); do rm -f $f; echo junk >$f; done")
		Expect(must(patchOf(finish))).To(HaveSuffix("-old\n+new\n"))
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept(".git", v1alpha1.NotKeptNotCheckedOut)))
	})

	It("gives way to the changed files themselves when git fails", func(ctx context.Context) {
		r := inCloneWith(ctx, serveOpenly(tree{"a": "old\n", "gone": "x"}), "echo new | tee a >b; rm gone", func(r *run) {
			// Once the model is called, the copy of the commit has lost its objects.
			objects := r.dir + "/base/git/objects"
			model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				_ = os.RemoveAll(objects)
				r.model.ServeHTTP(w, req)
			}))
			DeferCleanup(model.Close)
			r.spec.Model.BaseURL = model.URL
		})
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Phase).To(Equal(v1alpha1.RunSucceeded), finish.Message)
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"a": "new\n", "b": "new\n"}))
		Expect(finish.Changes.Deleted).To(ConsistOf("gone"))
		Expect(finish.Changes.NotKept).To(And(HaveLen(3), HaveEach(HaveField("Message", HavePrefix("the patch could not be made")))))
	})

	It("shares the room with the files, the smallest first, and still applies", func(ctx context.Context) {
		origin := serveOpenly(tree{"a": "old\n"})
		command := "mkdir -p out; echo new >a; echo x | tee small >out/small; " + noise(4e6) + " >added; " + noise(3.5e6) + " >out/big"
		finish := inClone(ctx, origin, command).gateway.seen().finishes[0]
		Expect(finish.Cause).To(And(HaveField("Reason", v1alpha1.ReasonOutputsTooLarge), HaveField("Message", ContainSubstring(`left out: "added" (`))))
		Expect(finish.Changes.Files).To(BeEquivalentTo(5))
		gittest.Git(origin.Dir, "apply", tree{"patch": must(patchOf(finish))}.Create()+"/patch")
		Expect(gittest.Git(origin.Dir, "status", "--short")).To(MatchRegexp(`^ ?M a\n\?\? small$`))
		outputs, _ := stored(finish)
		Expect(slices.Collect(maps.Keys(outputs))).To(ConsistOf("out/small", "out/big"))
	})

	It("leaves a write in a submodule to be kept as a file, and the model is told", func(ctx context.Context) {
		origin := serveOpenly(tree{"a": "old\n"})
		gittest.Git(origin.Dir, "update-index", "--add", "--cacheinfo", "160000,"+gittest.Git(origin.Dir, "rev-parse", "HEAD")+",sub")
		gittest.Git(origin.Dir, "commit", "--message=submodule")
		r := inClone(ctx, origin, "echo new >sub/file")
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Phase).To(Equal(v1alpha1.RunSucceeded), finish.Message)
		Expect(finish.Changes).To(And(HaveField("Files", int32(1)), HaveField("NotKept", HaveExactElements(notKept("sub/file", v1alpha1.NotKeptInPatch)))))
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"sub/file": "new\n"}))
		Expect(r.lastTold()).To(ContainSubstring(`"sub/file" is recorded, but not in the patch`))
	})

	It("has the edited LFS file, no other, and keeps the work in a fetched submodule", func(ctx context.Context) {
		files := tree{".gitattributes": gittest.LFSAttributes, ".env": "SECRET", "kept.bin": "1", "touched.bin": "2", "restored.bin": "3", "edited.bin": "4"}
		origin := serveOpenly(files)
		origin.AddSubmodule("sub", "../sub", origin.Beside("sub", tree{".gitattributes": gittest.LFSAttributes, "code": "old\n", "same": "x", "data.bin": "5"}))
		r := inClone(ctx, origin, "set -e; touch touched.bin; rm restored.bin; git checkout restored.bin; echo new | tee edited.bin >sub/code; "+
			"git -C sub commit -am change; git commit -am change")
		Expect(r.entries(journal.Result)).To(ConsistOf(HaveField("Text", HaveSuffix("[Exit status 0.]"))))
		finish := r.gateway.seen().finishes[0]
		Expect(finish.Phase).To(Equal(v1alpha1.RunSucceeded), finish.Message)
		Expect(finish.Changes).To(And(HaveField("Files", int32(2)), HaveField("NotKept", HaveExactElements(notKept("sub/code", v1alpha1.NotKeptInPatch)))))
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"sub/code": "new\n"}))
		gittest.Git(origin.Dir, "apply", tree{"patch": must(patchOf(finish))}.Create()+"/patch")
		Expect(gittest.Git(origin.Dir, "status", "--short")).To(Equal("M edited.bin"))
		Expect(os.ReadFile(origin.Dir + "/edited.bin")).To(BeEquivalentTo("new\n"))
	})
})
