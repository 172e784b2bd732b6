//go:build linux

package repository_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = Describe("The patch", func() {
	It("is empty while nothing has changed", func() {
		Expect(private(tree{"a": "x"}).ready("").patch("out")).To(BeEmpty())
	})

	It("turns the cloned commit into the workspace's tree, whatever has changed", func() {
		c := private(tree{
			"edited": "a\nb", "crlf": "a\r\nb\r\n", "gone": "x\n", "moved": "1\n2\n3\n", "binary": "\x00\x01", "tool": "x\n",
			"file": "x\n", "dir/a": "x\n", "linked/a": "x\n", "link": "-> edited",
		}).ready("")
		c.sh(`printf 'a\nc' > edited; printf 'a\r\nc\r\n' > crlf; rm gone; mv moved 'new "é" name'; printf '\0\2\377' > binary; chmod +x tool
			rm file; mkdir file; echo y > file/a; rm -r dir linked; echo y > dir; ln -s file linked; ln -sfn crlf link
			: > empty; echo y > $'line\nbreak'; echo y > ':(odd)*'`)
		Expect(c.applied(".")).To(Equal(filesOf(c.dir)))
		Expect(c.patch()).To(ContainSubstring("new mode 100755"))
	})

	DescribeTable("misses no change that keeps a file's size and time", func(prepare func(*checkout)) {
		c := private(tree{"edited": "1\n", "replaced": "1\n", "tool": "1\n", "link": "-> a", "retyped": "a", "same": "1\n"})
		prepare(c)
		c.sh(`touch ../time; keeping_time() { touch -hr "$1" ../time; eval "$2"; touch -hr ../time "$1"; }
			keeping_time edited 'echo 2 > edited'; keeping_time replaced 'echo 2 > new; mv new replaced'; keeping_time tool 'chmod +x tool'
			keeping_time link 'ln -sfn b link'; keeping_time retyped 'ln -sfn a retyped'; keeping_time same 'echo 1 > same'
			git update-index --assume-unchanged edited replaced; git config core.fileMode false`)
		Expect(c.patch()).To(And(ContainSubstring("new mode 100755"), Not(ContainSubstring("same"))))
		Expect(c.applied()).To(Equal(tree{"edited": "2\n", "replaced": "2\n", "tool": "1\n", "link": "-> b", "retyped": "-> a", "same": "1\n"}))
	},
		Entry("right after the clone", func(c *checkout) { c.ready("") }),
		Entry("once the baseline trusts the files' times", func(c *checkout) { c.ready("sleep 0.2") }),
		Entry("without a baseline", func(c *checkout) { must(c.clone()) }),
		Entry("on a volume that was restored from a copy", func(c *checkout) { c.ready("").sh("for f in *; do cp -a $f copy; mv copy $f; done") }),
		Entry("in a clone of release 0.1.0", func(c *checkout) { c.ready("rm ../base/git/{cloned.index,gitlinks}") }),
	)

	It("holds an earlier run's restored change, and then its reversal", func(ctx context.Context) {
		earlier := private(tree{"a": "1\n"}).ready("")
		earlier.sh("echo 2 > a")
		patch := earlier.patch()
		c := newCheckout(earlier.origin).ready("")
		Expect(c.LoadPatch(ctx, strings.NewReader(patch))).To(Succeed())
		must(c.Apply(ctx))
		Expect(c.patch()).To(Equal(patch))
		c.sh("touch -r a ../time; echo 1 > a; touch -r ../time a")
		Expect(c.patch()).To(BeEmpty())
	})

	It("needs none of the workspace's objects, also for a file that is stored as a delta of its history", func() {
		long := strings.Repeat("a line\n", 1000)
		c := private(tree{"a": long + "old\n"})
		c.origin.Commit(tree{"a": long})
		Git(c.origin.Dir, "repack", "-adf")
		c.ready("").sh("rm -rf .git/objects; echo new >> a")
		Expect(c.applied()).To(Equal(tree{"a": long + "new\n"}))
	})

	It("holds what was committed too, and survives the loss of .git", func() {
		c := private(tree{"a": "1\n"}).ready("")
		c.sh("echo 2 > a; git commit -qam two; git checkout -qb other; echo 3 > b; rm -rf .git")
		Expect(c.applied()).To(Equal(tree{"a": "2\n", "b": "3\n"}))
	})

	It("leaves out what is ignored, mounted, seeded and unchanged, or only an output", func() {
		c := private(tree{".gitignore": "*.o\n", "kept.o": "1\n", "src/a": "1\n", "config": "1\n"})
		c.Mounts = []string{"data"}
		c.ready("echo seeded | tee config notes draft")
		c.sh("mkdir out data; echo 2 | tee -a new.o kept.o out/r src/b data/d draft")
		Expect(c.applied("out", "src")).To(Equal(tree{
			".gitignore": "*.o\n", "kept.o": "1\n2\n", "src/a": "1\n", "src/b": "2\n", "config": "1\n", "draft": "seeded\n2\n",
		}))
	})

	It("holds ignored files that git tracks, and the files of a repository inside it", func() {
		c := private(tree{".gitignore": "*.o\nbuild/\n"}).ready("")
		c.sh(`mkdir -p build/deep; git init -q nested; echo 1 | tee a.o b.o build/deep/c build/d nested/n
			git add -f a.o; git commit -qm forced; git add -f build/deep/c`)
		Expect(c.applied()).To(Equal(tree{".gitignore": "*.o\nbuild/\n", "a.o": "1\n", "build/deep/c": "1\n", "nested/n": "1\n"}))
	})

	It("comes in a piece for each file when it is large", func() {
		c := private(tree{"a": "1\n", "link": "-> a", "moved": "1\n2\n3\n"}).ready("")
		c.sh("echo 'diff --git a/x b/x' > a; rm link; echo 2 > link; mv moved new; seq 100000 > long")
		var paths [][]string
		for _, piece := range c.makePatch().Pieces {
			paths = append(paths, piece.Paths)
		}
		Expect(paths).To(Equal([][]string{{"a"}, {"link"}, {"link"}, {"long"}, {"moved", "new"}}))
		Expect(c.applied()).To(Equal(filesOf(c.dir)))
	})

	It("says which changes it lacks, and why", func() {
		c := private(tree{"a": "1\n"}).ready("echo seeded > notes")
		c.sh("echo 2 > a; mkdir .GIT; echo 1 > .GIT/x; truncate -s 2M huge; rm notes")
		leftOut := func(name, why string) OmegaMatcher {
			return And(HaveField("Path", name), HaveField("Why", MatchRegexp(why)))
		}
		Expect(c.makePatch().LeftOut).To(ConsistOf(leftOut(".GIT/x", "this name"), leftOut("huge", "no room"), leftOut("notes", "^$")))
		Expect(c.applied()).To(Equal(tree{"a": "2\n"}))
	})

	It("is the same for a workspace whose initial state was not recorded", func() {
		c := private(tree{"edited": "1\n", "gone": "x\n", "same": "y\n"})
		must(c.clone())
		c.sh("echo 22 > edited; rm gone; echo 3 > new")
		Expect(c.makePatch().Pieces[0].Paths).To(ConsistOf("edited", "gone", "new"))
		Expect(c.applied()).To(Equal(filesOf(c.dir)))
	})

	It("is made though an output is below a link or in a submodule", func() {
		origin := Serve(tree{"a": "1\n", "lib/b": "1\n"}, Demand(basic("ci")))
		Git(origin.Dir, "update-index", "--add", "--cacheinfo", "160000,"+Git(origin.Dir, "rev-parse", "HEAD")+",sub")
		Git(origin.Dir, "commit", "--message=submodule")
		c := newCheckout(origin).ready("")
		c.sh("echo 2 > a; mv lib real; ln -s real lib")
		Expect(c.applied("lib/app", "sub/out")).To(Equal(tree{"a": "2\n", "lib": "-> real", "real/b": "1\n"}))
	})

	It("treats a file that has become a pipe as deleted", func() {
		c := private(tree{"a": "1\n", "b": "1\n"}).ready("")
		c.sh("echo 2 > a; rm b; mkfifo b")
		Expect(c.applied()).To(Equal(tree{"a": "2\n"}))
	})

	It("shows text as text, whatever .gitattributes says", func() {
		c := private(tree{".gitattributes": "*.big filter=lfs diff=lfs -text\n", "a.big": "1\n", "src/a": "1\n"}).ready("")
		c.sh("echo '* -diff' > src/.gitattributes; echo '.git*' > src/.gitignore; echo unseen > src/a; echo 2 > a.big")
		Expect(c.patch()).To(ContainSubstring("\n+unseen\n"))
		Expect(c.applied()).To(HaveKeyWithValue("a.big", "2\n"))
	})

	It("runs nothing that a tool has configured, also in a submodule", func() {
		origin := Serve(tree{"a": "1\n"}, Demand(basic("ci")))
		Git(origin.Dir, "update-index", "--add", "--cacheinfo", "160000,"+Git(origin.Dir, "rev-parse", "HEAD")+",sub")
		Git(origin.Dir, "commit", "--message=submodule")
		c := newCheckout(origin).ready("")
		c.sh(`git clone -q . sub; git -C sub checkout -q HEAD~; echo '* filter=evil diff=evil' | tee .gitattributes sub/.gitattributes; echo 2 | tee a sub/a
			for repo in . sub; do for key in core.fsmonitor filter.evil.clean diff.evil.command; do
				git -C $repo config $key 'touch /workspace/base/ran; cat'
			done; done`)
		Expect(c.patch()).To(ContainSubstring("+2"))
		Expect(c.makePatch().LeftOut).To(ContainElement(And(HaveField("Path", "sub/a"), HaveField("Why", "it is in a submodule"))))
		Expect(c.dir + "/../base/ran").NotTo(BeAnExistingFile())
	})
})
