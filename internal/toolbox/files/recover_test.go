//go:build linux

package files_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = DescribeTable("A write that a kill cut short", func(left string, torn int, want sandboxtest.Tree) {
	dir, pending := sandboxtest.Tree{"a": left, "b": "other"}.Create(), sandboxtest.Tree{}.Create()+"/pending"
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	record := files.EncodeRecord("a", []byte("new"))
	Expect(os.WriteFile(pending, record[:len(record)-torn], 0o600)).To(Succeed())

	w := files.New(root, nil)
	if err := w.Recover(pending); left == "-> b" {
		Expect(err).To(MatchError(ContainSubstring("symbolic link")))
	} else {
		Expect(err).To(Succeed())
	}
	Expect(sandboxtest.Read(dir)).To(Equal(want))
	Expect(w.Write("c", files.Rewrite{Text: "later"}, "")).Error().To(Succeed())
	Expect(pending).NotTo(BeAnExistingFile())
},
	Entry("is finished", "ned content", 0, sandboxtest.Tree{"a": "new", "b": "other"}),
	Entry("is dropped if it had not begun", "old content", 1, sandboxtest.Tree{"a": "old content", "b": "other"}),
	Entry("follows no link", "-> b", 0, sandboxtest.Tree{"a": "-> b", "b": "other"}),
)

var _ = It("A write that cannot be recorded for recovery leaves the file alone, unless it empties it", func() {
	dir, pending := sandboxtest.Tree{"a": "old content"}.Create(), sandboxtest.Tree{}.Create()+"/pending"
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	w := files.New(root, nil)
	Expect(w.Recover(pending)).To(Succeed())

	for _, name := range []string{"a", "new"} {
		Expect(os.Symlink("/dev/full", pending)).To(Succeed())
		Expect(w.Write(name, files.Rewrite{Text: "new"}, "")).Error().To(MatchError(ContainSubstring("its volume is full")))
		Expect(sandboxtest.Read(dir)).To(Equal(sandboxtest.Tree{"a": "old content"}))
	}

	Expect(os.Symlink("/dev/full", pending)).To(Succeed())
	Expect(w.Write("a", files.Rewrite{Text: ""}, "")).Error().To(Succeed())
	Expect(sandboxtest.Read(dir)).To(Equal(sandboxtest.Tree{"a": ""}))
})
