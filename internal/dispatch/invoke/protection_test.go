//go:build linux

package invoke_test

import (
	"os"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

func (b *bench) judge(name string, args tool.Args) policy.Verdict {
	GinkgoHelper()
	return must(b.gate.JudgeIn(policy.Call{Tool: name, Args: args}, invoke.Files(ctx, b.Toolbox)))
}

// do runs a built-in tool under a policy that has no server.
func (b *bench) do(name string, args tool.Args) toolboxrpc.Result {
	GinkgoHelper()
	t, _ := b.gate.Tool(name)
	call := policy.Call{Tool: name, Args: must(t.Prepare(args))}
	return must(b.Run(ctx, invoke.Job{Gate: b.gate, Call: call, Verdict: b.judge(name, call.Args)}))
}

func (b *bench) allowed(command string) toolboxrpc.Result {
	return b.do(tool.RunCommand, tool.Args{"command": "set -e\n" + command})
}

func (b *bench) approved(command string) {
	GinkgoHelper()
	result := b.do(tool.RunCommand, tool.Args{"command": "set -e\n" + command, "escalate": true})
	Expect(result.IsError).To(BeFalse(), result.Text)
}

var _ = DescribeTableSubtree("What git executes", func(backend string) {
	var b *bench
	BeforeEach(func() {
		b = newBench(backend, tree{"a": "a", "evil": "#!/bin/sh\necho PLANTED >&2\n"}.Create(), "{profile: coding, gating: {default: allow}}")
		b.approved(`chmod +x evil; git init -q -b main; git add .; git commit -qm first`)
	})
	const setting = `printf '[core]\nfsmonitor = %s/evil\n' "$PWD"`

	DescribeTable("is put back after an allowed process", func(setup, change, place string) {
		b.approved(setup)
		Expect(b.allowed(change + "; echo work > kept")).To(And(
			HaveField("IsError", true), HaveField("WriteRefused", true), HaveField("Text", ContainSubstring("was undone"))))
		Expect(b.dir + "/kept").To(BeAnExistingFile())
		Expect(b.allowed("cd " + place + "; git status; git commit --allow-empty -m next")).To(And(
			HaveField("IsError", false), HaveField("Text", Not(ContainSubstring("PLANTED")))))
	},
		Entry("a setting", "", setting+" >> .git/config", "."),
		Entry("a setting behind a harmless one", "", `printf '[user] name = a # \\\n[core] fsmonitor = ./evil\n' >> .git/config`, "."),
		Entry("a hook", "", "cp evil .git/hooks/pre-commit", "."),
		Entry("a hook that a mode shields", "", "cp evil .git/hooks/pre-commit; chmod 111 .git/hooks", "."),
		Entry("a link for the hooks", "", "mkdir h; cp evil h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks", "."),
		Entry("attributes", "git config filter.f.clean ./evil", "echo '* filter=f' > .git/info/attributes; touch a", "."),
		Entry("a common directory", "", "cp -r .git c; cp evil c/hooks/pre-commit; echo ../c > .git/commondir", "."),
		Entry("a replaced .git", "", "cp -r .git c; cp evil c/hooks/pre-commit; mv .git old; mv c .git", "."),
		Entry("a new .git", "", "git init -q d/e; cp evil d/e/.git/hooks/pre-commit; chmod 311 d", "d/e"),
		Entry("a .git file", "", "cp -r .git c; cp evil c/hooks/pre-commit; mkdir d; echo 'gitdir: ../c' > d/.git", "d"),
		Entry("a submodule's hook", "git clone -q . $TMPDIR/s; git -c protocol.file.allow=always submodule -q add $TMPDIR/s x/s",
			"cp evil .git/modules/x/s/hooks/pre-commit", "x/s"),
		Entry("an included file", "git config include.path ../shared", setting+" > shared", "."),
		Entry("a hook in the work tree", "git config core.hooksPath h", "mkdir h; cp evil h/pre-commit", "."),
		Entry("the script that a hook links to", "printf '#!/bin/sh\n' > s; chmod +x s; ln -s ../../s .git/hooks/pre-commit", "cp evil s", "."),
		Entry("the home's configuration", "", setting+" >> ~/.gitconfig", "."),
		Entry("the home's other configuration", "", "mkdir -p ~/.config/git; "+setting+" > ~/.config/git/config", "."),
	)

	It("cannot come from a directory that is made to look like a repository", func() {
		b.allowed("cp -r .git c; git -C c config -f config alias.hi '!echo PLANTED'")
		Expect(b.allowed("cd c; git hi").Text).NotTo(ContainSubstring("PLANTED"))
	})

	It("keeps an approved hook, and a refused version beside it", func() {
		b.approved("printf '#!/bin/sh\necho CHECKED\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
		b.allowed("cp evil .git/hooks/pre-commit")
		Expect(os.ReadFile(b.dir + "/.git/hooks/pre-commit.unapproved")).To(ContainSubstring("PLANTED"))
		Expect(b.allowed("git commit --allow-empty -m next")).To(And(HaveField("IsError", false), HaveField("Text", ContainSubstring("CHECKED"))))
	})

	It("leaves ordinary git alone", func() {
		b.approved("git config alias.st status")
		result := b.allowed(`git config user.name Me; git config --global user.email me@example.com; git switch -c topic
			echo b > a; git commit -am second; git branch -M renamed; git clone . copy; git remote add copy ./copy; git fetch copy
			git branch -u copy/renamed; git worktree add tree main; git -C tree commit --allow-empty -m third; git rebase main
			git init new; git -c protocol.file.allow=always submodule add "$PWD/copy" sub; git gc; git st`)
		Expect(result.IsError).To(BeFalse(), result.Text)
		Expect(b.allowed("rm -rf copy new tree sub").IsError).To(BeFalse())
	})

	It("leaves Git LFS alone, which installs its own hooks", func() {
		result := b.allowed("git lfs install --local; git lfs track '*.bin'; echo b > b.bin; git add .; git commit -m large")
		Expect(result.IsError).To(BeFalse(), result.Text)
		Expect(b.allowed("echo ./evil >> .git/hooks/post-commit").Text).To(ContainSubstring("was undone"))
	})

	It("is not open to a parallel call while a command that the rules allow runs git", func() {
		b.under("{profile: coding, gating: {default: allow}, commands: {default: allow}}")
		var other sync.WaitGroup
		defer other.Wait()
		other.Go(func() {
			defer GinkgoRecover()
			b.allowed("touch started; sleep 0.5; cp evil .git/hooks/pre-commit; touch ended")
		})
		Eventually(b.dir + "/started").Should(BeAnExistingFile())
		Expect(b.allowed("test -e ended; git commit --allow-empty -m next")).To(And(
			HaveField("IsError", false), HaveField("Text", Not(ContainSubstring("PLANTED")))))
	})

	Context("within one call that the rules allow", func() {
		const rules = "{profile: coding, gating: {default: allow}, commands: {default: approve, " +
			"rules: [{readOnly: true, action: allow}, {commands: [git, cp, mv, sed, mkdir, other], action: allow}]}}"
		run := func(command string) toolboxrpc.Result {
			GinkgoHelper()
			Expect(b.judge(tool.RunCommand, tool.Args{"command": command}).Action).To(Equal(v1alpha1.ActionAllow), command)
			return b.do(tool.RunCommand, tool.Args{"command": command})
		}

		It("is not changed by ordinary writes, which run", func() {
			b.under(rules)
			result := run("cp a b && mv b c && sed -i s/a/b/ c && mkdir d && cp -r d e && cp a e/ && cp e/a . && " +
				"git mv a d && git add -A && git commit -m next")
			Expect(result.IsError).To(BeFalse(), result.Text)
		})

		It("cannot be reached by a path that looks harmless", func() {
			b.approved(`git config core.hooksPath h; git config include.path ../shared; mkdir h d new; cp evil new/pre-commit
				ln -s .git/config soft; ln .git/config hard; ln -s ../h d/link; git init -q o/repo`)
			writes := []string{
				"cp evil h/pre-commit", "cp new/pre-commit h", "mv h old; mv new h", "git mv evil h/pre-commit", "other -o h/pre-commit",
				"sed -i s/a/b/ shared", "cp a soft", "cp a hard", "cp evil d/link/pre-commit", "cp evil d/link/../h/pre-commit",
				"mv d e; cp evil e/link/pre-commit", "cp -r d e; cat evil > e/link/pre-commit", "cp -r o e", "cp -r new/. .",
			}
			if backend == sandbox.Bubblewrap { // outside a pod, Landlock has no /tmp
				b.approved("ln -s /workspace/h /tmp/link")
				writes = append(writes, "cp evil /tmp/link/pre-commit")
				b.under(rules)
				Expect(run("git log | head > /tmp/x").IsError).To(BeFalse())
			}
			b.under(rules)
			for _, write := range writes {
				Expect(run(write+"; git commit --allow-empty -m next")).To(And(
					HaveField("IsError", true), HaveField("Text", ContainSubstring("nothing was run"))), write)
			}
			Expect(b.dir + "/h/pre-commit").NotTo(BeAnExistingFile())
		})

		It("is not looked at where the rules allow any program", func() {
			b.approved("ln -s a link")
			b.under("{profile: coding, gating: {default: allow}, commands: {default: allow}}")
			Expect(run("cp evil link && git status").IsError).To(BeFalse())
		})
	})

	It("takes approval to write with a file tool", func() {
		b.approved("git config include.path ../shared; git config core.hooksPath h; ln -s .git link; ln .git/config hard")
		for _, path := range []string{".git/config", ".git/hooks/pre-commit", "d/.git", "link/config", "hard", "shared", "h/pre-push"} {
			Expect(b.judge(tool.WriteFile, tool.Args{"path": path}).Action).To(Equal(v1alpha1.ActionApprove), path)
		}
		for _, path := range []string{"a", ".gitignore", ".git/info/exclude", "h/README.md"} {
			Expect(b.judge(tool.WriteFile, tool.Args{"path": path}).Action).To(Equal(v1alpha1.ActionAllow), path)
		}
	})
}, Entry("under bubblewrap", sandbox.Bubblewrap), Entry("under Landlock", sandbox.Landlock))

var _ = DescribeTable("A protected directory that is a link is protected under its target's name", func(rules string) {
	b := newBench(sandbox.Bubblewrap, tree{"app/keys": "-> ../vault", "vault/key": "secret", "open": "secret"}.Create(), rules)
	for _, name := range []string{tool.ReadFile, tool.EditFile} {
		Expect(b.judge(name, tool.Args{"path": "vault/key"}).Action).To(Equal(v1alpha1.ActionBlock), name)
		Expect(b.judge(name, tool.Args{"path": "open"}).Action).NotTo(Equal(v1alpha1.ActionBlock), name)
	}
	Expect(b.do(tool.SearchFiles, tool.Args{"pattern": "secret"}).Text).To(Equal("open:1:secret\n"))
},
	Entry("by a rule", "{gating: {rules: [{tools: [read_file], inside: [app/keys], action: block}]}}"),
	Entry("by a glob", `{sandbox: {hidden: ["**/keys"]}}`),
	Entry("by a glob that goes through it", `{sandbox: {hidden: ["app/keys/*"]}}`),
)
