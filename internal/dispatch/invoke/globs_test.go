//go:build linux

package invoke_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func gated(fallback, rules string) string {
	return fmt.Sprintf("{profile: coding, gating: {default: %s, rules: [{tools: [run_command], action: allow}, %s]}}", fallback, rules)
}

func blockingWrites(places string) string {
	return gated("allow", "{categories: [write], action: block, inside: ["+places+"]}")
}

// try runs each line of a script, whether or not the last one failed.
func (b *bench) try(script string) string { return b.allowed("set +e\n" + script).Text }

var _ = DescribeTableSubtree("Globs in a policy", func(backend string) {
	It("keep a match from being changed, approved or not", func() {
		files := tree{"a/b/x.lock": "kept", "src/p/generated/f": "kept", "a/b/other": "old", "work/f": "new"}
		b := newBench(backend, files.Create(), blockingWrites(`"**/*.lock", "src/**/generated"`))
		const attempts = `echo no >a/b/x.lock; rm a/b/x.lock; mv a/b/x.lock a/b/free; rm -f a/b/free; mv work/f a/b/x.lock; mv a/b a/c; mv a z
			ln a/b/x.lock work/l && echo no >work/l; touch src/p/generated/g; rm -r src; cp work/f a/b/other`
		b.try(attempts)
		b.do(tool.RunCommand, tool.Args{"command": attempts, "escalate": true})
		files["a/b/other"] = "new"
		Expect(sandboxtest.Read(b.dir)).To(Equal(files))
	})

	It("set aside a new match, and say so", func() {
		b := newBench(backend, tree{"w/": ""}.Create(), blockingWrites(`"**/*.lock", "**/gen", "**/.env*", "w/conf/*.key"`))
		result := b.allowed(`cd w; mkdir gen shut real; for f in a.lock a.lock.unapproved gen/b.lock .env shut/c.lock real/k.key; do printf $f >$f; done
			ln -s real conf; chmod 0 shut`)
		Expect(result).To(And(HaveField("IsError", true), HaveField("Text", ContainSubstring(`"w/a.lock" is now "w/a.lock.unapproved2"`))))
		Expect(os.Chmod(b.dir+"/w/shut", 0o700)).To(Succeed())
		Expect(sandboxtest.Read(b.dir + "/w")).To(Equal(tree{
			"a.lock.unapproved": "a.lock.unapproved", "a.lock.unapproved2": "a.lock", "gen.unapproved/b.lock.unapproved": "gen/b.lock",
			"unapproved-.env~": ".env", "shut/c.lock.unapproved": "shut/c.lock", "real/k.key": "real/k.key", "conf.unapproved": "-> real",
		}))
	})

	It("keep a match from being read, also behind a link", func() {
		files := tree{"a/k.pem": "SECRET", "a/l.pem": "-> ../real", "real": "SECRET", "pub/k.pem": "plain", "vault/x.lock": "SECRET", "keys": "-> vault"}
		b := newBench(backend, files.Create(), gated("allow", `{tools: [read_file], action: block, inside: ["**/*.pem", keys], outside: [pub]},
			{tools: [write_file], action: block, inside: ["**/*.lock"]}`))
		shown := And(ContainSubstring("plain"), Not(ContainSubstring("SECRET")))
		Expect(b.try("mv a/k.pem a/k; cat a/* real pub/k.pem vault/x.lock")).To(shown)
		Expect(b.do(tool.SearchFiles, tool.Args{"pattern": "."}).Text).To(shown)
		Expect(b.judge(tool.ReadFile, tool.Args{"path": "real"}).Action).To(Equal(v1alpha1.ActionBlock))
	})

	DescribeTable("grant only their matches", func(spec string) {
		b := newBench(backend, tree{"d/a.md": "old", "d/a.go": "old", "d/l.md": "-> a.go"}.Create(), spec)
		b.try("for f in d/a.md d/a.go d/l.md d/b.go; do printf new >$f; done")
		Expect(sandboxtest.Read(b.dir)).To(Equal(tree{"d/a.md": "new", "d/a.go": "old", "d/l.md": "-> a.go"}))
		b.approved("touch d/b.go")
	},
		Entry("in an allow", gated("approve", `{categories: [write], action: allow, inside: ["**/*.md"]}`)),
		Entry("in outside", gated("allow", `{categories: [write], action: approve, outside: ["**/*.md"]}`)),
		Entry("in writable", `{profile: coding, gating: {default: allow}, sandbox: {writable: ["**/*.md"]}}`),
	)

	It("protect a directory whole that has too many matches", func() {
		files := tree{"src/a.md": "kept", "src/lib/a.go": ""}
		for i := range 1100 {
			files[fmt.Sprintf("modules/%d.md", i)] = "kept"
		}
		b := newBench(backend, files.Create(), blockingWrites(`"**/*.md"`))
		Expect(b.try("touch src/lib/b.go; rm modules/7.md src/a.md")).To(ContainSubstring(`less is writable in ["modules"]`))
		files["src/lib/b.go"] = ""
		Expect(sandboxtest.Read(b.dir)).To(Equal(files))
	})

	It("show an exception in hidden, but not through a link", func() {
		files := tree{".env": "SECRET", "a/.env.example": "plain", "b/.env.example": "-> ../.env"}
		b := newBench(backend, files.Create(), `{profile: coding, gating: {default: allow}, sandbox: {hidden: ["**/.env*", "!**/.env.example"]}}`)
		shown := And(ContainSubstring("plain"), Not(ContainSubstring("SECRET")))
		Expect(b.try("cat .env */.env.example")).To(shown)
		Expect(b.do(tool.SearchFiles, tool.Args{"pattern": "."}).Text).To(shown)
	})

	It("leave git its own lock files, and guard a repository that they grant", func() {
		b := newBench(backend, tree{"repo/a": "a"}.Create(), gated("approve",
			`{categories: [write], action: block, inside: ["**/*.lock"]}, {categories: [write], action: allow, inside: ["re*"]}`))
		Expect(b.allowed("cd repo; git init -q; git add .; git commit -qm a; touch .git/x.lock").IsError).To(BeFalse())
		Expect(b.try("cp /bin/true repo/.git/hooks/pre-commit")).To(ContainSubstring("was undone"))
	})

	It("leave a missing file that is named by its path to the kernel", func() {
		b := newBench(backend, tree{"w/": ""}.Create(), blockingWrites(`CODEOWNERS, .github/CODEOWNERS, "**/*.lock"`))
		Expect(b.try("mkdir -p .github; printf me >w/f; for f in CODEOWNERS .github/CODEOWNERS; do printf me >$f || mv -T w/f $f && echo MADE; done")).
			NotTo(ContainSubstring("MADE"))
		Expect(sandboxtest.Read(b.dir)).To(Equal(tree{"w/f": "me"}))
	})

	It("set aside a link that leads to a match in a directory named .git", func() {
		b := newBench(backend, tree{"w/": ""}.Create(), blockingWrites(`"w/conf/*.key"`))
		Expect(b.try("cd w; mkdir -p x/.git; touch x/.git/k.key; ln -s x/.git conf")).To(ContainSubstring(`"w/conf" is now`))
	})

	It("never let a process do what the gate refuses, under random rules", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		pick := func(choices string) string {
			fields := strings.Fields(choices)
			return fields[random.IntN(len(fields))]
		}
		const places = "a b a/b a/b/x.md **/*.md *.md a/* */b **/b a/**/x* b/*/*"
		names := strings.Fields("x.md y a/x.md a/y a/b/x.md a/b/y b/x.md b/a/y b/b/x.md")
		for range 12 {
			var rules []string
			for range 1 + random.IntN(4) {
				rules = append(rules, fmt.Sprintf("{tools: [write_file], action: %s, %s: [%q]}", pick("allow approve block"), pick("inside inside outside"), pick(places)))
			}
			files := tree{}
			for _, name := range names {
				if random.IntN(3) > 0 {
					files[name] = "old"
				}
			}
			spec := gated(pick("allow approve"), strings.Join(rules, ", "))
			b := newBench(backend, files.Create(), spec)
			b.try("for f in " + strings.Join(names, " ") + "; do mkdir -p $(dirname $f); rm -f $f; printf new >$f; done")
			after := sandboxtest.Read(b.dir)
			for _, name := range names {
				if b.judge(tool.WriteFile, tool.Args{"path": name}).Action != v1alpha1.ActionAllow {
					Expect(after[name]).To(Equal(files[name]), "%s under %s", name, spec)
				}
			}
		}
	})
}, Entry("under bubblewrap", sandbox.Bubblewrap), Entry("under Landlock", sandbox.Landlock))

