//go:build linux

package plugin_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A file tool behind the gate", func() {
	const (
		composed, decomposed = "\u00fc", "u\u0308"
		mixed                = composed + decomposed
		spec                 = `
  profile: coding
  sandbox: {hidden: [secret, "gehe` + decomposed + `m", "k` + composed + `r", "m` + composed + composed + `[0-9]"]}
  gating:
    default: allow
    rules:
      - {tools: [search_files], inside: [private], action: approve}
      - {tools: [read_file], inside: ["b` + composed + `"], action: block}
      - {tools: [write_file], inside: ["a` + composed + `"], action: approve}
      - {tools: [write_file], inside: ["w` + composed + composed + `", "l` + composed + `", "g` + composed + `/*.lock"], action: block}
      - {tools: [write_file], inside: ["z` + decomposed + `"], action: block}`
	)
	var dir string
	call := func(words string) outcome {
		policy := file("apiVersion: gatehouse.dev/v1alpha1\nkind: ToolPolicy\nmetadata: {name: p}\nspec:" + spec)
		return run(append([]string{"call", "-f", policy, "--workspace", dir}, strings.Split(words, "|")...)...)
	}
	BeforeEach(func() {
		dir = tree{
			"lib/a.ts": "hit", "lib/back": "-> ../app", "private/b.ts": "hit", "secret/c.key": "hit", "notes": "hit",
			"app/lib": "-> ../lib", "app/notes.md": "-> ../notes", "app/private": "-> ../private", "app/s": "-> ../secret", "app/etc": "-> /etc",
			decomposed + "/" + decomposed: "text", "gehe" + decomposed + "m": "x", "z" + decomposed + "/f": "x", "9\u202fAM.txt": "x",
			"k" + decomposed + "r": "x", "m" + mixed + "1": "x", "b" + decomposed + "/f": "x", "a" + decomposed + "/f": "x", "w" + mixed + "/f": "x",
			"g" + decomposed + "/a.lock": "x", "l" + decomposed: "-> linked", "linked/f": "x",
		}.Create()
	})

	DescribeTable("gives", func(words string, want OmegaMatcher) { Expect(call(words)).To(want) },
		Entry("what is behind the links whose targets are allowed, and names the others", "search_files|pattern=hit|path=app",
			ends(0, `^app/lib/a.ts:1:hit\napp/notes.md:1:hit\n\[Links that were not followed: app/etc, app/private\. [^\n]*\n$`, "^allow")),
		Entry("a glob's matches behind a link", "find_files|pattern=app/lib/*.ts", ends(0, "^app/lib/a.ts\n", "^allow")),
		Entry("each line once", "search_files|pattern=hit|include_glob=a.ts", ends(0, `^lib/a.ts:1:hit\n\[Links`, "^allow")),
		Entry("no sign that a filter selects a hidden file", "search_files|pattern=hit|include_glob=*.key", ends(0, "^No file matches include_glob", "^allow")),
		Entry("that a filter selected a file behind a link", "search_files|pattern=miss|path=app|include_glob=*.md", ends(0, "^No line matches", "^allow")),
		Entry("a file in another Unicode form", "read_file|path="+composed+"/"+composed, ends(0, "^text", "^allow")),
		Entry("no hidden file in another form", "read_file|path=gehe"+composed+"m", ends(1, nothing, "is blocked")),
		Entry("no file that the policy hides in another form", "read_file|path=k"+decomposed+"r", ends(1, nothing, "is blocked")),
		Entry("nor does a process read it", "run_command|command=cat k*r", ends(1, "Permission denied", "failed")),
		Entry("no write to a blocked place in another form", "write_file|content=y|path=z"+composed+"/f", ends(1, nothing, "is blocked")),
		Entry("no hidden file of mixed forms", "read_file|path=m"+mixed+"1", ends(1, nothing, "is blocked")),
		Entry("no file that a rule blocks in another form", "read_file|path=b"+decomposed+"/f", ends(1, nothing, "is blocked")),
		Entry("no write to the target of a blocked link in another form", "write_file|content=y|path=linked/f", ends(1, nothing, "is blocked")),
		Entry("the name that looks like a missing one", "read_file|path=9 am.txt", ends(1, `looks alike.*"9\\u202fAM.txt"`, "failed")),
		Entry("no hidden name that does", "read_file|path=Secret/c.key", ends(1, "no such file or directory\n$", "failed")),
	)

	DescribeTable("leaves a place alone that a rule names in another Unicode form", func(words string) {
		want := sandboxtest.Read(dir)
		Expect(call(words).Status).NotTo(BeZero())
		Expect(sandboxtest.Read(dir)).To(Equal(want))
	},
		Entry("a write that asks", "write_file|content=y|path=a"+decomposed+"/f"),
		Entry("a write that is blocked", "write_file|content=y|path=w"+mixed+"/f"),
		Entry("a process that reads what is hidden", "run_command|command=cat m*1"),
		Entry("a process that reads what is blocked", "run_command|command=cat b"+decomposed+"/f"),
		Entry("a process that writes", "run_python|code=open('w"+mixed+"/f', 'w')"),
		Entry("a process that writes to a glob's match", "run_python|code=open('g"+decomposed+"/a.lock', 'w')"),
		Entry("a process that writes behind a link", "run_python|code=open('linked/f', 'w')"),
	)

	It("makes no second file in another Unicode form", func() {
		want := sandboxtest.Read(dir)
		want[decomposed+"/"+decomposed] = "new"
		Expect(call("write_file|content=new|path=" + composed + "/" + composed).Status).To(BeZero())
		Expect(sandboxtest.Read(dir)).To(Equal(want))
	})
})
