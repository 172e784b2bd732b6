//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

var _ = Describe("Hidden globs", func() {
	try := func(f fixture, regions, globs, script string) (string, error) {
		var output strings.Builder
		cmd := command(regions, script)
		cmd.Hidden, cmd.Output = workspace.NewGlobs(strings.Fields(globs)...), &output
		_, err := f.Run(context.Background(), cmd)
		return output.String(), err
	}
	const readAll = "chmod -R u+rX . 2>/dev/null; grep -rhs . ."

	DescribeTable("hide what doublestar matches, and nothing else",
		func(glob string) {
			files, shown := tree{}, []string{}
			for _, name := range []string{".env", "a/.env", "a/b/.env", "a/b/x.key", "a/x.key", "c/a/b/y", "c/{z}", "c/,"} {
				files[name] = name + "\n"
				if !doublestar.MatchUnvalidated(glob, name) && !doublestar.MatchUnvalidated(glob+"/**", name) {
					shown = append(shown, name)
				}
			}
			for _, backend := range backends {
				f := newFixtureWith(sandbox.Config{Backend: backend}, files)
				Expect(try(f, "w:.", glob, readAll)).To(WithTransform(strings.Fields, ConsistOf(shown)), backend)
			}
		},
		EntryDescription("%s"),
		Entry(nil, ".env"), Entry(nil, "**/.env"), Entry(nil, "*/.env"), Entry(nil, "a"), Entry(nil, "a/**"), Entry(nil, "**"),
		Entry(nil, "**/a/b"), Entry(nil, "a/**/*.key"), Entry(nil, "**/b/**/?"), Entry(nil, "{a/b,c/{a,q}}"), Entry(nil, "{,a/}.env"),
		Entry(nil, `c/\{z\}`), Entry(nil, "c/[{,]"), Entry(nil, "[a-b]/*.{key,pem}"), Entry(nil, "missing/*"), Entry(nil, ".env/x"),
	)

	DescribeTable("keep a secret from a process and from the next",
		func(files tree, regions, globs, attempt string) {
			files["open"] = "plain\n"
			for _, backend := range backends {
				f := newFixtureWith(sandbox.Config{Backend: backend}, files)
				for _, script := range []string{attempt + "\n" + readAll, readAll} {
					Expect(try(f, regions, globs, script)).To(And(ContainSubstring("plain"), Not(ContainSubstring("SECRET"))), backend)
				}
			}
		},
		Entry("read by name", tree{"a/.env": "SECRET"}, "", "**/.env", "cat a/.env"),
		Entry("in a deeper region", tree{"a/b/f": "SECRET", "a/c/f": "SECRET"}, "w:a/b r:a/c", "a", "cat a/b/f a/c/f"),
		Entry("renamed", tree{"a/.env": "SECRET"}, "w:.", "**/.env", "mv a/.env a/free"),
		Entry("with its parents renamed", tree{"a/b/key": "SECRET"}, "w:.", "a/b/*", "mv a/b a/c; mv a z"),
		Entry("given a hard link", tree{".env": "SECRET"}, "w:.", ".env", "ln .env free"),
		Entry("given a symlink", tree{".env": "SECRET"}, "w:.", ".env", "ln -s .env free; cat free"),
		Entry("under a name that is not UTF-8", tree{"\xff/.env": "SECRET"}, "w:.", "**/.env", "cat */.env"),
		Entry("behind a match that is a link", tree{".env": "-> d/real", "d/real": "SECRET"}, "w:.", ".env", "cat .env; rm .env; mv d e"),
		Entry("behind a chain of links", tree{".env": "-> d/hop", "d/hop": "-> ../real", "real": "SECRET"}, "w:.", ".env", "rm d/hop; mv d e"),
		Entry("behind a link that passes a directory", tree{".env": "-> d/e/../../real", "d/e/": "", "real": "SECRET"}, "w:.", ".env", "rmdir d/e; ln -s x/y/z d/e"),
		Entry("in a linked directory", tree{"conf": "-> real", "real/a.key": "SECRET"}, "w:.", "conf/*.key", "cat conf/a.key; rm conf"),
		Entry("in a directory that ** reaches by a link", tree{"conf/l": "-> ../real", "real/a.key": "SECRET"}, "w:.", "conf/**/*.key", "rm conf/l"),
		Entry("among loops of links", tree{"a/up": "-> ..", "loop": "-> loop", "a/.env": "SECRET"}, "w:.", "**/.env", "cat a/up/a/.env"),
	)

	DescribeTable("hide the whole of a directory that cannot be searched",
		func(mode int, glob string) {
			f := newFixture(tree{"a/.env": "SECRET"})
			Expect(os.Chmod(f.dir+"/a", os.FileMode(mode))).To(Succeed())
			Expect(try(f, "w:.", glob, "chmod 755 a; cat a/.env")).To(And(ContainSubstring("cat: "), Not(ContainSubstring("SECRET"))))
		},
		Entry(nil, 0o100, "**/.env"), Entry(nil, 0o400, "**/.env"), Entry(nil, 0, "a/.env"),
	)

	It("do not protect a link that adds no match", func() {
		f := newFixture(tree{"pkg/.env": "SECRET", "modules/pkg": "-> ../pkg", "modules/lib": "-> /usr/lib"})
		Expect(try(f, "w:.", "**/.env", "rm modules/* && touch modules/new && echo done")).To(Equal("done\n"))
	})

	It("ignore a link to a path that a sandbox cannot read", func() {
		f := newFixture(tree{"a/.env": "-> /dev/null", "b/.env": "-> ../../shared/env"})
		Expect(try(f, "", "**/.env", "echo ran")).To(Equal("ran\n"))
	})

	It("hide as many as 1000 paths, and start nothing beyond that", func() {
		files := tree{"extra.pem": "SECRET"}
		for i := range 1000 {
			files[fmt.Sprintf("d%d/%d.key", i%10, i)] = "SECRET"
		}
		f := newFixture(files)
		Expect(try(f, "w:.", "**/*.key", "cat d*/* 2>&1 | grep -c denied")).To(Equal("1000\n"))
		Expect(try(f, "w:.", "**/*.key *.pem", "true")).Error().To(MatchError(ContainSubstring("more than 1000 paths match")))
	})

	DescribeTable("start nothing rather than hide too little",
		func(glob, message string) {
			f := newFixture(tree{".env": "-> /tmp/env"})
			Expect(try(f, "", glob, "true")).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry(nil, ".env", "leads out of the workspace"),
		Entry(nil, "[", "not a glob"), Entry(nil, "/etc", "not a glob"), Entry(nil, "../x", "not a glob"),
		Entry(nil, strings.Repeat("{a,b}", 40), "alternatives"),
	)
})