var _ = Describe("Git beside protected paths", func() {
	policyFor := func(dir string) string {
		return fmt.Sprintf(`{profile: coding, sandbox: {hidden: ["**/.env", "**/vault"]}, gating: {default: allow, rules: [
			{categories: [write], action: block, inside: ["%[1]s.github/workflows", "%[1]sCODEOWNERS", "%[1]svendor", "**/*.lock"]},
			{tools: [read_file], action: block, inside: ["%[1]ssecrets"]}]}}`, dir)
	}

	DescribeTable("works, and says nothing of them", func(dir string) {
		kept := tree{".env": "SECRET", "new/vault/k": "SECRET", "vendor/lib": "v", "new/a b[1].lock": "l"}
		files := tree{dir + "a": "a"}
		for name, content := range kept {
			files[dir+name] = content
		}
		b := newBench(sandbox.Bubblewrap, files.Create(), policyFor(dir))
		Expect(b.allowed(`cd "./` + dir + `"; git init -q -b main; git add a; git commit -qm a
			mkdir -p ~/.config/git; echo '*.tmp' >~/.config/git/ignore; touch x.tmp
			touch s .github/s; git stash -qu; test ! -e s -a ! -e .github/s -a -e x.tmp; git stash pop >/dev/null; test -e s
			git clean -fdq -e*.XML; test ! -e s -a -e x.tmp
			echo .env >.gitignore; git clean -fdXq 2>/dev/null; test ! -e x.tmp # it warns of a hidden directory
			touch x.tmp new/s; git -C new clean -fdxq; git -c a.b=c clean -fdxq; test ! -e x.tmp -a ! -e new/s
			git checkout -qb other; git worktree add -q /tmp/tree main; git worktree remove /tmp/tree
			touch s; git add -A; git status --porcelain`).Text).To(Equal("A  \"new/a b[1].lock\"\nA  s\nA  vendor/lib\n[Exit status 0.]"))
		Expect(b.try(`touch "./` + dir + `.github/workflows/x"`)).To(ContainSubstring("Read-only"))
		for name, content := range kept {
			Expect(os.ReadFile(b.dir + "/" + dir + name)).To(BeEquivalentTo(content))
		}
	}, Entry("at the top", ""), Entry("in a directory", "my app/"))

	It("tells the model under Landlock why it cannot clean, though the call ends well", func() {
		b := newBench(sandbox.Landlock, tree{"scratch": ""}.Create(), "{profile: coding, gating: {default: allow}}")
		b.approved("git init -q")
		b.under(policyFor(""))
		Expect(b.try("git clean -fd; true")).To(ContainSubstring("Git cannot stash, clean or check out files there"))
	})

	It("skips a hidden file under Landlock", func() {
		b := newBench(sandbox.Landlock, tree{"src/a": "a"}.Create(), "{profile: coding, gating: {default: allow}}")
		b.approved("git init -q; git add .; git commit -qm a; touch .env")
		b.under(policyFor(""))
		Expect(b.allowed("touch src/s; git add -A; git status --porcelain; git stash -qu; git clean -fdxq").Text).To(HavePrefix("A  src/s\n[Exit status 0.]"))
	})
})
