//go:build linux

package toolbox_test

import (
	"context"
	"os"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = DescribeTable("Resolve",
	func(ctx context.Context, name, path string, inside bool) {
		s := newSession(tree{
			"a/b/file": "", "deep": "-> a/b", "absolute": "-> /workspace/a", "chain": "-> deep/file", "a/up": "-> ..",
			"dangling": "-> a/new/file", "etc": "-> /etc", "escape": "-> ../x", "loop": "-> loop", "bytes": "-> \xff",
		})
		Expect(s.Resolve(ctx, name)).To(Equal(toolboxrpc.Resolved{Path: path, Inside: inside}))
	},
	EntryDescription("%.30q leads to %q, inside: %v"),
	Entry(nil, "", ".", true),
	Entry(nil, "./a//b/", "a/b", true),
	Entry(nil, "/workspace", ".", true),
	Entry(nil, "/workspace/a/../x", "x", true),
	Entry(nil, "../workspace/deep", "a/b", true),
	Entry(nil, "~/x", "~/x", true),
	Entry(nil, "..x", "..x", true),
	Entry(nil, "deep/new/file", "a/b/new/file", true),
	Entry(nil, "deep/../x", "a/x", true),
	Entry(nil, "missing/../deep", "a/b", true),
	Entry(nil, "absolute/b", "a/b", true),
	Entry(nil, "chain", "a/b/file", true),
	Entry(nil, "dangling", "a/new/file", true),
	Entry(nil, "loop", "loop", true),
	Entry(nil, "bytes", "\xff", true),
	Entry(nil, "..", "..", false),
	Entry(nil, "a/up/..", "..", false),
	Entry(nil, "/workspace2/x", "../workspace2/x", false),
	Entry(nil, "etc/passwd", "../etc/passwd", false),
	Entry(nil, "escape", "../x", false),
	Entry(nil, strings.Repeat("x/", 5000), "..", false),
)

var _ = Describe("A file tool", func() {
	anyArgs := args{"pattern": ".", "content": "changed", "old_text": "SECRET", "new_text": "changed"}
	files := tree{"private/key": "SECRET", "dir": "-> private", "file": "-> private/key", "dangling": "-> private/new"}

	DescribeTable("follows no link and stays in the workspace",
		func(name string) {
			s := newSession(files)
			for _, path := range []string{"dir/key", "dir/new", "file", "dangling", "../x", "/etc/passwd", "dir/../private/key", "", "a\x00b"} {
				result := s.call(name, path, anyArgs)
				Expect(result.IsError || strings.Contains(result.Text, "type: symbolic link")).To(BeTrue(), "%q gave %s", path, result.Text)
				Expect(result.Text).NotTo(Or(ContainSubstring("SECRET"), ContainSubstring(s.dir)))
			}
			Expect(sandboxtest.Read(s.dir)).To(Equal(files))
		},
		builtinsWhere(isFileTool),
	)

	It("does not wait on a FIFO", func() {
		s := newSession(nil)
		Expect(unix.Mkfifo(s.dir+"/pipe", 0o644)).To(Succeed())
		for _, name := range []string{tool.ReadFile, tool.WriteFile, tool.EditFile} {
			Expect(s.failure(name, "pipe", anyArgs)).To(Equal("pipe: not a regular file"))
			Expect(s.failure(name, "pipe/x", anyArgs)).To(Equal("pipe/x: not a directory"))
		}
		Expect(s.text(tool.SearchFiles, ".", anyArgs)).To(Equal("No line matches."))
		Expect(s.text(tool.ListDirectory, ".", nil)).To(Equal("pipe (special file)\n"))
	})

	DescribeTable("is not misled by a swap while it opens",
		func(victim, decoy string) {
			s := newSession(tree{"private/key": "SECRET", "out/key": "plain", "dir-link": "-> private", "file-link": "-> ../private/key"})
			Expect(unix.Mkfifo(s.dir+"/pipe", 0o644)).To(Succeed())
			ctx, cancel := context.WithCancel(context.Background())
			var swapper sync.WaitGroup
			defer swapper.Wait()
			defer cancel()
			swapper.Go(func() {
				defer GinkgoRecover()
				for ctx.Err() == nil {
					Expect(unix.Renameat2(unix.AT_FDCWD, s.dir+"/"+victim, unix.AT_FDCWD, s.dir+"/"+decoy, unix.RENAME_EXCHANGE)).To(Succeed())
				}
			})
			for range 200 {
				Expect(s.call(tool.ReadFile, "out/key", nil).Text).NotTo(ContainSubstring("SECRET"))
				Expect(s.call(tool.SearchFiles, "out", anyArgs).Text).NotTo(ContainSubstring("SECRET"))
				s.call(tool.WriteFile, "out/key", anyArgs)
			}
			Expect(os.ReadFile(s.dir + "/private/key")).To(BeEquivalentTo("SECRET"))
		},
		Entry("a link for the directory", "out", "dir-link"),
		Entry("a link for the file", "out/key", "file-link"),
		Entry("a FIFO for the directory", "out", "pipe"),
		Entry("a FIFO for the file", "out/key", "pipe"),
	)
})
