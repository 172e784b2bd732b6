//go:build linux

package files_test

import (
	"context"
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = DescribeTable("Search takes a glob", func(ctx context.Context, glob string, want ...string) {
	w := open(sandboxtest.Tree{"!a": "x", "a.go": "x", "src/b.go": "x", "src/b_test.go": "x"}.Create())
	var names []string
	Expect(w.Search(ctx, files.Scope{Start: ".", Globs: glob}, "x", func(line files.Line) error {
		names = append(names, line.Path)
		return nil
	})).To(Succeed())
	Expect(names).To(Equal(want))
},
	Entry("as a whole path", "/workspace/src/*.go", "src/b.go", "src/b_test.go"),
	Entry("as a whole path at the top", "/workspace/*.go", "a.go"),
	Entry("that excludes names", "!*_test.go", "!a", "a.go", "src/b.go"),
	Entry("that excludes a directory's files", "!src/**", "!a", "a.go"),
	Entry("with an escaped !", `\!a`, "!a"),
)

var _ = DescribeTable("Search understands", func(ctx context.Context, globs string, want ...string) {
	w := open(sandboxtest.Tree{
		"a.py": "x", "src/b.py": "x", "src/c.ts": "x", "src/c.test.ts": "x", "src/ui/d.tsx": "x", "u\u0308, v/e": "x",
		"app/[locale]/(shop)/f": "x", "app/[...slug]/g": "x", "app/[[...all]]/h": "x", "app/{{name}}/i": "x", "app/name/j": "x", "app/{id}.k": "x",
	}.Create())
	var names []string
	Expect(w.Search(ctx, files.Scope{Start: ".", Globs: globs}, "x", func(line files.Line) error {
		names = append(names, path.Base(line.Path))
		return nil
	})).To(Succeed())
	Expect(names).To(Equal(want))
},
	EntryDescription("%[1]s"),
	Entry(nil, ".py", "a.py", "b.py"),
	Entry(nil, "py", "a.py", "b.py"),
	Entry(nil, "*.{py, tsx}", "a.py", "b.py", "d.tsx"),
	Entry(nil, "*.py, *.tsx", "a.py", "b.py", "d.tsx"),
	Entry(nil, "*.py *.tsx", "a.py", "b.py", "d.tsx"),
	Entry(nil, "*.ts,!*.test.ts", "c.ts"),
	Entry(nil, "./*.py", "a.py"),
	Entry(nil, "./src/ui/**", "d.tsx"),
	Entry(nil, "src/**.tsx", "d.tsx"),
	Entry(nil, "src/ui", "d.tsx"),
	Entry(nil, "ui/", "d.tsx"),
	Entry(nil, "[ab].py", "a.py", "b.py"),
	Entry(nil, "\u00fc, v/*", "e"),
	Entry(nil, "app/[locale]/(shop)/*", "f"),
	Entry(nil, `app/\[locale\]/**`, "f"),
	Entry(nil, "app/{[...slug],[[...all]]}/*", "g", "h"),
	Entry(nil, "**/{{name}}/*", "i"),
	Entry(nil, "{id}.*", "{id}.k"),
)
