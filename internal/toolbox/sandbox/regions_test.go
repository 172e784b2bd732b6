//go:build linux

package sandbox_test

import (
	"context"
	"maps"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("Regions", func() {
	const (
		readOnly = "Read-only file system"
		denied   = "Permission denied"
		busy     = "Device or resource busy"
	)
	files := tree{
		"README.md": "read me", "out/old": "old", "a/b/keep/file": "kept", ".env": "SECRET",
		"secrets/key": "SECRET", "secrets/public/note": "note", "out/to-key": "-> ../secrets/key", "out/to-link": "-> ../link",
		"link": "-> a/b",
	}
	var f fixture
	BeforeEach(func() { f = newFixture(files) })

	DescribeTable("refuse, and leave the workspace as it was",
		func(regions, script, message string) {
			for backend, message := range map[string]string{sandbox.Bubblewrap: message, sandbox.Landlock: denied + "|cross-device|No such file"} {
				f := newFixtureWith(sandbox.Config{Backend: backend}, files)
				output, status := f.run(regions, script)
				Expect(status).NotTo(BeZero(), backend)
				Expect(output).To(And(MatchRegexp(message), Not(ContainSubstring("SECRET"))), backend)
				Expect(sandboxtest.Read(f.dir)).To(Equal(files), backend)
			}
		},
		Entry("any write by default", "", "touch new", readOnly),
		Entry("a write beside a writable directory", "w:out", "echo x >README.md", readOnly),
		Entry("a write through ..", "w:out", "echo x >out/../README.md", readOnly),
		Entry("a write through a link", "w:out", "echo x >out/to-key", readOnly),
		Entry("a hard link to a read-only file", "w:out", "ln README.md out/hard", "cross-device"),
		Entry("a change of mode", "w:out", "chmod 777 README.md", readOnly),
		Entry("a write where a writable region is a link", "w:link", "touch link/new", readOnly),
		Entry("a write where a writable region is behind a link", "w:link/keep", "touch link/keep/new", readOnly),
		Entry("a write in a deeper read-only region", "w:. r:a/b/keep", "touch a/b/keep/new", readOnly),
		Entry("a write to a read-only file", "w:. r:README.md", "echo x >README.md", readOnly),
		Entry("a write where two regions disagree", "w:out r:out w:out", "touch out/new", readOnly),
		Entry("removing a read-only file", "w:. r:README.md", "rm -f README.md", busy),
		Entry("renaming a read-only directory", "w:. r:a/b/keep", "mv a/b/keep a/b/free", busy),
		Entry("renaming its parent", "w:. r:a/b/keep", "mv a/b a/c", busy),
		Entry("renaming its grandparent", "w:. r:a/b/keep", "mv a z", busy),
		Entry("creating a missing read-only region", "w:. r:.github/workflows", "mkdir -p .github/workflows && touch .github/workflows/ci", readOnly),
		Entry("creating it as a file", "w:. r:Makefile", "echo x >Makefile", "Is a directory"),
		Entry("removing its placeholder", "w:. r:Makefile", "rmdir Makefile", busy),
		Entry("renaming the parent of a missing region", "w:. r:x/y", "mv x z", busy),
		Entry("creating a missing hidden region", "w:out h:out/.env", "touch out/.env/x", readOnly),
		Entry("replacing a file that is in the way of a region", "w:. r:README.md/x", "rm README.md", busy),
		Entry("a write through a read-only region that is a link", "w:. r:link", "touch link/new", readOnly),
		Entry("replacing that link", "w:. r:link", "rm link", readOnly),
		Entry("replacing a link on the way to a region", "w:. r:link/keep", "rm link", readOnly),
		Entry("replacing the second link on the way", "w:. r:out/to-link", "rm link", readOnly),
		Entry("reading a hidden file", "h:.env", "cat .env", denied),
		Entry("opening up a hidden file", "w:. h:.env", "chmod 644 .env", readOnly),
		Entry("renaming a hidden file", "w:. h:.env", "mv .env open", busy),
		Entry("listing a hidden directory", "h:secrets", "ls secrets", denied),
		Entry("opening up a hidden directory", "w:. h:secrets", "chmod 755 secrets", readOnly),
		Entry("reading in a hidden directory", "h:secrets r:secrets/public", "cat secrets/key", "No such file"),
		Entry("reading it through a link", "h:secrets", "cat out/to-key", "No such file"),
		Entry("reading a hidden region that is a link", "h:out/to-key", "cat out/to-key", denied),
		Entry("reading what a read-only link points to in a hidden directory", "h:secrets r:out/to-key", "cat secrets/key", "No such file"),
		Entry("listing a hidden workspace", "h:. r:out", "ls", denied),
	)

	DescribeTable("allow",
		func(regions, script string, changes tree) {
			f.succeed(regions, script)
			want := maps.Clone(files)
			maps.Copy(want, changes)
			Expect(sandboxtest.Read(f.dir)).To(Equal(want))
		},
		Entry("reading by default", "", "grep -q read README.md", nil),
		Entry("a write in a writable directory", "w:out", "printf x >out/new", tree{"out/new": "x"}),
		Entry("a write to a writable file", "w:README.md", "printf x >README.md", tree{"README.md": "x"}),
		Entry("a write in a writable directory that was missing", "w:x/y", "printf x >x/y/new", tree{"x/y/new": "x"}),
		Entry("leaving a missing writable directory unused", "w:x/y", "test -d x/y", nil),
		Entry("a write beside a read-only region", "w:. r:a/b/keep", "printf x >a/b/new", tree{"a/b/new": "x"}),
		Entry("a write beside a missing region", "w:. r:x/y", "printf x >x/new", tree{"x/new": "x"}),
		Entry("a write beside a region that is a link", "w:. r:link", "printf x >out/new", tree{"out/new": "x"}),
		Entry("a write in the deepest region", "w:a/b/keep r:a w:.", "printf x >a/b/keep/new", tree{"a/b/keep/new": "x"}),
		Entry("reading below a hidden directory", "h:secrets r:secrets/public", "grep -q note secrets/public/note", nil),
		Entry("a write below a hidden workspace", "h:. w:a/b", "printf x >a/b/new", tree{"a/b/new": "x"}),
		Entry("a region named like an option", "w:--bind", "printf x >./--bind/new", tree{"--bind/new": "x"}),
	)

	DescribeTable("hold against a mode that an earlier process set",
		func(regions string, mode int, script string) {
			Expect(os.Chmod(f.dir+"/a", os.FileMode(mode))).To(Succeed())
			output, status := f.run(regions, "chmod 755 a; "+script)
			Expect(status).NotTo(BeZero(), output)
			Expect(os.Chmod(f.dir+"/a", 0o755)).To(Succeed())
			Expect(sandboxtest.Read(f.dir)).To(Equal(files))
		},
		Entry("so that the region cannot be reached", "w:. h:a/b/keep", 0o000, "cat a/b/keep/file"),
		Entry("so that no placeholder can be made", "w:. r:a/new", 0o555, "touch a/new"),
	)

	It("keep a placeholder until the last process that needs it is gone", func() {
		_, stopFirst := f.start("w:. r:x/y", "echo ready; sleep 600")
		second, stopSecond := f.start("w:. r:x/y", "echo ready; until [ -e /tmp/go ]; do sleep 0.01; done; mkdir -p x/y/z; echo tried")
		Expect(stopFirst()).To(MatchError(context.Canceled))
		f.succeed("", "touch /tmp/go")
		Eventually(second).Should(gbytes.Say(readOnly + "\ntried"))
		_ = stopSecond()
		Expect(sandboxtest.Read(f.dir)).To(Equal(files))
	})

	It("keep a placeholder that is wanted as a directory", func() {
		_, stop := f.start("w:x/y", "echo ready; sleep 600")
		f.Keep("x/y")
		_ = stop()
		Expect(f.dir + "/x/y").To(BeADirectory())
	})

	DescribeTable("start nothing when a region is invalid",
		func(regions string) {
			_, err := f.Run(context.Background(), command(regions, "true"))
			Expect(err).To(MatchError(ContainSubstring("invalid region")))
		},
		Entry(nil, "w:../x"), Entry(nil, "w:/etc"), Entry(nil, "h:out/"), Entry(nil, "r:a\x00--bind"), Entry(nil, "?:out"),
	)
})
