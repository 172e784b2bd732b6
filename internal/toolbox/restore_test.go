//go:build linux

package toolbox_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

var _ = Describe("Restoring", func() {
	// restore puts back files that each hold their own name, or a link if the name ends in "link".
	restore := func(ctx context.Context, client *toolboxrpc.Client, names ...string) error {
		files := toolboxrpc.Restorer{Client: client}
		for _, name := range names {
			entry := toolboxrpc.Entry{Path: name, Mode: 0o640}
			if strings.HasSuffix(name, "link") {
				entry.Mode, entry.Target = fs.ModeSymlink, "elsewhere"
			}
			Expect(files.Put(ctx, entry, strings.NewReader(name))).To(Succeed())
		}
		return files.Flush(ctx)
	}

	It("replaces what is there, in any number of directories", func(ctx context.Context) {
		s := newSession(tree{"file": "old", "directory/a": "old", "elsewhere": "old"})
		Expect(os.Symlink("elsewhere", s.dir+"/linked")).To(Succeed())
		names := []string{"file", "directory", "linked", strings.Repeat("d/", 300) + "deep"}
		for i := range 600 {
			names = append(names, fmt.Sprintf("out/%d/%d", i%300, i))
		}
		Expect(restore(ctx, s.Client, names...)).To(Succeed())
		for _, name := range names {
			Expect(os.ReadFile(s.dir + "/" + name)).To(BeEquivalentTo(name))
		}
		Expect(must(os.Stat(s.dir + "/file")).Mode()).To(Equal(fs.FileMode(0o640)))
		Expect(os.ReadFile(s.dir + "/elsewhere")).To(BeEquivalentTo("old"))
	})

	It("writes nothing behind a link that has replaced a directory", func(ctx context.Context) {
		s := newSession(tree{"elsewhere/a": "old"})
		Expect(restore(ctx, s.Client, "link/a", "link", "link/b")).To(MatchError(ContainSubstring("symbolic link")))
		Expect(os.ReadDir(s.dir + "/elsewhere")).To(HaveLen(1))
	})
})
